// A loop for each class of instruction that is counted, named for what it does.
#include <cuda_fp16.h>
#include <mma.h>
#define EACH(i) _Pragma("unroll 1") for (int i = threadIdx.x; i < n; i += 64)

extern "C" {
__global__ void halves(half2 *x, half2 a, int n) { EACH(i) x[i] = x[i] * a; }
__global__ void singles(float *x, float *y, float a, int n) { EACH(i) y[i] += a * x[i]; }
__global__ void doubles(double *x, double *y, double a, int n) { EACH(i) y[i] += a * x[i]; }

__global__ void staged(int *x, int n) {
  extern __shared__ volatile int tile[];
  EACH(i) {
    tile[i] = x[i];
    __syncthreads();
    x[i] = tile[i ^ 1];
  }
}

__global__ void spilled(int *x, int n) {
  volatile int table[64];
  EACH(i) table[i & 63] = table[i >> 6 & 63];
  *x = table[n];
}

__global__ void anywhere(volatile int **pointer, int n) {
  extern __shared__ volatile int tile[];
  volatile int *x = n & 1 ? *pointer : tile;
  EACH(i) x[i] = x[i + 1];
}

__global__ void counted(int *x, int n) { EACH(i) atomicAdd(x + i, i); }

__global__ void multiplied(float *out, const half *in, int n) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(a, in, 16);
  load_matrix_sync(b, in + 256, 16);
  EACH(i) mma_sync(sum, a, b, sum);
  store_matrix_sync(out, sum, 16, mem_row_major);
}

__global__ void special(float *x, double *y, half *z, int n) {
  EACH(i) x[i] = __expf(x[i]), y[i] = rsqrt(y[i]), z[i] = hexp2(z[i]);
}

__global__ void copied(int4 *x, int n) {
  EACH(i) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16;" ::"r"(16 * i), "l"(x + i));
#endif
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];" ::"r"(n), "l"(x), "r"(0));
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;" ::"l"(x), "r"(n));
#endif
  }
}
}
