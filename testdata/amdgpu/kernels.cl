// Kernels with nests, inlining, calls, uniform and divergent branches, and a trap.
#define THREAD __builtin_amdgcn_workitem_id_x()

static inline float dot_product(global const float *a, global const float *b, int n, int stride) {
  float sum = 0;
#pragma nounroll
  for (int k = 0; k < n; k++)
    sum += a[k] * b[k * stride];
  return sum;
}

__attribute__((noinline)) static int collatz(ulong x) {
  int steps = 0;
  while (x > 1) {
    x = x & 1 ? 3 * x + 1 : x / 2;
    steps++;
  }
  return steps;
}

kernel void matmul(global float *c, global const float *a, global const float *b, int n) {
  for (int i = __builtin_amdgcn_workgroup_id_x(); i < n; i += 120)
    for (int j = THREAD; j < n; j += 64)
      c[i * n + j] = dot_product(a + i * n, b + j, n, n);
}

kernel void longest(global int *best, int n) {
  for (int i = THREAD; i < n; i += 64)
    best[i] = collatz(i);
}

kernel void interpret(global const uchar *code, int n, global float *r) {
  float a = r[THREAD];
  for (int pc = 0; pc < n; pc++)
    switch (code[pc]) {
    case 0: a = a * r[1] + 1.25f; break;
    case 1: a = dot_product(r, r, pc, 2); break;
    case 2: r[3] = a / r[4]; break;
    case 3: pc += code[pc + 1]; break;
    case 4: return;
    }
  r[THREAD] = a;
}

kernel void checked(global const int *in, global double *out, int n, int limit) {
  for (int i = THREAD; i < n; i += 64) {
    if (in[i] == 0)
      __builtin_trap();
    out[i] /= in[i];
  }
  for (int i = 0; i < n; i++) {
    if (in[i] > limit)
      __builtin_trap();
    out[i] += 1;
  }
}

kernel void reduce(global float *data, local float *part, int n) {
  part[THREAD] = data[THREAD];
  for (int step = n; step > 0; step /= 2) {
    __builtin_amdgcn_s_barrier();
    if (THREAD < step)
      part[THREAD] += as_float(__builtin_amdgcn_mov_dpp(as_int(part[THREAD + step]), 1, 15, 15, 0));
  }
  data[THREAD] = part[0];
}
