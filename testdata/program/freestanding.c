/* Needs no library, so that it builds for any processor. */
static inline int weigh(int value) { return value * value + 3; }

static inline int tally(const int *cells, int size) {
  int sum = 0;
  for (int i = 0; i < size; i++)
    sum = sum * 5 + weigh(cells[i]);
  return sum;
}

extern void fail(void) __attribute__((noreturn));

int first(const int *cells, int size) {
  if (size < 0)
    fail();
  return tally(cells, size);
}

int second(const int *cells, int size) { return first(cells, size) + tally(cells + 1, size - 1); }
