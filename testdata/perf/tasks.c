// Does, for a few milliseconds each, what makes a recording hard to read.
// Usage: tasks MILLISECONDS LIBRARY_A LIBRARY_B [ANOTHER_BUILD]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define FOR_A_WHILE for (double end = now() + seconds; now() < end;)

static double seconds;
static volatile long sink;

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

APART static void spin(void) {
  FOR_A_WHILE for (int i = 0; i < 100000; i++) sink += i;
}

APART static void descend(int depth) {
  if (depth == 0) spin(); else descend(depth - 1);
  sink++;
}

// Its frame is found through an expression.
APART static void realigned(int size) {
  _Alignas(64) volatile char aligned[64];
  volatile char sized[size];
  aligned[0] = sized[0] = 1;
  spin();
  sink += aligned[0] + sized[0];
}

static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

APART static void through_libc(void) {
  static int numbers[2000];
  FOR_A_WHILE {
    for (int i = 0; i < 2000; i++) numbers[i] = i * 7919 % 2003;
    qsort(numbers, 2000, sizeof *numbers, compare);
  }
}

APART static void in_vdso(void) {
  struct timespec t;
  FOR_A_WHILE for (int i = 0; i < 1000; i++) clock_gettime(CLOCK_MONOTONIC, &t);
}

APART static void in_kernel(void) {
  FOR_A_WHILE for (int i = 0; i < 100; i++) syscall(SYS_getppid);
}

static void handler(int number) { spin(); sink += number; }

APART static void in_library(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  if (!library) { fprintf(stderr, "%s\n", dlerror()); exit(1); }
  long (*work)(long) = (long (*)(long))dlsym(library, "work");
  FOR_A_WHILE sink += work(100000);
  dlclose(library);
}

static void *worker(void *name) {
  pthread_setname_np(pthread_self(), name);
  descend(5);
  return NULL;
}

// A copy of this runs as generated code. It is named in a file of the working directory.
APART __attribute__((section("template"))) static long count(long n) {
  for (volatile long i = 0; i < n;) i = i + 1;
  return n;
}

APART static void generated(void) {
  extern char __start_template[], __stop_template[];
  size_t size = __stop_template - __start_template;
  char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), name[32];
  if (code == MAP_FAILED) return;
  memcpy(code, __start_template, size);
  __builtin___clear_cache(code, code + size);
  snprintf(name, sizeof name, "perf-%d.map", getpid());
  FILE *map = fopen(name, "w");
  fprintf(map, "%lx %zx generated count\n", (unsigned long)code, size);
  fclose(map);
  sink += count(1);
  FOR_A_WHILE sink += ((long (*)(long))code)(100000);
}

APART __attribute__((noreturn)) static void leave(void) { spin(); _exit(0); }

// Its call is its last instruction, so the return address is another procedure's.
APART __attribute__((noreturn)) static void last_call(void) { sink++; leave(); }

int main(int argc, char **argv) {
  seconds = argc > 1 ? atoi(argv[1]) * 1e-3 : 0;
  if (argc < 4) last_call();
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, worker, "first");
  pthread_create(&threads[1], NULL, worker, "second");
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  realigned(argc);
  through_libc();
  in_vdso();
  in_kernel();
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  in_library(argv[2]);
  in_library(argv[3]);
  generated();
  if (fork() == 0) {
    descend(2);
    execl(argc > 4 ? argv[4] : argv[0], "again", argv[1], NULL);
    _exit(1);
  }
  wait(NULL);
  return 0;
}
