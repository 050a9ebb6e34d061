package banal_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/cubin/cubintest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/structxml"
)

func openGPU(t *testing.T, path string, options banal.Options) *banal.Binary {
	t.Helper()
	options.Strict = true
	b, err := banal.Open(path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

// analyzeGPU returns every procedure's structure, by entry.
func analyzeGPU(t *testing.T, b *banal.Binary) map[uint64]*inline.Proc {
	t.Helper()
	procs := map[uint64]*inline.Proc{}
	if err := b.AnalyzeAll(t.Context(), 1, func(p *inline.Proc) error {
		procs[p.Entry] = p.Clone()
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return procs
}

// placesAt returns an address's line and call sites, innermost first.
func placesAt(p *inline.Proc, addr uint64) []cubintest.Place {
	stmt, _ := p.Tree.Find(addr)
	places := []cubintest.Place{{File: p.Strings.Get(stmt.File), Line: int(stmt.Line)}}
	for _, node := range slices.Backward(p.Tree.Path(stmt.Node)) {
		if call, ok := p.Tree.Call(node); ok {
			places = append(places, cubintest.Place{File: p.Strings.Get(call.File), Line: int(call.Line)})
		}
	}
	return places
}

// loopsAt returns the headers of the natural loops around an address, sorted.
func loopsAt(p *inline.Proc, addr uint64) (headers []uint64) {
	stmt, _ := p.Tree.Find(addr)
	for _, node := range p.Tree.Path(stmt.Node) {
		if loop, ok := p.Tree.Loop(node); ok && !loop.Irreducible {
			headers = append(headers, loop.Header)
		}
	}
	slices.Sort(headers)
	return headers
}

func TestLinesAndChainsAreNvdisasms(t *testing.T) {
	cubintest.Each(t, func(t *testing.T, c *cubintest.Cubin) {
		b := openGPU(t, c.Path, banal.Options{})
		procs, placed := analyzeGPU(t, b), 0
		for _, inst := range c.Lines() {
			proc, ok := b.ProcAt(inst.Addr)
			if !ok {
				t.Fatalf("%#x is in no procedure", inst.Addr)
			}
			want := inst.Chain
			if len(want) == 0 {
				want = []cubintest.Place{{}}
			}
			got := placesAt(procs[proc.Entry()], inst.Addr)
			if strings.Contains(filepath.Base(c.Path), "G-") {
				got = got[:1] // with -G the chains are in .debug_info, which nvdisasm does not read
			}
			if !slices.Equal(got, want) {
				t.Errorf("%#x in %s is at %v, want %v", inst.Addr, proc.Name(), got, want)
			}
			placed += min(1, len(inst.Chain))
		}
		t.Logf("%d instructions with lines", placed)
	})
}

func TestLoopsAndCallsAreNvdisasms(t *testing.T) {
	cubintest.Each(t, func(t *testing.T, c *cubintest.Cubin) {
		b := openGPU(t, c.Path, banal.Options{})
		if isOld := regexp.MustCompile(`sm_[56]\d\b`).MatchString(filepath.Base(c.Path)); b.HasCalls() == isOld {
			t.Fatalf("exactly the generations from sm_70 on are decoded: %q", b.Notes())
		} else if isOld {
			return
		}
		procs, graphs, loops := analyzeGPU(t, b), c.Graphs(), 0
		if len(procs) != len(graphs) {
			t.Errorf("%d procedures, want %d", len(procs), len(graphs))
		}
		for _, g := range graphs {
			p := procs[c.Functions[g.Name].Entry]
			if p == nil || p.LinkName != g.Name || p.Partial {
				t.Fatalf("%s is %+v", g.Name, p)
			}
			loops += checkLoops(t, p, g)
			checkCalls(t, p, g, c)
		}
		t.Logf("%d loops", loops)
	})
}

func checkLoops(t *testing.T, p *inline.Proc, g *cubintest.Graph) int {
	loops, want := g.NaturalLoops(), map[uint64][]uint64{}
	for header, body := range loops {
		for block := range body {
			for _, inst := range block.Instructions {
				want[inst.Addr] = append(want[inst.Addr], header.Start())
			}
		}
	}
	for _, stmt := range p.Tree.Stmts() {
		for addr := stmt.Start; addr < stmt.End; addr += 16 {
			slices.Sort(want[addr])
			if got := loopsAt(p, addr); !slices.Equal(got, want[addr]) {
				t.Errorf("%#x in %s is in loops %#x, want %#x", addr, p.Name, got, want[addr])
			}
		}
	}
	return len(loops)
}

func checkCalls(t *testing.T, p *inline.Proc, g *cubintest.Graph, c *cubintest.Cubin) {
	got, want := map[uint64]uint64{}, map[uint64]uint64{}
	for _, call := range p.Calls {
		got[call.Start] = call.Target
	}
	for _, block := range g.Blocks {
		for _, inst := range block.Instructions {
			if entry, isCall := c.Callee(inst); isCall {
				want[inst.Addr] = entry
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("calls of %s: %s", p.Name, diff)
	}
}

func TestCubinWithoutLoopsIsHpcstructs(t *testing.T) {
	b := openGPU(t, testenv.Fixture("cubins", "kernels-sm_80.cubin"), banal.Options{NoGPUCFG: true})
	ours := analyzeGPU(t, b)
	file, err := os.Open(testenv.Fixture("cubins", "kernels-sm_80.hpcstruct"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = structxml.Read(file, func(_ *structxml.Module, theirs *inline.Proc) error {
		p := ours[theirs.Entry]
		delete(ours, theirs.Entry)
		if p.SymbolIndex != theirs.SymbolIndex || len(p.Calls) > 0 {
			t.Errorf("%s has symbol %d and calls %v, want %d and none", p.Name, p.SymbolIndex, p.Calls, theirs.SymbolIndex)
		}
		for _, stmt := range theirs.Tree.Stmts() {
			for addr := stmt.Start; addr < stmt.End; addr += 16 {
				if got, want := placesAt(p, addr), placesAt(theirs, addr); !slices.Equal(got, want) || loopsAt(p, addr) != nil {
					t.Errorf("%#x is at %v, want %v and no loop", addr, got, want)
				}
			}
		}
		return nil
	})
	if err != nil || len(ours) > 0 || b.HasCalls() || len(b.Notes()) > 0 {
		t.Errorf("%v; %d more procedures; notes %q", err, len(ours), b.Notes())
	}
}

// gpuNests lists each loop of a procedure as the path to it, without repeats.
func gpuNests(p *inline.Proc) (nests []string) {
	for node := range inline.NodeID(p.Tree.Len()) {
		if _, isLoop := p.Tree.Loop(node); !isLoop {
			continue
		}
		nest := p.Name
		for _, step := range p.Tree.Path(node) {
			if loop, ok := p.Tree.Loop(step); ok {
				nest += fmt.Sprintf(" > %d", loop.Line)
			} else if call, ok := p.Tree.Call(step); ok {
				name, _, _ := strings.Cut(p.Strings.Get(call.Name), "(")
				nest += " > " + name
			}
		}
		nests = append(nests, nest)
	}
	return nests
}

func TestGPUNestsAreTheSources(t *testing.T) {
	for pattern, want := range map[string][]string{
		// sm_70 has one more loop, in which a warp waits to converge.
		"cubins/kernels*-sm_[189]*.cubin": {
			"collatz(unsigned long long) > 11", "longest(int*, int) > 25",
			"matmul > 19", "matmul > 19 > 20", "matmul > 19 > 20 > dot > 4",
		},
		"amdgpu/[fk]*-gfx*.hsaco": {
			"checked > 46", "checked > 51", "collatz > 14", "interpret > 34", "interpret > 34 > dot_product > 7", "longest > 28",
			"matmul > 22", "matmul > 22 > 23", "matmul > 22 > 23 > dot_product > 7", "reduce > 60",
		},
	} {
		paths, _ := filepath.Glob(testenv.Fixture(pattern))
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "gfx1030") }) {
			var got []string
			for _, p := range analyzeGPU(t, openGPU(t, path, banal.Options{})) {
				// From clang 21 on, an OpenCL kernel inlines its body, which is a function too.
				for _, nest := range gpuNests(p) {
					got = append(got, strings.Replace(strings.TrimPrefix(nest, "__clang_ocl_kern_imp_"), p.Name+" > "+p.Name, p.Name, 1))
				}
			}
			if strings.Contains(path, "gfx1100") { // there each trap ends in a loop that halts the wave
				got = slices.DeleteFunc(got, func(nest string) bool { return nest == "checked > 48" || nest == "checked > 53" })
			}
			slices.Sort(got)
			if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
				t.Errorf("%s: %s", filepath.Base(path), diff)
			}
		}
		if len(paths) < 3 {
			t.Errorf("%s matches %q", pattern, paths)
		}
	}
}

func TestUnknownGPUsGetLinesAndANote(t *testing.T) {
	for _, c := range []struct {
		fixture string
		offset  int
		patch   string
		device  string
	}{
		{"cubins/kernels-sm_61.cubin", 0, "", "NVIDIA sm_61"},
		{"cubins/kernels-sm_100.cubin", 49, "\x82", "NVIDIA sm_130"},
		{"cubins/kernels-sm_100.cubin", 8, "\x09", "an unknown NVIDIA generation"},
		{"amdgpu/kernels-gfx1030.hsaco", 0, "", "AMD processor 0x36"},
		{"amdgpu/kernels-gfx90a.hsaco", 18, "\xcd", "Intel GPUs"},
	} {
		data, err := os.ReadFile(testenv.Fixture(c.fixture))
		if err != nil {
			t.Fatal(err)
		}
		copy(data[c.offset:], c.patch)
		b, err := banal.OpenBytes("gpu", data, banal.Options{Strict: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range analyzeGPU(t, b) {
			if p.LinkName != "" && p.Line == 0 || len(gpuNests(p)) > 0 || len(p.Calls) > 0 {
				t.Errorf("%s: %s at line %d has loops %q and calls %v", c.device, p.Name, p.Line, gpuNests(p), p.Calls)
			}
		}
		want := []string{"gpu: loops are missing: the instructions of " + c.device + " are not decoded"}
		if !slices.Equal(b.Notes(), want) || b.HasCalls() {
			t.Errorf("notes %q, want %q", b.Notes(), want)
		}
	}
}

func TestAMDLoopsAreClangs(t *testing.T) {
	testenv.Need(t, "python3", "clang-19", "ld.lld-19", "llvm-nm-19", "llvm-objcopy-19")
	looptruth := func(args ...string) string {
		return testenv.Run(t, "python3", append([]string{"-B", testenv.Checker("looptruth")}, args...)...)
	}
	for _, flags := range [][]string{{"-mcpu=gfx90a", "-O0"}, {"-mcpu=gfx942"}, {"-mcpu=gfx90a", "-mllvm=-amdgpu-s-branch-bits=5"},
		{"-mcpu=gfx9-generic", "-mcode-object-version=6"}, {"-mcpu=gfx1100"}, {"-mcpu=gfx1201"}, {"-mcpu=gfx1201", "-mllvm=-amdgpu-s-branch-bits=5"}} {
		binary := filepath.Join(t.TempDir(), "kernels")
		looptruth(append([]string{"build", testenv.Fixture("amdgpu", "kernels.cl"), binary, "--target=amdgcn-amd-amdhsa", "-nogpulib"}, flags...)...)
		b := openGPU(t, binary, banal.Options{})
		var xml bytes.Buffer
		err := structxml.Write(t.Context(), &xml, structxml.Module{Path: binary}, b.Plan(b.Procs()), structxml.Options{})
		if err := errors.Join(err, os.WriteFile(binary+".hpcstruct", xml.Bytes(), 0o666)); err != nil {
			t.Fatal(err)
		}
		if score := looptruth("score", binary+".hpcstruct", binary, "-v"); !strings.HasPrefix(score, "found=100.00 extra=0.00 blocks=100.00 nested=100.00") {
			t.Errorf("%s: %s", flags, score)
		}
	}
}
