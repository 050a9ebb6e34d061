#include "grid.h"

extern "C" int printf(const char *, ...);

void complain(int value) { printf("negative: %d\n", value); }

// Only link-time optimization can inline this into main.cpp.
int grid::Row::total() const {
  int sum = 0;
  for (int i = 0; i < size; i++)
    sum = sum * 2 + at(i);
  return sum;
}

static __attribute__((noinline)) int scan(const grid::Row &row) {
  int odd = 0;
  for (int i = row.size; i-- > 0;) {
    if (row.cells[i] == -9) {
      complain(i);
      odd = odd * 11 + 2;
    }
    odd ^= row.cells[i];
  }
  return odd;
}

int scan_other(const grid::Row &row) { return scan(row) + grid::strided<2>(row); }

__attribute__((noinline)) int twin_b(const int *cells, int size) {
  int product = 1;
  for (int i = 0; i < size; i++)
    product = product * 9 + cells[i];
  return product;
}
