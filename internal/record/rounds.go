//go:build linux && (amd64 || arm64)

package record

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// rounds decides which threads a tracer stops when: those of one CPU after another.
//
// Threads cannot be stopped all at once. Once the first has stopped, or has lost its CPU to the tracer, the others run
// into the next barrier and would be sampled there. So a tracer with no CPU to itself waits on the one that it will sample.
type rounds struct {
	allowed unix.CPUSet
	cpus    []int32 // of the active threads, when the round began
	turn    int     // in cpus
	placed  bool    // the tracer waits where it should for this turn
	pinned  bool
}

// mostTurns bounds the turns in a period, since each holds up all threads that meet at barriers.
const mostTurns = 4

// gap returns the mean time between turns.
func (r *rounds) gap(period time.Duration) time.Duration {
	return period / time.Duration(min(max(len(r.cpus), 1), mostTurns))
}

// place moves the calling thread to where it should wait for the next turn.
func (r *rounds) place() {
	if r.placed {
		return
	}
	wanted, crowded := r.allowed, len(r.cpus) > 1 && len(r.cpus) >= r.allowed.Count()
	if crowded {
		wanted.Zero()
		wanted.Set(int(r.cpus[r.turn]))
	}
	if crowded || r.pinned {
		_ = unix.SchedSetaffinity(0, &wanted) // or else we stay
	}
	r.placed, r.pinned = true, crowded
}

// takeTurn asks the threads of one CPU to stop. The last turn of a round also looks for those that have become active.
func (t *tracer) takeTurn() (asked bool) {
	r := &t.rounds
	r.place()
	isLast := r.turn+1 >= len(r.cpus)
	for _, th := range t.threads {
		if itsTurn := len(r.cpus) == 0 || th.cpu == r.cpus[r.turn]; th.active && itsTurn || isLast && (!th.active || !slices.Contains(r.cpus, th.cpu)) {
			asked = t.interruptIfRunning(th) || asked
		}
	}
	if t.sampling, r.turn, r.placed = true, r.turn+1, false; isLast {
		r.turn, r.cpus = 0, r.cpus[:0]
		for _, th := range t.threads {
			if th.active && !slices.Contains(r.cpus, th.cpu) {
				r.cpus = append(r.cpus, th.cpu)
			}
		}
	}
	return asked
}

// interruptIfRunning asks a thread to stop, if it has run since the last look and is not asleep. A stop would wake it.
func (t *tracer) interruptIfRunning(th *thread) bool {
	if th.interrupted || th.calls.inCall() {
		return false
	}
	used := t.usageOf(th)
	if !t.sampling { // what came before the delay does not count
		th.charged, th.seen = used, used
	}
	if th.active, th.seen = used != th.seen, used; !th.active {
		return false
	}
	name, fields := t.readStat(th.stat)
	if th.cpu = int32(numberAt(fields, statCPU)); fields[0] != 'R' {
		return false
	}
	th.interrupted = ptrace(unix.PTRACE_INTERRUPT, th.tid, 0, 0) == nil
	if string(name) != th.name {
		th.name = string(name)
		t.recording.change(nameChange(th.pid, th.tid))
	}
	return true
}
