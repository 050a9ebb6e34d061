// Functions whose link names exercise a demangler: declarators, packs, lambdas,
// expressions and special names. It needs no headers, so it builds for any target.
namespace lib {
template <bool, class T = void> struct when {};
template <class T> struct when<true, T> { using type = T; };
template <class T> struct small { static constexpr bool value = sizeof(T) < 9; };
template <class... T> struct tuple {};
template <class T> T&& forward(T& t) { return static_cast<T&&>(t); }
template <class T> const T& view(const T& t) { return t; }
enum class mode { fast = 1, exact = -2 };

template <class T, int N> struct array {
  T items[N];
  array() {}
  template <class U> explicit array(U*) {}
  ~array() {}
  T& operator[](unsigned long i) & { return items[i]; }
  operator const T*() const { return items; }
  template <class U> bool operator<(const U&) const { return true; }
  template <class U> array& operator<<(U&&) { return *this; }
  int size() const volatile noexcept { return N; }
};

struct shape { virtual ~shape() {} virtual int area(int) const { return 0; } int sides; };
struct named { virtual void name() {} };
struct square : shape, named { void name() override {} };
struct ring : virtual shape { int area(int) const override { return 1; } };
template <class T> struct base { base(T, T) {} };
struct derived : base<long> { using base::base; };
#ifndef _MSC_VER
struct [[gnu::abi_tag("v2")]] tagged { [[gnu::abi_tag("v3")]] tagged(int, char) {} };
#endif
}

using namespace lib;
namespace { int hidden(int (*)(char), int (&)[2][3], int shape::*, int (shape::*)(int) const) { return 0; } }
template <class... T> tuple<int, T...> pack(T&&...) { return {}; }
template <class... T> int count(tuple<T*...>, array<char, sizeof...(T)>*) { return 0; }
template <class T> typename when<small<T>::value && !small<T[9]>::value, T>::type choose(T t) { return t; }
template <class A, class B> auto add(A a, B b) -> decltype(a + b * 2) { return a + b; }
template <class T> auto measure(T& t) -> decltype(t.area(1)) { return 0; }
template <int N> array<char, (N > 2 ? N : 2)>* grow() { return nullptr; }
template <mode M, bool B, unsigned long L, char C> void flags() {}
template <int (*F)(int), int (shape::*M)(int) const> void bind() {}
template <class T> void (*handler(T))(char) { return nullptr; }
template <template <class, int> class C, class T> void nest(C<T, 4>&, C<C<T, 4>, 4>*) {}
template <class F> int apply(F&& f) { return forward<F>(f)(1); }
int twice(int x) { return 2 * x; }
void odd(decltype(nullptr), char16_t, long double, void (*)() noexcept, ...) {}

template <class T> int outer(T t) {
  struct local { static int get(T) { return 1; } };
  static int once = twice(1);
  return once + local::get(t) + apply([t](T) { return 1; }) + apply([](auto&& x, auto... rest) { return x; });
}

int use() {
  array<int, 4> a, b("text");
  int grid[2][3];
  square s;
  ring r;
  derived d(1, 2);
  a[0ul] = a.size() + (a < b) + *static_cast<const int*>(a);
  a << "text" << twice << 1.5f;
  pack(), pack(a, 1, "text"), view("text"), view(&shape::area), forward<int (&)(int)>(twice);
  count(tuple<int*, char*>{}, nullptr), choose(1), add(1, 2.0), measure(s), grow<3>();
  flags<mode::exact, true, 7, 'x'>(), bind<twice, &shape::area>(), handler(1), nest(a, (array<array<int, 4>, 4>*)nullptr);
#ifndef _MSC_VER
  tagged t(1, 'x');
#endif
  return outer(1L) + hidden(nullptr, grid, nullptr, nullptr);
}
