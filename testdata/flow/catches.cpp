// A handler inside a loop belongs to that loop, though no branch leads to it.
#include "marks.h"

extern "C" int handler_in_loop(int x) {
  do {
    try {
      x += depth1(x);
    } catch (int code) {
      x += depth1(code);
      do x++; while (depth2(x));
    }
  } while (depth1(x));
  return x;
}

// Only the exception makes this a loop.
extern "C" int retry(int x) {
  for (;;) {
    try {
      return depth1(x);
    } catch (...) {
      x++;
    }
  }
}

struct Guard {
  ~Guard() { depth0(1); }
};

extern "C" int cleanup_is_no_loop(int x) {
  Guard first;
  if (depth0(x)) throw x;
  Guard second;
  return depth0(x + 1);
}
