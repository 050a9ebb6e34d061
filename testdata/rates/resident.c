// Kernels whose data fit the nearest cache. The program prints the cycles of an iteration of each.
#include <math.h>
#include <stdio.h>
#include <time.h>

#define N 1024
#define KERNEL(name) __attribute__((noinline)) void name(long n, double *restrict a, double *restrict b, double *restrict c, int *restrict k)
#define EACH for (long i = 0; i < n; i++)
#define F(x) ((float *)(x))
double sink;

KERNEL(triad) { EACH a[i] = b[i] + 0.5 * c[i]; }
KERNEL(scale) { EACH a[i] = 1.5 * b[i]; }
KERNEL(sum) { double s = sink; EACH s += b[i]; sink = s; }
KERNEL(dot) { double s = sink; EACH s += b[i] * c[i]; sink = s; }
KERNEL(product) { double s = sink; EACH s *= b[i]; sink = s; }
KERNEL(divide) { EACH a[i] = b[i] / c[i]; }
KERNEL(divide_floats) { EACH F(a)[i] = 3.0f / (F(b)[i] + 2.0f); }
KERNEL(root) { EACH a[i] = sqrt(b[i]); }
KERNEL(horner) { EACH a[i] = ((((0.1 * b[i] + 0.2) * b[i] + 0.3) * b[i] + 0.4) * b[i] + 0.5) * b[i] + 0.6; }
KERNEL(stencil) { EACH a[i] = 0.2 * (b[i] + b[i + 1] + b[i + 2] + b[i + 3] + b[i + 4]); }
KERNEL(filter) { double s = sink; EACH a[i] = s = 0.5 * s + b[i]; sink = s; }
KERNEL(newton) { double s = sink + 1; EACH s = 0.5 * (s + b[i] / s); sink = s; }
KERNEL(gather) { EACH a[i] = b[k[i]] + 1.0; }
KERNEL(scatter) { EACH a[k[i]] = b[i] + 1.0; }
KERNEL(chase) { int at = 0; EACH at = k[at]; sink = at; }
KERNEL(hash) { unsigned long h = sink; EACH h = (h ^ k[i]) * 0x100000001b3; sink = h >> 60; }
KERNEL(integers) { EACH ((int *)a)[i] = (k[i] * 3 + 1) ^ (k[i] >> 2); }
KERNEL(modulo) { EACH ((int *)a)[i] = 1000003 % (k[i] + 1); }
KERNEL(convert) { EACH a[i] = k[i] * b[i]; }
KERNEL(distance) { EACH a[i] = 1.0 / sqrt(b[i] * b[i] + c[i] * c[i]); }
KERNEL(rotate) { EACH { double x = a[i], y = c[i]; a[i] = 0.6 * x - 0.8 * y; c[i] = 0.8 * x + 0.6 * y; } }
KERNEL(clamp) { EACH a[i] = b[i] < c[i] ? b[i] : c[i]; }

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

// Each step needs the one before, and takes a cycle on any processor.
static double seconds_of_a_cycle(void) {
  unsigned long x = 1, y = 3;
  double start = now();
#define STEP(op) x op y; __asm__ volatile("" : "+r"(x), "+r"(y));
  for (int i = 0; i < 10000; i++) { STEP(+=) STEP(^=) STEP(+=) STEP(^=) STEP(+=) STEP(^=) STEP(+=) STEP(^=) }
  return (now() - start) / 80000;
}

// The arrays do not lie a multiple of a page apart, which would make loads wait for unrelated stores.
struct { _Alignas(64) double a[N + 136], b[N + 136], c[N + 136]; int k[N]; } data;

#define RUN(name) run(#name, name)
static void run(const char *name, void (*kernel)(long, double *, double *, double *, int *)) {
  double best = 1, cycle = 1;
  for (int i = 0; i < N + 8; i++) data.a[i] = data.b[i] = data.c[i] = 1, data.k[i % N] = (i % N * 13 + 7) % N;
  for (int trial = 0; trial < 200; trial++) {
    sink = 1;
    double start = now();
    for (int call = 0; call < 50; call++) kernel(N, data.a, data.b, data.c, data.k);
    best = fmin(best, (now() - start) / 50 / N), cycle = fmin(cycle, seconds_of_a_cycle());
  }
  printf("%s %.3f\n", name, best / cycle);
}

int main(void) {
  RUN(triad), RUN(scale), RUN(sum), RUN(dot), RUN(product), RUN(divide), RUN(divide_floats), RUN(root), RUN(horner), RUN(stencil), RUN(filter);
  RUN(newton), RUN(gather), RUN(scatter), RUN(chase), RUN(hash), RUN(integers), RUN(modulo), RUN(convert), RUN(distance), RUN(rotate), RUN(clamp);
}
