// Stands for a kernel module. Its loader moves the first function away from the others.
__attribute__((section(".init.text"))) int net_init(void) { return 0; }

void net_poll(volatile long *count) {
  for (long i = 0; i < 1000; i++) *count += i;
}
