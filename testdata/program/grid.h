// Inline code that both units share, so that it is duplicated, folded and moved by dwz.
#pragma once

namespace grid {

struct Row {
  const int *cells;
  int size;

  int at(int i) const { return i < size ? cells[i] : -1; }
  int total() const;
};

template <typename Visit> inline void each(const Row &row, Visit visit) {
  for (int i = 0; i < row.size; i++)
    visit(row.at(i));
}

template <int Step> __attribute__((noinline)) int strided(const Row &row) {
  int sum = 0;
  for (int i = 0; i < row.size; i += Step)
    sum = sum * 3 + row.at(i + 1);
  return sum;
}

} // namespace grid

__attribute__((cold, noinline)) void complain(int value);
int twin_a(const int *cells, int size);
int twin_b(const int *cells, int size);
int scan_other(const grid::Row &row);

#ifndef FILLER
#define FILLER 0
#endif
