// A nested function of GNU C, which reads its parent's variables.
int outer(const int *values, int count) {
  int sum = 0;
  __attribute__((noinline)) int inner(int value) { return value * sum + count; }
  for (int i = 0; i < count; i++) sum += inner(values[i]);
  return sum;
}
