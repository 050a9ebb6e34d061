package names

import (
	"strings"
	"testing"
)

func TestReadable(t *testing.T) {
	for link, want := range map[string]string{
		"main":                              "main",
		"relax.constprop.0":                 "relax.constprop.0",
		"main.(*T).Run":                     "main.(*T).Run",
		"_start":                            "_start",
		"_Znot_mangled":                     "_Znot_mangled",
		"_GLOBAL__sub_I_main":               "_GLOBAL__sub_I_main",
		"_GLOBAL__I_a":                      "global constructors keyed to a",
		"._Z3foov":                          ".foo()",
		"_ZNK2ns3BoxIiE3getEc":              "ns::Box<int>::get(char) const",
		"_Z1fIiTnT_Li3EEvS0_":               "void f<int, 3>(int)",
		"__ZN2ns1fEv":                       "ns::f()",
		"_ZN1AC2B2v3IiEET_c":                "A::A[abi:v3]<int>(int, char)",
		"_Z3genP13_Z3genv.Frame.actor":      "gen(_Z3genv.Frame*) [clone .actor]",
		"_ZGRL4name_":                       "reference temporary for name",
		"_ZN3ZipclIJiEQeqsZT_Li0EEEDaDpOT_": "auto Zip::operator()<int>(int&&)",
		"_Z1fi@plt":                         "f(int)@plt",
		"_Z1fi@@LIB_1.2":                    "f(int)@@LIB_1.2",
		"_ZL1fi.constprop.0.cold":           "f(int) [clone .constprop.0] [clone .cold]",
		"_ZL1fi.__uniq.123.llvm.A4F":        "f(int) [clone .__uniq.123] [clone .llvm] [clone .A4F]",
		"_ZTIN2ns5ShapeE":                   "typeinfo for ns::Shape",
		"$_Z7longestPii$_Z7collatzy":        "collatz(unsigned long long)",
		"$matmul$__internal_trig":           "__internal_trig",
		"$x.12":                             "$x.12",
		"__solver_MOD_step":                 "solver::step",
		"___solver_MOD_step":                "solver::step",
		"__solver.fast_MOD_step":            "solver::fast::step",
		"__solver_MOD_step.isra.0":          "solver::step [clone .isra.0]",
		"__solver_MOD___copy_Grid":          "solver::__copy_Grid",
		"__FOO_MOD_BAR":                     "__FOO_MOD_BAR",
		"_QMsolverPstep":                    "solver::step",
		"_QMsolverSfastFstepPinner":         "solver::fast::step::inner",
		"_QFPinner":                         "inner",
		"_QPdaxpy":                          "daxpy",
		"_QQmain":                           "_QQmain",
		"_RNvCs1234_7mycrate3foo":           "mycrate::foo",
		"_RNvCs1234_7mycrate3foo.llvm.77":   "mycrate::foo [clone .llvm.77]",
		"_ZN4core3fmt5write17h0123456789abcdefE.llvm.5":                          "core::fmt::write [clone .llvm.5]",
		"_ZN41_$LT$a..B$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE": "<a::B as core::fmt::Debug>::fmt",
		"?Print@@YAXH@Z":           "Print",
		"?Init@v8@@YAXXZ":          "v8::Init",
		"??1Value@v8@@QAE@XZ":      "v8::Value::~Value",
		"??0?$Box@H@ns@@QEAA@XZ":   "ns::Box::Box",
		"??$max@H@std@@YAHHH@Z":    "std::max",
		"??6@YAAAVS@@AAV0@H@Z":     "operator<<",
		"?f@?A0x1234ABCD@@YAXXZ":   "(anonymous namespace)::f",
		"??_C@_03KBJFMEJ@abc?$AA@": "??_C@_03KBJFMEJ@abc?$AA@",
		"?truncated":               "?truncated",
		"_DllMain@12":              "_DllMain@12",
	} {
		if got := Readable(link); got != want {
			t.Errorf("Readable(%q) = %q, want %q", link, got, want)
		}
	}
}

func TestShort(t *testing.T) {
	for readable, want := range map[string]string{
		"int ns::Box<int>::get(char) const":                        "ns::Box::get",
		"A::operator()(int) const &":                               "A::operator()",
		"bool operator< <A>(A, A)":                                 "operator<",
		"std::ostream& std::operator<< <char>(std::ostream&)":      "std::operator<<",
		"bool operator><A>(A, A)":                                  "operator>",
		"bool operator==<A>(A, A)":                                 "operator==",
		"A::operator*() const":                                     "A::operator*",
		"A::operator->()":                                          "A::operator->",
		"operator new[](unsigned long)":                            "operator new[]",
		"A::operator unsigned long() const":                        "A::operator unsigned long",
		"A::operator char const*() const":                          "A::operator char const*",
		"(anonymous namespace)::f(int)":                            "(anonymous namespace)::f",
		"void (anonymous namespace)::f<int>(int)":                  "(anonymous namespace)::f",
		"f(int)::{lambda(int)#2}::operator()(int) const":           "f::{lambda#2}::operator()",
		"auto f() const::{lambda(auto:1)#1}::operator()<int>(int)": "f::{lambda#1}::operator()",
		"f(int) [clone .cold]":                                     "f [clone .cold]",
		"f(int)@plt":                                               "f@plt",
		"f(int) [OpenMP region at line 3] [libm.so]":               "f [OpenMP region at line 3] [libm.so]",
		"name[abi:cxx11](int)":                                     "name",
		"void (*handler<int>(int))(char) [clone .cold]":            "handler [clone .cold]",
		"int (&row<3>()) [3]":                                      "row",
		"decltype ({parm#1}+{parm#2}) add<int>(int, int)":          "add",
		"std::enable_if<(1)<(3), void>::type f<1>()":               "f",
		"void call<&A::operator<(A const&) const>()":               "call",
		"non-virtual thunk to A<int>::f()":                         "non-virtual thunk to A::f",
		"<alloc::vec::Vec<T> as core::ops::Drop>::drop":            "<alloc::vec::Vec as core::ops::Drop>::drop",
		"core::ptr::drop_in_place::<fn(u8) -> u8>":                 "core::ptr::drop_in_place",
		"core::slice::<impl [T]>::iter":                            "core::slice::<impl [T]>::iter",
		"main.(*T).Run":                                            "main.(*T).Run",
		"-[View(Extras) draw:]":                                    "-[View draw:]",
		"<unknown procedure> 0x1e2d0 [libfoo.so.1]":                "<unknown procedure> 0x1e2d0 [libfoo.so.1]",
		"JS: run (native)":                                         "JS: run (native)",
		"unbalanced<int":                                           "unbalanced<int",
	} {
		if got := Short(readable); got != want {
			t.Errorf("Short(%q) = %q, want %q", readable, got, want)
		}
	}
}

func TestBeforeArguments(t *testing.T) {
	for readable, want := range map[string]string{
		"main":                                   "main",
		"(anonymous namespace)::f(int)":          "(anonymous namespace)::f",
		"A<int (*)(int)>::operator()(int) const": "A<int (*)(int)>::operator()",
	} {
		if got := BeforeArguments(readable); got != want {
			t.Errorf("BeforeArguments(%q) = %q, want %q", readable, got, want)
		}
	}
}

func TestRegion(t *testing.T) {
	const none = "not a region"
	for link, want := range map[string]string{
		"relax._omp_fn.0":                             "relax",
		"_Z5relaxPd._omp_fn.12.cold":                  "_Z5relaxPd",
		"__solver_MOD_step._omp_fn.1":                 "__solver_MOD_step",
		"relax.omp_outlined":                          "relax",
		"relax.omp_outlined_debug__.omp_outlined.3":   "relax",
		".omp_outlined..4":                            "",
		".omp_task_entry.":                            "",
		"_QMsolverPstep..omp_par.1":                   "_QMsolverPstep",
		"__omp_offloading_801_2c4f_run_loop_l17":      "run_loop",
		"omp_get_thread_num":                          none,
		"relax._omp_cpyfn.1":                          none,
		"f.omp_outlined.omp.reduction.reduction_func": none,
	} {
		got, ok := Region(link)
		if !ok {
			got = none
		}
		if got != want {
			t.Errorf("Region(%q) = %q, want %q", link, got, want)
		}
	}
}

// pairOfPairs mangles f(pair<pair<...>, pair<...>>), whose text doubles with each level.
func pairOfPairs(levels int) string {
	const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	link := "_Z1fSt4pairI" + strings.Repeat("S_I", levels-1) + "iiE"
	for i := range levels - 1 {
		link += "S" + digits[i:i+1] + "_E"
	}
	return link
}

func TestHugeNameIsCut(t *testing.T) {
	if got, want := Readable(pairOfPairs(2)), "f(std::pair<std::pair<int, int>, std::pair<int, int> >)"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	got := Readable(pairOfPairs(36))
	if len(got) != MaxLength || !strings.HasPrefix(got, "f(std::pair<std::pair<") || !strings.HasSuffix(got, cutMark) {
		t.Errorf("got %d bytes: %.40q", len(got), got)
	}
}

func TestHugeNameNeverReachesTheLibrary(t *testing.T) {
	const digits = "3456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	link := "_Z1fIiEvSt4pairI" + strings.Repeat("S0_I", len(digits)) + "T_T_E"
	for i := range len(digits) {
		link += "S" + digits[i:i+1] + "_E"
	}
	if got := Readable(link); len(got) != MaxLength {
		t.Errorf("got %d bytes: %.40q", len(got), got)
	}
	link += "Cd" // a complex number, which only the library reads
	if got := Readable(link); got != link {
		t.Errorf("got %.40q", got)
	}
}

func TestALongListIsNoTower(t *testing.T) {
	link := "_Z1fIiEvT_Cd" + strings.Repeat("P", 20) + "i"
	for _, digit := range "123456789ABCDFGHIJK" {
		link += "S" + string(digit) + "_"
	}
	if got := Readable(link); !strings.HasPrefix(got, "void f<int>(int, double _Complex, int***") {
		t.Errorf("got %.60q", got)
	}
}
