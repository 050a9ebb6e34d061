// Stands for a library's header.
static inline float square(float x) { return x * x; }

static inline float norm(const float *v, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += square(v[i]);
  return sum;
}
