//go:build linux && (amd64 || arm64)

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/load"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// TestRecord compiles the subject once for all that follows.
func TestRecord(t *testing.T) {
	r := newRig(t)
	for name, test := range map[string]func(rig, string){
		"weighs CPU time":        recordWeighsCPUTime,
		"follows tasks":          recordFollowsTasks,
		"unwinds deep frames":    recordUnwindsDeepFrames,
		"keeps registers":        recordKeepsRegisters,
		"leaves streams":         recordLeavesStreamsAndStatus,
		"leaves calls":           recordLeavesBlockingCalls,
		"passes signals":         recordPassesSignalsOnce,
		"survives SIGKILL":       recordSurvivesSIGKILL,
		"survives a full disk":   recordSurvivesAFullDisk,
		"keeps the build":        recordKeepsTheBuildThatRan,
		"attaches":               recordAttaches,
		"picks a part":           recordPicksAPartOfTheRun,
		"needs no privilege":     recordNeedsNoPrivilege,
		"keeps up with a crowd":  recordKeepsUpWithACrowd,
		"writes what perf reads": recordWritesWhatPerfReads,
		"takes ranks":            recordUnderMPI,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); rig{t, r.dir}.inEach(test) })
	}
}

func recordWeighsCPUTime(r rig, engine string) {
	o := r.run("loopscope", "record", engine, "-F", "1000", "./subject", "work", "0.4")
	r.wantSaid(o, 0, "Hottest loops", "recorded in loopscope-run;")
	if o.stdout != "done\n" {
		r.Errorf("stdout is %q", o.stdout)
	}
	folded := r.folded() // of the default directory
	r.wantSeconds(folded, 0.3, "main", "work", "major")
	r.wantSeconds(folded, 0.1, "main", "work", "minor")
	r.wantSeconds(folded, 0.4)
	for name, want := range map[string]os.FileMode{"loopscope-run": 0o700, "loopscope-run/perf.data.0": 0o600} {
		if info, err := os.Stat(r.path(name)); err != nil || info.Mode().Perm() != want {
			r.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
}

func recordFollowsTasks(r rig, engine string) {
	r.compile("tasks", testenv.Fixture("perf", "tasks.c"), "-ldl")
	r.must("loopscope", "record", engine, "-q", "-F", "2000", "./tasks", "25", testenv.Fixture("perf", "liba.so"), testenv.Fixture("perf", "libb.so"))
	folded := r.folded()
	for _, stack := range [][]string{
		{"worker", "descend", "descend", "spin"}, {"main", "realigned", "spin"}, {"main", "through_libc", "compare"}, {"main", "in_vdso"},
		{"main", "handler", "spin"}, {"main", "in_library", "in_a"}, {"main", "in_library", "in_b"}, {"main", "descend", "spin"}, {"main", "last_call", "leave"},
	} {
		if foldedSeconds(folded, stack...) == 0 {
			r.Errorf("no stack has %v:\n%s", stack, folded)
		}
	}
	for _, leaf := range []string{"spin", "in_a", "in_b", "through_libc"} {
		if cut := foldedSeconds(folded, "<unwind stopped>", leaf); cut > 0 {
			r.Errorf("%g s of %s have no whole stack:\n%s", cut, leaf, folded)
		}
	}
}

func recordUnwindsDeepFrames(r rig, engine string) {
	r.must("loopscope", "record", engine, "-q", "./subject", "deep", "0.05", "48")
	wantUnder(r.T, r.folded(), "major", "main", "deep")
	r.must("loopscope", "record", engine, "-q", "--force", "./subject", "deep", "0.05", "500")
	outermost := map[string]string{"--engine=perf": "<unwind stopped>", "--engine=ptrace": "main"}[engine]
	wantUnder(r.T, r.folded(), "major", outermost, "deep")
}

func recordKeepsRegisters(r rig, engine string) {
	const inRegister, inSlot = 0x4e9, 0x5107
	r.must("loopscope", "record", engine, "-q", "./subject", "marked", "0.5")
	var seen []profile.RawSample
	p, err := load.New(profile.Options{Registers: true, Stages: []profile.Stage{profiletest.Tap(&seen)}}).Read(r.Context(), r.path("loopscope-run/perf.data.0"))
	if err != nil {
		r.Fatal(err)
	}
	if cpu := p.Processor; cpu.ID == "" || cpu.Hertz < 1e8 || cpu.Hertz > 1e10 {
		r.Errorf("the processor is %+v", cpu)
	}
	marked, uncounted := 0, 0
	for _, s := range seen {
		if s.Event == profile.NoEvent {
			uncounted++
		}
		if s.Time == profile.NoTime || s.CPU < 0 {
			r.Errorf("a sample has the time %d and the CPU %d", s.Time, s.CPU)
		}
		for frame := s.Registers; frame != nil; frame = frame.Caller {
			slots := frame.Slots[0]
			for offset := 0; offset < len(slots.Bytes) && slices.Contains(frame.Values[:], inRegister); offset += 8 {
				if word, _ := frame.Load(slots.Start+uint64(offset), 8); word == inSlot && frame != s.Registers {
					marked++
				}
			}
		}
	}
	if counted, _ := p.Total(0); int(counted) != len(seen)-uncounted || (uncounted > 0) != (engine == "--engine=perf") {
		r.Errorf("of %d samples, %d count and %d are a probe's", len(seen), counted, uncounted)
	}
	if marked == 0 || marked < len(seen)/2 {
		r.Errorf("%d of %d samples show the caller's register and slot", marked, len(seen))
	}
}

func recordLeavesStreamsAndStatus(r rig, engine string) {
	cmd := r.command("loopscope", "record", engine, "-q", "sh", "-c", `read -r line; echo "$line" >&2; echo out; cat <&3; exec >&-; read -r line; exit 3`)
	extra, err := os.Open(os.DevNull)
	if err != nil {
		r.Fatal(err)
	}
	defer extra.Close()
	cmd.ExtraFiles = []*os.File{extra}
	j := r.start(cmd)
	fmt.Fprintln(j.stdin, "in")
	if printed, _ := j.stdout.ReadString(0); printed != "out\n" { // up to the end, which comes before the program's
		r.Errorf("stdout is %q", printed)
	}
	if o := j.wait(); o.stderr != "in\n" || o.status.ExitStatus() != 3 {
		r.Errorf("%+v", o)
	}
	if o := r.run("loopscope", "record", engine, "-q", "sh", "-c", "ulimit -c 0; kill -SEGV $$"); o.status.Signal() != syscall.SIGSEGV {
		r.Errorf("%+v", o)
	}
	r.wantSaid(r.run("loopscope", "record", engine, "./absent"), exitNotFound, "./absent: no such file")
	r.wantSaid(r.run("loopscope", "record", engine, "-o", "loopscope-run", "true"), exitFailure, "holds a recording already")
}

func recordLeavesBlockingCalls(r rig, engine string) {
	r.wantSaid(r.run("loopscope", "record", engine, "-q", "-F", "5000", "./subject", "calls", "0"), 0)
	if engine == "--engine=ptrace" { // far more often than it can
		r.wantSaid(r.run("loopscope", "record", engine, "-q", "-F", "100000", "./subject", "work", "0.01"), 0)
	}
}

func recordPassesSignalsOnce(r rig, engine string) {
	j := r.listening("0.2", engine, "-F", "1000")
	j.signal(syscall.SIGUSR1, true)
	r.until("the group's signal arrives", func() bool { return j.ask('n') > 0 })
	time.Sleep(200 * time.Millisecond)
	if got := j.ask('n'); got != 1 {
		r.Errorf("a signal to the whole job arrived %d times", got)
	}
	r.until("the recorder's signal arrives", func() bool { j.signal(syscall.SIGUSR1, false); return j.ask('n') > 1 })
	j.signal(syscall.SIGTERM, false)
	if o := j.awaitEnd(); o.status.Signal() != syscall.SIGTERM || strings.Contains(o.stderr, "not finished") {
		r.Errorf("%+v", o)
	}
	r.wantSeconds(r.folded("run"), 0.2, "main", "major")
}

func recordSurvivesSIGKILL(r rig, engine string) {
	j := r.listening("0.2", engine, "-F", "1000")
	r.until("the samples are in the file", func() bool {
		return foldedSeconds(r.run("loopscope", "report", "--format", "folded", "run").stdout, "major") > 0.15
	})
	j.signal(syscall.SIGKILL, false)
	if o := j.awaitEnd(); o.status.Signal() != syscall.SIGKILL { // and the program has ended, or its output would be open
		r.Errorf("%+v", o)
	}
	r.wantSaid(r.run("loopscope", "report", "run"), 0, "was not finished")
	r.wantSeconds(r.folded("run"), 0.2, "main", "major")
	if stacks := r.must("perf", "script", "-i", "run/perf.data.0", "--no-inline"); !strings.Contains(stacks, "major") {
		r.Errorf("perf script prints:\n%s", stacks)
	}
}

func recordSurvivesAFullDisk(r rig, engine string) {
	for blocks, message := range map[string]string{"0": "the program runs without being recorded", "2": "the recording ends here, and the program goes on"} {
		o := r.run("sh", "-c", `ulimit -f "$0"; exec "$@"`, blocks, "loopscope", "record", engine, "-q", "-o", "run"+blocks, "-F", "2000", "./subject", "work", "0.1")
		if r.wantSaid(o, 0, message); o.stdout != "done\n" {
			r.Errorf("%+v", o)
		}
	}
}

func recordKeepsTheBuildThatRan(r rig, engine string) {
	source := testenv.Fixture("record", "subject.c")
	r.compile("second", source, "-DHOT=rebuilt", "-Wl,--build-id=none")
	r.must("sh", "-c", "objcopy --only-keep-debug subject subject.debug && objcopy --strip-all --add-gnu-debuglink=subject.debug subject")
	// The first is replaced while it runs, and the second is overwritten when it has.
	j := r.start(r.command("loopscope", "record", engine, "-q", "-o", "run", "-F", "1000", "sh", "-c", "./subject listen 0.1; ./subject work 0.2"))
	j.number()
	r.must("mv", "second", "subject")
	j.ask('w')
	r.wantSaid(j.wait(), 0)
	r.must("sh", "-c", "echo >subject; rm subject.debug; mkdir elsewhere; mv run elsewhere")
	folded := r.folded("elsewhere/run")
	r.wantSeconds(folded, 0.1, "main", "listen_for_signals", "minor", "spin")
	r.wantSeconds(folded, 0.15, "main", "work", "rebuilt", "spin")
}

func recordAttaches(r rig, engine string) {
	subject := r.start(r.command("./subject", "listen", "0.05"))
	pid := strconv.Itoa(subject.number())
	recorder := r.start(r.command("loopscope", "record", engine, "-q", "-o", "run", "-F", "1000", "--pid", pid))
	r.until("the process is sampled", func() bool {
		subject.ask('w')
		time.Sleep(200 * time.Millisecond)
		return foldedSeconds(r.run("loopscope", "report", "--format", "folded", "run").stdout, "minor") > 0
	})
	recorder.signal(syscall.SIGTERM, false)
	r.wantSaid(recorder.wait(), 0)
	folded := r.folded("run")
	if wantUnder(r.T, folded, "minor", "main"); foldedSeconds(folded, "major") > 0 {
		r.Errorf("what came before is there:\n%s", folded)
	}
	subject.ask('w')
	r.wantSaid(subject.wait(), 0)
}

func recordPicksAPartOfTheRun(r rig, engine string) {
	r.wantSaid(r.run("loopscope", "record", engine, "--delay", "1h", "./subject", "work", "0.05"), 0, "no samples were taken")
	j := r.listening("0.05", engine, "-q", "--duration", "0.01")
	r.until("the recording is finished", func() bool { return !strings.Contains(r.run("loopscope", "report", "run").stderr, "not finished") })
	j.ask('w')
	r.wantSaid(j.wait(), 0)
	if folded := r.run("loopscope", "report", "--format", "folded", "run").stdout; foldedSeconds(folded, "minor") > 0 {
		r.Errorf("what came after is there:\n%s", folded)
	}
}

func recordNeedsNoPrivilege(r rig, engine string) {
	const nobody = 65534
	r.must("sh", "-c", `cp "$(command -v loopscope)" . && chmod 777 . && chmod 755 ..`)
	cmd := r.command("./loopscope", "record", engine, "-F", "1000", "./subject", "work", "0.2")
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	o := r.start(cmd).wait()
	if strings.Contains(o.stderr, "perf_event_paranoid is") {
		testenv.Missing(r, "perf events for any user: "+o.stderr)
	}
	r.wantSaid(o, 0, "Hottest loops")
	r.wantSeconds(r.folded(), 0.15, "main", "major")
}

func recordKeepsUpWithACrowd(r rig, engine string) {
	if o := r.run("loopscope", "record", engine, "-q", "-F", "400", "./subject", "crowd", "0.008", "64"); o.stderr != "" || o.status != 0 {
		r.Errorf("%+v", o)
	}
	wantUnder(r.T, r.folded(), "major", "work")
}

func recordWritesWhatPerfReads(r rig, engine string) {
	testenv.Need(r, "perf")
	r.must("loopscope", "record", engine, "-q", "-o", "run", "./subject", "work", "0.3")
	var seconds float64
	for sample := range strings.SplitSeq(r.must("perf", "script", "-i", "run/perf.data.0", "--no-inline", "-F", "period,ip,sym"), "\n\n") {
		if words := strings.Fields(sample); slices.Contains(words, "major") && slices.Contains(words, "main") {
			period, _ := strconv.ParseFloat(words[0], 64)
			seconds += period / 1e9
		}
	}
	if ours := foldedSeconds(r.folded("run"), "main", "major"); ours == 0 || fmt.Sprintf("%.5f", ours) != fmt.Sprintf("%.5f", seconds) {
		r.Errorf("perf script has %g s, and we have %g", seconds, ours)
	}
	for flag, want := range map[string]string{"--no-inline": "major", "--stats": "SAMPLE events", "--header-only": "./subject work"} {
		if report := r.must("perf", "report", "--stdio", flag, "-i", "run/perf.data.0"); !strings.Contains(report, want) {
			r.Errorf("perf report %s prints:\n%s", flag, report)
		}
	}
}

func recordUnderMPI(r rig, engine string) {
	testenv.Need(r, "mpiexec")
	launch := []string{"mpiexec", "--allow-run-as-root", "--oversubscribe", "-n", "4", "loopscope", "record", engine, "-F", "1000", "-o", "run", "./subject", "work", "0.08"}
	o := r.run(launch...)
	if r.wantSaid(o, 0, "loopscope report run"); strings.Contains(o.stderr, "Hottest") {
		r.Errorf("a rank printed a summary:\n%s", o.stderr)
	}
	for rank := range 4 {
		r.wantSeconds(r.folded("run", "--rank", strconv.Itoa(rank)), 0.06, "main", "major")
	}
	if kept, _ := filepath.Glob(r.path("run/*/*/subject*")); len(kept) != 1 {
		r.Errorf("the copies are %v", kept)
	}
}

func TestRecordWherePerfEventsAreForbidden(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.need("ptrace")
	forbidding := func(what string, flags ...string) outcome {
		return r.run(slices.Concat([]string{"./subject", "forbid", what, "loopscope", "record", "-F", "1000"}, flags, []string{"./subject", "work", "0.1"})...)
	}
	r.wantSaid(forbidding("perf"), 0, "perf events are not allowed", "sampling with ptrace instead", "Hottest loops")
	r.wantSeconds(r.folded(), 0.075, "main", "major")
	r.wantSaid(forbidding("perf", "--engine", "perf"), exitFailure, "perf events are not allowed")
	r.wantSaid(forbidding("perf", "-e", "page-faults"), exitFailure, "perf events are not allowed")
	o := forbidding("both", "-o", "run")
	if r.wantSaid(o, exitFailure, "perf events are not allowed", "ptrace is not allowed"); o.stdout != "" || !strings.Contains(o.stderr, "seccomp") {
		t.Errorf("%+v", o)
	}
	if _, err := os.Stat(r.path("run")); err == nil {
		t.Error("an empty recording is left")
	}
}

func TestRecordingsOfABinaryWithNoBuildIDAreRepeats(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.need("auto")
	r.compile("subject", testenv.Fixture("record", "subject.c"), "-Wl,--build-id=none")
	for _, run := range []string{"first", "second"} {
		r.must("loopscope", "record", "-q", "-F", "1000", "-o", run, "./subject", "work", "0.05")
	}
	r.wantSaid(r.run("loopscope", "report", "--repeats", "first", "second"), 0)
}

func TestRecordCountsWhatIsLost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.need("perf")
	j := r.listening("0.1", "--engine", "perf", "-F", "5000", "-e", "cpu-clock,page-faults")
	j.signal(syscall.SIGSTOP, false)
	j.ask('w')
	j.signal(syscall.SIGCONT, false)
	j.ask('w')
	r.wantSaid(j.wait(), 0, "the kernel lost")
	if faults := r.must("loopscope", "report", "run", "--format", "json"); !strings.Contains(faults, `"page-faults`) {
		t.Errorf("the second event is missing:\n%s", faults)
	}
}
