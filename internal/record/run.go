//go:build linux && (amd64 || arm64)

package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// An engine samples a process and all that it starts.
type engine interface {
	// begin is called once the process runs. From then on nothing of it is missed.
	begin(p *process) error
	// sample feeds the recording until the context ends, or the process.
	sample(ctx context.Context, r *recording, from time.Time)
	// close lets go of the process.
	close()
}

// Run records a command or a process. Once a command has started, Run waits for
// it whatever happens to the recording, and takes over this process's signals.
func Run(o Options) (result Result, err error) {
	// Perf events are inherited from the thread that forks, and a child is told of that thread's death.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p, err := newProcess(o)
	if err != nil {
		return result, err
	}
	defer p.release()
	e, err := chooseEngine(&o)
	if err != nil {
		return result, err
	}
	defer e.close()
	file, err := createFile(o.Dir, o.Rank, o.Force)
	if err != nil {
		return result, err
	}
	result.Dir = filepath.Dir(file.Name())
	_, traced := e.(*tracer)
	r, err := newRecording(file, o, traced)
	if err == nil {
		err = p.start(traced)
	}
	if err == nil {
		if err = e.begin(p); err != nil {
			p.abort()
		}
	}
	if err != nil {
		_, _, _ = file.Close(), os.Remove(file.Name()), os.Remove(result.Dir) // the directory stays if it holds more
		return result, err
	}
	record(p, e, r, o)
	result.Samples, result.Lost, result.Throttled = r.samples, r.lost, r.throttled
	<-p.ended.Done()
	if result.Status = p.status; !traced && !slices.ContainsFunc(o.Events, func(e Event) bool { return e.kernel || !e.isClock() }) {
		result.InKernel = p.shareInKernel()
	}
	return result, nil
}

// record samples for as long as was asked, and finishes the file.
func record(p *process, e engine, r *recording, o Options) {
	ctx, cancel := context.WithCancel(p.ended)
	defer cancel()
	from := time.Now().Add(o.Delay)
	if o.Duration > 0 {
		defer time.AfterFunc(o.Delay+o.Duration, cancel).Stop()
	}
	r.writer.start(func(err error) {
		o.Say(fmt.Sprintf("%v; the recording ends here, and the program goes on", err))
		cancel()
	})
	e.sample(ctx, r, from)
	e.close()
	r.finish()
}

// guarded runs work that must not take the program down with it.
func guarded(say func(string), work func()) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
				say(fmt.Sprintf("a binary: %v; the recording ends here, and the program goes on", objfile.ErrChanged))
				return
			}
			say(fmt.Sprintf("a bug in loopscope ends the recording, and the program goes on; please report this: %v", cause))
			_, _ = os.Stderr.Write(debug.Stack()) // there is nowhere else to report to
		}
	}()
	work()
}

func chooseEngine(o *Options) (engine, error) {
	onlyTime := len(o.Events) == 1 && o.Events[0].isClock() && o.Events[0].user
	if o.Engine == Ptrace {
		if !onlyTime {
			return nil, errors.New("the ptrace engine samples CPU time and no other event")
		}
		return newTracer(*o, nil), nil
	}
	events, err := openPerfEvents(o)
	forbidden, isForbidden := errors.AsType[*forbiddenError](err)
	switch {
	case err == nil:
		return events, nil
	case isForbidden && onlyTime && !o.Events[0].kernel && o.Engine == Auto:
		return newTracer(*o, forbidden), nil
	}
	return nil, err
}

// A forbiddenError names what keeps this user from perf events.
type forbiddenError struct{ obstacle string }

func (e *forbiddenError) Error() string { return "perf events are not allowed: " + e.obstacle }

// favorThisThread asks to be scheduled soon after waking, so that busy threads do not keep samples waiting.
// Anyone may ask for a short slice, which Linux honours from 6.12 on; few may raise their priority.
func favorThisThread() {
	const shortestSlice, higher = 100_000, -10
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = shortestSlice
		_ = unix.SchedSetAttr(0, attr, 0)
		_ = unix.Setpriority(unix.PRIO_PROCESS, unix.Gettid(), min(higher, int(attr.Nice)))
	}
}

// now reads the clock of the samples.
func now() uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // it cannot fail
	return uint64(t.Nano())
}
