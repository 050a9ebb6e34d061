// Two Kokkos kernels and two standard algorithms: each loop is a line of a library's header.
#include <Kokkos_Core.hpp>
#include <algorithm>
#include <numeric>
#include <vector>

using Vector = Kokkos::View<double*>;

void step(int n, double dt, Vector x, Vector v, Vector f) {
  Kokkos::parallel_for("kick", n, KOKKOS_LAMBDA(int i) {
    v(i) += dt * f(i);
  });
  Kokkos::parallel_for("drift", n, KOKKOS_LAMBDA(int i) {
    x(i) += dt * v(i);
  });
}

double rescale(std::vector<double>& values) {
  double sum = std::accumulate(values.begin(), values.end(), 0.0);
  std::for_each(values.begin(), values.end(), [sum](double& value) {
    value /= sum;
  });
  return sum;
}
