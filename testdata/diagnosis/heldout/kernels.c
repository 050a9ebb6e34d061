// See ../tuning/kernels.c for the notation. No rule was fitted to the kernels of this folder.
#include <math.h>
#include <stdint.h>

// kernel c_blend: clean
void c_blend(int n, uint8_t *restrict out, const uint8_t *restrict a, const uint8_t *restrict b) {
  for (int i = 0; i < n; i++) out[i] = (3 * a[i] + b[i]) / 4;
}

// kernel c_backwards: clean
void c_backwards(long n, double *restrict a, const double *restrict b) {
  for (long i = n - 1; i >= 0; i--) a[i] = b[i] * b[i] - 1;
}

// kernel c_laplace: clean
void c_laplace(int n, float *restrict out, const float *restrict u) {
#pragma omp parallel for
  for (int k = 1; k < n - 1; k++)
    for (int j = 1; j < n - 1; j++)
      for (int i = 1; i < n - 1; i++) {
        long at = ((long)k * n + j) * n + i;
        out[at] = u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - (long)n * n] + u[at + (long)n * n] - 6 * u[at];
      }
}

// kernel c_matmul_ijk: strided, also serial-reduction
void c_matmul_ijk(int n, double *c, const double *a, const double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}

// kernel c_histogram: indirect
void c_histogram(int n, int *restrict count, const int *restrict key) {
  for (int i = 0; i < n; i++) count[key[i] & 0xfffff]++;
}

// kernel c_prefix: recurrence
void c_prefix(int n, float *restrict out, const float *restrict a) {
  float sum = 0;
  for (int i = 0; i < n; i++) out[i] = sum += a[i];
}

// kernel c_inverse_distance: divide
void c_inverse_distance(int n, double *restrict w, const double *restrict x, const double *restrict y) {
  for (int i = 0; i < n; i++) w[i] = 1 / sqrt(x[i] * x[i] + y[i] * y[i]);
}

// kernel c_power: call
void c_power(int n, float *p, const float *rho, float gamma) {
  for (int i = 0; i < n; i++) p[i] = powf(rho[i], gamma);
}

// kernel c_tickets: atomic
void c_tickets(int n, int *ticket, int *next) {
  for (int i = 0; i < n; i++) ticket[i] = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
}

// kernel c_runs: branch
int c_runs(int n, const int *a, int *start, int *value) {
  int runs = 0;
  for (int i = 1; i < n; i++)
    if (a[i] != a[i - 1]) start[runs] = i, value[runs++] = a[i];
  return runs;
}

#define TEN(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7) f(p##8) f(p##9)
#define FIFTY(f) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4) TEN(f, 5)
#define DECLARE(k) uint64_t h##k = state[k];
#define MIX(k) h##k = (h##k ^ word) * 0x9e3779b97f4a7c15, word += k;
#define SAVE(k) state[k] = h##k;

// kernel c_hashes: spills, also recurrence
void c_hashes(int n, uint64_t *restrict state, const uint64_t *restrict words) {
  FIFTY(DECLARE)
  for (int i = 0; i < n; i++) {
    uint64_t word = words[i];
    FIFTY(MIX)
  }
  FIFTY(SAVE)
}
