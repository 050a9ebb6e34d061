void scale(double *a, double *b, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    a[i] *= 2;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    b[i] += a[i];
}
