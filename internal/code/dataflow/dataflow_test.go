package dataflow_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/dataflow/flowtest"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

var builds = [][]string{
	{"gcc", "-O0"}, {"gcc", "-O2"}, {"gcc", "-O3", "-funroll-loops"}, {testenv.GCC16.C, "-O3", "-march=x86-64-v3"},
	{testenv.LLVM19.C, "-O2"}, {testenv.NewestLLVM.C, "-O3", "-march=x86-64-v4"},
	{"aarch64-linux-gnu-gcc", "-O3"}, {"aarch64-linux-gnu-gcc", "-O3", "-march=armv9-a"},
}

// describe words a loop as the comments of streams.c do.
func describe(l *dataflow.Loop) string {
	var streams []string
	for _, s := range l.Streams {
		word := map[bool]string{false: "load", true: "store"}[s.Store] + " " + string(s.Pattern)
		if stride, ok := s.Stride(); ok && stride != 0 {
			word += " " + strconv.FormatInt(stride, 10)
		}
		if s.Pattern != dataflow.Invariant {
			streams = append(streams, word)
		}
	}
	slices.Sort(streams)
	work, _ := l.Work()
	return fmt.Sprintf("%g flops: %s", float64(work.FLOPs)/float64(l.Iterations()), strings.Join(streams, ", "))
}

// The source says what one iteration does, and every version by every compiler must come back to that.
func TestVersionsShowTheSourcesIteration(t *testing.T) {
	source := testenv.Fixture("rates", "streams.c")
	text, err := os.ReadFile(source)
	if err != nil {
		t.Fatal(err)
	}
	kernels := regexp.MustCompile(`(?m)^// (.*flops.*)\nvoid (\w+)`).FindAllStringSubmatch(string(text), -1)
	for _, command := range builds {
		t.Run(strings.Join(command, ""), func(t *testing.T) {
			t.Parallel()
			loops := flowtest.Loops(t, flowtest.Compile(t, source, append(command, "-c")...))
			for _, kernel := range kernels {
				want, checked := regexp.MustCompile("^("+kernel[1]+")$"), 0
				for _, l := range loops[kernel[2]] {
					if !l.Innermost || l.Irreducible || len(l.Streams) == 0 {
						continue
					}
					if checked++; !want.MatchString(describe(l)) {
						t.Errorf("%s at %#x, %d iterations a pass: got %q, want %q", kernel[2], l.Header, l.Iterations(), describe(l), kernel[1])
					}
				}
				if checked == 0 {
					t.Errorf("%s has no loop", kernel[2])
				}
			}
		})
	}
}

// gcc copies the end of these outer loops into each branch of the inner one's remainder.
func TestThreadedOuterLoopsKeepTheirCounters(t *testing.T) {
	loops := flowtest.Loops(t, flowtest.Compile(t, testenv.Fixture("rates", "kernels.c"), testenv.GCC16.C, "-O3", "-march=x86-64-v3", "-c"))
	for _, name := range []string{"scale", "cube", "parallel", "stencil"} {
		for _, l := range loops[name] {
			if l.Counter == nil || !l.Counter.Sole || l.Entered() != dataflow.Once && l.Innermost && l.Role != nest.Remainder {
				t.Errorf("%s at %#x: counter %+v, entered %v", name, l.Header, l.Counter, l.Entered())
			}
		}
	}
}

func TestMemoryCarriesAValueToALaterPass(t *testing.T) {
	loops := flowtest.Loops(t, flowtest.Compile(t, testenv.Fixture("rates", "streams.c"), "gcc", "-O1", "-c"))
	if got := loops["third_before"][0].MemoryDependences(); len(got) != 1 || got[0].Distance != 3 {
		t.Errorf("a[i] from a[i-3]: %+v", got)
	}
	if got := loops["triad"][0].MemoryDependences(); len(got) != 0 {
		t.Errorf("three arrays: %+v", got)
	}
}

// FuzzAnalyze runs any bytes as a procedure.
func FuzzAnalyze(f *testing.F) {
	const size = 256
	marker := []byte(strings.Repeat("\xcc", size))
	source := filepath.Join(f.TempDir(), "blank.s")
	if err := os.WriteFile(source, fmt.Appendf(nil, ".text\n.globl f\n.type f,@function\nf: .fill %d,1,0xcc\n.size f,.-f\n", size), 0o600); err != nil {
		f.Fatal(err)
	}
	object, err := os.ReadFile(flowtest.Compile(f, source, "x86_64-linux-gnu-gcc", "-c"))
	if err != nil {
		f.Fatal(err)
	}
	at := strings.Index(string(object), string(marker))
	f.Add([]byte("\x31\xc0\x48\x89\x44\x24\xf8\xf2\x0f\x58\x04\xc7\x48\xff\xc0\x74\xf1\x48\x39\xf0\x75\xf1\xc3"))
	f.Add([]byte("\x74\x04\x48\x0f\xaf\xc0\x50\x48\xd1\xe8\x75\xf6\xeb\xf2"))
	f.Fuzz(func(t *testing.T, code []byte) {
		changed, path := slices.Clone(object), filepath.Join(t.TempDir(), "f.o")
		copy(changed[at:at+size], code)
		if err := os.WriteFile(path, changed, 0o600); err != nil {
			t.Fatal(err)
		}
		for _, l := range flowtest.Loops(t, path)["f"] {
			if l.MemoryDependences(); l.Factor < 1 || l.Entered() > dataflow.Varying {
				t.Errorf("a factor of %d", l.Factor)
			}
		}
	})
}
