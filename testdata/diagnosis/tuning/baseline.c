// Built with no -march, and for x86-64 alone.

// kernel c_polynomial: narrow
void c_polynomial(int n, float *restrict y, const float *restrict x) {
#pragma omp simd
  for (int i = 0; i < n; i++) y[i] = ((x[i] * 0.3f + 0.5f) * x[i] + 0.7f) * x[i] + 1;
}
