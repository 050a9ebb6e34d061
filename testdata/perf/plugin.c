// Built twice, with different NAME and STEP, into libraries of one size that load at one address.
__attribute__((noinline)) static long NAME(long n) {
  volatile long sum = 0;
  for (long i = 0; i < n; i++) sum += i * STEP;
  return sum;
}

long work(long n) { return NAME(n) + 1; }
