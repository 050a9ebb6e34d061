package processor_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/dataflow/flowtest"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// residentLoops builds the kernels, and returns the program and the widest loop of each.
func residentLoops(t testing.TB, command ...string) (string, map[string]*dataflow.Loop) {
	program := flowtest.Compile(t, testenv.Fixture("rates", "resident.c"), append(command, "-fno-math-errno", "-lm")...)
	widest := map[string]*dataflow.Loop{}
	for name, loops := range flowtest.Loops(t, program) {
		if name != "main" && !strings.HasPrefix(name, "run") {
			widest[name] = slices.MaxFunc(loops, func(a, b *dataflow.Loop) int { return cmp.Compare(a.Factor, b.Factor) })
		}
	}
	return program, widest
}

// simulated returns llvm-mca's cycles for a pass of each loop.
func simulated(t testing.TB, program string, m *processor.Model, loops map[string]*dataflow.Loop) map[string]float64 {
	const passes = 200
	text := map[uint64]string{}
	listing := testenv.Run(t, testenv.NewestLLVMTool("llvm-objdump"), "-d", "--no-show-raw-insn", program)
	for _, line := range regexp.MustCompile(`(?m)^ *([0-9a-f]+):\s+([^<\n]*)`).FindAllStringSubmatch(listing, -1) {
		addr, _ := strconv.ParseUint(line[1], 16, 64)
		text[addr] = line[2]
	}
	names, source := slices.Sorted(maps.Keys(loops)), new(strings.Builder)
	for _, name := range names {
		fmt.Fprintln(source, "# LLVM-MCA-BEGIN", name)
		for _, step := range loops[name].Body {
			fmt.Fprintln(source, text[step.Addr])
		}
		fmt.Fprintln(source, "# LLVM-MCA-END")
	}
	triple, cpu := "x86_64", m.Aliases[0]
	if m.IsArm() {
		triple, cpu = "aarch64", m.Name
	} else if m.Name == "sapphirerapids" {
		cpu = m.Name
	}
	cmd := exec.Command(testenv.NewestLLVMTool("llvm-mca"), "-mtriple="+triple, "-mcpu="+cpu, "-iterations="+strconv.Itoa(passes), "-all-views=false", "-summary-view")
	cmd.Stdin = strings.NewReader(source.String())
	cycles := map[string]float64{}
	for i, total := range regexp.MustCompile(`Total Cycles: +(\d+)`).FindAllStringSubmatch(testenv.Output(t, cmd), -1) {
		cycles[names[i]], _ = strconv.ParseFloat(total[1], 64)
		cycles[names[i]] /= passes
	}
	return cycles
}

func median(numbers []float64) float64 { return slices.Sorted(slices.Values(numbers))[len(numbers)/2] }

// llvm-mca simulates more limits than a bound has, and issues a load and its operation apart, so it should give more.
func TestBoundsLieBelowLLVMsSimulation(t *testing.T) {
	type build struct {
		program string
		loops   map[string]*dataflow.Loop
	}
	builds := map[bool][]build{}
	for _, command := range [][]string{{"gcc", "-O2"}, {"gcc", "-O3", "-march=x86-64-v3"}, {"aarch64-linux-gnu-gcc", "-O2"}, {"aarch64-linux-gnu-gcc", "-O3"}} {
		program, loops := residentLoops(t, command...)
		builds[command[0] != "gcc"] = append(builds[command[0] != "gcc"], build{program, loops})
	}
	for _, name := range processor.Names() {
		m, _ := processor.Named(name)
		if name == "zen5" {
			continue // LLVM 22 has only Zen 4's model for it; the benchmark holds it to measurements
		}
		var differences []float64
		above := 0
		for _, b := range builds[m.IsArm()] {
			for kernel, theirs := range simulated(t, b.program, m, b.loops) {
				ours, ok := b.loops[kernel].Bound(m)
				if !ok {
					t.Errorf("%s has no bound", kernel)
				}
				if differences = append(differences, math.Abs(ours.Cycles/theirs-1)); ours.Cycles > 1.1*theirs && ours.Limit != processor.Divider {
					above++ // LLVM's Sapphire Rapids has no divider
				}
			}
		}
		t.Logf("%s: %.0f%% apart in the median of %d, and %d above", name, 100*median(differences), len(differences), above)
		if len(differences) < 40 || median(differences) > 0.5 || above > 2 {
			t.Errorf("%s is too far from llvm-mca", name)
		}
	}
}

func TestLimitsAreNamed(t *testing.T) {
	_, loops := residentLoops(t, "gcc", "-O2")
	m, _ := processor.Named("Skylake")
	for kernel, want := range map[string]processor.Bound{
		"sum": {Cycles: 4, Limit: processor.Dependences}, "chase": {Cycles: 5, Limit: processor.Dependences}, "filter": {Cycles: 8, Limit: processor.Dependences},
		"divide": {Cycles: 4, Limit: processor.Divider}, "horner": {Cycles: 5, Limit: processor.Arithmetic},
	} {
		if got, _ := loops[kernel].Bound(m); got.Cycles != want.Cycles || got.Limit != want.Limit {
			t.Errorf("%s: %v cycles by %s, want %v by %s", kernel, got.Cycles, got.Limit, want.Cycles, want.Limit)
		}
	}
}

func TestIdentify(t *testing.T) {
	for id, want := range map[string]string{"GenuineIntel,6,85,4": "skylake", "AuthenticAMD,26,2,1": "zen5", "0x00000000410fd4f0": "neoverse-v2"} {
		if m := processor.Identify(id); m == nil || m.Name != want || len(m.Sources) == 0 {
			t.Errorf("%s: got %v, want %s", id, m, want)
		}
	}
	if m := processor.Identify("GenuineIntel,6,15,1"); m != nil {
		t.Errorf("a Core 2 is taken for %s", m.Name)
	}
}

func TestRoofsNeedAClock(t *testing.T) {
	m, _ := processor.Named("skylake")
	if roofs, _ := processor.Roofs(m, profile.Processor{}); len(roofs) != 0 {
		t.Errorf("without a clock: %v", roofs)
	}
	// Two FMA units of eight doubles each.
	if roofs, _ := processor.Roofs(m, profile.Processor{Hertz: 2e9, Bandwidths: profile.Bandwidths{3, 2, 1}}); len(roofs) != 7 || roofs[1].FLOPs != 64e9 {
		t.Errorf("got %v", roofs)
	}
}

// BenchmarkAgainstThisMachine reports how far the bound and llvm-mca are from the cycles that kernels take here.
func BenchmarkAgainstThisMachine(b *testing.B) {
	info, _ := os.ReadFile("/proc/cpuinfo")
	var id []string
	for _, field := range regexp.MustCompile(`(?m)^(?:vendor_id|cpu family|model)\s*: (\w+)`).FindAllSubmatch(info, 3) {
		id = append(id, string(field[1]))
	}
	m := processor.Identify(strings.Join(id, ","))
	if m == nil {
		b.Skip("there is no model of this processor")
	}
	var ours, theirs []float64
	for _, compiler := range []string{testenv.GCC12.C, testenv.GCC16.C, testenv.LLVM19.C} {
		for _, options := range [][]string{{"-O2"}, {"-O3", "-march=x86-64-v3"}} {
			program, loops := residentLoops(b, append([]string{compiler}, options...)...)
			mca := simulated(b, program, m, loops)
			for line := range strings.Lines(testenv.Run(b, program)) {
				kernel, cycles, _ := strings.Cut(strings.TrimSpace(line), " ")
				measured, _ := strconv.ParseFloat(cycles, 64)
				bound, _ := loops[kernel].Bound(m)
				measured *= float64(loops[kernel].Factor)
				ours, theirs = append(ours, math.Abs(bound.Cycles/measured-1)), append(theirs, math.Abs(mca[kernel]/measured-1))
				if testing.Verbose() {
					fmt.Printf("%s %s %-14s measured %6.2f  bound %6.2f  llvm-mca %6.2f  %s\n", compiler, options[0], kernel, measured, bound.Cycles, mca[kernel], bound.Limit)
				}
			}
		}
	}
	b.ReportMetric(float64(len(ours)), "loops")
	b.ReportMetric(100*median(ours), "%-bound")
	b.ReportMetric(100*median(theirs), "%-llvm-mca")
}
