// Each function's name ends in the number of its source loops.

#define SCALE_AND_SUM for (int i = 0; i < n; i++) a[i] = 2 * b[i]; for (int i = 0; i < m; i++) s += c[i]
#define SCALE_TWO for (int i = 0; i < n; i++) a[i] = 2 * b[i]; for (int i = 0; i < m; i++) c[i] = 3 * d[i]
#define LONG_AND_SHORT for (int i = 0; i < n; i++) a[i] = b[i] * c[i] + d[i]; for (int i = 0; i < m; i++) c[i] = 3 * d[i]
#define SCALE_AND_SCAN for (int i = 0; i < n; i++) a[i] = 2 * b[i]; for (int i = 1; i < m; i++) c[i] += c[i - 1]
#define SCALE for (int i = 0; i < n; i++) a[i] = 2 * b[i]
#define SUM for (int i = 0; i < n; i++) s += c[i]
#define KERNEL(name) double name(int n, int m, double s, double *a, double *b, double *c, double *d)

KERNEL(line_2) {
  for (int i = 0; i < n; i++) a[i] = 2 * b[i]; for (int i = 0; i < m; i++) c[i] = 3 * d[i];
  return s;
}

KERNEL(either_2) {
  if (m) for (int i = 0; i < n; i++) a[i] = 2 * b[i]; else for (int i = 0; i < n; i++) s += d[i];
  return s;
}

KERNEL(line_1) {
  for (int i = 0; i < n; i++) a[i] = 2 * b[i];
  return s;
}

KERNEL(unswitched_1) {
  for (int i = 0; i < n; i++) if (m) a[i] = 2 * b[i]; else s += d[i];
  return s;
}

KERNEL(macro_sum_2) {
  SCALE_AND_SUM;
  return s;
}

KERNEL(macro_alike_2) {
  SCALE_TWO;
  return s;
}

KERNEL(macro_longer_2) {
  LONG_AND_SHORT;
  return s;
}

KERNEL(macro_scan_2) {
  SCALE_AND_SCAN;
  return s;
}

KERNEL(macro_1) {
  SCALE;
  return s;
}

KERNEL(macro_sum_1) {
  SUM;
  return s;
}

KERNEL(nested_3) {
  for (int k = 0; k < n * m; k++) {
    SCALE_AND_SUM;
  }
  return s;
}
