// A program for loopscope record to run. Its first argument says what it does; see main.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define FOR_SECONDS(s) for (double end = cpu_time() + (s); cpu_time() < end;)
#ifndef HOT
#define HOT major
#endif

static double seconds;
static volatile long sink;
static volatile sig_atomic_t signals;

static double cpu_time(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void spin(double s) {
  volatile long sum = 0;
  FOR_SECONDS(s) for (int i = 0; i < 50000; i++) sum += i;
}

APART static void HOT(double s) { spin(s); }
APART static void minor(double s) { spin(s); }

// A quarter of the time is minor's. Sleep must count for nothing.
APART static void *work(void *unused) {
  HOT(0.75 * seconds);
  usleep(20000);
  minor(0.25 * seconds);
  return unused;
}

APART static void crowd(int count) {
  pthread_t threads[count];
  for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

// Its frame is like that of a Fortran procedure with an automatic array.
APART static void deep(int kilobytes) {
  char array[kilobytes << 10];
  memset(array, 1, sizeof array);
  __asm__ volatile("" : : "r"(array) : "memory");
  HOT(seconds);
  sink += array[0];
}

// While it calls, one known number is in a register that calls preserve, and another in its frame.
APART static void marked(void) {
  volatile long slot = 0x5107;
  long kept = 0x4e9;
  cpu_set_t here = {0};
  CPU_SET(sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here); // the recorder's probe watches one CPU
  __asm__ volatile("" : "+r"(kept));
  HOT(seconds);
  sink += slot + kept;
}

static void count_signal(int number) { signals += number != 0; }

// Says when it is ready, works until its input ends, and prints how often it got SIGUSR1.
APART static void listen_for_signals(void) {
  signal(SIGUSR1, count_signal);
  HOT(seconds);
  printf("%d\n", getpid());
  fflush(stdout);
  for (int c; (c = getchar()) != EOF;) {
    if (c == 'w') minor(seconds);
    printf("%d\n", signals);
    fflush(stdout);
  }
}

static void *swallow(void *fd) {
  static char buffer[4096];
  unsigned char next = 0;
  for (ssize_t n; (n = read((long)fd, buffer, sizeof buffer)) > 0;)
    for (ssize_t i = 0; i < n; i++)
      if ((unsigned char)buffer[i] != next++) puts("bytes are out of order"), exit(1);
  return NULL;
}

static void expect(const char *call, long got, long want) {
  if (got != want) printf("%s gave %ld, not %ld: %s\n", call, got, want, strerror(errno)), exit(1);
}

// Makes the calls that fail, or do half their work, when a debugger stops the thread.
APART static void blocking_calls(void) {
  enum { size = 1 << 18 };
  static char data[size];
  for (int i = 0; i < size; i++) data[i] = i;
  int ends[2], poller = epoll_create1(0), small = 8192;
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
  pthread_t reader;
  pthread_create(&reader, NULL, swallow, (void *)(long)ends[1]);
  struct iovec halves[] = {{data, size / 2}, {data + size / 2, size / 2}};
  struct msghdr message = {.msg_iov = halves, .msg_iovlen = 2};
  struct epoll_event event;
  for (int round = 0; round < 30; round++) {
#ifdef __x86_64__
    if (fork() == 0) _exit(0); // SIGCHLD is ignored, but not by a tracer
#endif
    expect("write", write(ends[0], data, size), size);
    expect("writev", writev(ends[0], halves, 2), size);
    expect("sendmsg", sendmsg(ends[0], &message, 0), size);
    if (fork() == 0) _exit(0);
    expect("epoll_wait", epoll_wait(poller, &event, 1, 1), 0);
    while (wait(NULL) > 0) continue;
  }
  close(ends[0]);
  pthread_join(reader, NULL);
}

// Runs a command as a container would that forbids perf events, and perhaps ptrace.
static void forbid(int ptrace_too, char **command) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ptrace_too ? SYS_ptrace : SYS_perf_event_open, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) execvp(*command, command);
  perror("forbid");
  exit(1);
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  const char *mode = argv[1];
  int number = argc > 3 ? atoi(argv[3]) : 0;
  seconds = atof(argv[2]);
  if (!strcmp(mode, "work")) work(NULL);
  if (!strcmp(mode, "crowd")) crowd(number);
  if (!strcmp(mode, "deep")) deep(number);
  if (!strcmp(mode, "marked")) marked();
  if (!strcmp(mode, "listen")) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY), listen_for_signals();
  if (!strcmp(mode, "calls")) blocking_calls();
  if (!strcmp(mode, "forbid")) forbid(!strcmp(argv[2], "both"), argv + 3);
  puts("done");
  return 0;
}
