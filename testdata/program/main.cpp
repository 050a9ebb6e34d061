// With other.cpp, a small program that has what makes debug information hard to read.
#include "grid.h"

extern "C" int printf(const char *, ...);

namespace {
struct Clamp {
  int limit;
  int apply(int value) const { return value > limit ? limit * 7 : value * value; }
};
} // namespace

// other.cpp has a static function of this name too, and each gets a cold part.
static __attribute__((noinline)) int scan(const grid::Row &row) {
  int sum = 0;
  for (int i = 0; i < row.size; i++) {
    if (row.cells[i] < 0) {
      complain(row.cells[i]);
      sum = sum * 5 + 1;
    }
    sum += row.cells[i];
  }
  return sum;
}

__attribute__((noinline)) int measure(const grid::Row &row, int limit) {
  Clamp clamp{limit};
  int sum = 0, hash = 1;
  grid::each(row, [&](int value) { sum += clamp.apply(value); });
  grid::each(row, [&](int value) { hash = hash * 31 + value; });
  auto apart = [&](int value) __attribute__((noinline)) { return value * sum + limit; };
  return apart(hash) + row.total();
}

__attribute__((noinline)) int twin_a(const int *cells, int size) {
  int product = 1;
  for (int i = 0; i < size; i++)
    product = product * 9 + cells[i];
  return product;
}

// Once it is discarded its debug info starts at address 0, and FILLER can make that reach live code.
int unused(const grid::Row &row) {
  int sum = row.at(3);
  asm volatile(".fill %c0, 1, 0" : : "i"(FILLER));
  return sum + row.at(5);
}

int main(int argc, char **) {
  int cells[] = {argc, 2, 3, argc * 4, 5};
  grid::Row row{cells, argc + 3};
  printf("%d %d %d\n", scan(row) + scan_other(row), measure(row, argc), grid::strided<2>(row));
  return twin_a(cells, argc) - twin_b(cells, argc + 1);
}
