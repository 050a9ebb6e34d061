/* Calls through procedures that keep a frame pointer, leave it alone, or use it for something else. */
#define FRAMED __attribute__((noinline, optimize("no-omit-frame-pointer")))
#define BARE __attribute__((noinline, optimize("omit-frame-pointer")))
volatile long sink;

BARE void leaf(void) { for (long i = 0; i < 20000000; i++) sink += i; }
BARE void bare(void) { leaf(); sink++; }
BARE void reuses(void) { __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp", "rbx"); leaf(); sink++; }
FRAMED void calls_once(void) { leaf(); sink++; }
FRAMED void calls_twice(void) { leaf(); leaf(); sink++; }
FRAMED void calls_both(void) { leaf(); bare(); sink++; }

FRAMED int main(void) {
  calls_once();
  calls_twice();
  calls_both();
  reuses();
  return 0;
}
