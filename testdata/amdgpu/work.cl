// A loop for each class of instruction that is counted, named for what it does.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define THREAD __builtin_amdgcn_workitem_id_x()
#define EACH(i) _Pragma("nounroll") for (int i = THREAD; i < n; i += 64)

kernel void halves(global half *x, half a, int n) { EACH(i) x[i] = x[i] * a; }
kernel void singles(global float *x, global float *y, float a, int n) { EACH(i) y[i] += a * x[i]; }
kernel void doubles(global double *x, global double *y, double a, int n) { EACH(i) y[i] += a * x[i]; }

kernel void staged(global int *x, local volatile int *tile, int n) {
  EACH(i) {
    tile[i] = x[i];
    __builtin_amdgcn_s_barrier();
    x[i] = tile[i ^ 1];
  }
}

kernel void spilled(global int *x, int n) {
  volatile int table[64];
  EACH(i) table[i & 63] = table[i >> 6 & 63];
}

__attribute__((noinline)) void spilled_in_function(int n) {
  volatile int table[64];
  EACH(i) table[i & 63] = table[i >> 6 & 63];
}

__attribute__((noinline)) void anywhere(generic volatile int *x, int n) { EACH(i) x[i] = x[i + 1]; }

kernel void buffered(global int *x, int n) {
  __amdgpu_buffer_rsrc_t buffer = __builtin_amdgcn_make_buffer_rsrc((generic void *)x, 0, n, 0);
  EACH(i) __builtin_amdgcn_raw_buffer_store_b32(__builtin_amdgcn_raw_buffer_load_b32(buffer, i, 0, 0), buffer, 4 * i, 0, 0);
}

kernel void counted(global int *x, int n) { EACH(i) __atomic_fetch_add(x + i, i, __ATOMIC_RELAXED); }

typedef float float8v __attribute__((ext_vector_type(8)));
typedef half half16v __attribute__((ext_vector_type(16)));
typedef half half8v __attribute__((ext_vector_type(8)));

kernel void multiplied(global float8v *out, global half16v *in, int n) {
  float8v sum = 0;
  half16v a = in[THREAD];
  EACH(i) {
#if defined __gfx950__
    sum.lo = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(__builtin_astype(a, int8), __builtin_astype(a, int8), sum.lo, 0, 0, 0, i, 0, i);
#elif defined __GFX12__
    sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(a.lo, a.hi, sum);
#elif defined __GFX11__
    sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, a, sum);
#elif !defined __gfx9_generic__
    sum.lo = __builtin_amdgcn_mfma_f32_16x16x16f16(a.lo.lo, a.hi.hi, sum.lo, 0, 0, 0);
#endif
  }
  out[THREAD] = sum;
}
