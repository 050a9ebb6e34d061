// Stands for a kernel image: linked where Linux is, with the symbol that perf records the place of.
void _text(volatile long *count) {
  for (long i = 0; i < 1000; i++) *count += i;
}
