// Built with -O3 and run.
#include <time.h>

// kernel c_few: vector-unused, also short-trip
__attribute__((noinline)) void c_few(int n, float *restrict a, const float *restrict b) {
  for (int i = 0; i < n; i++) a[i] = (a[i] * b[i] + 3) * b[i] - 1;
}

float x[2048], y[2048];

int main(int argc, char **argv) {
  while (clock() < CLOCKS_PER_SEC / 5)
    for (int r = 0; r < 25000; r++) c_few(2 + argc, x + r % 250 * 8, y);
}
