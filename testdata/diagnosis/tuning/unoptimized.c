// Built with -O0.

// kernel c_plain: unoptimized
void c_plain(int n, double *a, const double *b) {
  for (int i = 0; i < n; i++) a[i] += 2 * b[i];
}
