package findings

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func compile(t testing.TB, source, command string) string {
	library, words := filepath.Join(t.TempDir(), "kernels.so"), strings.Fields(command)
	testenv.Run(t, words[0], append(words[1:], "-g", "-fPIC", "-shared", "-nostdlib", source, "-o", library)...)
	return library
}

func nestsOf(t testing.TB, path string) (nests []*nest.Nest) {
	input, err := looplist.Open(path, looplist.Options{Own: new(nest.Own), KeepOpen: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { input.Close() })
	if _, err := looplist.Run(t.Context(), input, func(_ *looplist.Module, n *nest.Nest) (*nest.Nest, error) { return n, nil },
		func(_ *looplist.Module, n *nest.Nest) error { nests = append(nests, n); return nil }); err != nil {
		t.Fatal(err)
	}
	return nests
}

// diagnose diagnoses the source loops of the procedures that have a name.
func diagnose(t testing.TB, nests []*nest.Nest, name, cpu string) (all []*Diagnosis) {
	model, _ := processor.Named(cpu) // nil for ""
	for _, n := range nests {
		if !regexp.MustCompile(`\b` + name + `_?\b`).MatchString(n.Proc.Name) {
			continue
		}
		flow, err := dataflow.Analyze(n)
		if err != nil {
			t.Fatal(err)
		}
		procedure, done := (&Diagnoser{Processor: model}).Procedure(n, flow), map[string]bool{}
		for _, loop := range n.Loops {
			if done[loop.Number] {
				continue
			}
			done[loop.Number] = true
			d, err := procedure.Diagnose(loop, nil)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, d)
		}
	}
	if len(all) == 0 {
		t.Fatalf("%s has no loop", name)
	}
	return all
}

func idsOf(diagnoses []*Diagnosis) (ids []string) {
	for _, d := range diagnoses {
		for _, f := range d.Findings {
			ids = append(ids, string(f.ID))
		}
	}
	return ids
}

// Each of these is in a finding or an access of every build of its kernel.
var wantedWords = map[string][]string{
	"c_triad":      {"load of b (unit, 8 bytes)", "load of c (unit, 8 bytes)", "store of a (unit, 8 bytes)"},
	"c_columns":    {"a and b are accessed with a stride of a whole row", "Make the loop over j the innermost"},
	"c_transpose":  {"grid is read with a stride of 8000 bytes", "Tile this loop"},
	"c_one_member": {"load of p (stride 256, 8 bytes)"},
	"c_gather":     {"b is read at addresses that come from index"},
	"c_dot":        {"#pragma omp simd reduction(+", "changes the rounding"},
	"c_normalize":  {"the divisor is invariant", "changes the rounding"},
	"c_roots":      {"-fno-math-errno"},
	"c_atomic_sum": {"load of a (unit, 8 bytes)"},
	"cpp_axpy":     {"load of x (unit, 8 bytes)", "store of y (unit, 8 bytes)"},
	"cpp_columns":  {"m.data is accessed"},
	"f_norm":       {"!$omp simd reduction(+"},
	"f_scatter":    {"force is accessed at addresses that come from node"},
}

// internal/tools/check/diagnoses scores more compilers and levels.
func TestPlantedFaultsAreFoundAndNoOthers(t *testing.T) {
	for _, build := range []struct{ source, command, cpu string }{
		{"kernels.c", "gcc -O3 -march=x86-64-v3 -fopenmp", "zen3"},
		{"kernels.c", "aarch64-linux-gnu-gcc -O2 -fopenmp", "neoverse-v2"},
		{"kernels.cpp", "clang++-19 -O2 -march=x86-64-v3", "zen3"},
		{"kernels.f90", "gfortran -O3 -march=x86-64-v3", "zen3"},
		{"baseline.c", "gcc -O2 -fopenmp-simd", "icelake"},
		{"unoptimized.c", "clang-19 -O0", ""},
	} {
		t.Run(build.source+" "+build.command, func(t *testing.T) {
			t.Parallel()
			source := testenv.Fixture("diagnosis", "tuning", build.source)
			content, err := os.ReadFile(source)
			if err != nil {
				t.Fatal(err)
			}
			nests := nestsOf(t, compile(t, source, build.command))
			for _, mark := range regexp.MustCompile(`kernel (\w+): ([\w-]+)(?:, also (.*))?`).FindAllStringSubmatch(string(content), -1) {
				kernel, fault := mark[1], mark[2]
				diagnoses := diagnose(t, nests, kernel, build.cpu)
				ids, words := idsOf(diagnoses), ""
				if fault != "clean" && !slices.Contains(ids, fault) || slices.ContainsFunc(ids, func(id string) bool { return id != fault && id != mark[3] }) {
					t.Errorf("%s has the findings %v", mark[0], ids)
				}
				for _, d := range diagnoses {
					words += fmt.Sprint(d.Accesses, d.Findings)
				}
				for _, want := range wantedWords[kernel] {
					if !strings.Contains(words, want) {
						t.Errorf("%s lacks %q: %s", kernel, want, words)
					}
				}
			}
		})
	}
}

func TestWhatARunShows(t *testing.T) {
	source := filepath.Join(t.TempDir(), "run.c")
	if err := os.WriteFile(source, []byte(`
void scale(long n, double *a, double *b) { for (long i = 0; i < n; i++) a[i] = 3 * b[i]; }
void steps(long n, long s, double *restrict a) { for (long i = 0; i < n; i++) a[i * s] += 1; }
`), 0o600); err != nil {
		t.Fatal(err)
	}
	nests := nestsOf(t, compile(t, source, "gcc -O3 -march=x86-64-v3"))
	const hertz = 3e9
	trips := func(n float64) *rates.Trips { return &rates.Trips{Estimate: rates.Estimate{Value: n}} }
	taking := func(cycles, footprint float64) *rates.Measured {
		return &rates.Measured{Iterations: &rates.Estimate{Value: hertz / cycles}, Hertz: hertz, Footprint: footprint}
	}
	for _, c := range []struct {
		kernel string
		scalar bool // the cost is in a scalar version
		run    Run
		stride int64
		want   string
	}{
		{kernel: "scale"},
		{kernel: "scale", scalar: true, want: "vector-unused"},
		{kernel: "scale", scalar: true, run: Run{Samples: 3}},
		{kernel: "scale", run: Run{Beside: 0.9}, want: "vector-unused"},
		{kernel: "scale", run: Run{Beside: 0.3}},
		{kernel: "scale", run: Run{Measured: &rates.Measured{Trips: trips(6)}}, want: "short-trip"},
		{kernel: "scale", run: Run{Measured: &rates.Measured{Trips: trips(600)}}},
		{kernel: "scale", run: Run{Measured: taking(4, 1e9)}, want: "memory-bound"},
		{kernel: "scale", run: Run{Measured: taking(4, 1e5)}},
		{kernel: "scale", run: Run{Measured: taking(0.26, 1e4)}, want: "near-bound"},
		{kernel: "scale", run: Run{Measured: &rates.Measured{Iterations: &rates.Estimate{Value: hertz / 0.26}, Hertz: hertz, Trips: trips(6)}}, want: "short-trip"},
		{kernel: "steps", scalar: true, want: "strided"},
		{kernel: "steps", scalar: true, stride: 16},
		{kernel: "steps", scalar: true, stride: 4000, want: "strided"},
		{kernel: "steps", scalar: true, stride: 4096, want: "strided cache-conflict"},
	} {
		n := nests[slices.IndexFunc(nests, func(n *nest.Nest) bool { return n.Proc.Name == c.kernel })]
		flow, err := dataflow.Analyze(n)
		if err != nil {
			t.Fatal(err)
		}
		hot := n.Loops[slices.IndexFunc(n.Loops, func(l *nest.Loop) bool { return (l.Role != nest.VectorBody) == c.scalar })]
		if c.run.Shares = map[*nest.Loop]float64{hot: 1}; c.stride != 0 {
			c.run.Measured = &rates.Measured{Strides: map[*dataflow.Stream]int64{}}
			for _, stream := range flow.Loop(hot).Streams {
				c.run.Measured.Strides[stream] = c.stride
			}
		}
		model, _ := processor.Named("zen3")
		d, err := (&Diagnoser{Processor: model}).Procedure(n, flow).Diagnose(hot, &c.run)
		if got := strings.Join(idsOf([]*Diagnosis{d}), " "); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

// The time for each statement should not grow with their number.
func BenchmarkDiagnose(b *testing.B) {
	for _, statements := range []int{100, 400, 1600} {
		var body strings.Builder
		for k := range statements {
			fmt.Fprintf(&body, "a[i + %d * n] += b[index[i] + %d] * a[i + %d * n];\n", k, k, k+1)
		}
		source := filepath.Join(b.TempDir(), "long.c")
		if err := os.WriteFile(source, []byte("void f(long n, double *a, double *b, int *index) { for (long i = 0; i < n; i++) {\n"+body.String()+"}}\n"), 0o600); err != nil {
			b.Fatal(err)
		}
		nests := nestsOf(b, compile(b, source, "gcc -O1 -fno-ivopts"))
		b.Run(fmt.Sprint(statements), func(b *testing.B) {
			for b.Loop() {
				diagnose(b, nests, "f", "zen5")
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*statements), "ns/statement")
		})
	}
}
