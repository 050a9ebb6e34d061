package banal_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/loops"
)

func openForFlow(t *testing.T, path string) *banal.Binary {
	t.Helper()
	b, err := banal.Open(path, banal.Options{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func graphOf(t *testing.T, b *banal.Binary, p banal.Proc) *banal.Graph {
	t.Helper()
	g, err := b.Graph(p)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// markedDepths returns the depth that each call to a mark states, by address.
// It tries every address, so it does not depend on what the graph takes for code.
func markedDepths(t *testing.T, b *banal.Binary, p banal.Proc) map[uint64]int {
	depths := map[uint64]int{}
	for _, r := range p.Ranges() {
		code, err := b.Code(r)
		if err != nil {
			t.Fatal(err)
		}
		for i := range code {
			pc := r.Start + uint64(i)
			if inst := b.Decoder().Decode(code[i:], pc); inst.Flow.IsCall() {
				if digit, ok := strings.CutPrefix(b.CalleeName(inst.Target), "depth"); ok {
					depths[pc], _ = strconv.Atoi(digit)
				}
			}
		}
	}
	return depths
}

func depthAt(g *banal.Graph, addr uint64) int {
	block, ok := g.BlockAt(addr)
	if !ok {
		return -1
	}
	if loop := g.Loops.Innermost(block); loop != loops.None {
		return int(g.Loops.Loops[loop].Depth)
	}
	return 0
}

// checkMarks holds the graphs of a fixture against what its source states: see testdata/flow/marks.h.
func checkMarks(t *testing.T, path string) {
	b, marked := openForFlow(t, path), 0
	for _, p := range b.Procs() {
		name, g, deepest := p.LinkName(), graphOf(t, b, p), 0
		depths := markedDepths(t, b, p)
		for addr, want := range depths {
			if got := depthAt(g, addr); got != want {
				t.Errorf("%s: the call at %#x is at depth %d, want %d", name, addr, got, want)
			}
			marked, deepest = marked+1, max(deepest, want)
		}
		if len(depths) == 0 && !p.IsStub() && !strings.Contains(name, "thunk") {
			continue
		}
		if i := slices.IndexFunc(g.Loops.Loops, func(l loops.Loop) bool { return int(l.Depth) > deepest }); i >= 0 {
			t.Errorf("%s: false loop at %#x", name, g.Blocks[g.Loops.Loops[i].Header].Start)
		}
		irreducible := slices.ContainsFunc(g.Loops.Loops, func(l loops.Loop) bool { return l.Irreducible })
		if irreducible != strings.HasPrefix(name, "irreducible_") {
			t.Errorf("%s: irreducible is %t", name, irreducible)
		}
		if g.Partial != strings.HasSuffix(name, "_partial") {
			t.Errorf("%s: partial is %t", name, g.Partial)
		}
	}
	if marked == 0 {
		t.Error("found no marks")
	}
}

func TestCommittedGraphs(t *testing.T) {
	names := []string{"kernel-x86_64"}
	for _, cpu := range []string{"x86_64", "aarch64", "powerpc64le", "riscv64"} {
		names = append(names, "gcc-"+cpu+".so", "clang-"+cpu+".so")
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { checkMarks(t, testenv.Fixture("flow", name)) })
	}
}

// buildFlowFixture runs a compiler's command line in the fixtures' directory.
func buildFlowFixture(t *testing.T, command string) string {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the commands are for an x86-64 Linux host")
	}
	out := filepath.Join(t.TempDir(), "fixture")
	words := strings.Fields(command)
	for _, word := range words {
		if linker, ok := strings.CutPrefix(word, "-fuse-ld="); ok {
			testenv.Need(t, map[string]string{"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld-19", "mold": "mold"}[linker])
		}
	}
	cmd := exec.Command(words[0], append(words[1:], "-o", out)...)
	cmd.Dir = testenv.Fixture("flow")
	testenv.Output(t, cmd)
	return out
}

func flowVariants() []string {
	const (
		library = " -fPIC -shared -nostdlib switches.c exits.c shapes.c"
		program = " -fno-pic -static -nostdlib switches.c marks.c"
	)
	variants := []string{
		"gcc -O1" + library,
		"gcc -O2 -fno-reorder-blocks-and-partition -fcf-protection" + library,
		"gcc -O2 -fno-plt" + library,
		"gcc -O2 -fjump-tables -mindirect-branch=thunk -mfunction-return=thunk" + library,
		"gcc -O2 -fjump-tables -mindirect-branch=thunk-inline -mfunction-return=thunk-inline" + library,
		"gcc -O2 -c switches.c",
		"gcc -O2 -c exits.c",
		"gcc -O2 -c -fjump-tables -mindirect-branch=thunk-extern -mfunction-return=thunk-extern switches.c",
		"gcc -O2 -c -mindirect-branch=thunk-extern -mfunction-return=thunk-extern exits.c",
		"clang-19 -O2 -g -c -fbasic-block-sections=all switches.c",
		"clang-19 --target=powerpc64le-linux-gnu -O2 -mcpu=power10 -c switches.c",
		"aarch64-linux-gnu-gcc -O2 -fno-pic -mcmodel=large -c switches.c",
		"powerpc64le-linux-gnu-gcc -O2 -mcmodel=small -c switches.c",
		"gcc -shared -nostdlib cold-x86.s",
		"gcc -Os -g -fPIC -shared declared.c",
		"gcc -O0 -fPIC -shared catches.cpp",
		"clang-19 -O0 -fPIC -shared catches.cpp",
		"clang-19 -O2 -fuse-ld=lld -fbasic-block-sections=all catches.cpp" + library,
		"clang-19 --target=powerpc64le-linux-gnu -fuse-ld=lld -O2 -mcpu=power10" + library,
		"clang-19 --target=aarch64-linux-gnu -fuse-ld=lld -O2 -mbranch-protection=standard" + library,
		"clang-19 --target=riscv64-linux-gnu -fuse-ld=lld -O2 -march=rv64gc_zba_zbb_zcb" + library,
		"gfortran -O2 -fcheck=bounds -fPIC -shared stops.f90",
		"gfortran -O1 -fcheck=bounds -fPIC -shared stops.f90",
	}
	compilers := []string{"gcc", "clang-19"}
	for _, cpu := range []string{"aarch64", "powerpc64le", "riscv64"} {
		compilers = append(compilers, cpu+"-linux-gnu-gcc", "clang-19 -fuse-ld=lld --target="+cpu+"-linux-gnu")
	}
	for _, compiler := range compilers {
		variants = append(variants, compiler+" -O0"+library, compiler+" -Os"+library, compiler+" -O2"+program)
	}
	return variants
}

func TestGraphsOfOtherBuilds(t *testing.T) {
	for _, command := range flowVariants() {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			checkMarks(t, buildFlowFixture(t, command))
		})
	}
}

func TestGraphsOfRust(t *testing.T) {
	checkMarks(t, buildFlowFixture(t, "rustc -O --crate-type=cdylib -C strip=debuginfo matches.rs"))
}

func TestLoopThroughStrippedColdPart(t *testing.T) {
	named := openForFlow(t, testenv.Fixture("flow", "gcc-x86_64.so"))
	path := filepath.Join(t.TempDir(), "stripped")
	testenv.Run(t, "llvm-objcopy-19", "--strip-all", named.Path(), path)
	stripped := openForFlow(t, path)
	whole, hot := procNamed(t, named, "through_cold"), procNamed(t, stripped, "through_cold")
	if len(whole.Ranges()) != 2 || len(hot.Ranges()) != 1 {
		t.Fatalf("ranges are %x and, stripped, %x", whole.Ranges(), hot.Ranges())
	}
	g, want := graphOf(t, stripped, hot), graphOf(t, named, whole)
	for addr := hot.Ranges()[0].Start; addr < hot.Ranges()[0].End; addr++ {
		if depthAt(g, addr) != depthAt(want, addr) {
			t.Fatalf("%#x is at depth %d, want %d", addr, depthAt(g, addr), depthAt(want, addr))
		}
	}
}

func procNamed(t *testing.T, b *banal.Binary, name string) banal.Proc {
	t.Helper()
	i := slices.IndexFunc(b.Procs(), func(p banal.Proc) bool { return p.LinkName() == name })
	if i < 0 {
		t.Fatalf("%s has no %s", b.Path(), name)
	}
	return b.Procs()[i]
}

// straightGo has a stack check that starts it over, and bounds checks that panic.
//
//go:noinline
func straightGo(values []int, i, j int) string {
	if values[i] > 0 {
		return fmt.Sprint(values[j:])
	}
	return fmt.Sprint(values[i+j] / j)
}

func TestGoPrologueIsNoLoop(t *testing.T) {
	self, err := os.Executable()
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("needs its own ELF file")
	}
	straightGo([]int{1}, 0, 0)
	b := openForFlow(t, self)
	g := graphOf(t, b, procNamed(t, b, "github.com/loopscope/loopscope/banal_test.straightGo"))
	if g.Len() < 4 || len(g.Loops.Loops) > 0 {
		t.Errorf("%d blocks and %d loops, want several and none", g.Len(), len(g.Loops.Loops))
	}
}

func stubVariants() []string {
	variants := []string{
		"gcc -fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt",
		"gcc -fuse-ld=gold",
		"gcc -fuse-ld=mold -fcf-protection -Wl,-z,ibtplt",
		"clang-19 -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
		"clang-19 -fuse-ld=lld -Wl,-z,retpolineplt",
		"gcc -fno-plt",
		"gcc -c",
		"aarch64-linux-gnu-gcc -shared -nostdlib -fPIC -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt",
		"powerpc64le-linux-gnu-gcc -shared -nostdlib -fPIC -mcpu=power10",
	}
	for _, compiler := range []string{"gcc -fuse-ld=bfd", "gcc -fuse-ld=mold", "clang-19 -fuse-ld=lld"} {
		variants = append(variants, compiler, compiler+" -Wl,-z,now", compiler+" -fno-pic -no-pie")
	}
	return variants
}

func TestCallsAreNamedThroughStubs(t *testing.T) {
	for _, command := range stubVariants() {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			b := openForFlow(t, buildFlowFixture(t, command+" -O1 -fstack-protector-all stubs.c"))
			var callees []string
			for _, call := range graphOf(t, b, procNamed(t, b, "greet")).Calls {
				name := b.CalleeName(call.Target)
				callees = append(callees, name)
				if stub, ok := b.ProcAt(call.Target); ok && (stub.Entry() != call.Target || stub.LinkName() != name+"@plt") {
					t.Errorf("the call of %s at %#x goes into %s at %#x", name, call.Target, stub.LinkName(), stub.Entry())
				}
			}
			if slices.Sort(callees); !slices.Equal(callees, []string{"__stack_chk_fail", "abort", "puts"}) {
				t.Errorf("greet calls %q", callees)
			}
		})
	}
}

func TestStubsOfIndirectFunctionsAreNamed(t *testing.T) {
	b := openForFlow(t, buildFlowFixture(t, "gcc -O1 -static stubs.c"))
	if stub := procNamed(t, b, "strlen@plt"); !stub.IsStub() || stub.Size() > 16 {
		t.Errorf("strlen@plt has %d bytes", stub.Size())
	}
}

func TestPowerLocalEntryNamesItsFunction(t *testing.T) {
	b := openForFlow(t, testenv.Fixture("flow", "clang-powerpc64le.so"))
	die := procNamed(t, b, "die")
	if !slices.ContainsFunc(graphOf(t, b, procNamed(t, b, "by_wrapper")).Calls, func(call banal.Call) bool {
		return call.Target == die.Entry()+8 && b.CalleeName(call.Target) == "die"
	}) {
		t.Error("by_wrapper has no call named die to its local entry")
	}
}

// FuzzTables damages binaries that have stubs, exception tables and a kernel's tables.
func FuzzTables(f *testing.F) {
	var images [][]byte
	for _, name := range []string{"kernel-x86_64", "gcc-x86_64.so", "clang-powerpc64le.so", "gcc-aarch64.so", "clang-riscv64.so"} {
		image, err := os.ReadFile(testenv.Fixture("flow", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(len(images)), uint16(len(image)/4), []byte{0xff, 0xff, 0xff, 0x7f})
		images = append(images, image)
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, damage []byte) {
		image := slices.Clone(images[int(which)%len(images)])
		copy(image[int(at)%len(image):], damage)
		b, err := banal.OpenBytes("damaged", image, banal.Options{Jobs: 1})
		if err != nil {
			return
		}
		defer func() { _ = b.Close() }()
		for _, p := range b.Procs() {
			if _, err := b.Graph(p); err != nil && !errors.Is(err, banal.ErrNoDecoder) {
				t.Fatal(err)
			}
		}
	})
}

func TestOtherProcessorsGetANote(t *testing.T) {
	b := openForFlow(t, buildFlowFixture(t, "clang-19 --target=i386-linux-gnu -fuse-ld=lld -O2 -g -fPIC -shared -nostdlib shapes.c"))
	p := procNamed(t, b, "three_deep")
	if _, err := b.Graph(p); !errors.Is(err, banal.ErrNoDecoder) {
		t.Errorf("Graph gives error %v", err)
	}
	if result, err := b.Analyze(p); err != nil || result.Line == 0 {
		t.Errorf("Analyze gives %+v, %v", result, err)
	}
	if notes := b.Notes(); len(notes) != 1 || !strings.Contains(notes[0], "loops are missing") {
		t.Errorf("the notes are %q", notes)
	}
}
