// Each comment is a pattern for what one iteration does, whatever a compiler makes of the loop.
typedef struct { double x, y, z, mass[13]; } body;

// 2 flops: load unit 8, load unit 8, store unit 8
void triad(long n, double *restrict a, double *restrict b, double *restrict c) {
  for (long i = 0; i < n; i++) a[i] = b[i] + 0.5 * c[i];
}

// 1 flops: load unit 4, store unit 4
void floats(int n, float *a, float *b) {
  for (int i = 0; i < n; i++) a[i] = b[i] * b[i];
}

// 2 flops: load unit 8, load unit 8
void dot(int n, double *a, double *b, double *out) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  *out = sum;
}

// 1 flops: load unit -8, store unit -8
void downwards(long n, double *restrict a, double *restrict b) {
  for (long i = n - 1; i >= 0; i--) a[i] = b[i] + 1;
}

// 0 flops: load unit 4, load unit 4, store unit 4
void integers(long n, int *restrict a, int *restrict b, int *restrict c) {
  for (long i = 0; i < n; i++) a[i] = b[i] + c[i];
}

// 1 flops: load strided( 128)?, store unit 8
void member(long n, double *restrict a, body *restrict b) {
  for (long i = 0; i < n; i++) a[i] = 2.5 * b[i].y;
}

// 1 flops: load (strided|unit 8), store unit 8
void column(long n, long row, double *restrict a, double *restrict b) {
  for (long i = 0; i < n; i++) a[i] = b[i * row] + 1;
}

// 1 flops: load indirect, load unit 4, store unit 8
void gather(long n, double *restrict a, double *restrict b, int *restrict index) {
  for (long i = 0; i < n; i++) a[i] = b[index[i]] + 1;
}

// 1 flops: (load unit 8, )?store unit 8
void third_before(long n, double *a) {
  for (long i = 3; i < n; i++) a[i] = a[i - 3] * 0.5;
}

// 2 flops: load unit 8, load unit 8(, load unit 8)?, store unit 8
void product(int n, double c[restrict][1024], double a[restrict][1024], double b[restrict][1024]) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
}

double grid[1000][1000], turned[1000][1000];

// 0 flops: load strided( 8000)?, store unit 8
void transpose(void) {
  for (int i = 0; i < 1000; i++)
    for (int j = 0; j < 1000; j++) turned[i][j] = grid[j][i];
}

// 0 flops: load unit 4
void widening(int n, int *a, long *out) {
  long sum = 0;
  for (int i = 0; i < n; i++) sum += a[i];
  *out = sum;
}
