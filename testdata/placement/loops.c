// Loops of C. A comment "@name" labels a line; "nest:" gives a path that the
// procedure must have, of loops by label and inlined calls by name. "copy:"
// gives one that only some builds have. No other path may be found.
#define INLINE static inline __attribute__((always_inline))

struct node { struct node *next; int key; };
int next_token(void);
void emit(int);

// nest: vectorized > elements
void vectorized(int n, float *y, const float *x, float a) {
  for (int i = 0; i < n; i++) // @elements
    y[i] += a * x[i];
}

// nest: unrolled > terms
double unrolled(int n, const double *x) {
  double sum = 0;
#pragma GCC unroll 4
  for (int i = 0; i < n; i++) // @terms
    sum = 0.5 * sum + x[i];
  return sum;
}

// nest: peeled > steps
void peeled(int n, int *x) {
  int first = 1;
  for (int i = 0; i < n; i++) { // @steps
    if (first)
      emit(-1);
    else
      emit(x[i - 1]);
    first = 0;
  }
}

// nest: unswitched > signs
void unswitched(int n, double *y, const double *x, int negate) {
  for (int i = 0; i < n; i++) { // @signs
    if (negate)
      y[i] -= x[i];
    else
      y[i] *= x[i];
  }
}

// nest: product > product_i > product_k > product_j
void product(int n, double *restrict c, const double *a, const double *b) {
  for (int i = 0; i < n; i++) // @product_i
    for (int k = 0; k < n; k++) // @product_k
      for (int j = 0; j < n; j++) // @product_j
        c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// nest: short_inner > points
// copy: short_inner > points > axes
void short_inner(int n, double (*p)[3], const double *shift) {
  for (int i = 0; i < n; i++) // @points
    for (int d = 0; d < 3; d++) // @axes
      p[i][d] += shift[d];
}

// nest: search > probes
int search(int n, const int *x, int key) {
  int i;
  for (i = 0; i < n; i++) { // @probes
    if (x[i] < 0)
      continue;
    if (x[i] == key)
      break;
    if (x[i] > 2 * key)
      return -1;
  }
  return i;
}

// nest: chase > links
int chase(const struct node *p, int key) {
  while (p) { // @links
    if (p->key == key)
      return 1;
    p = p->next;
  }
  return 0;
}

// Where the compiler leaves no trace of "while (1)", the loop's first statement stands for it.
// nest: forever > tokens
int forever(void) {
  int sum = 0;
  while (1) { // @tokens
    int token = next_token(); // @tokens
    if (token < 0)
      break;
    emit(token);
    sum += token;
    if (sum > 1000)
      break;
    emit(sum);
  }
  return sum;
}

// nest: digits > places
void digits(unsigned n) {
  do { // @places
    emit(n % 10);
    n /= 10;
  } while (n); // @places
}

// nest: lines > records > fields
void lines(int n) {
  do { // @records
    emit(n);
    for (int i = 0; i < n; i++) // @fields
      emit(i);
    n = next_token();
  } while (n > 0); // @records
}

INLINE double square(double x) { return x * x; }

INLINE int more(int i, int n) { return i < n; }

INLINE double row_norm(int n, const double *row) {
  double sum = 0;
  for (int j = 0; more(j, n); j++) // @cells
    sum += square(row[j]);
  return sum;
}

// nest: norms > rows > row_norm() > cells
void norms(int n, double *out, const double *a) {
  for (int i = 0; more(i, n); i++) // @rows
    out[i] = row_norm(n, a + i * n);
}

INLINE int skip_blanks(void) {
  int token = next_token();
  while (token == ' ') // @blanks
    token = next_token();
  return token;
}

// copy: words > word > skip_blanks() > blanks
void words(int n) {
  for (int i = 0; i < n; i++) { // @word
    if (skip_blanks() < 0)
      return;
    emit(i);
  }
}

// nest: sparse > sparse_rows > entries
void sparse(int n, const int *first, const double *a, double *y, int skip) {
  for (int row = 0; row < n; row++) { // @sparse_rows
    if (skip && y[row] == 0)
      continue;
    for (int k = first[row]; k < first[row + 1]; k++) // @entries
      y[row] += a[k];
  }
}

// nest: interpret > operations
// nest: interpret > operations > repeats
void interpret(const unsigned char *code, const unsigned char *end) {
  while (code < end) { // @operations
    switch (*code++) {
    case 0: emit(7); break;
    case 1: emit(next_token()); break;
    case 2: next_token(); break;
    case 3: emit(*code++); break;
    case 4:
      for (int i = 0; i < *code; i++) // @repeats
        emit(i);
      break;
    case 5: return;
    }
    emit(0);
  }
}

// nest: duff > rounds
void duff(volatile int *to, const int *from, int count) {
  int n = (count + 3) / 4;
  switch (count % 4) {
  case 0: do { *to = *from++; // @rounds
  case 3:      *to = *from++;
  case 2:      *to = *from++;
  case 1:      *to = *from++;
          } while (--n > 0); // @rounds
  }
}

// nest: enter_midway > halves
void enter_midway(int n, int odd) {
  int i = 0;
  if (odd)
    goto second;
  for (; i < n; i++) { // @halves
    emit(next_token());
    emit(i);
  second:
    emit(next_token() + i);
    emit(-i);
  }
}
