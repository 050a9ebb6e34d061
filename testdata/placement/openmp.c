// OpenMP loops; loops.c explains the comments. "*" is any procedure: compilers name regions as they like.
void emit(int);

// nest: * > plain
void plain(int n, double *y, const double *x) {
#pragma omp parallel for // @plain
  for (int i = 0; i < n; i++) // @plain
    y[i] += 2 * x[i];
}

// nest: * > lanes
void lanes(int n, float *y, const float *x) {
#pragma omp parallel for simd // @lanes
  for (int i = 0; i < n; i++) { // @lanes
    float t = x[i] * x[i];
    y[i] += t;
  }
}

// nest: only_simd > terms
float only_simd(int n, const float *x) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) // @terms
  for (int i = 0; i < n; i++) // @terms
    sum += x[i];
  return sum;
}

// nest: * > collapsed
void collapsed(int n, int m, double *a) {
#pragma omp parallel for collapse(2) // @collapsed
  for (int i = 0; i < n; i++) // @collapsed
    for (int j = 0; j < m; j++) // @collapsed
      a[i * m + j] *= i + j;
}

// nest: * > rows > columns
void nested(int n, double *y, const double *a) {
#pragma omp parallel for // @rows
  for (int i = 0; i < n; i++) { // @rows
    double sum = 0;
    for (int j = 0; j < n; j++) // @columns
      sum += a[i * n + j];
    y[i] = sum;
  }
}

// The loop that fetches chunks and the one over a chunk are both this statement.
// nest: * > chunks > chunks
void dynamic(int n) {
#pragma omp parallel for schedule(dynamic, 4) // @chunks
  for (int i = 0; i < n; i++) // @chunks
    emit(i);
}

// nest: * > sweeps > first
// nest: * > sweeps > second
void region(int n, int sweeps, double *x, double *y) {
#pragma omp parallel
  for (int s = 0; s < sweeps; s++) { // @sweeps
#pragma omp for // @first
    for (int i = 1; i < n; i++) // @first
      y[i] = x[i - 1] + x[i];
#pragma omp for // @second
    for (int i = 1; i < n; i++) { // @second
      if (y[i] > 0)
        x[i] = y[i] / 2;
    }
  }
}

static inline __attribute__((always_inline)) void scale_row(int n, double *row) {
  for (int j = 0; j < n; j++) // @cells
    row[j] *= 3;
}

// nest: * > strips > scale_row() > cells
void around_call(int n, double *a) {
#pragma omp parallel for // @strips
  for (int i = 0; i < n; i++) // @strips
    scale_row(n, a + i * n);
}
