// Only debug information says that this callee never returns: no function ends with a call to it.
#include "marks.h"

__attribute__((noreturn)) void give_up(int);

int declared(int x) {
  if (depth0(1) < 0) give_up(1);
  if (x & 2) x += depth0(x + 1);
  if (depth0(2) < 0) give_up(2);
  if (x & 4) x += depth0(x + 2);
  if (depth0(3) < 0) give_up(3);
  return x;
}
