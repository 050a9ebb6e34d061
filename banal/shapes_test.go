package banal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

func TestSkeletonsStandInForMissingSplitFiles(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		w := newWorkshop(t)
		w.run(clang+version+" -gsplit-dwarf -fsplit-dwarf-inlining", "rm app-main.dwo app-other.dwo")
		binary := mustOpen(t, w.path("app"), banal.Options{})
		requireChains(t, binary, askLLVM(t, binary, w.path("app")))
		requireNote(t, binary, ".dwo is missing")
	}
}

func TestDiscardedCodeIsToldFromCodeAtZero(t *testing.T) {
	w := newWorkshop(t)
	w.write("dead.c", []byte("void dead(void) { __asm__(\".skip 4000\"); }\n"))
	const build = "gcc -O2 -g -static -nostdlib -fno-reorder-blocks-and-partition -Wl,-Ttext=0,-esecond,--defsym=fail=0" + gc
	w.run(build+" @freestanding.c -o plain", build+" dead.c @freestanding.c -o app")
	binary := openStrictly(t, w.path("app"))
	if frames, err := binary.Lookup(0); err != nil || len(frames) == 0 || frames[0].File != program("freestanding.c") {
		t.Errorf("at 0: %+v, %v", frames, err)
	}
	if diff := cmp.Diff(structureOf(t, openStrictly(t, w.path("plain")), 1), structureOf(t, binary, 1)); diff != "" {
		t.Error(diff)
	}
}

func TestADiscardedSectionOfManyFunctions(t *testing.T) {
	w := newWorkshop(t)
	w.need("ld.gold")
	source := "int main(int n, char **v) { int s = 0; while (n--) s += v[n][0] / v[n][1]; return s; }\n" +
		"static inline int mix(volatile int *p, int x) { return p[x] * p[x + 1] + p[x + 2]; }\n"
	for i := range 150 {
		source += fmt.Sprintf("int dead%d(volatile int *p) { return mix(p, %[1]d) + mix(p, %[1]d + 7); }\n", i)
	}
	w.write("a.c", []byte(source))
	w.run("gcc -O2 -g a.c -fuse-ld=gold -Wl,--gc-sections -o app")
	if main := named(analyzeAll(t, openStrictly(t, w.path("app"))), "main"); main[0].Line != 1 || len(namesIn(main)) != 1 {
		t.Errorf("main is at line %d, and has %q", main[0].Line, namesIn(main))
	}
}

func TestPathsOfWindowsAreAbsolute(t *testing.T) {
	w := newWorkshop(t)
	w.run(`gcc -O2 -g -c @freestanding.c -o app -fdebug-prefix-map=` + program("") + `=C:\src`)
	if frames, err := openStrictly(t, w.path("app")).Lookup(0); err != nil || frames[0].File != `C:\src/freestanding.c` {
		t.Errorf("got %+v, %v", frames, err)
	}
}

func TestCompactRelocationsAreRefused(t *testing.T) {
	w := newWorkshop(t)
	w.run("clang-19 -g -c -Wa,--crel,--allow-experimental-crel @freestanding.c -o app")
	if _, err := banal.Open(w.path("app"), banal.Options{}); err == nil || !strings.Contains(err.Error(), "CREL") {
		t.Errorf("got %v", err)
	}
}

func TestNoReturnDeclarationsAreFoundThroughImports(t *testing.T) {
	w := newWorkshop(t)
	w.write("stop.h", []byte("struct why { int code, line; const char *file, *text; };\n_Noreturn void stop(struct why *, int, long, const char *);\n"))
	for _, name := range []string{"a", "b", "c"} {
		w.write(name+".c", []byte("#include \"stop.h\"\nint "+name+"(struct why *w, int x) { if (x < 0) stop(w, x, 0, 0); return x; }\n"))
	}
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		for _, dwz := range []string{"dwz app", "dwz -m common.debug app twin"} {
			w.run("gcc -O2 -shared -fPIC a.c b.c c.c -o app "+version, "cp app twin", dwz)
			requireNeverReturns(t, w.path("app"), "stop", "a")
		}
	}
}

// requireNeverReturns checks that every unit with code knows one function to stop, and not the other.
func requireNeverReturns(t *testing.T, path, stops, returns string) {
	t.Helper()
	file, err := objfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	finder := new(objfile.Finder)
	defer func() { _, _ = finder.Close(), file.Close() }()
	info, err := debuginfo.Open(file, debuginfo.Config{Code: file, Finder: finder, Strings: new(inline.Strings)})
	if err != nil {
		t.Fatal(err)
	}
	coverage, _ := info.Coverage()
	units := 0
	for id, ranges := range coverage {
		if unit := new(debuginfo.Unit); len(ranges) > 0 && info.Load(debuginfo.UnitID(id), unit) == nil {
			if units++; !unit.NeverReturns(stops) || unit.NeverReturns(returns) {
				t.Errorf("unit %d: %s stops: %v; %s stops: %v", id, stops, unit.NeverReturns(stops), returns, unit.NeverReturns(returns))
			}
		}
	}
	if units != 3 {
		t.Errorf("%d units have code, want 3", units)
	}
}
