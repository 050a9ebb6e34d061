package nest

import (
	"debug/elf"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/facts/factstest"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

var binaries = flag.String("binaries", "", "more binaries whose counts to hold against LLVM, separated by commas")

// measure calls visit with the nest of each procedure.
func measure(t *testing.T, path string, visit func(*banal.Binary, *Nest)) {
	t.Helper()
	b, err := banal.Open(path, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	own := new(Own)
	for plan, i := b.Plan(b.Procs()), 0; i < plan.Len() && err == nil; i++ {
		err = plan.BatchAnalyses(i, func(a banal.Analysis) error {
			n := Build(a, own)
			err := n.Measure()
			visit(b, n)
			return err
		})
	}
	if closeErr := b.Close(); err != nil || closeErr != nil {
		t.Fatal(err, closeErr)
	}
}

// counts are the facts that a listing shows.
type counts struct {
	Instructions, Bytes, Loads, Stores, StackLoads, StackStores                int
	ScalarFP, PackedFP, FMA, Divides, Roots, Gathers, Scatters, Atomics, Calls int
}

func countsOf(f *facts.Facts) counts {
	c := counts{f.Instructions, f.Bytes, f.Loads, f.Stores, f.StackLoads, f.StackStores,
		f.ScalarFP, f.PackedFP, f.FMA, f.Divides, f.SquareRoots, f.Gathers, f.Scatters, f.Atomics, 0}
	for _, call := range f.Calls {
		c.Calls += call.Count
	}
	return c
}

func (c *counts) add(line factstest.Line, e factstest.Effect, framePointer bool) {
	c.Instructions, c.Bytes = c.Instructions+1, c.Bytes+len(line.Code)
	stack := e.Base == "sp" || e.Base == "fp" && framePointer
	for count, is := range map[*int]bool{&c.Loads: e.Load, &c.Stores: e.Store, &c.StackLoads: e.Load && stack, &c.StackStores: e.Store && stack,
		&c.ScalarFP: e.ScalarFP, &c.PackedFP: e.PackedFP, &c.FMA: e.FMA, &c.Divides: e.Divide, &c.Roots: e.SquareRoot,
		&c.Gathers: e.Gather, &c.Scatters: e.Scatter, &c.Atomics: e.Atomic, &c.Calls: e.Call} {
		if is {
			*count++
		}
	}
}

func linesIn(listing []factstest.Line, ranges []inline.Range) (lines []factstest.Line) {
	for _, r := range ranges {
		i, _ := slices.BinarySearchFunc(listing, r.Start, func(l factstest.Line, addr uint64) int { return int(l.Addr - addr) })
		for ; i < len(listing) && listing[i].Addr < r.End; i++ {
			lines = append(lines, listing[i])
		}
	}
	return lines
}

// framePointers gives the entries of the procedures whose unwind rules use the frame register.
func framePointers(t *testing.T, path string) map[uint64]bool {
	entries := map[uint64]bool{}
	var entry uint64
	for line := range strings.Lines(testenv.Run(t, "llvm-dwarfdump-19", "--eh-frame", path)) {
		if _, pc, ok := strings.Cut(line, " pc="); ok {
			_, _ = fmt.Sscanf(pc, "%x", &entry) // a line that does not parse shows as a wrong count
		} else if strings.Contains(line, "CFA=RBP") || strings.Contains(line, "CFA=DW_OP_breg6") || strings.Contains(line, "CFA=W29") {
			entries[entry] = true
		}
	}
	return entries
}

func TestCountsAgreeWithLLVM(t *testing.T) {
	paths := []string{testenv.Fixture("heat", "heat"), testenv.Fixture("kokkos", "gcc.so"), testenv.Fixture("kokkos", "clang.so")}
	for _, name := range []string{"sse", "frame", "fma4", "avx2", "avx512", "neon", "sve", "sve-gcc"} {
		paths = append(paths, testenv.Fixture("facts", name+".so"))
	}
	for _, path := range append(paths, strings.FieldsFunc(*binaries, func(r rune) bool { return r == ',' })...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			listing, framed, loops := factstest.Disassemble(t, path), framePointers(t, path), 0
			measure(t, path, func(b *banal.Binary, n *Nest) {
				effect := map[elf.Machine]func(string) factstest.Effect{elf.EM_X86_64: factstest.X86, elf.EM_AARCH64: factstest.AArch64}[b.Machine()]
				for _, loop := range n.Loops {
					var want counts
					for _, line := range linesIn(listing, loop.Ranges) {
						want.add(line, effect(line.Text), framed[n.Proc.Entry])
					}
					if got := countsOf(loop.Facts); got != want || got.Instructions == 0 && !loop.Irreducible {
						t.Errorf("the loop at %#x in %s has\n%+v, not\n%+v", loop.Header, n.Proc.LinkName, got, want)
					}
					loops++
				}
			})
			if t.Logf("%d loops", loops); loops == 0 {
				t.Error("no loops")
			}
		})
	}
}

func TestVersionsOfKernels(t *testing.T) {
	for fixture, want := range map[string]map[string]string{
		"sse":   {"axpy": "SSE 128-bit", "recurrence": "scalar", "fill": "SSE 128-bit", "calls": "scalar", "distance": "SSE 128-bit"},
		"frame": {"axpy": "scalar", "fill": "scalar"},
		"avx2":  {"axpy": "AVX2 256-bit", "fill": "AVX 256-bit", "gather": "AVX2 256-bit", "recurrence": "scalar"},
		"avx512": {
			"axpy":       "AVX-512 512-bit vector body, scalar remainder",
			"scatter":    "AVX-512 256-bit remainder, AVX-512 512-bit vector body, scalar remainder",
			"fill":       "AVX 256-bit remainder, AVX-512 512-bit vector body, scalar remainder",
			"recurrence": "scalar remainder, scalar unrolled body",
		},
		"neon":    {"axpy": "NEON 128-bit", "recurrence": "scalar", "histogram": "scalar"},
		"sve":     {"axpy": "SVE scalable vector body, scalar remainder"},
		"sve-gcc": {"axpy": "SVE scalable", "fill": "SVE scalable", "scatter": "SVE scalable"},
	} {
		got := map[string]string{}
		measure(t, testenv.Fixture("facts", fixture+".so"), func(_ *banal.Binary, n *Nest) {
			var versions []string
			for _, loop := range n.Loops {
				versions = append(versions, strings.TrimSpace(loop.Facts.Vector.String()+" "+string(loop.Role)))
			}
			if slices.Sort(versions); want[n.Proc.Name] != "" {
				got[n.Proc.Name] = strings.Join(versions, ", ")
			}
		})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", fixture, diff)
		}
	}
}

func TestAnAtomicUpdateIsNoRemainder(t *testing.T) {
	version := func(f facts.Facts) *Loop { return &Loop{Innermost: true, Facts: &f} }
	vector := version(facts.Facts{PackedFP: 6, Vector: facts.Vector{Set: isa.SSE, Bits: 128}})
	fallback, join := version(facts.Facts{ScalarFP: 6}), version(facts.Facts{ScalarFP: 1, Atomics: 1})
	assignRoles([]*Loop{vector, fallback, join}, func(from *Loop) []*Loop {
		return slices.DeleteFunc([]*Loop{join}, func(to *Loop) bool { return to == from })
	})
	if got := []Role{vector.Role, fallback.Role, join.Role}; !slices.Equal(got, []Role{VectorBody, Copy, Copy}) {
		t.Error(got)
	}
}

func TestKokkosKernelsAreToldApart(t *testing.T) {
	for _, compiler := range []string{"gcc", "clang"} {
		labels, places := map[string]string{}, map[inline.Position]bool{} // by position
		measure(t, testenv.Fixture("kokkos", compiler+".so"), func(_ *banal.Binary, n *Nest) {
			for _, loop := range n.Loops {
				if strings.HasPrefix(n.Proc.Name, "step(") && loop.Facts.FMA > 0 {
					if loop.Label == nil {
						t.Fatalf("%s: the kernel at %v has no label", compiler, loop.Position)
					}
					labels[loop.Number], places[loop.Position] = loop.Label.Text(false), true
				}
			}
		})
		want := []string{"[runs lambda in step at kernels.cpp:10]", "[runs lambda in step at kernels.cpp:13]"}
		if got := slices.Sorted(maps.Values(labels)); !slices.Equal(got, want) || len(places) != 1 {
			t.Errorf("%s: the kernels are %v, at %v", compiler, got, places)
		}
	}
}
