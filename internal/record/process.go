//go:build linux && (amd64 || arm64)

package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/fileerr"
)

// A process is the command that we run, or the process that we attach to.
type process struct {
	pid     int
	path    string
	command []string // nil if attached
	signals *relay
	ended   context.Context // or, if attached, the user has had enough
	end     context.CancelFunc
	status  syscall.WaitStatus
	usage   syscall.Rusage
}

func newProcess(o Options) (*process, error) {
	p := &process{pid: o.PID, command: o.Command}
	p.ended, p.end = context.WithCancel(context.Background())
	if p.attached() {
		if pid, _ := idsOf(int32(p.pid)); pid == 0 {
			return nil, fmt.Errorf("there is no process %d", p.pid)
		} else if int(pid) != p.pid {
			return nil, fmt.Errorf("%d is a thread of process %d", p.pid, pid)
		}
		if o.Duration > 0 {
			time.AfterFunc(o.Delay+o.Duration, p.end)
		}
	} else if path, err := exec.LookPath(p.command[0]); err == nil || errors.Is(err, exec.ErrDot) {
		p.path = path
	} else {
		return nil, &StartError{fileerr.Named(p.command[0], errors.Unwrap(err))}
	}
	p.signals = newRelay(!p.attached())
	return p, nil
}

func (p *process) attached() bool { return p.command == nil }

// start runs the command with our streams, environment and open files. If traced, it stays stopped at its start.
func (p *process) start(traced bool) (err error) {
	if p.attached() {
		go p.signals.onAny(p.end)
		return nil
	}
	// A launcher that kills its child means the program.
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Ptrace: traced, Pdeathsig: syscall.SIGKILL}}
	p.pid, err = syscall.ForkExec(p.path, p.command, attr)
	if errors.Is(err, syscall.ENOEXEC) { // a script without #!, as a shell would run it
		p.pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", p.path}, p.command[1:]...), attr)
	}
	if traced && (errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.ENOSYS)) {
		return nil // the tracer says why, since it knows of the other engine
	} else if err != nil {
		return &StartError{fileerr.Named(p.command[0], err)}
	}
	go p.signals.forwardTo(p)
	leaveStreams()
	return nil
}

// leaveStreams lets go of standard input and output, so that the other end of a pipe sees when the program closes it.
func leaveStreams() {
	if null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
		_, _, _ = unix.Dup3(null, unix.Stdin, 0), unix.Dup3(null, unix.Stdout, 0), unix.Close(null)
	}
}

// abort ends a command that has not run yet.
func (p *process) abort() {
	if !p.attached() && p.pid != 0 {
		_ = syscall.Kill(p.pid, syscall.SIGKILL) // it is our child
		p.wait()
	}
}

// wait returns when the process has ended, or has been let go.
func (p *process) wait() {
	defer p.end()
	for p.attached() && p.ended.Err() == nil && isAlive(p.pid) {
		time.Sleep(100 * time.Millisecond)
	}
	for p.ended.Err() == nil && !p.attached() {
		_, err := syscall.Wait4(p.pid, &p.status, 0, &p.usage)
		if err == nil && !p.status.Stopped() || err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

func (p *process) release() {
	p.end()
	p.signals.close()
}

func (p *process) shareInKernel() float64 {
	const tooShortToTell = int64(200 * time.Millisecond)
	if all := p.usage.Utime.Nano() + p.usage.Stime.Nano(); all > tooShortToTell {
		return float64(p.usage.Stime.Nano()) / float64(all)
	}
	return 0
}

// ExitAs ends this process as a command ended: with its exit code, or by its signal.
func ExitAs(status syscall.WaitStatus) {
	if status.Signaled() {
		_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // our core would replace the program's
		dieBy(status.Signal())
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(status.ExitStatus())
}
