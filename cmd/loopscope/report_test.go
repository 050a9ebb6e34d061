package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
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
	if tags := testenv.Run(t, "go", "tool", "pprof", "-tags", out); !strings.Contains(tags, "rank:") || !strings.Contains(tags, "thread:") {
		t.Errorf("ranks and threads are no labels:\n%s", tags)
	}
	top := testenv.Run(t, "go", "tool", "pprof", "-top", "-unit", "ms", out)
	for _, want := range []string{`of 5348.06ms total`, `(?m)^ *1630.80ms .* loop at heat.c:26$`, `(?m) 2972.56ms .* <program root>$`} {
		if !regexp.MustCompile(want).MatchString(top) {
			t.Errorf("no %s in:\n%s", want, top)
		}
	}
}

// The recordings are of a program that starts threads, forks, execs and loads two libraries at one address.
func TestReportSumsEqualPerfs(t *testing.T) {
	root := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(root, "tmp"), 0o777), os.Symlink(testenv.Fixture("perf"), filepath.Join(root, "tmp", "demo"))); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"tasks.data", "tasks-dwarf.data"} {
		recording := testenv.Fixture("perf", name)
		want, got := map[string]int{}, map[string]int{}
		count := func(sums map[string]int, dso, symbol, samples string) {
			n, err := strconv.Atoi(strings.TrimSpace(samples))
			if dso = filepath.Base(strings.TrimSpace(dso)); err != nil || n == 0 {
				return
			}
			sums[dso] += n
			if dso == "tasks" || strings.HasSuffix(dso, ".so") { // the others are this machine's
				sums[dso+" "+strings.TrimPrefix(strings.TrimSpace(symbol), "[.] ")] += n
			}
		}
		for line := range strings.Lines(testenv.Run(t, "perf", "report", "-f", "-i", recording, "--symfs", root, "--stdio", "-q",
			"--no-children", "--no-inline", "-g", "none", "-t", "|", "-F", "sample,dso,sym")) {
			if fields := strings.Split(line, "|"); len(fields) >= 3 {
				count(want, strings.Replace(fields[1], "[JIT] tid ", "perf-", 1), fields[2], fields[0])
			}
		}
		for line := range strings.Lines(testenv.Run(t, "loopscope", "report", recording, "--symfs", root, "--sort", "dso,symbol", "--format", "csv")) {
			fields := strings.Split(line, ",")
			count(got, strings.TrimSuffix(fields[0], ".map"), fields[1], fields[3])
		}
		if diff := cmp.Diff(want, got); diff != "" || want["liba.so in_a"] == 0 {
			t.Errorf("%s: %v\n%s", name, want, diff)
		}
	}
}
