// Two parallel loops, a task and two lambdas in one function, and a clone.
template <class F> [[gnu::noinline]] void each(double* a, int n, F f) {
  for (int i = 0; i < n; i++) a[i] = f(a[i]);
}

[[gnu::noinline]] static double power(double x, int n, int) {
  double y = 1;
  while (n--) y = y * x + 1;
  return y;
}

namespace grid {
void relax(double* a, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] *= 0.5;
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] += power(a[i], 70, i);
#pragma omp task
  for (int i = 0; i < n; i++) a[i] -= 1;
  each(a, n, [](double x) { return x * x; });
  each(a, n, [](double x) { return x + 3; });
}
}
