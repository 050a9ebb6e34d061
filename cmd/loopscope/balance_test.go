package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestRanksThatTakeTurnsAreUneven(t *testing.T) {
	testenv.Need(t, "perf")
	dir := t.TempDir()
	testenv.Run(t, "mpicc", "-O2", "-g", "-o", filepath.Join(dir, "turns"), testenv.Fixture("balance", "turns.c"))
	record := exec.Command("mpiexec", "--allow-run-as-root", "--oversubscribe", "-n", "2", "sh", "-c",
		"perf record -q -N -e cpu-clock:u -F 500 --call-graph dwarf -o perf.data.$OMPI_COMM_WORLD_RANK ./turns")
	record.Dir = dir
	testenv.Output(t, record)
	for view, want := range map[string]string{
		"imbalance": `saving.*\n.* rank \d for \d\d%, in turns +turns.c:8 +harmonic`,
		"loops":     `MPI_Barrier at turns.c:17`,
	} {
		got := testenv.Run(t, "loopscope", "report", "--view", view, filepath.Join(dir, "perf.data.0"), filepath.Join(dir, "perf.data.1"))
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("--view %s lacks %s:\n%s", view, want, got)
		}
	}
}
