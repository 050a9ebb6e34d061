package nest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// eachGPULoop visits the measured loops of the files that match.
func eachGPULoop(t *testing.T, pattern string, visit func(path string, loop *Loop)) {
	paths, _ := filepath.Glob(pattern)
	own, err := NewOwn(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		b, err := banal.Open(path, banal.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		plan := b.Plan(b.Procs())
		for i := range plan.Len() {
			err := plan.BatchAnalyses(i, func(a banal.Analysis) error {
				n := Build(a, own)
				err := n.Measure()
				for _, loop := range n.Loops {
					visit(filepath.Base(path), loop)
				}
				return err
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestGPULoopsDoWhatTheirSourceSays(t *testing.T) {
	wants := map[string]string{
		"halves":              "FP16",
		"singles":             "; 2 global loads, 1 global store; 1 FP32",
		"doubles":             "; 2 global loads, 1 global store; 1 FP64",
		"staged":              "; 1 global load, 1 global store; 1 shared load, 1 shared store; 1 barrier",
		"spilled":             "bytes; 1 local load, 1 local store",
		"spilled_in_function": "bytes; 1 local load, 1 local store",
		"anywhere":            "bytes; 1 generic load, 1 generic store",
		"buffered":            "bytes; 1 global load, 1 global store",
		"counted":             "bytes; 1 atomic",
		"multiplied":          " matrix",
	}
	checked := map[string]int{}
	eachGPULoop(t, testenv.Fixture("*", "work-*"), func(path string, loop *Loop) {
		name := loop.Nest.Proc.LinkName
		want, known := wants[name]
		if !known || loop.Depth > 1 {
			return
		}
		if strings.Contains(path, "gfx12") { // it signals a barrier and waits for it in two steps
			want = strings.Replace(want, "1 barrier", "2 barriers", 1)
		}
		if got := loop.GPUFacts.Summary(); !strings.HasSuffix(got, want) {
			t.Errorf("%s, %s: %q does not end in %q", path, name, got, want)
		}
		checked[name]++
	})
	for name := range wants {
		if checked[name] < 5 {
			t.Errorf("%s has %d loops", name, checked[name])
		}
	}
}

func TestAMDSpillsAreClangs(t *testing.T) {
	for _, clang := range []string{testenv.LLVM19.C, testenv.NewestLLVM.C} {
		base := filepath.Join(t.TempDir(), "spills")
		target := []string{"--no-default-config", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", "-Qunused-arguments"}
		testenv.Run(t, clang, append(target, "-S", "-o", base+".s", testenv.Fixture("amdgpu", "spills.cl"))...)
		testenv.Run(t, clang, append(target, "-c", "-o", base+".o", base+".s")...)
		testenv.Run(t, "ld.lld-19", "-shared", "-o", base, base+".o")
		assembly, err := os.ReadFile(base + ".s")
		if err != nil {
			t.Fatal(err)
		}
		var got, want [2]int
		inLoop := false
		for line := range strings.Lines(string(assembly)) {
			switch {
			case strings.HasPrefix(line, ".LBB"), strings.HasPrefix(line, "; %bb"):
				inLoop = strings.Contains(line, "Loop")
			case inLoop && strings.Contains(line, "Reload"):
				want[0]++
			case inLoop && strings.Contains(line, "Spill"):
				want[1]++
			}
		}
		eachGPULoop(t, base, func(_ string, loop *Loop) {
			got[0], got[1] = got[0]+loop.GPUFacts.LocalLoads, got[1]+loop.GPUFacts.LocalStores
		})
		if got != want || want[0] == 0 {
			t.Errorf("%s: %v local loads and stores, want %v", clang, got, want)
		}
	}
}

func TestAllInstructionsOfGPULoopsAreClassified(t *testing.T) {
	for _, pattern := range []string{"cubins/*.cubin", "amdgpu/*.hsaco"} {
		total := 0
		eachGPULoop(t, testenv.Fixture(pattern), func(path string, loop *Loop) {
			if total += loop.GPUFacts.Instructions; loop.GPUFacts.Unclassified > 0 || loop.Facts != nil {
				t.Errorf("%s, loop at %#x: %s", path, loop.Header, loop.GPUFacts.Summary())
			}
		})
		if t.Log(pattern, total); total < 1000 {
			t.Errorf("%s has %d instructions in loops", pattern, total)
		}
	}
}
