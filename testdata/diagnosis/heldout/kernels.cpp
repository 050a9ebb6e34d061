// See ../tuning/kernels.c for the notation.
#include <algorithm>
#include <list>
#include <numeric>
#include <valarray>
#include <vector>

struct Particles {
  std::vector<float> x, v;
  float dt;
};

// kernel cpp_push: clean
void cpp_push(Particles &p) {
  for (size_t i = 0; i < p.x.size(); i++) p.x[i] += p.dt * p.v[i];
}

// kernel cpp_count: clean
long cpp_count(const std::vector<int> &v, int limit) {
  long count = 0;
  for (int x : v) count += x > limit;
  return count;
}

// kernel cpp_list: indirect
void cpp_list(std::list<double> &values) {
  for (double &x : values) x *= 2;
}

// kernel cpp_inner_product: serial-reduction
float cpp_inner_product(const std::vector<float> &a, const std::vector<float> &b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f);
}

struct Cell { double density, rest[15]; };

// kernel cpp_cells: strided
void cpp_cells(const std::vector<Cell> &cells, std::vector<double> &out) {
  for (size_t i = 0; i < cells.size(); i++) out[i] = cells[i].density;
}

// kernel cpp_logistic: recurrence
double cpp_logistic(double x, double r, int steps) {
  while (steps-- > 0) x = r * x * (1 - x);
  return x;
}
