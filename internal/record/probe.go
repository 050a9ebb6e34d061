//go:build linux && (amd64 || arm64)

package record

import (
	"time"

	"golang.org/x/sys/unix"
)

// A probe takes pairs of samples that are close in time, of one thread after another. They count for nothing.
// Their registers show how fast a loop goes that is over before the next ordinary sample.
//
// It is two timers, of which one is a little slower, so that the gap within a pair grows from one to the next.
type probe struct {
	next, current probed // next is from the latest ordinary sample
	fds           []int
	moved         uint64 // when it was last moved
	moves, taken  int    // the latter counts its samples since then
}

// A probed is a thread on a CPU.
type probed struct {
	pid, tid int32
	ring     *ring
}

const (
	probePeriod = 16 * time.Millisecond
	probeLag    = 80 * time.Microsecond
	probeStay   = 100 * time.Millisecond // on one thread, at the least
	// probeFrequency is how many samples a second a probe adds.
	probeFrequency = int(2 * time.Second / probePeriod)
)

// probes reports whether a probe is needed. At a higher frequency enough of the ordinary samples are close.
func (e *perfEvents) probes() bool { return e.Frequency <= 2*DefaultFrequency && e.Events[0].isClock() }

// moveProbe starts the timers afresh, on a thread that has just run. It costs no wakeup of its own.
func (e *perfEvents) moveProbe() {
	const plenty, afterwards = 200, 8 // moves; after those, one in so many is made
	const fewest = 4                  // samples of one stay
	p := &e.probe
	stayed := time.Duration(now() - p.moved)
	isSlow := len(p.fds) > 0 && p.taken < fewest && (stayed < 5*probeStay || p.next == p.current || p.next.ring == nil) // it shares its CPU
	if !e.probes() || stayed < probeStay || isSlow {
		return
	}
	e.stopProbe()
	if p.moved, p.taken = now(), 0; p.next.ring == nil {
		return
	}
	p.current, p.next = p.next, probed{}
	if p.moves++; p.moves > plenty && p.moves%afterwards != 0 {
		return
	}
	timer := e.samplers(len(p.current.ring.data))[0].PerfEventAttr
	timer.Bits = timer.Bits&^(unix.PerfBitInherit|unix.PerfBitEnableOnExec) | unix.PerfBitExcludeKernel
	for _, period := range []time.Duration{probePeriod, probePeriod + probeLag} {
		timer.Sample = uint64(period)
		fd, err := e.open(timer, int(p.current.tid), p.current.ring.cpu)
		if err != nil { // the thread has ended
			return
		}
		p.fds = append(p.fds, fd)
		_ = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, p.current.ring.fd) // or else it writes nowhere
	}
	for _, fd := range p.fds {
		_ = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_ENABLE, 0)
	}
}

func (e *perfEvents) stopProbe() {
	for _, fd := range e.probe.fds {
		_ = unix.Close(fd)
	}
	e.probe.fds = e.probe.fds[:0]
}
