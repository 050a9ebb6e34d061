// Kernels that count and time their own work. `kernels SECONDS [NAME...]` runs each for about that
// much CPU time, and prints the truth about its inner loop, which is the line marked with its name:
//   name trips iterations seconds flops stride
// flops is for one iteration, and stride is the largest, in bytes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) void
double *A, *B, *C;
float *F, *G;
int *I;
volatile double sink;

KERNEL triad(long n, long m, double *restrict a, double *restrict b, double *restrict c) {
  for (long i = 0; i < n; i++) a[i] = b[i] + 0.5 * c[i]; // triad
}

KERNEL dot(long n, long m, double *a, double *b, double *c) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += b[i] * c[i]; // dot
  sink = sum;
}

KERNEL column(long n, long m, double *a, double *b, double *c) {
  for (long j = 0; j < m; j++)
    for (long i = 0; i < n; i++) a[i * m + j] = b[i * m + j] + 1.0; // column
}

KERNEL stencil(long n, long m, double *restrict a, double *restrict b, double *c) {
  for (int j = 1; j <= m; j++)
    for (int i = 1; i <= n; i++) // stencil
      a[j * (n + 2) + i] = 0.25 * (b[j * (n + 2) + i - 1] + b[j * (n + 2) + i + 1] + b[(j - 1) * (n + 2) + i] + b[(j + 1) * (n + 2) + i]);
}

KERNEL matmul(long n, long m, double *restrict a, double *restrict b, double *restrict c) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += b[i * n + k] * c[k * m + j]; // matmul
      a[i * m + j] = sum;
    }
}

KERNEL harmonic(long n, long m, double *a, double *b, double *c) {
  double sum = 0;
  for (long i = 1; i <= n; i++) sum += 1.0 / i; // harmonic
  sink = sum;
}

KERNEL scale(long n, long m, double *a, double *b, double *c) {
  float *restrict f = F, *restrict g = G;
  for (long j = 0; j < m; j++)
    for (long i = 0; i < n; i++) f[j * n + i] = 0.5f * g[j * n + i] + 1.0f; // scale
}

KERNEL gather(long n, long m, double *restrict a, double *restrict b, double *c) {
  int *restrict index = I;
  for (long i = 0; i < n; i++) a[i] = 2.0 + b[index[i]]; // gather
}

KERNEL triangle(long n, long m, double *restrict a, double *restrict b, double *c) {
  for (long j = 0; j < m; j++) {
    double sum = 0;
    for (long i = 0; i < n / 2 + j; i++) sum += b[i] * c[i]; // triangle
    a[j] = sum;
  }
}

KERNEL parallel(long n, long m, double *restrict a, double *restrict b, double *restrict c) {
#pragma omp parallel for
  for (long j = 0; j < m; j++)
    for (long i = 0; i < n; i++) a[j * n + i] = b[j * n + i] / (c[i] + 2.0); // parallel
}

KERNEL backward(long n, long m, double *a, double *b, double *c) {
  for (long j = 0; j < m; j++)
    for (long i = n - 1; i >= 0; i--) a[i] = 0.5 * a[i + 1] + b[i]; // backward
}

KERNEL every_third(long n, long m, double *restrict a, double *restrict b, double *c) {
  for (int i = 0; i < 3 * n; i += 3) a[i] = b[i] * b[i] + 1.0; // every_third
}

KERNEL cube(long n, long m, double *restrict a, double *restrict b, double *c) {
  for (long k = 0; k < m; k++)
    for (long j = 0; j < m; j++)
      for (long i = 0; i < n; i++) a[(k * m + j) * n + i] = b[(k * m + j) * n + i] * c[i] - c[j]; // cube
}

KERNEL pointers(long n, long m, double *a, double *b, double *c) {
  for (double *end = b + n; b != end; a++, b++) *a = *b * 3.0; // pointers
}

struct {
  const char *name;
  void (*run)(long, long, double *, double *, double *);
  long n, m;
  double trips, entries; // of the inner loop, in one call
  int flops;
  long stride;
} kernels[] = {
    {"triad", triad, 1003, 0, 1003, 1, 2, 8},
    {"dot", dot, 50000, 0, 50000, 1, 2, 8},
    {"column", column, 700, 1001, 700, 1001, 1, 8008},
    {"stencil", stencil, 510, 300, 510, 300, 4, 8},
    {"matmul", matmul, 300, 200, 300, 40000, 2, 1600},
    {"harmonic", harmonic, 30000000, 0, 30000000, 1, 2, 0},
    {"scale", scale, 203, 20, 203, 20, 2, 4},
    {"gather", gather, 400000, 0, 400000, 1, 1, 8},
    {"triangle", triangle, 400, 1201, 800, 1201, 2, 8},
    {"parallel", parallel, 1000, 4000, 1000, 4000, 2, 8},
    {"backward", backward, 777, 5000, 777, 5000, 2, -8},
    {"every_third", every_third, 2500, 0, 2500, 1, 2, 24},
    {"cube", cube, 96, 96, 96, 9216, 2, 8},
    {"pointers", pointers, 2000000, 0, 2000000, 1, 1, 8},
};

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

__attribute__((noinline)) double repeat(int k, long calls) {
  double start = now();
  for (long call = 0; call < calls; call++) kernels[k].run(kernels[k].n, kernels[k].m, A, B, C);
  return now() - start;
}

int main(int argc, char **argv) {
  const long size = 4 << 20;
  A = malloc(8 * size), B = malloc(8 * size), C = malloc(8 * size), F = malloc(4 * size), G = malloc(4 * size), I = malloc(4 * size);
  for (long i = 0; i < size; i++) A[i] = B[i] = C[i] = F[i] = G[i] = 1, I[i] = i * 7919 % 100000;
  for (int k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    int wanted = argc < 3;
    for (int a = 2; a < argc; a++) wanted |= !strcmp(argv[a], kernels[k].name);
    double seconds = 0, calls = 0;
    for (long batch = 1; wanted && seconds < atof(argv[1]); batch += seconds < atof(argv[1]) / 4 ? batch : 0)
      seconds += repeat(k, batch), calls += batch;
    if (wanted)
      printf("%s %g %.0f %g %d %ld\n", kernels[k].name, kernels[k].trips, calls * kernels[k].trips * kernels[k].entries, seconds,
             kernels[k].flops, kernels[k].stride);
  }
}
