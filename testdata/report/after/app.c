#include "vec.h"

enum { N = 1024 };
float a[N][N], b[N][N];

// Rows are contiguous,
// so the inner loop runs along one.
__attribute__((noinline)) void blend(float weight, int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] += weight * b[i][j];
}

__attribute__((noinline)) float total(int first, int end, int n) {
  if (end - first > 1)
    return total(first, (first + end) / 2, n) + total((first + end) / 2, end, n);
  return norm(a[first], n);
}

int main(int argc, char **argv) {
  int n = N + 1 - argc;
  float sum = 0;
  for (int i = 0; i < n; i++)
    b[i][i] = sum += i;
  for (int step = 0; step < 60; step++) {
    blend(step, n);
    sum += total(0, n, n);
  }
  return sum < 0;
}
