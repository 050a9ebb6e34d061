// One kernel in a host library, for nvcc and for clang's HIP without ROCm's headers.
#ifdef __HIP__
#define __global__ __attribute__((global))
#define THREAD __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct Stream *);
#else
#define THREAD threadIdx.x
#endif

extern "C" __global__ void NAME(float *y, const float *x, float a, int n) {
#pragma unroll 1
  for (int i = THREAD; i < n; i += 64)
    y[i] += a * x[i];
}
