// Jump tables and computed gotos. Every case belongs to the loop around its switch.
#include "marks.h"

#define CASE(n, depth) case n: sum += depth(n) * depth(sum ^ n); break;
#define CASES(n, depth) CASE(n, depth) CASE(n + 1, depth) CASE(n + 2, depth) CASE(n + 3, depth)

int bounded(const unsigned char *ops) {
  int sum = depth0(0);
  do {
    switch (*ops++) {
      CASES(3, depth1) CASES(7, depth1) CASE(11, depth1) CASE(13, depth1) CASE(14, depth1)
    case 15:
      do sum++; while (depth2(sum));
      break;
    default: sum -= depth1(16);
    }
  } while (depth1(sum));
  return sum;
}

// No bounds checks, adjacent tables, and holes in the second.
int unbounded(const int *ops) {
  int sum = 0;
  do {
    switch (*ops++) {
      CASES(0, depth1) CASES(4, depth1)
    default: __builtin_unreachable();
    }
  } while (depth1(sum));
  switch (*ops) {
    CASES(0, depth0) CASE(6, depth0) CASES(9, depth0)
  default: __builtin_unreachable();
  }
  return sum;
}

// Its table follows that of the function before.
int neighbour(int op, int sum) {
  switch (op) {
    CASES(0, depth0) CASES(4, depth0)
  default: __builtin_unreachable();
  }
  return sum;
}

int masked(const unsigned *ops) {
  int sum = 0;
  do {
    switch (*ops++ >> 3 & 7) { CASES(0, depth1) CASES(4, depth1) }
  } while (depth1(sum));
  return sum;
}

// The inner table's address is set before the outer loop.
int nested(const short *ops) {
  int sum = 0;
  do {
    switch (*ops++) {
      CASES(0, depth1) CASES(4, depth1)
    case 8:
      do {
        switch (*ops++) { CASES(0, depth2) CASES(4, depth2) }
      } while (depth2(sum));
    }
  } while (depth1(sum));
  return sum;
}

struct machine { long steps; unsigned state; };

int from_memory(struct machine *m) {
  int sum = 0;
  do {
    switch (m->state) { CASES(0, depth1) CASES(4, depth1) }
  } while (depth1(sum));
  return sum;
}

int computed_goto(const unsigned char *ops) {
  static const void *const labels[] = {&&add, &&multiply, &&repeat, &&done};
  int sum = depth0(0);
next:
  sum += depth1(sum) + depth1(1) + depth1(2);
  goto *labels[*ops++];
add:
  sum += depth1(3);
  goto next;
multiply:
  sum *= depth1(4);
  goto next;
repeat:
  do sum++; while (depth2(sum));
  goto next;
done:
  return sum + depth0(sum);
}

// The labels are handed out and come back as data, so there is no table to read.
int threaded_partial(void **code, void **labels) {
  if (labels) {
    labels[0] = &&add, labels[1] = &&multiply, labels[2] = &&done;
    return 0;
  }
  int sum = depth0(0);
next:
  sum += depth1(sum) + depth1(1) + depth1(2);
  goto **code++;
add:
  sum += depth1(3);
  goto next;
multiply:
  sum *= depth1(4);
  goto next;
done:
  return sum + depth0(sum);
}

// A table of functions makes tail calls, not cases.
int dispatch(int op, int x) {
  static int (*const handlers[])(int, int) = {neighbour, dispatch, neighbour, dispatch};
  return handlers[op & 3](depth0(op), x);
}

int virtual_call(int (*const *table)(int), int x) {
  do x++; while (depth1(x));
  return table[2](x);
}
