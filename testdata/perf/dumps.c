// Samples itself, for processors on which perf cannot be run. Each sample goes to standard output
// as 64-bit words: 33 registers as perf numbers them (for POWER, only r1 and the link register in
// the places of AArch64's), the size of the stack and the stack, then the number of return
// addresses that libgcc's unwinder finds and those addresses, from the interrupted one on.
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

#define APART __attribute__((noipa))
enum { LINK = 30, SP, PC, REGISTERS, SAMPLES = 300 };

static char *stack_end;
static volatile long sink, taken;
static uint64_t truth[128], depth;

static void put(const void *data, size_t size) {
  if (write(1, data, size) != (ssize_t)size) _exit(1);
}

static _Unwind_Reason_Code note(struct _Unwind_Context *frame, void *pc) {
  uint64_t ip = _Unwind_GetIP(frame);
  if (ip && depth < 128 && (depth || ip == *(uint64_t *)pc)) truth[depth++] = ip;
  return _URC_NO_REASON;
}

static void sample(int number, siginfo_t *info, void *context) {
  // On a busy machine signals follow each other while the program stands still.
  static long last;
  if (sink == last) return;
  last = sink;
  mcontext_t *m = &((ucontext_t *)context)->uc_mcontext;
  uint64_t r[REGISTERS] = {0};
#ifdef __aarch64__
  for (int i = 0; i <= LINK; i++) r[i] = m->regs[i];
  r[SP] = m->sp, r[PC] = m->pc;
#else
  r[LINK] = m->gp_regs[36], r[SP] = m->gp_regs[1], r[PC] = m->gp_regs[32];
#endif
  uint64_t size = ((uint64_t)stack_end - r[SP]) & ~7ul;
  depth = 0;
  _Unwind_Backtrace(note, &r[PC]);
  put(r, sizeof r), put(&size, 8), put((void *)r[SP], size), put(&depth, 8), put(truth, 8 * depth);
  if (++taken == SAMPLES) _exit(0);
}

APART static long leaf(long n) {
  for (int i = 0; i < 20; i++) sink += n;
  return n;
}

APART static long sometimes_calls(long n) {
  if (n & 1) return n; // before any frame is made
  volatile char sized[16 + (n & 64)];
  sized[0] = n;
  return leaf(n) + sized[0];
}

APART static long descend(long n, int levels) {
  for (int i = 0; i < 5; i++) sink += i;
  return 3 * (levels ? descend(n + 1, levels - 1) : sometimes_calls(n)) ^ sink;
}

int main(int argc, char **argv) {
  stack_end = (char *)argv;
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = sample, .sa_flags = SA_SIGINFO}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 20000}}, NULL);
  for (long n = 0;; n++) sink += descend(n, n % 3 == 0);
}
