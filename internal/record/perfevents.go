//go:build linux && (amd64 || arm64)

package record

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// perfEvents is the engine in which the kernel takes the samples.
type perfEvents struct {
	*Options
	fds       []int
	sampling  []int // those of the user's events
	rings     []*ring
	layout    perfdata.Attr
	events    map[uint64]int // by the kernel's identifier
	attached  []int32        // the threads of a process that was running already
	pid, self int32

	givesBuildIDs, countsLost bool

	pending []pendingRecord
	spare   []byte
	probe   probe
	current perfdata.Sample
}

// A pendingRecord is the next one of its ring that has not been listed.
type pendingRecord struct {
	time uint64
	ring *ring
}

func (e *perfEvents) begin(p *process) error {
	e.pid, e.self = int32(p.pid), int32(os.Getpid())
	go p.wait()
	return nil
}

func (e *perfEvents) sample(ctx context.Context, r *recording, from time.Time) {
	guarded(e.Say, func() {
		e.describeRunning(r)
		e.drainUntil(ctx, r, from)
	})
}

// describeRunning tells what happened in a process before we attached.
func (e *perfEvents) describeRunning(r *recording) {
	if e.attached == nil {
		return
	}
	for _, tid := range e.attached {
		if tid != e.pid {
			r.change(&perfdata.Change{Kind: perfdata.RecordFork, PID: e.pid, TID: tid, ParentPID: e.pid, ParentTID: e.pid})
		}
		name := nameChange(e.pid, tid)
		name.Time = 0
		r.change(name)
	}
	maps, _ := os.ReadFile(procPath(e.pid, "maps")) // it may have ended
	for _, c := range codeIn(e.pid, maps) {
		r.change(&c)
	}
}

func (e *perfEvents) drainUntil(ctx context.Context, r *recording, from time.Time) {
	wake, _ := unix.Eventfd(0, unix.EFD_CLOEXEC) // without it the timeout serves
	file := os.NewFile(uintptr(wake), "wake")
	defer func() { _ = file.Close() }()
	defer context.AfterFunc(ctx, func() { _, _ = file.Write([]byte{1, 7: 0}) })()
	polled := []unix.PollFd{{Fd: int32(wake), Events: unix.POLLIN}}
	between := time.Duration(flushInterval)
	for _, ring := range e.rings {
		if ring.fillsIn == 0 {
			polled = append(polled, unix.PollFd{Fd: int32(ring.fd), Events: unix.POLLIN})
		} else {
			between = min(between, ring.fillsIn/2)
		}
	}
	for enabled := e.startsOnExec(); ctx.Err() == nil; {
		timeout := between
		if !enabled {
			if enabled = !time.Now().Before(from); enabled {
				e.enable(unix.PERF_EVENT_IOC_ENABLE)
			} else {
				timeout = min(timeout, time.Until(from)+time.Millisecond)
			}
		}
		_, _ = unix.Ppoll(polled, new(unix.NsecToTimespec(int64(max(timeout, 0)))), nil) // a signal only wakes us early
		for i := range polled {
			if polled[i].Revents&unix.POLLHUP != 0 { // its thread has ended, but others may still write to it
				polled[i].Fd = int32(e.otherWriter(int(polled[i].Fd)))
			}
		}
		e.drain(r)
		e.moveProbe()
		r.flushIfDue()
	}
	e.stopProbe()
	e.enable(unix.PERF_EVENT_IOC_DISABLE)
	e.drain(r)
	if all := e.allLost(); all > r.lost {
		r.noteLost(all-r.lost, now())
	}
}

// allLost includes what was lost at the end, of which the kernel would tell only before a later record.
func (e *perfEvents) allLost() (lost uint64) {
	for _, fd := range e.fds {
		valueAndLost := make(perfdata.Words, 16)
		if n, _ := unix.Read(fd, valueAndLost); n == len(valueAndLost) {
			lost += valueAndLost.At(1)
		}
	}
	return lost
}

// otherWriter returns the event that follows one in the same ring, or -1.
func (e *perfEvents) otherWriter(fd int) int {
	if i := slices.Index(e.fds, fd) + 1; i < len(e.fds) && !slices.ContainsFunc(e.rings, func(r *ring) bool { return r.fd == e.fds[i] }) {
		return e.fds[i]
	}
	return -1
}

func (e *perfEvents) enable(request uint) {
	for _, fd := range e.sampling {
		_ = unix.IoctlSetInt(fd, request, 0) // it is an open event
	}
}

// drain takes the records up to the present, in order of time. A mapping is in its ring before
// any sample in it is taken, so none of those that a sample needs can still be on its way.
func (e *perfEvents) drain(r *recording) {
	present := now()
	e.pending = e.pending[:0]
	for _, ring := range e.rings {
		var latest uint64
		for at, head := ring.tail, ring.head(); at < head; {
			size, time := ring.peek(at)
			if latest, at = max(latest, time), at+size; time > present && time-present < flushInterval { // further ahead is another time namespace's
				break
			}
			e.pending = append(e.pending, pendingRecord{latest, ring})
		}
	}
	slices.SortStableFunc(e.pending, func(a, b pendingRecord) int { return cmp.Compare(a.time, b.time) })
	for _, next := range e.pending {
		_, time := next.ring.peek(next.ring.tail)
		e.take(r, next.ring, time)
		next.ring.release()
	}
}

func (e *perfEvents) take(r *recording, from *ring, time uint64) {
	switch rec := from.take(e.spare); rec.Kind {
	case perfdata.RecordSample:
		e.takeSample(r, from, rec)
	case perfdata.RecordMmap2, perfdata.RecordComm, perfdata.RecordFork, perfdata.RecordExit:
		if c, ok := perfdata.ParseChange(rec); ok {
			c.Time = time
			r.change(&c)
		}
	case perfdata.RecordLost:
		r.noteLost(perfdata.Words(rec.Body).At(1), time) // after the event's identifier
	case perfdata.RecordThrottle:
		r.noteThrottled(time)
	}
}

func (e *perfEvents) takeSample(r *recording, from *ring, rec perfdata.Record) {
	s := &e.current
	if !s.Parse(rec, &e.layout) || s.PID == e.self {
		return
	}
	event, isOrdinary := e.events[perfdata.Words(rec.Body).At(0)]
	if !isOrdinary {
		if s.PID == e.probe.current.pid { // the thread's number may have gone to another process
			r.addUncounted(s)
			e.probe.taken++
		}
		return
	}
	if r.attrs[event].IsClock() { // of the two timers together
		s.Period = r.attrs[event].Period
	}
	r.unwind(s, r.keepsRegisters(s.Time))
	r.add(s, event)
	e.probe.next = probed{s.PID, s.TID, from}
}

func (e *perfEvents) close() {
	e.stopProbe()
	for _, ring := range e.rings {
		_ = unix.Munmap(ring.memory)
	}
	for _, fd := range e.fds {
		_ = unix.Close(fd)
	}
	e.rings, e.fds, e.sampling = nil, nil, nil
}
