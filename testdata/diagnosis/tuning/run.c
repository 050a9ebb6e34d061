// Built with -O3 and run, since only a profile shows which version of a loop has the cost.
#include <time.h>

// kernel c_overlap: vector-unused, also recurrence
__attribute__((noinline)) void c_overlap(int n, double *a, double *b) {
  for (int i = 0; i < n; i++) a[i] = b[i] * 0.5 + 1;
}

// kernel c_apart: clean
__attribute__((noinline)) void c_apart(int n, double *a, double *b) {
  for (int i = 0; i < n; i++) a[i] = b[i] * 0.25 + 1;
}

double x[2048], y[2048];

int main(int argc, char **argv) {
  while (clock() < CLOCKS_PER_SEC / 10)
    for (int r = 0; r < 100; r++) c_overlap(2000 + argc, x + argc, x);
  while (clock() < CLOCKS_PER_SEC / 5)
    for (int r = 0; r < 100; r++) c_apart(2000 + argc, x + argc, y);
}
