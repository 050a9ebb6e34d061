package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/testenv"
)

func heatRanks(t *testing.T, profiles int) string {
	dir := t.TempDir()
	rename := map[string]string{"/demo/heat": testenv.Fixture("heat", "heat")}
	if err := hpcruntest.Replicate(dir, testenv.Fixture("heat", "heat.m"), profiles, rename); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestReportShardsUnderMPIExec(t *testing.T) {
	testenv.Need(t, "mpiexec")
	measurements, parts := heatRanks(t, 22), filepath.Join(t.TempDir(), "parts")
	launch := exec.Command("mpiexec", "-n", "4", "loopscope", "report", "--shard", "auto", "-o", parts, measurements)
	// Open MPI's consent to a small machine and a container; others ignore it.
	launch.Env = append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
		"OMPI_MCA_plm_rsh_agent=false")
	testenv.Output(t, launch)
	if written, _ := os.ReadDir(parts); len(written) != 4 {
		t.Fatalf("the parts are %v", written)
	}
	for _, flags := range []string{"", "--view top-down --format json", "--view bottom-up", "--view source", "--sort rank,tid,loop --format csv", "--format folded"} {
		report := func(input string) string {
			return testenv.Run(t, "loopscope", append([]string{"report", input}, strings.Fields(flags)...)...)
		}
		whole := report(measurements)
		if diff := cmp.Diff(whole, report(parts)); diff != "" || !strings.Contains(whole, "heat.c") {
			t.Errorf("%s:\n%s", flags, diff)
		}
	}
}

func TestPprofReadsReportsLoops(t *testing.T) {
	out := filepath.Join(t.TempDir(), "heat.pb.gz")
	testenv.Run(t, "loopscope", "report", "--format", "pprof", "-o", out, heatRanks(t, 2))
	top := testenv.Run(t, "go", "tool", "pprof", "-top", "-unit", "ms", out)
	for _, want := range []string{`of 5348.06ms total`, `(?m)^ *1630.80ms .* loop at heat.c:26$`, `(?m) 2677.91ms .* <program root>$`} {
		if !regexp.MustCompile(want).MatchString(top) {
			t.Errorf("no %s in:\n%s", want, top)
		}
	}
}
