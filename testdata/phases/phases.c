// An OpenMP program whose samples show their own truth. Two callers use one
// parallel region, and each has it call its own function: first_work or second_work.
// It prints each phase's name, its start in seconds, and the CPU seconds that it took.
#include <omp.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define WORK(name, factor)                    \
  APART static double name(long n) {          \
    double x = 1;                             \
    for (long i = 0; i < n; i++)              \
      x = x * factor + 1;                     \
    return x;                                 \
  }

WORK(setup_work, 0.25)
WORK(first_work, 0.5)
WORK(second_work, 0.75)
WORK(lone_work, 0.125)
WORK(task_work, 0.375)

volatile long unit = 1000000;
volatile double sink;

// The workers get four times the share of the thread that forks. The calls are
// direct, so nothing but time shows the caller; in phases.f90 they go through a pointer.
APART static void shared(int is_first, long n) {
  sink = setup_work(5 * unit);
#pragma omp parallel num_threads(2)
  {
    long share = omp_get_thread_num() == 0 ? n : 4 * n;
    sink = is_first ? first_work(share) : second_work(share);
  }
  sink++;
}

APART static void first(void) { shared(1, 4 * unit), sink++; }
APART static void second(void) { shared(0, 8 * unit), sink++; }

// Here the thread that forks has no work at all.
APART static void lone(long n) {
  sink = setup_work(n / 4);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() != 0)
    sink = lone_work(n);
  sink++;
}

APART static void tasks(long n) {
#pragma omp parallel num_threads(2)
#pragma omp single nowait
  for (int i = 0; i < 16; i++) {
#pragma omp task
    sink = task_work(n);
  }
  sink++;
}

static double seconds(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec + t.tv_nsec / 1e9;
}

// The pause lets a window begin at a phase's start, though the recording began a little before the program.
#define PHASE(name, code)                                                                 \
  do {                                                                                    \
    double start = seconds(CLOCK_MONOTONIC) - zero, cpu = seconds(CLOCK_PROCESS_CPUTIME_ID); \
    code;                                                                                 \
    usleep(250000);                                                                       \
    printf("%s %f %f\n", name, start, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);           \
  } while (0)

int main(void) {
  double zero = seconds(CLOCK_MONOTONIC);
  PHASE("setup", sink = setup_work(60 * unit));
  PHASE("solve", for (int i = 0; i < 3; i++) { first(); second(); });
  PHASE("finish", lone(40 * unit); tasks(3 * unit));
}
