// Each kernel follows a line that names its planted fault, or says "clean". After
// "also" come the findings that are true of it as well, if a compiler's code has them.
#include <math.h>
#include <stddef.h>

// kernel c_triad: clean
void c_triad(int n, double *restrict a, const double *restrict b, const double *restrict c, double s) {
  for (int i = 0; i < n; i++) a[i] = b[i] + s * c[i];
}

// kernel c_stencil: clean
void c_stencil(int n, double (*restrict out)[n], double (*restrict in)[n]) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      out[i][j] = 0.25 * (in[i - 1][j] + in[i + 1][j] + in[i][j - 1] + in[i][j + 1]);
}

// kernel c_integer_sum: clean
long c_integer_sum(int n, const int *a) {
  long sum = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  return sum;
}

// kernel c_simd_dot: clean
double c_simd_dot(int n, const double *a, const double *b) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

// kernel c_interleaved: clean
void c_interleaved(int n, double *restrict z, const double *restrict x, double re, double im) {
  for (int i = 0; i < n; i++) {
    z[2 * i] = re * x[2 * i] - im * x[2 * i + 1];
    z[2 * i + 1] = re * x[2 * i + 1] + im * x[2 * i];
  }
}

// kernel c_matmul_ikj: clean
void c_matmul_ikj(int n, double *restrict c, const double *restrict a, const double *restrict b) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// kernel c_reads_ahead: clean
void c_reads_ahead(int n, float *a, float s) {
  for (int i = 0; i < n; i++) a[i] = a[i + 1] * s;
}

// kernel c_row_pointers: clean
void c_row_pointers(int n, int m, double **a, double **b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) a[i][j] += 2 * b[i][j];
}

// kernel c_columns: strided
void c_columns(int n, double *a, const double *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] += 2 * b[i * n + j];
}

double grid[1000][1000], turned[1000][1000];

// kernel c_transpose: strided
void c_transpose(void) {
  for (int i = 0; i < 1000; i++)
    for (int j = 0; j < 1000; j++) turned[i][j] = grid[j][i];
}

struct particle { double x, y, z, vx, vy, vz, mass, charge, history[24]; };

// kernel c_one_member: strided
void c_one_member(int n, struct particle *p, double dt) {
  for (int i = 0; i < n; i++) p[i].x += dt;
}

// kernel c_gather: indirect
void c_gather(int n, double *restrict a, const double *restrict b, const int *restrict index) {
  for (int i = 0; i < n; i++) a[i] = 2 * b[index[i]];
}

struct node { struct node *next; long value; };

// kernel c_list: indirect
long c_list(const struct node *p) {
  long sum = 0;
  for (; p; p = p->next) sum += p->value;
  return sum;
}

// kernel c_filter: recurrence
void c_filter(int n, double *restrict y, const double *restrict x, double k) {
  for (int i = 1; i < n; i++) y[i] = k * y[i - 1] + x[i];
}

// kernel c_sweep: recurrence
void c_sweep(int n, double *a, double *b, const double *c) {
  for (int i = 1; i < n; i++) {
    a[i] = a[i - 1] * c[i] + b[i];
    b[i] = c[i];
  }
}

// kernel c_dot: serial-reduction
double c_dot(int n, const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

// kernel c_sum_in_memory: serial-reduction
void c_sum_in_memory(int n, double *y, const double *a, const double *x) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
}

// kernel c_normalize: divide
void c_normalize(int n, double *restrict a, const double *restrict b, double norm) {
  for (int i = 0; i < n; i++) a[i] = b[i] / norm;
}

// kernel c_roots: divide
void c_roots(int n, double *restrict a, const double *restrict b) {
  for (int i = 0; i < n; i++) a[i] = sqrt(b[i]);
}

// kernel c_exponential: call
void c_exponential(int n, double *restrict a, const double *restrict b) {
  for (int i = 0; i < n; i++) a[i] = exp(b[i] * 1e-3);
}

// kernel c_callback: call
void c_callback(int n, double *a, double (*f)(double)) {
  for (int i = 0; i < n; i++) a[i] = f(a[i]);
}

// kernel c_compact: branch
int c_compact(int n, double *restrict kept, const double *restrict a) {
  int count = 0;
  for (int i = 0; i < n; i++)
    if (a[i] > 0.5) kept[count++] = a[i];
  return count;
}

// kernel c_atomic_sum: atomic
void c_atomic_sum(int n, const double *a, double *sum) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    *sum += a[i];
  }
}

#define EIGHT(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7)
#define MANY(f) EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4) EIGHT(f, 5) EIGHT(f, 6)
#define DECLARE(k) double s##k = out[k];
#define UPDATE(k) s##k = s##k * x + y, y = -y, x += k;
#define SAVE(k) out[k] = s##k;

// kernel c_many_sums: spills, also recurrence
void c_many_sums(int n, double *restrict out, const double *restrict a) {
  MANY(DECLARE)
  for (int i = 0; i < n; i++) {
    double x = a[i], y = a[i + 1];
    MANY(UPDATE)
  }
  MANY(SAVE)
}
