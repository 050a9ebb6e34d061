// Loops that compilers and edits divide in different ways. A comment names each
// statement that does work, so that tests can give it the same cost in every build.
#ifndef CALLEE
#define CALLEE __attribute__((noinline))
#endif

void rows(int n, double (*restrict a)[4], const double (*restrict b)[4], double *restrict first) {
  for (int i = 0; i < n; i++) {
    first[i] = b[i][0] / 7; // work: outer
    for (int j = 0; j < 4; j++)
      a[i][j] = a[i][j] * b[i][j] + 1; // work: inner
  }
}

CALLEE static double volume(const double *x) {
  return (x[0] - x[3]) * (x[1] - x[4]) / (x[2] - x[5]); // work: callee
}

void volumes(int n, double *restrict v, const double *restrict x) {
  for (int i = 0; i < n; i++) {
    double cell = volume(x + 6 * i);
    v[i] = v[i] * cell + 2; // work: caller
  }
}

void steps(long n, volatile double *s, volatile double *p) {
  for (long i = 0; i < n; i++)
    *s += i; // work: sum
  for (long i = 0; i < n / 50; i++)
    *p = *p * i / 3; // work: product
}

void scale(int n, float *restrict y, const float *restrict x) {
  for (int i = 0; i < n; i++)
    y[i] += 3 * x[i]; // work: scale
}

void fields(int n, double *restrict u, double *restrict v, const double *restrict w) {
  for (int i = 0; i < n; i++)
    u[i] = u[i] / w[i]; // work: divide
  for (int i = 0; i < n; i++)
    v[i] = v[i] * v[i] - w[i]; // work: square
}

long old(const long *next, long at) {
  while (next[at] >= 0)
    at = next[at] ^ 1; // work: chase
  return at;
}
