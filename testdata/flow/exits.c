// Calls that never return. Taking one to fall through would make a false loop,
// since compilers put such calls just before code that jumps back.
#include "marks.h"

#define NORETURN __attribute__((noreturn))
#define RARE(x) __builtin_expect(!!(x), 0)
NORETURN void errx(int, const char *, ...), exit(int), abort(void);
NORETURN void give_up(int); // of another module, under a name that tells nothing
void error(int, int, const char *, ...);

static __attribute__((noinline)) void die(int code) { exit(depth0(code)); }
static __attribute__((noinline)) void die_twice(int code) { if (code) die(code); die(depth0(1)); }

#define STEP(n, fail) \
  if (RARE(depth0(n) < 0)) fail; \
  if (RARE(x & 1 << n)) x += depth0(x + n);

#define STRAIGHT(name, fail) \
  int name(int x) { STEP(1, fail(1)) STEP(2, fail(2)) STEP(3, fail(3)) STEP(4, fail(4)) STEP(5, fail(5)) return x; }

#define ERRX(n) errx(n, "failed")
#define ERROR(n) (error(n, 0, "failed"), __builtin_unreachable())
STRAIGHT(by_name, ERRX)
STRAIGHT(by_status, ERROR)
STRAIGHT(by_wrapper, die)
STRAIGHT(by_two_wrappers, die_twice)
STRAIGHT(by_declaration, give_up)

void ends_with_call(int x) { give_up(depth0(x)); }

// With a status of zero, error returns.
int warns(int x) {
  do {
    if (RARE(depth1(x))) { depth1(1); error(0, 0, "odd"); }
  } while (depth1(x));
  return x;
}

// This err is not BSD's.
static __attribute__((noinline)) void err(int x) { depth0(depth0(x) + 1); }

int own_err(int x) {
  do {
    if (RARE(depth1(x))) err(depth1(1));
  } while (depth1(x));
  return x;
}
