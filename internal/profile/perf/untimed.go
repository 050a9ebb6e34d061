package perf

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// In a recording without times, a record's position stands for its time. But perf empties
// the processors' buffers one after another, in rounds. So a record may have come before or
// after any other of its own round and of the two next to it.

// orderUnknown is the reason for an address that two files had at about the time of its sample.
const orderUnknown profile.Reason = "one of several mappings"

// isUnordered reports whether positions are unsure: a thread's records are in order only if it has one buffer.
func (s *session) isUnordered() bool {
	return !s.timed && !s.HasOption("--per-thread") && slices.ContainsFunc(s.Attrs, func(a *perfdata.Attr) bool { return a.IDs > 1 })
}

// rounds lists the positions at which rounds end.
type rounds []uint64

// around returns the round of a position, with as many on each side.
func (r rounds) around(position uint64, neighbours int) addrspace.Span {
	i, _ := slices.BinarySearch(r, position)
	span := addrspace.Span{Until: math.MaxUint64}
	if i > neighbours {
		span.From = r[i-neighbours-1] + 1
	}
	if i+neighbours < len(r) {
		span.Until = r[i+neighbours]
	}
	return span
}

// moveForksUp puts each fork before its child's first records, which another buffer may have had.
func (r rounds) moveForksUp(changes []replayed) {
	first := map[int32]uint64{}
	for i := range changes {
		c := &changes[i]
		earliest, seen := first[c.TID]
		if seen = seen && r.around(c.Time, 1).Holds(earliest); !seen {
			first[c.TID] = c.Time
		} else if c.Kind == perfdata.RecordFork {
			c.Time = earliest - 1
		}
	}
}

// A candidate is a mapping that an address may have been in, and the last position at which it was there.
type candidate struct {
	mapping
	until uint64
}

// candidates lists what a process had at an address near a position, or else at any time.
func (s *session) candidates(pid int32, position, addr uint64) (found []candidate) {
	for _, window := range []addrspace.Span{s.rounds.around(position, 1), {Until: math.MaxUint64}} {
		for at := window.From; ; at++ {
			in, span := s.tasks.At(pid, at)
			var m mapping
			if in != nil {
				var held addrspace.Span
				m, held, _ = in.Find(at, addr)
				span = span.Within(held)
			}
			at = span.Within(window).Until
			if last := len(found) - 1; last >= 0 && found[last].file == m.file && found[last].Bias == m.Bias {
				found[last].until = at
			} else if m.file != nil {
				found = append(found, candidate{m, at})
			}
			if at == window.Until || len(found) > 1 {
				break
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

// resolveUnordered resolves an address whose time is unsure.
func (s *session) resolveUnordered(p *resolvedAddress, position uint64) {
	p.span = s.rounds.around(position, 0)
	switch found := s.candidates(p.image.PID, position, p.addr); len(found) {
	case 0:
		p.frame = s.userFrame(mapping{}, p.addr)
	case 1:
		p.mapping, p.frame = found[0].mapping, s.userFrame(found[0].mapping, p.addr)
	default:
		p.frame = s.b.Missed(profile.NoModule, orderUnknown)
		s.b.Warn("without times, some samples cannot be told from those before an exec or a dlopen: record without --no-timestamp")
	}
}

// runningUnordered returns the thread of a sample as it was while the sampled code was mapped.
func (s *session) runningUnordered(sm *perfdata.Sample) *running {
	at := sm.Time
	if found := s.candidates(sm.PID, at, sm.IP); len(found) == 1 {
		in, _ := s.tasks.At(sm.PID, at)
		if in == nil {
			at = found[0].until
		} else if m, _, _ := in.Find(at, sm.IP); m.file != found[0].file {
			at = found[0].until
		}
	}
	return s.running(sm.PID, sm.TID, at)
}
