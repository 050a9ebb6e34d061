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
	r, err := createRecording(o)
	if isFull(err) && !p.attached() {
		o.Say(fmt.Sprintf("%v; the program runs without being recorded", err))
		e.close()
		if err = p.start(false); err == nil {
			p.wait()
		}
		return Result{Status: p.status}, err
	} else if err != nil {
		return result, err
	}
	_, traced := e.(*tracer)
	if err = p.start(traced); err == nil {
		if err = e.begin(p); err != nil {
			p.abort()
		}
	}
	if err != nil {
		discard(r.writer.file)
		return result, err
	}
	record(p, e, r, o)
	<-p.ended.Done()
	result = Result{File: r.writer.file.Name(), Status: p.status, Samples: r.samples, Lost: r.lost, Throttled: r.throttled}
	if first := o.Events[0]; first.isClock() && first.plain && !first.kernel {
		result.InKernel = p.shareInKernel()
	}
	return result, nil
}

func createRecording(o Options) (*recording, error) {
	file, err := createFile(o.Dir, o.Rank, o.Force)
	if err != nil {
		return nil, err
	}
	r, err := newRecording(file, o)
	if err != nil {
		discard(file)
	}
	return r, err
}

// discard removes a recording that never began, and its directory unless that holds more.
func discard(file *os.File) {
	_, _, _ = file.Close(), os.Remove(file.Name()), os.Remove(filepath.Dir(file.Name()))
}

func isFull(err error) bool {
	return slices.ContainsFunc([]error{unix.ENOSPC, unix.EDQUOT, unix.EFBIG}, func(full error) bool { return errors.Is(err, full) })
}

// record samples for as long as was asked, and finishes the file.
func record(p *process, e engine, r *recording, o Options) {
	// With a processor to spare, Go's monitor thread wakes sixty times whenever we do, which costs more than the samples.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	favorOurThreads()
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
		return newTracer(o, nil), nil
	}
	events, err := openPerfEvents(o)
	forbidden, isForbidden := errors.AsType[*forbiddenError](err)
	switch {
	case err == nil:
		return events, nil
	case isForbidden && onlyTime && o.Engine == Auto:
		return newTracer(o, forbidden), nil
	}
	return nil, err
}

// favorOurThreads asks that they be scheduled soon after waking, so that busy threads do not keep samples waiting.
// Anyone may ask for a short slice, which Linux honours from 6.12 on; few may raise their priority.
func favorOurThreads() {
	const shortestSlice, higher = 100_000, -10
	for _, tid := range threadsOf(os.Getpid()) {
		if attr, err := unix.SchedGetAttr(int(tid), 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
			attr.Runtime = shortestSlice
			_ = unix.SchedSetAttr(int(tid), attr, 0)
			_ = unix.Setpriority(unix.PRIO_PROCESS, int(tid), min(higher, int(attr.Nice)))
		}
	}
}

// now reads the clock of the samples.
func now() uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // it cannot fail
	return uint64(t.Nano())
}
