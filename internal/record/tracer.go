//go:build linux && (amd64 || arm64)

package record

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A tracer is the engine that stops threads with ptrace, where perf events are forbidden.
//
// All requests must come from one thread, and all tracees are let go when that ends.
type tracer struct {
	Options
	forbidden *forbiddenError // why perf events are not used, or nil if ptrace was asked for
	work      chan func()
	target    *process
	seized    []int32

	recording *recording
	threads   map[int32]*thread
	processes map[int32]*tracedProcess
	forkedBy  map[int32]int32 // the thread that started each process
	rounds    rounds
	sampling  bool
	gone      bool // the target has ended
	layout    perfdata.Attr
	registers perfdata.Buffer
	stack     []byte
	text      []byte
}

func newTracer(o *Options, forbidden *forbiddenError) *tracer {
	// The scheduler's account of a thread has its time in the kernel too.
	clock := o.Events[0]
	clock.kernel, clock.plain = true, true
	o.Events = []Event{clock}
	t := &tracer{
		Options: *o, forbidden: forbidden, work: make(chan func()),
		threads: map[int32]*thread{}, processes: map[int32]*tracedProcess{}, forkedBy: map[int32]int32{},
		layout: perfdata.Attr{UserRegs: keptRegisters},
	}
	go serveOnOwnThread(t.work, nil)
	return t
}

// serveOnOwnThread does work on a thread that ends when the channel is closed. The main thread cannot end.
func serveOnOwnThread(work <-chan func(), started chan<- struct{}) {
	if runtime.LockOSThread(); unix.Gettid() == unix.Getpid() {
		elsewhere := make(chan struct{})
		go serveOnOwnThread(work, elsewhere)
		<-elsewhere
		runtime.UnlockOSThread()
		return
	}
	if started != nil {
		close(started)
	}
	for do := range work {
		do()
	}
}

func (t *tracer) do(work func()) {
	done := make(chan struct{})
	t.work <- func() { defer close(done); work() }
	<-done
}

// The kernel's own errors for a call that a signal has interrupted: ERESTARTSYS and ERESTARTNOHAND.
const restartIfAsked, restartUnlessHandled = 512, 514

func ptrace(request int, tid int32, addr, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), addr, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// begin seizes the process. A command has stopped at its exec under the old kind of tracing,
// which cannot interrupt a thread, so it is handed over while it is stopped by a signal.
func (t *tracer) begin(p *process) (err error) {
	t.target = p
	if p.pid == 0 {
		return t.explain(unix.EPERM)
	}
	if !p.attached() {
		if err := errors.Join(awaitStop(p.pid), ptrace(unix.PTRACE_DETACH, int32(p.pid), 0, uintptr(unix.SIGSTOP))); err != nil {
			return t.explain(err)
		}
		_ = awaitStop(p.pid) // seizing fails if this did
	}
	if t.do(func() { err = t.seize(p.pid) }); err != nil {
		return t.explain(err)
	}
	if t.forbidden != nil && t.Rank.Index == 0 {
		t.Say(t.forbidden.Error() + "; sampling with ptrace instead")
	}
	if !p.attached() {
		return unix.Kill(p.pid, unix.SIGCONT)
	}
	return nil
}

func awaitStop(pid int) (err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(pid, nil, unix.WUNTRACED, nil)
	}
	return err
}

// seize takes every thread. Those that a seized one starts come by themselves, and refuse to be seized again.
func (t *tracer) seize(pid int) error {
	const options = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESYSGOOD
	var refusal error = unix.ESRCH
	tried := map[int32]bool{}
	for more := true; more; {
		more = false
		for _, tid := range threadsOf(pid) {
			if tried[tid] {
				continue
			}
			if tried[tid], refusal = true, ptrace(unix.PTRACE_SEIZE, tid, 0, options); refusal == nil {
				t.seized, more = append(t.seized, tid), true
			}
		}
	}
	if len(t.seized) == 0 {
		return refusal
	}
	return nil
}

func (t *tracer) sample(ctx context.Context, r *recording, from time.Time) {
	t.recording = r
	t.do(func() { guarded(t.Say, func() { t.trace(ctx, from) }) })
}

func (t *tracer) close() {
	if t.work == nil {
		return
	}
	close(t.work)
	for _, th := range t.threads {
		t.drop(th)
	}
	if t.work = nil; t.recording != nil {
		go t.target.wait()
	}
}

func (t *tracer) trace(ctx context.Context, from time.Time) {
	const soon, longest = 100 * time.Microsecond, 100 * time.Millisecond
	childSignal := unix.Sigset_t{Val: [16]uint64{1 << (unix.SIGCHLD - 1)}}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &childSignal, nil) // the set is valid
	_ = unix.SchedGetaffinity(0, &t.rounds.allowed)            // with too many CPUs to list, we take them to be all in use
	for _, tid := range t.seized {
		t.adopt(tid)
	}
	period, patience := time.Second/time.Duration(t.Frequency), soon
	for next := from; ; {
		sampled, busy := t.reap()
		if soonest := time.Now().Add(t.rounds.gap(period) / 4); sampled && next.Before(soonest) { // however slow we are, the program goes on
			next = soonest
		}
		if t.gone || ctx.Err() != nil && !busy {
			return
		}
		if present := time.Now(); !present.Before(next) && ctx.Err() == nil {
			busy, patience = t.takeTurn() || busy, soon
			t.recording.flushIfDue()
			gap := t.rounds.gap(period)
			// Uneven gaps keep step with no loop.
			if next = next.Add(gap/4 + rand.N(gap*3/2)); next.Before(present) {
				next = present.Add(gap)
			}
		}
		if !busy {
			t.rounds.place()
		}
		// The signal that wakes us goes to another thread if it comes just before we wait.
		timeout := min(time.Until(next), longest)
		if patience = min(2*patience, longest); ctx.Err() != nil || busy && patience < timeout {
			timeout = patience
		}
		limit := unix.NsecToTimespec(int64(max(timeout, 0)))
		// Go would hand our processor to another thread for each of these short waits. It interrupts this one when it must.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&childSignal)), 0, uintptr(unsafe.Pointer(&limit)), sigsetSize, 0, 0)
	}
}

// reap handles the threads that have stopped or ended. It reports whether any stopped for a sample, and whether any must still be waited for.
func (t *tracer) reap() (sampled, busy bool) {
	for {
		var status syscall.WaitStatus
		tid, err := syscall.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD|unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) { // as when a process's first thread ended before we came
			t.gone = true
		}
		if tid <= 0 {
			break
		}
		if status.Stopped() {
			th := t.adopt(int32(tid))
			sampled = sampled || th.interrupted
			t.stopped(th, status)
			continue
		}
		t.guardParentOf(int32(tid))
		if th := t.threads[int32(tid)]; th != nil {
			t.recording.change(&perfdata.Change{Kind: perfdata.RecordExit, Time: now(), PID: th.pid, TID: th.tid, ParentPID: th.pid, ParentTID: th.pid})
			t.drop(th)
		}
		if tid == t.target.pid {
			t.target.status, t.gone = status, true
			t.target.end()
		}
	}
	for _, th := range t.threads {
		busy = busy || th.interrupted || th.calls.unfinished()
	}
	return sampled, busy
}

// guardParentOf stops the thread that was just woken by the end of its child. It would stop for that signal
// anyway, unless a sibling that we are sampling takes it first, and then its call would return unguarded.
func (t *tracer) guardParentOf(child int32) {
	if th := t.threads[t.forkedBy[child]]; th != nil && th.threads > 1 && th.calls.resumeRequest() == unix.PTRACE_CONT {
		_ = ptrace(unix.PTRACE_INTERRUPT, th.tid, 0, 0) // it may have ended
	}
	delete(t.forkedBy, child)
}

// stopped acts on a stop, and lets the thread go on as it would have.
func (t *tracer) stopped(th *thread, status syscall.WaitStatus) {
	const callStop = unix.SIGTRAP | 0x80
	wanted, event, deliver := th.interrupted, int(status>>16), syscall.Signal(0)
	th.interrupted = false // any stop answers an interrupt
	switch signal := status.StopSignal(); {
	case event == unix.PTRACE_EVENT_STOP && signal != unix.SIGTRAP: // job control
		_ = ptrace(unix.PTRACE_LISTEN, th.tid, 0, 0)
		return
	case event == unix.PTRACE_EVENT_EXEC:
		th = t.execed(th)
	case event == unix.PTRACE_EVENT_FORK || event == unix.PTRACE_EVENT_VFORK:
		if child, err := unix.PtraceGetEventMsg(int(th.tid)); err == nil {
			t.forkedBy[int32(child)] = th.tid
		}
	case signal == callStop:
		th.calls.atCall(th.tid, wanted)
	case event == unix.PTRACE_EVENT_STOP:
		var regs registers
		if is64Bit := regs.read(th.tid); wanted {
			t.takeSample(th, &regs, is64Bit)
		}
		th.calls.atInterrupt(th.tid, &regs)
	case event == 0:
		deliver = signal
		th.calls.atSignal(th.tid, signal)
	}
	_ = ptrace(th.calls.resumeRequest(), th.tid, 0, uintptr(deliver)) // it may have been killed
}
