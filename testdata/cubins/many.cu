// 2,000 kernels, for timing: nvcc -cubin -lineinfo -O3 -arch=sm_80 many.cu
__device__ __forceinline__ float dot(const float *a, const float *b, int n, int stride) {
  float sum = 0;
#pragma unroll 4
  for (int k = 0; k < n; k++)
    sum += a[k] * b[k * stride];
  return sum;
}

__device__ __noinline__ int collatz(unsigned long long x) {
  int steps = 0;
  for (; x > 1; steps++)
    x = x & 1 ? 3 * x + 1 : x / 2;
  return steps;
}

template <int N> __global__ void kernel(float *c, const float *a, const float *b, int n) {
  for (int i = blockIdx.x; i < n; i += gridDim.x)
    for (int j = threadIdx.x; j < n; j += blockDim.x)
      c[i * n + j] = dot(a + i * n, b + j, n, N + 1) + collatz(j + N);
}

#define ONE(n) template __global__ void kernel<n>(float *, const float *, const float *, int);
#define FIVE(n) ONE(5 * (n)) ONE(5 * (n) + 1) ONE(5 * (n) + 2) ONE(5 * (n) + 3) ONE(5 * (n) + 4)
#define TWENTY(n) FIVE(4 * (n)) FIVE(4 * (n) + 1) FIVE(4 * (n) + 2) FIVE(4 * (n) + 3)
#define HUNDRED(n) TWENTY(5 * (n)) TWENTY(5 * (n) + 1) TWENTY(5 * (n) + 2) TWENTY(5 * (n) + 3) TWENTY(5 * (n) + 4)
#define FOUR_HUNDRED(n) HUNDRED(4 * (n)) HUNDRED(4 * (n) + 1) HUNDRED(4 * (n) + 2) HUNDRED(4 * (n) + 3)
FOUR_HUNDRED(0) FOUR_HUNDRED(1) FOUR_HUNDRED(2) FOUR_HUNDRED(3) FOUR_HUNDRED(4)
