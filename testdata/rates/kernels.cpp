// Kernels that count and time their own work, and print it as kernels.c does.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <vector>

using Vector = std::vector<double>;
volatile double sink;
double wanted;

template <class Kernel>
void measure(const char *name, double trips, double entries, int flops, long stride, Kernel kernel) {
  double start = std::clock(), seconds = 0;
  long calls = 0, batch = 1;
  while (seconds < wanted) {
    for (long call = 0; call < batch; call++) {
      kernel();
      asm volatile("" ::: "memory");
    }
    calls += batch;
    seconds = (std::clock() - start) / CLOCKS_PER_SEC;
    if (seconds < wanted / 4) batch *= 2;
  }
  std::printf("%s %g %.0f %g %d %ld\n", name, trips, calls * trips * entries, seconds, flops, stride);
}

struct Particle { double x, v, mass, charge; };

__attribute__((noinline)) void axpby(Vector &y, const Vector &x) {
  for (size_t i = 0; i < y.size(); i++) y[i] = 0.5 * y[i] + 0.25 * x[i]; // axpby
}

__attribute__((noinline)) void push(std::vector<Particle> &particles, double dt) {
  for (auto &p : particles) p.x += dt * p.v; // push
}

__attribute__((noinline)) void gemm(int n, double *c, const double *a, const double *b) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j]; // gemm
}

__attribute__((noinline)) void transpose(int n, float *to, const float *from) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) to[i * n + j] = 2 * from[j * n + i]; // transpose
}

__attribute__((noinline)) void spmv(int rows, const int *start, const int *column, const double *value, const double *x, double *y) {
#pragma omp parallel for
  for (int row = 0; row < rows; row++) {
    double sum = 0;
    for (int at = start[row]; at < start[row + 1]; at++) sum += value[at] * x[column[at]]; // spmv
    y[row] = sum;
  }
}

__attribute__((noinline)) double integrate(long steps) {
  double sum = 0, width = 1.0 / steps;
  for (long i = 0; i < steps; i++) { // integrate
    double x = (i + 0.5) * width;
    sum += 4 / (1 + x * x);
  }
  return sum;
}

int main(int, char **argv) {
  wanted = std::atof(argv[1]);
  volatile int unknown = 1;
  const int one = unknown, n = 240 * one, rows = 20000 * one, each = 50;
  Vector x(5003 * one, 1), y(x), a(n * n, 1e-3), b(a), c(a), values(rows * each, 1), in(rows, 1), out(in);
  std::vector<Particle> particles(30000 * one, Particle{0, 1, 1, 1});
  std::vector<float> from(900 * 900, 1), to(from);
  std::vector<int> start(rows + 1), columns(rows * each);
  for (int i = 0; i <= rows; i++) start[i] = i * each;
  for (int i = 0; i < rows * each; i++) columns[i] = (i / each + i % each * 7) % rows;
  measure("axpby", x.size(), 1, 3, 8, [&] { axpby(y, x); });
  measure("push", particles.size(), 1, 2, 32, [&] { push(particles, 0.1); });
  measure("gemm", n, n * n, 2, 8, [&] { gemm(n, c.data(), a.data(), b.data()); });
  measure("transpose", 900, 900, 1, 3600, [&] { transpose(900 * one, to.data(), from.data()); });
  measure("spmv", each, rows, 2, 8, [&] { spmv(rows, start.data(), columns.data(), values.data(), in.data(), out.data()); });
  measure("integrate", 700000, 1, 6, 0, [&] { sink = integrate(700000 * unknown); });
}
