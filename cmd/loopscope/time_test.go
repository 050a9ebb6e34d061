package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// recordPhases builds and records a program of testdata/phases, and returns the recording and what the program printed.
func recordPhases(t *testing.T, compiler, source, policy string) (recording, printed string) {
	testenv.Need(t, "perf", compiler)
	dir := t.TempDir()
	run := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "OMP_WAIT_POLICY="+policy)
		return cmd
	}
	record := []string{"perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "1000", "--call-graph", "dwarf", "-o", "phases.data"}
	if out, err := run(append(record, "true")...).CombinedOutput(); err != nil {
		testenv.Missing(t, "the right to run perf record: "+string(out))
	}
	testenv.Output(t, run(compiler, "-O2", "-g", "-fopenmp", "-fno-inline", "-o", "phases", testenv.Fixture("phases", source)))
	return filepath.Join(dir, "phases.data"), testenv.Output(t, run(append(record, "./phases")...))
}

// foldedSeconds sums the stacks that have frames with these endings, in this order.
func foldedSeconds(folded string, frames ...string) (seconds float64) {
	for line := range strings.Lines(folded) {
		cut := strings.LastIndexByte(line, ' ')
		rest, found := line[:cut]+";", true
		for i := 0; i < len(frames) && found; i++ {
			_, rest, found = strings.Cut(rest, frames[i]+";")
		}
		if value, _ := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64); found {
			seconds += value / 1e9
		}
	}
	return seconds
}

func wantUnder(t *testing.T, folded, work string, callers ...string) {
	t.Helper()
	if all, placed := foldedSeconds(folded, work), foldedSeconds(folded, append(callers, work)...); all == 0 || placed < 0.97*all {
		t.Errorf("%.3f of the %.3f s of %s stand under %v:\n%s", placed, all, work, callers, folded)
	}
}

func TestWorkersStandUnderTheCallerThatForkedThem(t *testing.T) {
	for _, c := range []struct{ compiler, source, policy string }{
		{testenv.GCC12.C, "phases.c", "passive"},
		{testenv.LLVM19.C, "phases.c", "passive"},
		{testenv.GCC12.Fortran, "phases.f90", "active"},
	} {
		t.Run(c.compiler, func(t *testing.T) {
			recording, printed := recordPhases(t, c.compiler, c.source, c.policy)
			folded := testenv.Run(t, "loopscope", "report", recording, "--format", "folded")
			wantUnder(t, folded, "first_work", "main", "first", "shared")
			wantUnder(t, folded, "second_work", "main", "second", "shared")
			if c.source == "phases.c" {
				wantUnder(t, folded, "lone_work", "main", "lone")
				if all := foldedSeconds(folded, "task_work"); all-foldedSeconds(folded, "main", "tasks", "task_work")-
					foldedSeconds(folded, "<OpenMP tasks, caller unknown>", "task_work") > 0.03*all {
					t.Errorf("some tasks are neither under their region nor marked:\n%s", folded)
				}
				checkWindows(t, recording, printed)
			}
		})
	}
}

// checkWindows holds each phase's window to the program's own timer, and to the timeline.
func checkWindows(t *testing.T, recording, printed string) {
	lines := strings.Split(strings.TrimSpace(printed), "\n")
	var timers, windows [3]float64
	for i, works := range [][]string{{"setup_work"}, {"setup_work", "first_work", "second_work"}, {"setup_work", "lone_work", "task_work"}} {
		words, end := strings.Fields(lines[i]), ""
		if i+1 < len(lines) {
			end = strings.Fields(lines[i+1])[1]
		}
		window := words[1] + "," + end
		timers[i], _ = strconv.ParseFloat(words[2], 64)
		folded, ofPhase := testenv.Run(t, "loopscope", "report", recording, "--format", "folded", "--time", window), 0.0
		windows[i] = foldedSeconds(folded)
		for _, work := range works {
			ofPhase += foldedSeconds(folded, work)
		}
		if ofPhase < 0.9*windows[i] {
			t.Errorf("the window %s has more than the phase %s:\n%s", window, words[0], folded)
		}
		checkTimelineTotal(t, recording, window, windows[i])
	}
	// A busy host steals time from the two clocks differently, so the margin is far above sampling error.
	for i := range timers {
		if math.Abs(windows[i]-timers[i]) > 0.02+0.25*timers[i] {
			t.Errorf("the windows have %.3f s, and the program's timers %.3f s", windows, timers)
		}
	}
}

func checkTimelineTotal(t *testing.T, recording, window string, want float64) {
	var doc struct {
		Timeline struct {
			Members []struct{ Intervals []struct{ Total float64 } }
		}
	}
	out := testenv.Run(t, "loopscope", "report", recording, "--view", "timeline", "--format", "json", "--time", window)
	if err := json.Unmarshal([]byte(out), &doc); err != nil {
		t.Fatal(err)
	}
	total := 0.0
	for _, member := range doc.Timeline.Members {
		for _, interval := range member.Intervals {
			total += interval.Total / 1e9
		}
	}
	if fmt.Sprintf("%.6f", total) != fmt.Sprintf("%.6f", want) {
		t.Errorf("the timeline of %s has %v s, and the window %v s", window, total, want)
	}
}
