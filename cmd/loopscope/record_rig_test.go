//go:build linux && (amd64 || arm64)

package main

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A rig is a directory in which to record testdata/record/subject.c.
// Its tests signal and trace only the processes that they start.
type rig struct {
	*testing.T
	dir string
}

func newRig(t *testing.T) rig {
	r := rig{t, t.TempDir()}
	r.compile("subject", testenv.Fixture("record", "subject.c"))
	return r
}

// inEach runs a test for each engine, side by side, if the machine allows that engine.
func (r rig) inEach(test func(r rig, engine string)) {
	for _, engine := range []string{"perf", "ptrace"} {
		r.Run(engine, func(t *testing.T) {
			t.Parallel()
			own := rig{t, t.TempDir()}
			own.must("cp", "-a", r.dir+"/.", ".")
			own.need(engine)
			test(own, "--engine="+engine)
		})
	}
}

func (r rig) need(engine string) {
	if o := r.run("loopscope", "record", "-q", "-o", r.TempDir(), "--engine", engine, "true"); strings.Contains(o.stderr, "not allowed") {
		testenv.Missing(r, "the right to sample: "+o.stderr)
	}
}

func (r rig) compile(output, source string, flags ...string) {
	r.must(append([]string{"gcc", "-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread", "-o", output, source}, flags...)...)
}

func (r rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "HOME="+r.dir, "DEBUGINFOD_URLS=")
	return cmd
}

func (r rig) must(args ...string) string {
	r.Helper()
	return testenv.Output(r, r.command(args...))
}

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	status         syscall.WaitStatus
}

func (r rig) run(args ...string) outcome { return r.start(r.command(args...)).wait() }

func (r rig) wantSaid(o outcome, exit int, words ...string) {
	r.Helper()
	for _, word := range words {
		if strings.Count(o.stderr, word) != 1 {
			r.Errorf("want %q once in:\n%s", word, o.stderr)
		}
	}
	if o.status.ExitStatus() != exit {
		r.Errorf("status %#x, want exit %d:\n%s%s", o.status, exit, o.stdout, o.stderr)
	}
}

// A job is a running command with a process group of its own.
type job struct {
	rig
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func (r rig) start(cmd *exec.Cmd) *job {
	j := &job{rig: r, cmd: cmd}
	if cmd.Stderr = &j.stderr; cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid = true
	j.stdin, _ = cmd.StdinPipe() // Start fails if these did
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	j.stdout = bufio.NewReader(stdout)
	r.Cleanup(func() {
		if cmd.ProcessState == nil {
			_, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait()
		}
	})
	return j
}

// listening starts to record a subject that listens, and waits until that is ready.
func (r rig) listening(seconds string, flags ...string) *job {
	j := r.start(r.command(append(append([]string{"loopscope", "record", "-o", "run"}, flags...), "./subject", "listen", seconds)...))
	j.number()
	return j
}

// number reads a line of a subject that listens.
func (j *job) number() int {
	line, _ := j.stdout.ReadString('\n')
	n, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		j.Fatalf("the subject printed %q: %+v", line, j.wait())
	}
	return n
}

// ask returns how many signals the subject has got. With 'w' it works first.
func (j *job) ask(request byte) int {
	_, _ = j.stdin.Write([]byte{request}) // the answer shows a failure
	return j.number()
}

func (j *job) signal(sig syscall.Signal, wholeGroup bool) {
	pid := j.cmd.Process.Pid
	if wholeGroup {
		pid = -pid
	}
	if err := syscall.Kill(pid, sig); err != nil {
		j.Fatal(err)
	}
}

// wait ends the input, and awaitEnd leaves it open.
func (j *job) wait() outcome {
	_ = j.stdin.Close()
	return j.awaitEnd()
}

func (j *job) awaitEnd() outcome {
	stdout, _ := io.ReadAll(j.stdout)
	_ = j.cmd.Wait() // the status says it all
	return outcome{string(stdout), j.stderr.String(), j.cmd.ProcessState.Sys().(syscall.WaitStatus)}
}

func (r rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r rig) folded(args ...string) string {
	r.Helper()
	return r.must(append([]string{"loopscope", "report", "--format", "folded"}, args...)...)
}

// wantSeconds allows for sampling error, and for what a loaded machine loses.
func (r rig) wantSeconds(folded string, want float64, frames ...string) {
	r.Helper()
	if got := foldedSeconds(folded, frames...); math.Abs(got-want) > 0.35*want {
		r.Errorf("%v took %.3f s, want %.3f:\n%s", frames, got, want, folded)
	}
}
