package banal_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
)

const (
	gcc   = "g++ -O2 -g SOURCES -o app "
	clang = "clang++-19 -O2 -g SOURCES -o app "
	gc    = " -ffunction-sections -Wl,--gc-sections"
	cross = "clang-19 -O2 -g -ffreestanding -nostdlib -shared -fPIC -fuse-ld=lld @freestanding.c -o app --target="
)

func TestEveryToolchainAgreesWithLLVM(t *testing.T) {
	for name, commands := range map[string][]string{
		"gcc DWARF 2":        {gcc + "-gdwarf-2"},
		"gcc DWARF 3":        {gcc + "-gdwarf-3 -no-pie"},
		"gcc DWARF 4":        {gcc + "-gdwarf-4" + gc},
		"gcc 64-bit DWARF":   {gcc + "-gdwarf64 -falign-functions=1" + gc},
		"gcc own line table": {gcc + "-gno-as-loc-support -gno-variable-location-views"},
		"gcc -g1":            {gcc + "-g1"},
		"gcc LTO":            {gcc + "-flto"},
		"gcc type units":     {gcc + "-fdebug-types-section"},
		"gcc static":         {gcc + "-static"},
		"gcc patchable":      {gcc + "-fpatchable-function-entry=5"},
		"gcc kept relocs":    {gcc + "-Wl,--emit-relocs"},
		"gcc no aranges":     {gcc + gc, "objcopy -R .debug_aranges app"},
		"gcc old zlib":       {gcc, "objcopy --compress-debug-sections=zlib-gnu app"},
		"gold":               {gcc + "-fuse-ld=gold" + gc},
		"mold":               {gcc + "-fuse-ld=mold" + gc},
		"lld":                {clang + "-fuse-ld=lld" + gc},
		"clang 64-bit DWARF": {clang + "-gdwarf64 -ffunction-sections"},
		"clang offset form":  {clang + "-mllvm -minimize-addr-in-v5=Form"},
		"clang lines only":   {clang + "-gline-tables-only"},
		"clang thin LTO":     {clang + "-flto=thin -fuse-ld=lld"},
		"clang blocks":       {clang + "-fbasic-block-sections=all -fuse-ld=lld"},
		"mixed": {
			"g++ -O2 -gdwarf-4 -c @other.cpp", "clang++-19 -O2 -gdwarf-5 -c @main.cpp",
			"gcc -O2 -gdwarf-5 -Dfail=abort -c @freestanding.c", "g++ main.o other.o freestanding.o -o app",
		},
		"one line table": {
			"clang-19 -g -emit-llvm -c @data.c", "clang++-19 -O2 -g -emit-llvm -c SOURCES", "llvm-link-19 data.bc main.bc other.bc -o all.bc",
			"llc-19 -relocation-model=pic all.bc", "clang++-19 all.s -o app",
		},
		"linked at 0": {"gcc -O2 -g -static -nostdlib -fno-reorder-blocks-and-partition -Wl,-Ttext=0,-efirst,--defsym=fail=0 @freestanding.c -o app"},
		"nested in C": {"gcc -O2 -g -shared -fPIC @freestanding.c @nested.c -o app"},
		"32-bit x86":  {cross + "i386-linux-gnu -Wl,--emit-relocs"},
		"Thumb":       {cross + "armv7-linux-gnueabihf -mthumb"},
		"big-endian":  {cross + "powerpc64-linux-gnu -mabi=elfv2"},
		"gfortran":    {"gfortran -O2 -g -fopenmp @nested.f90 -o app"},
		"flang":       {"flang-new-19 -O2 -g -fPIC -c @nested.f90", "ld.lld-19 -shared nested.o -o app"},
		"Rust":        {"rustc -O -g -C lto=fat @chain.rs -o app"},
		"Rust v0":     {"rustc -O -g -C symbol-mangling-version=v0 -C prefer-dynamic @chain.rs -o app"},
		"OpenMP":      {"clang-19 -O2 -g -fopenmp -fPIC -c @regions.c", "ld.lld-19 -shared regions.o -o app"},
		"one section": {"gcc -O2 -g -fno-reorder-blocks-and-partition -c @freestanding.c -o app"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.needLinker(commands[0])
			w.run(commands...)
			binary := openStrictly(t, w.path("app"))
			truth := w.path("app")
			if name == "gcc old zlib" { // LLVM no longer reads this form
				w.run("objcopy --decompress-debug-sections app plain")
				truth = w.path("plain")
			}
			requireChains(t, binary, askLLVM(t, binary, truth))
		})
	}
}

func (w workshop) needLinker(command string) {
	for option, tool := range map[string]string{"=gold": "ld.gold", "=mold": "mold", "=lld": "ld.lld-19"} {
		if strings.Contains(command, "-fuse-ld"+option) {
			w.need(tool)
		}
	}
}

// LLVM is no judge here: it lays the discarded function's lines over live code.
// But how large a function was cannot matter once it is gone.
func TestDiscardedCodeLeavesNoTrace(t *testing.T) {
	for _, compiler := range []string{"g++ -gdwarf-4", "g++ -gdwarf-5", "clang++-19 -gdwarf-4", "clang++-19 -gdwarf-5"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			compile := compiler + " -O2 -ffunction-sections -c "
			w.run(compile+"@other.cpp", compile+"@main.cpp -o small.o", compile+"@main.cpp -DFILLER=40000 -o large.o")
			for _, linker := range []string{"=bfd", "=gold", "=mold", "=lld", "=lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*=0xffffffffffffffff"} {
				link := "clang-19 -Wl,--gc-sections other.o -fuse-ld" + linker
				w.needLinker(link)
				w.run(link+" small.o -o small", link+" large.o -o large")
				if diff := cmp.Diff(structureOf(t, openStrictly(t, w.path("small")), 1), structureOf(t, openStrictly(t, w.path("large")), 1)); diff != "" {
					t.Errorf("%s: %s", linker, diff)
				}
			}
		})
	}
}

func named(procs []*inline.Proc, name string) []*inline.Proc {
	return slices.DeleteFunc(slices.Clone(procs), func(p *inline.Proc) bool { return p.Name != name })
}

// namesIn lists the procedures and the functions inlined in them.
func namesIn(procs []*inline.Proc) []string {
	var names []string
	for _, p := range procs {
		names = append(names, p.Name)
		for node := range inline.NodeID(p.Tree.Len()) {
			if call, ok := p.Tree.Call(node); ok {
				names = append(names, p.Strings.Get(call.Name))
			}
		}
	}
	return names
}

func requireNames(t *testing.T, binary *banal.Binary, want ...string) {
	t.Helper()
	got := namesIn(analyzeAll(t, binary))
	for _, name := range want {
		if !slices.Contains(got, name) {
			t.Errorf("no %q among %q", name, got)
		}
	}
}

func TestNamesWithoutALinkName(t *testing.T) {
	requireNames(t, openStrictly(t, program("gcc")), "printf@plt", "grid::Row::at(int) const",
		"(anonymous namespace)::Clamp::apply", "measure::{lambda at main.cpp:29}::operator()", "measure::{lambda at main.cpp:30}::operator()",
		"int grid::strided<2>(grid::Row const&) [clone .isra.0]")
}

func TestNamesOfEachLanguage(t *testing.T) {
	regions := []string{"scale [OpenMP region at line 2]", "scale [OpenMP region at line 5]"}
	fortran := []string{"physics::step", "physics::step::damp", "reset", "shift", "simulate"}
	rust := []string{"chain::stats::odd_squares", "chain::main"}
	for command, want := range map[string][]string{
		"gcc -O2 -fopenmp @regions.c":                             regions,
		"clang-19 -O1 -fopenmp @regions.c":                        append(regions, "scale [OpenMP region]"),
		"clang-19 -O2 -fopenmp @regions.c":                        regions,
		"gfortran -O0 -fopenmp @nested.f90":                       append(fortran, "physics::step [OpenMP region at line 13]", "reset [master of its entries]"),
		"gfortran -O2 @nested.f90":                                fortran,
		"flang-new-19 -O0 @nested.f90":                            fortran[:4], // it does not record the program's name
		"rustc --emit=obj @chain.rs":                              rust,
		"rustc --emit=obj -Csymbol-mangling-version=v0 @chain.rs": rust,
	} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			if !strings.HasPrefix(command, "rustc") {
				command += " -c"
			}
			w.run(command + " -g -o app")
			requireNames(t, openStrictly(t, w.path("app")), want...)
		})
	}
}

func TestFoldedFunctionsKeepNameAndLinesTogether(t *testing.T) {
	for _, build := range []string{gcc + "-fno-ipa-icf -fuse-ld=gold", gcc + "-fno-ipa-icf -fuse-ld=mold", clang + "-fuse-ld=lld"} {
		t.Run(build[strings.LastIndex(build, "=")+1:], func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.needLinker(build)
			w.run(build + " -ffunction-sections -fno-exceptions -fno-asynchronous-unwind-tables -Wl,--icf=all")
			binary := openStrictly(t, w.path("app"))
			procs := analyzeAll(t, binary)
			twins := slices.Concat(named(procs, "twin_a(int const*, int)"), named(procs, "twin_b(int const*, int)"))
			if len(twins) != 1 {
				t.Fatalf("got %d twins, want the two folded into one", len(twins))
			}
			twin := twins[0]
			file := program(map[byte]string{'a': "main.cpp", 'b': "other.cpp"}[twin.Name[5]])
			for _, stmt := range twin.Tree.Stmts() {
				if got := twin.Strings.Get(stmt.File); stmt.Line != 0 && got != file {
					t.Errorf("%s has a line of %s", twin.Name, got)
				}
			}
			if got := twin.Strings.Get(twin.File); got != file {
				t.Errorf("%s stands in %s", twin.Name, got)
			}
		})
	}
}

func TestRelocatableSectionsGetDistinctAddresses(t *testing.T) {
	for _, compiler := range []string{
		"gcc", "gcc -m32", "aarch64-linux-gnu-gcc", "powerpc64le-linux-gnu-gcc", "riscv64-linux-gnu-gcc",
		"clang-19 --target=riscv64-linux-gnu", "clang-19 --target=armv7-linux-gnueabihf", "clang-19 --target=s390x-linux-gnu",
	} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t)
			w.run(compiler + " -O2 -g -ffunction-sections -fno-unroll-loops -c @freestanding.c -o app")
			checkFreestanding(t, openStrictly(t, w.path("app")))
		})
	}
	t.Run("committed", func(t *testing.T) { checkFreestanding(t, openStrictly(t, program("riscv.o"))) })
}

// checkFreestanding holds a build of freestanding.c against its source.
func checkFreestanding(t *testing.T, binary *banal.Binary) {
	t.Helper()
	procs := analyzeAll(t, binary)
	for name, want := range map[string]struct {
		first, last int32
		loops       int
	}{"first": {13, 17, 1}, "second": {19, 19, 2}} {
		found := named(procs, name)
		if len(found) != 1 || found[0].Line != want.first {
			t.Fatalf("%s: got %+v, want one at line %d", name, found, want.first)
		}
		p := found[0]
		for _, stmt := range p.Tree.Stmts() {
			line := stmt.Line
			if calls := p.Tree.InlinePath(stmt.Node); len(calls) > 0 {
				line = calls[0].Line
			}
			if line > want.last || line != 0 && line < want.first && name == "second" && len(p.Tree.InlinePath(stmt.Node)) > 0 {
				t.Errorf("%s has line %d at %#x", name, line, stmt.Start)
			}
		}
		if !slices.Contains(namesIn(found), "weigh") {
			t.Errorf("%s has lost its inlined calls", name)
		}
		if binary.HasLoops() && p.Tree.NumLoops() < want.loops {
			t.Errorf("%s has %d loops, want %d", name, p.Tree.NumLoops(), want.loops)
		}
	}
}
