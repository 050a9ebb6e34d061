package remarks

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// compile builds a copy of a fixture into lib.so in a new folder, with the records that flag asks for.
func compile(t *testing.T, compiler, source, flag string) (dir string) {
	dir = t.TempDir()
	testenv.Run(t, "cp", testenv.Fixture("remarks", source), dir)
	for _, args := range [][]string{{compiler, "-O3", "-g", "-fPIC", "-c", source, flag}, {"gcc", "-shared", "-o", "lib.so", "loops.o"}} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		testenv.Output(t, cmd)
	}
	// A loaded machine must not make the other files look late.
	testenv.Run(t, "sh", "-c", `touch "$0"/*`, dir)
	return dir
}

// remarksByLoop keys each source loop's remarks by "PROCEDURE NUMBER".
func remarksByLoop(t *testing.T, dir string) (map[string]string, error) {
	set, err := Read([]string{dir})
	if err != nil {
		t.Fatal(err)
	}
	b, err := banal.Open(filepath.Join(dir, "lib.so"), banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close() //nolint:errcheck // it was only read
	found := map[string]string{}
	for plan, i := b.Plan(b.Procs()), 0; i < plan.Len() && err == nil; i++ {
		err = plan.BatchAnalyses(i, func(a banal.Analysis) error {
			n := nest.Build(a, new(nest.Own))
			err := n.Measure()
			for i := 0; i < len(n.Loops) && err == nil; i++ {
				var remarks []Remark
				remarks, err = set.About(n.Loops[i])
				found[n.Proc.Name+" "+n.Loops[i].Number] = fmt.Sprint(remarks)
			}
			return err
		})
	}
	return found, err
}

func TestEachLoopGetsItsOwnRemarks(t *testing.T) {
	const vectorized, refused = `optimized \S* (loop vectorized|vectorized loop)`, `not vectorized|couldn't vectorize`
	type expectation struct{ has, lacks string }
	bySource := map[string]map[string]expectation{
		"loops.c": {
			// One loop, inlined three times: only the second copy depends on its last iteration.
			"twice 1": {vectorized, refused}, "twice 2": {refused, vectorized}, "other 1": {vectorized, refused},
			"nest 1": {``, `exp|call instruction|reorder|` + vectorized}, "nest 1.1": {`clobbers memory|call instruction|not vectorized.*exp`, `reorder|` + vectorized},
			"forced 1": {`clobbers memory|call instruction|not vectorized.*exp`, vectorized}, "disabled 2": {vectorized, refused},
		},
		"loops.f90": {"smooth 1": {refused, vectorized}, "smooth 2": {vectorized, refused}, "search 2": {vectorized, refused}},
	}
	for _, toolchain := range []testenv.Toolchain{testenv.GCC12, testenv.GCC16, testenv.LLVM19, testenv.NewestLLVM} {
		for source, compiler := range map[string]string{"loops.c": toolchain.C, "loops.f90": toolchain.Fortran} {
			flags := []string{"-fsave-optimization-record"}
			if strings.HasPrefix(toolchain.Name, "gcc") {
				flags = append(flags, "-fopt-info-all=loops.opt-info")
			}
			for _, flag := range flags {
				t.Run(toolchain.Name+"/"+source+"/"+flag, func(t *testing.T) {
					got, err := remarksByLoop(t, compile(t, compiler, source, flag))
					if err != nil {
						t.Fatal(err)
					}
					t.Log(got)
					for loop, want := range bySource[source] {
						remarks, exists := got[loop]
						if !exists || !regexp.MustCompile(want.has).MatchString(remarks) || regexp.MustCompile(want.lacks).MatchString(remarks) {
							t.Errorf("%s has %s; want %s and not %s", loop, remarks, want.has, want.lacks)
						}
					}
				})
			}
		}
	}
}

func TestRecordsOfAnEarlierBuildAreRefused(t *testing.T) {
	for _, c := range []struct{ renewed, removed, want string }{
		{"loops.c", "", "older than .*loops.c,"},
		{"loops.o", "", "older than .*loops.o,"},
		{"lib.so", "loops.o", "older than .*lib.so,"},
		{"lib.so", "", "<nil>"}, // make linked again, and had no need to compile
	} {
		dir, later := compile(t, "gcc", "loops.c", "-fsave-optimization-record"), time.Now().Add(time.Hour)
		if err := os.Chtimes(filepath.Join(dir, c.renewed), later, later); err != nil {
			t.Fatal(err)
		}
		if c.removed != "" {
			testenv.Run(t, "rm", filepath.Join(dir, c.removed))
		}
		if _, err := remarksByLoop(t, dir); !regexp.MustCompile(c.want).MatchString(fmt.Sprint(err)) {
			t.Errorf("with a newer %s: %v, want %s", c.renewed, err, c.want)
		}
	}
}

const (
	llvmSample = "--- !Missed\nPass: loop-vectorize\nName: MissedDetails\nDebugLoc: { File: a.c, Line: 3, Column: 3 }\nFunction: f\nArgs:\n  - String: loop not vectorized\n...\n"
	gccSample  = `[{"format":"1"},[{"id":"1","name":"vect"}],[{"kind":"success","pass":"1","location":{"file":"a.c","line":3},"message":["ok ",{"stmt":"x"}]}]]`
	textSample = "a.c:3:21: missed: couldn't vectorize loop\na.c:4:6: missed: not vectorized: why\n"
	clangLog   = "a.c:1:5: note: declared here\na.c:3:3: remark: vectorized loop [-Rpass=loop-vectorize]\n"
)

func TestDamagedRecordsAreRefusedAndSavedOnesRead(t *testing.T) {
	for _, bad := range []string{llvmSample[:60], gccSample[:90], gccSample[:len(gccSample)-2], "RMRK\x00", "a letter\n", "\x1f\x8b", clangLog} {
		if _, err := parse(strings.NewReader(bad)); err == nil {
			t.Errorf("%q was read", bad)
		}
	}
	for _, good := range []string{llvmSample, gccSample, strings.ReplaceAll(gccSample, "[", "[\n  "), "make all\n" + textSample} {
		saved := "\ufeff\r\n" + strings.ReplaceAll(good, "\n", "\r\n")
		if got, err := parse(strings.NewReader(saved)); err != nil || len(got) != 1 || got[0].at.Line != 3 {
			t.Errorf("%q gave %v, %v", saved, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sample := range []string{llvmSample, gccSample, textSample} {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decisions, _ := parse(bytes.NewReader(data))
		for _, d := range decisions {
			if len(d.remarks) == 0 {
				t.Error("a decision has no outcome")
			}
		}
	})
}
