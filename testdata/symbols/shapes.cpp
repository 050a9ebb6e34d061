// A freestanding program for every object format: a static function, two
// identical ones, a weak one, a method and a template.
namespace geometry {
struct Square {
  int side;
  int area() const;
  ~Square();
};
[[gnu::noinline]] int Square::area() const { return side * side; }
[[gnu::noinline]] Square::~Square() { *(volatile int*)&side = 0; }
template <class T> [[gnu::noinline]] T larger(T a, T b) { return a < b ? b : a; }
}

extern "C" int helper(int);
[[gnu::noinline]] static int hidden(int n) { return helper(n) * 7 + helper(n + 1); }
[[gnu::noinline]]
#ifdef _WIN32
__declspec(dllexport)
#endif
int exported(int n) { return hidden(n) + 1; }
extern "C" {
[[gnu::noinline]] int helper(int n) { return n ^ 5; }
[[gnu::noinline]] int twin_a(int n) { return n * 3 + 1; }
[[gnu::noinline]] int twin_b(int n) { return n * 3 + 1; }
int counter = 1;
}

int main(int argc, char**) {
  geometry::Square s{argc};
  return exported(s.area()) + geometry::larger(argc, counter) + twin_a(argc) + twin_b(counter);
}
