// Loops that pass through cold code, and loops with several entries.
#include "marks.h"

static __attribute__((cold, noinline)) int rarely(int x) { return depth0(x) + 1; }

int through_cold(int x) {
  x += depth0(x);
  do {
    if (depth1(x) == 7) x += rarely(x) * depth1(3);
  } while (depth1(x + 1));
  return x;
}

int irreducible_two_entries(int x) {
  if (depth0(x)) goto second;
  do {
    x += depth1(x) * depth1(1) * depth1(2) * depth1(3);
  second:
    x += depth1(x) * depth1(4) * depth1(5) * depth1(6);
    do x++; while (depth2(x));
  } while (depth1(x));
  return x;
}

int irreducible_duff(int x) {
#define TWICE(n) x += depth1(n) * depth1(x) * depth1(-n);
  switch (x % 6) {
    do {
    case 0: TWICE(1)
    case 5: TWICE(2)
    case 4: TWICE(3)
    case 3: TWICE(4)
    case 2: TWICE(5)
    case 1: TWICE(6)
    } while (depth1(x));
  }
  return x;
}

int three_deep(int x) {
  do {
    depth1(x);
    do {
      depth2(x);
      do x++; while (depth3(x));
    } while (depth2(x));
  } while (depth1(x));
  return x;
}
