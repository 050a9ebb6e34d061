#include <math.h>
static inline void axpy(double *y, const double *x, int n, int step) {
  for (int i = 0; i < n; i++)
    y[i] += 2 * x[i - step];
}
void twice(double *restrict a, double *restrict b, int n) {
  axpy(a, b, n, 0);
  axpy(b, b, n, 1);
}
void other(double *restrict a, double *restrict b, int n) { axpy(a, b, n, 0); }
double nest(double *a, int n, int m) {
  double s = 0;
  for (int j = 0; j < m; j++) {
    for (int i = 0; i < n; i++)
      a[i] = exp(a[i]);
    for (int i = 0; i < n; i++)
      s += a[i];
  }
  return s;
}
void forced(double *a, int n) {
#pragma clang loop vectorize(enable)
  for (int i = 0; i < n; i++)
    a[i] = exp(a[i]);
}
void disabled(double *restrict a, double *restrict b, int n) {
#pragma clang loop vectorize(disable) interleave(disable)
  for (int i = 0; i < n; i++)
    a[i] += 1;
  for (int i = 0; i < n; i++)
    b[i] += 2;
}
