// Loops with more live values than registers. A test compiles them, and reads clang's comments on spills.
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define ALL(f) EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3)
#define LOAD(k) double4 a##k = x[t + k];
#define UPDATE(k) a##k = a##k * x[t + i + k] + s, s += a##k.x;
#define STORE(k) x[t + k] = a##k;
#define BODY(more)                                                        \
  int t = __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workgroup_id_y(); \
  double s = 0;                                                           \
  ALL(LOAD) for (int i = 0; i < n; i++) { ALL(UPDATE) more; } ALL(STORE)
#define KERNEL __attribute__((reqd_work_group_size(1024, 1, 1))) kernel

__attribute__((noinline)) double square(double v) { return v * v; }
KERNEL void alone(global double4 *x, int n) { BODY() }
KERNEL void calling(global double4 *x, int n, long a, long b) { n += a * b; BODY(s = square(s)) }
