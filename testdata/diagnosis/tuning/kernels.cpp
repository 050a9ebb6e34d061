// See kernels.c for the notation.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <complex>
#include <numeric>
#include <vector>

using Vector = std::vector<double>;

// kernel cpp_axpy: clean
void cpp_axpy(Vector &y, const Vector &x, double a) {
  for (size_t i = 0; i < y.size(); i++) y[i] += a * x[i];
}

// kernel cpp_transform: clean
void cpp_transform(std::vector<float> &v) {
  std::transform(v.begin(), v.end(), v.begin(), [](float x) { return x * x + 1; });
}

struct Point { double x, y, z; };

// kernel cpp_points: clean
void cpp_points(std::vector<Point> &points, Point by) {
  for (auto &p : points) p.x += by.x, p.y += by.y, p.z += by.z;
}

// kernel cpp_checked: clean
void cpp_checked(Vector &y, const Vector &x, size_t n) {
  for (size_t i = 0; i < n; i++) y.at(i) = 2 * x.at(i);
}

struct Matrix {
  size_t rows, columns;
  Vector data;
  double &operator()(size_t i, size_t j) { return data[i * columns + j]; }
};

// kernel cpp_columns: strided
void cpp_columns(Matrix &m, const Vector &scale) {
  for (size_t j = 0; j < m.columns; j++)
    for (size_t i = 0; i < m.rows; i++) m(i, j) *= scale[i];
}

// kernel cpp_nested: indirect, also strided
void cpp_nested(std::vector<Vector> &m, size_t columns) {
  for (size_t j = 0; j < columns; j++)
    for (size_t i = 0; i < m.size(); i++) m[i][j] += 1;
}

// kernel cpp_accumulate: serial-reduction
double cpp_accumulate(const Vector &v) { return std::accumulate(v.begin(), v.end(), 0.0); }

struct Shape { virtual double area() const = 0; };

// kernel cpp_virtual: call, also indirect
void cpp_virtual(const std::vector<Shape *> &shapes, Vector &areas) {
  for (size_t i = 0; i < shapes.size(); i++) areas[i] = shapes[i]->area();
}

// kernel cpp_counter: atomic
void cpp_counter(const std::vector<int> &v, std::atomic<long> &total) {
  for (int x : v) total += x;
}

// kernel cpp_modulo: divide
void cpp_modulo(std::vector<unsigned long> &keys, unsigned long buckets) {
  for (auto &key : keys) key %= buckets;
}

// kernel cpp_split: branch
void cpp_split(const Vector &v, double *low, double *high, double pivot) {
  for (double x : v) {
    if (x < pivot) *low++ = x * 3;
    else *high++ = x + pivot, *high++ = x;
  }
}
