// Prints the run-time addresses of its own functions and types, each with the
// name that a symbolizer should give, and copies its maps to the file argv[1].
// With a second argument it then waits until its input ends.
#include <cstdio>
#include <cstdlib>
#include <typeinfo>

namespace zoo {
struct Animal { virtual ~Animal() {} };
template <class T> struct Cage : Animal {};
}

static inline double weigh(double x) { return x * x + 1; }

[[gnu::noinline]] double feed(const double* portions, int n) {
  double total = 0;
  for (int i = 0; i < n; i++)
    total += weigh(portions[i]);
  return total;
}

[[gnu::noinline]] static int count(int n) { return std::rand() % n; }

int main(int argc, char** argv) {
  std::printf("function %p feed(double const*, int)\n", (void*)feed);
  std::printf("function %p count(int)\n", (void*)((char*)count + 1));
  std::printf("type %p zoo::Animal\n", (const void*)&typeid(zoo::Animal));
  std::printf("type %p zoo::Cage<int>\n", (const void*)&typeid(zoo::Cage<int>));
  std::printf("type %p zoo::Cage<int>\n", (const void*)typeid(zoo::Cage<int>).name());
  FILE *in = std::fopen("/proc/self/maps", "r"), *out = std::fopen(argv[1], "w");
  for (int c; (c = std::fgetc(in)) != EOF;) std::fputc(c, out);
  std::fclose(out);
  std::fclose(stdout);
  while (argc > 2 && std::getchar() != EOF) {}
}
