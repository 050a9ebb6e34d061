package banal_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
)

// extents gives each procedure's ranges, by entry.
func extents(binary *banal.Binary) map[uint64][]inline.Range {
	all := map[uint64][]inline.Range{}
	for _, p := range binary.Procs() {
		all[p.Entry()] = p.Ranges()
	}
	return all
}

func TestColdPartsJoinTheirOwnProcedure(t *testing.T) {
	binary := openStrictly(t, program("gcc"))
	scans := named(analyzeAll(t, binary), "scan(grid::Row const&)")
	if len(scans) != 2 {
		t.Fatalf("got %d static functions named scan, want 2", len(scans))
	}
	for _, scan := range scans {
		p, _ := binary.ProcAt(scan.Entry)
		if ranges := p.Ranges(); len(ranges) != 2 || ranges[1].Start != scan.Entry {
			t.Fatalf("got ranges %x, want a cold part below the entry %#x", ranges, scan.Entry)
		}
		cold, _ := scan.Tree.Find(p.Ranges()[0].End - 1)
		if _, inLoop := scan.Tree.Loop(cold.Node); cold.File != scan.File || !inLoop || scan.Tree.NumLoops() != 1 {
			t.Errorf("the cold part of %s is %+v, want it in that file's one loop", scan.Strings.Get(scan.File), cold)
		}
	}
}

func TestDWARFAloneGivesTheProcedures(t *testing.T) {
	w := newWorkshop(t)
	w.run("objcopy --strip-all --keep-section=.debug_* -R .eh_frame -R .eh_frame_hdr @gcc app")
	got, full := extents(openStrictly(t, w.path("app"))), openStrictly(t, program("gcc"))
	for _, p := range analyzeAll(t, full) {
		if want := extents(full)[p.Entry]; p.Line != 0 && !slices.Equal(got[p.Entry], want) {
			t.Errorf("%s: got %x, want %x", p.Name, got[p.Entry], want)
		}
	}
	requireNames(t, openStrictly(t, w.path("app")), "main", "measure(grid::Row const&, int)", "scan")
}

func TestStrippedCodeIsCoveredByUnwindEntries(t *testing.T) {
	stripped := readFile(t, program("stripped"))
	sectionless := bytes.Clone(stripped)
	clear(sectionless[0x28:0x30]) // e_shoff
	clear(sectionless[0x3c:0x40]) // e_shnum and e_shstrndx
	for name, image := range map[string][]byte{"stripped": stripped, "sectionless": sectionless} {
		binary, err := banal.OpenBytes(name, image, banal.Options{Strict: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range analyzeAll(t, openStrictly(t, program("gcc"))) {
			if want.Line == 0 || strings.HasPrefix(want.Name, "scan(") { // nothing ties their cold parts now
				continue
			}
			p, _ := binary.ProcAt(want.Entry)
			got, err := binary.Analyze(p)
			if err != nil {
				t.Fatal(err)
			}
			if got.Name != fmt.Sprintf("<unknown procedure> %#x [%s]", want.Entry, name) || got.Tree.NumLoops() != want.Tree.NumLoops() {
				t.Errorf("%s: got %s with %d loops, want %d", want.Name, got.Name, got.Tree.NumLoops(), want.Tree.NumLoops())
			}
		}
	}
}

func TestSymbolsOwnOnlyTheirBytes(t *testing.T) {
	w := newWorkshop(t)
	w.write("lib.s", []byte(`
	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm
	function sizeless
	.weak weak_alias
	.type weak_alias, @function
weak_alias:
	.cfi_startproc
	nop
	ret
	.cfi_endproc
	.cfi_startproc
	xor %eax, %eax
	ret
	.cfi_endproc
	function outer
	nop
	.globl label
label:	nop
	function inner
	nop
	.size inner, 1
	ret
	.size outer, 4
`))
	w.run("gcc -shared -nostdlib -s lib.s -o lib.so")
	binary := openStrictly(t, w.path("lib.so"))
	base := binary.Procs()[0].Entry()
	var got []string
	for addr := base; addr < base+9; addr++ {
		p, _ := binary.ProcAt(addr)
		got = append(got, p.LinkName())
	}
	if want := []string{"sizeless", "sizeless", "", "", "", "outer", "outer", "inner", "outer"}; !slices.Equal(got, want) {
		t.Errorf("got owners %q, want %q", got, want)
	}
	if aliases := binary.Procs()[0].Aliases(); !slices.Equal(aliases, []string{"weak_alias"}) || !binary.IsSharedLibrary() {
		t.Errorf("got aliases %q", aliases)
	}
}

func TestSeventyThousandSections(t *testing.T) {
	const count = 70_000
	var source bytes.Buffer
	for i := range count {
		fmt.Fprintf(&source, ".section .text.f%d,\"ax\"\n.type f%[1]d,@function\nf%[1]d: ret\n.size f%[1]d,1\n", i)
	}
	w := newWorkshop(t)
	w.write("many.s", source.Bytes())
	w.run("as many.s -o many.o")
	procs := openStrictly(t, w.path("many.o")).Procs()
	if len(procs) != count || procs[count-1].Name() != "f69999" {
		t.Errorf("got %d procedures, the last named %s", len(procs), procs[len(procs)-1].Name())
	}
}

func TestResultsDoNotDependOnOrderOrThreads(t *testing.T) {
	for _, name := range []string{"gcc", "clang-lto", "clang-split"} {
		want := structureOf(t, openStrictly(t, program(name)), 1)
		binary := openStrictly(t, program(name))
		var group sync.WaitGroup
		for _, p := range slices.Backward(binary.Procs()) {
			group.Go(func() {
				if _, err := binary.Analyze(p); err != nil {
					t.Error(err)
				}
			})
		}
		got := structureOf(t, binary, 8)
		if group.Wait(); got != want {
			t.Errorf("%s: %s", name, cmp.Diff(want, got))
		}
	}
}

func TestSourcePaths(t *testing.T) {
	w := newWorkshop(t)
	const odd = "a&\"\xe9.c"
	w.write("include/twice.h", []byte("static inline int twice(int x) { return x * x + 1; }\n"))
	w.write(odd, []byte("#include \"include/twice.h\"\nint f(int x) { return twice(x); }\n"))
	w.write("src/b.c", []byte("#include \"../src/.././include/twice.h\"\nint g(int x) { return twice(x + 2); }\n"))
	for _, build := range []string{"gcc -gdwarf-4", "gcc -gdwarf-5", "clang-19 -gdwarf-5"} {
		w.run(build + " -O2 -shared -fPIC -fdebug-prefix-map=" + w.dir + "=./sub -o app src/b.c " + odd)
		binary := mustOpen(t, w.path("app"), banal.Options{ReplacePaths: []banal.Replacement{{"su", "/no"}, {"sub/src/", "/new"}}})
		procs := analyzeAll(t, binary)
		for name, want := range map[string]string{"f": "sub/" + odd, "g": "/new/b.c"} {
			p := named(procs, name)[0]
			call, _ := p.Tree.Call(1)
			if file, header := p.Strings.Get(p.File), p.Strings.Get(call.DeclFile); file != want || header != "sub/include/twice.h" {
				t.Errorf("%s: %s is in %q and inlines from %q", build, name, file, header)
			}
		}
	}
}

// Go's own library, which is in every program, has all shapes of inlining.
func requireSameCalls(t *testing.T, full, stripped *banal.Binary) {
	t.Helper()
	calls := func(binary *banal.Binary) map[string]bool {
		found := map[string]bool{}
		for _, p := range analyzeAll(t, binary) {
			for node := range inline.NodeID(p.Tree.Len()) {
				if c, ok := p.Tree.Call(node); ok && strings.HasPrefix(p.Name, "runtime.m") {
					get := p.Strings.Get
					found[fmt.Sprintf("%s: %s:%d calls %s of %s:%d", p.Name, get(c.File), c.Line, get(c.Name), get(c.DeclFile), c.DeclLine)] = true
				}
			}
		}
		return found
	}
	if want := calls(full); len(want) < 100 {
		t.Errorf("only %d inlined calls", len(want))
	} else if diff := cmp.Diff(want, calls(stripped)); diff != "" {
		t.Errorf("inlined calls (-DWARF +stripped):\n%s", diff)
	}
}

func TestStrippedGo(t *testing.T) {
	w := newWorkshop(t)
	w.write("go.mod", []byte("module demo\n"))
	w.write("main.go", []byte("package main\n\n//go:noinline\nfunc total(n int) (sum int) {\n\tfor i := 0; i < n; i++ {\n\t\tsum += i * i\n\t}\n\treturn\n}\n\nfunc main() { println(total(9)) }\n"))
	for _, mode := range []string{"-buildmode=exe", "-buildmode=pie -ldflags=-linkmode=external"} {
		w.need("gcc")
		w.run("go build "+mode+" -o full", "objcopy --strip-all full app")
		full, stripped := openStrictly(t, w.path("full")), openStrictly(t, w.path("app"))
		total := named(analyzeAll(t, full), "main.total")[0]
		p, _ := full.ProcAt(total.Entry)
		for addr := total.Entry; addr < p.Ranges()[0].End; addr++ {
			want, _ := full.Lookup(addr)
			if got, err := stripped.Lookup(addr); err != nil || !cmp.Equal(got, want) {
				t.Fatalf("%s: %#x: got %+v, %v; with DWARF it is %+v", mode, addr, got, err, want)
			}
		}
		requireSameCalls(t, full, stripped)
		if mode == "-buildmode=exe" {
			requireChains(t, full, askLLVM(t, full, w.path("full")))
		}
	}
}
