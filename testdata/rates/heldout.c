// More kernels that print what kernels.c does. They are kept for scoring: tune nothing to them.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) void
volatile double sink;

KERNEL saxpy(int n, float a, const float *x, float *y) {
  for (int i = 0; i < n; i++) y[i] += a * x[i]; // saxpy
}

KERNEL matvec(int n, const double *a, const double *x, double *y) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += a[(long)i * n + j] * x[j]; // matvec
    y[i] = sum;
  }
}

KERNEL column_sums(int rows, int columns, const double *a, double *sums) {
  for (int j = 0; j < columns; j++) {
    double sum = 0;
    for (int i = 0; i < rows; i++) sum += a[(long)i * columns + j]; // column_sums
    sums[j] = sum;
  }
}

KERNEL seven_point(int n, double to[restrict][n][n], double u[restrict][n][n]) {
#pragma omp parallel for
  for (int k = 1; k < n - 1; k++)
    for (int j = 1; j < n - 1; j++)
      for (int i = 1; i < n - 1; i++) // seven_point
        to[k][j][i] = 0.1 * (u[k][j][i - 1] + u[k][j][i + 1] + u[k][j - 1][i] + u[k][j + 1][i] + u[k - 1][j][i] + u[k + 1][j][i]);
}

KERNEL pairs(int n, const double *x, double *force) {
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) { // pairs
      double d = x[j] - x[i];
      sum += d / (d * d + 0.01);
    }
    force[i] = sum;
  }
}

KERNEL prefix(long n, double *restrict to, const double *restrict from) {
  double sum = 0;
  for (long i = 0; i < n; i++) to[i] = sum += from[i]; // prefix
}

KERNEL fifth(long n, long step, double *a) {
  for (long i = 0; i < n; i++) a[i * step] = 0.5 * a[i * step] + 1; // fifth
}

static double now(void) { return (double)clock() / CLOCKS_PER_SEC; }

// A first few calls say how many fit the time.
#define MEASURE(name, trips, entries, flops, stride, ...) do { \
    double start = now(); \
    long calls = 0; \
    for (; now() - start < wanted / 20; calls++) name(__VA_ARGS__); \
    for (long call = 0; call < 19 * calls; call++) name(__VA_ARGS__); \
    printf("%s %d %.0f %g %d %d\n", #name, trips, 20.0 * calls * (trips) * (entries), now() - start, flops, stride); \
  } while (0)

int main(int argc, char **argv) {
  const int size = 1 << 22, one = argc - 1;
  double wanted = atof(argv[1]), *a = malloc(8 * size), *b = malloc(8 * size), *c = malloc(8 * size);
  float *f = malloc(4 * size), *g = malloc(4 * size);
  for (int i = 0; i < size; i++) a[i] = b[i] = c[i] = f[i] = g[i] = 1;
  MEASURE(saxpy, 100003, 1, 2, 4, 100003 * one, 0.5f, f, g);
  MEASURE(matvec, 1500, 1500, 2, 8, 1500 * one, a, b, c);
  MEASURE(column_sums, 900, 1100, 1, 8800, 900 * one, 1100 * one, a, c);
  MEASURE(seven_point, 128, 128 * 128, 6, 8, 130 * one, (void *)c, (void *)a);
  MEASURE(pairs, 1234, 1234, 5, 8, 1234 * one, a, c);
  MEASURE(prefix, 60000, 1, 1, 8, 60000 * one, c, a);
  MEASURE(fifth, 40000, 1, 2, 40, 40000 * one, 5 * one, b);
}
