// A run with three phases, for the explorer's tests. It has a parallel region with two callers, uneven
// work, recursion, inlined calls of its own and of a library, and a function with no cost of its own.
// BASE adds a loop, for comparisons. The argument scales the uneven work, so that ranks differ.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

using Field = std::vector<double>;
constexpr int N = 600;

static inline double average(const Field &u, int i, int j) {
  return 0.25 * (u[(i - 1) * N + j] + u[(i + 1) * N + j] + u[i * N + j - 1] + u[i * N + j + 1]);
}

__attribute__((noinline)) void smooth(Field &next, const Field &u) {
#pragma omp parallel for
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++)
      next[i * N + j] = average(u, i, j);
}

__attribute__((noinline)) void stir(Field &u, int weight) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < N; i++)
    for (int j = 0; j < i * weight; j++)
      u[i * N + j % N] = std::sqrt(u[i * N + j % N] + 1) / (j + 3);
}

__attribute__((noinline)) double total(const double *u, int n) {
  if (n > 500) {
    double left = total(u, n / 2);
    return std::max(left, 0.0) + total(u + n / 2, n - n / 2);
  }
  double sum = 0;
  for (int k = 0; k < n; k++)
    sum += u[k] / (1 + sum);
  return sum;
}

__attribute__((noinline)) void prepare(Field &u, Field &v) {
  unsigned seed = 1;
  for (double &x : u) {
    seed = seed * 1103515245 + 12345;
    x = seed % 1000;
  }
  std::sort(u.begin(), u.end());
  for (int pass = 0; pass < 60; pass++)
    smooth(v, u);
}

__attribute__((noinline)) void step(Field &u, Field &v, int weight) {
  smooth(v, u);
  smooth(u, v);
  stir(u, weight);
}

__attribute__((noinline)) double finish(Field &u) {
  double sum = 0;
  for (int pass = 0; pass < 25; pass++)
    sum += total(u.data(), N * N - pass);
  return sum;
}

#ifdef BASE
__attribute__((noinline)) void damp(Field &u) {
  for (int k = 1; k < 20 * N * N; k++)
    u[k % N] = u[k % N] / (1.5 + u[0]);
}
#endif

int main(int, char **argv) {
  Field u(N * N), v(N * N);
  prepare(u, v);
  for (int t = 0; t < 80; t++)
    step(u, v, std::atoi(argv[1]));
#ifdef BASE
  damp(u);
#endif
  std::printf("%g\n", finish(u));
}
