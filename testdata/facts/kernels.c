/* Loops whose instructions cover what the static facts count. */
#define KERNEL __attribute__((noinline))
double external(double);

KERNEL void axpy(long n, double a, const double *restrict x, double *restrict y) {
  for (long i = 0; i < n; i++) y[i] += a * x[i];
}

KERNEL void normalize(long n, float *restrict x, const float *restrict y) {
  for (long i = 0; i < n; i++) x[i] = x[i] / __builtin_sqrtf(y[i] + 1.5f);
}

KERNEL void gather(long n, double *restrict y, const double *restrict x, const long *restrict index) {
  for (long i = 0; i < n; i++) y[i] = 2 * x[index[i]] + y[i];
}

KERNEL void scatter(long n, float *restrict y, const float *restrict x, const int *restrict index) {
  for (long i = 0; i < n; i++) y[index[i]] = x[i] * x[i];
}

KERNEL void clamp(long n, double *restrict y, const double *restrict x) {
  for (long i = 0; i < n; i++)
    if (x[i] > 0.25) y[i] = x[i] * 3;
}

KERNEL int distance(long n, const unsigned char *a, const unsigned char *b) {
  int sum = 0;
  for (long i = 0; i < n; i++) sum += __builtin_abs(a[i] - b[i]);
  return sum;
}

KERNEL void fill(long n, int *x, int value) {
  for (long i = 0; i < n; i++) x[i] = value;
}

/* Scalar, although the absolute value takes a packed instruction on x86. */
KERNEL double recurrence(long n, const double *x) {
  double last = 0;
  for (long i = 0; i < n; i++) last = __builtin_fabs(last * 0.5 - x[i]);
  return last;
}

/* The calls force a value onto the stack on x86. */
KERNEL double calls(long n, const double *x) {
  double sum = 0;
  for (long i = 0; i < n; i++) sum += external(x[i]) * external(sum);
  return sum;
}

KERNEL void histogram(long n, const unsigned char *x, long *bins) {
  for (long i = 0; i < n; i++) __atomic_fetch_add(&bins[x[i]], 1, __ATOMIC_RELAXED);
}

KERNEL void multiply(int n, double *restrict c, const double *restrict a, const double *restrict b) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}
