// Every kind of control flow that nvcc emits: tables, calls, recursion, early exits, traps, barriers.
#include <assert.h>
#include <stdio.h>

__device__ __forceinline__ float square(float x) { return x * x; }

__device__ __forceinline__ float norm(const float *v, int n) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < n; k++)
    sum += square(v[k]);
  return sum;
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__device__ __noinline__ int gcd(int a, int b) {
  while (b > 0) {
    int rest = a - b;
    a = max(b, rest), b = min(b, rest);
  }
  return a;
}

__device__ __noinline__ int twice(int a, int b) { return 2 * gcd(a, b); }

typedef int (*Operation)(int, int);
__device__ Operation operations[] = {gcd, twice};

__global__ void interpret(const unsigned char *code, int n, float *r) {
  float a = r[threadIdx.x];
#pragma unroll 1
  for (int pc = threadIdx.x; pc < n; pc++) {
    switch (code[pc]) {
    case 0: a += r[1]; break;
    case 1: a *= r[2]; r[9] = a; break;
    case 2: a = norm(r, pc); break;
    case 3: r[3] = a; break;
    case 4: a = __sinf(a); break;
    case 5: pc += code[pc + 1]; break;
    case 6: atomicAdd(r, a); break;
    case 7: a = -a; r[7] = 1; break;
    case 8: return;
    case 9: a = __expf(a); r[8] = 2; break;
    case 10: r[pc] = 3; break;
    case 11: a = r[pc * 2]; break;
    }
  }
  r[threadIdx.x] = a;
}

__global__ void recurse(int *out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    out[i] = fibonacci(i) + twice(i, n);
}

__global__ void dispatch(int *out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    out[i] = operations[out[i] & 1](i, n);
}

__global__ void checked(const int *in, double *out, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    assert(in[i] != 0);
    if (in[i] < -9)
      __trap();
    if (in[i] == 7)
      printf("%d\n", i);
    out[i] /= in[i];
  }
}

__global__ void reduce(float *data, int *lock, int n) {
  __shared__ float part[256];
  part[threadIdx.x] = data[threadIdx.x];
  for (int step = n; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step)
      part[threadIdx.x] += __shfl_down_sync(*lock, part[threadIdx.x + step], 1);
  }
  while (atomicCAS(lock, 0, 1) != 0)
    __nanosleep(20);
  data[0] += part[0];
  atomicExch(lock, 0);
}

__global__ void search(const int *grid, int rows, int columns, int *found) {
#pragma unroll 1
  for (int i = threadIdx.x; i < rows; i++)
#pragma unroll 1
    for (int j = 0; j < columns; j++) {
      if (grid[i * columns + j] < 0)
        break;
      if (grid[i * columns + j] == *found) {
        *found = i;
        return;
      }
    }
}

__global__ void uniform(float *r, const int *code, int n) {
#pragma unroll 1
  for (int pc = 0; pc < n; pc++)
    switch (n * pc >> 3) {
    case 0: r[0] += 1; break;
    case 1: r[5] *= 2; break;
    case 2: r[7] = norm(r, pc); break;
    case 3: r[2] = r[3]; break;
    case 4: r[9] -= r[1]; break;
    case 5: atomicAdd(r, 1); break;
    case 6: r[pc] = code[pc]; break;
    case 7: r[11] = 4; break;
    }
}

__global__ void forever(volatile int *flag) {
  if (*flag)
    for (;;)
      *flag = *flag + 1;
}

// For sm_80, ptxas leaves a loop as long as this one by a call to a label.
__global__ void long_body(float *r, int n) {
  float a = r[threadIdx.x];
#pragma unroll 1
  for (int i = 0; i < n; i++) {
#pragma unroll
    for (int k = 0; k < 270; k++)
      a = a * a + k;
  }
  r[threadIdx.x] = a;
}
