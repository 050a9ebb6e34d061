package perf

import (
	"cmp"
	"errors"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A tally is what the passes count for the sake of warnings.
type tally struct {
	samples     int
	inKernel    bool
	during      addrspace.Span // the times of the samples
	maxDelay    uint64         // by how much a sample is older than one before it
	deferred    bool
	lost        uint64 // by the kernel, for want of room
	lostSamples uint64 // the same, as newer versions of perf sum it up, or by the processor
	throttled   int
	unreadable  int
	damaged     bool
	traced      bool
	foreignDump bool
}

// firstPass counts the samples, and collects the records that change tasks and mappings.
func (s *session) firstPass(r perfdata.Record) {
	switch r.Kind {
	case perfdata.RecordSample:
		s.tally.samples++
		s.tally.inKernel = s.tally.inKernel || r.Mode() == perfdata.ModeKernel
		if time := s.SampleTime(r.Body); time != 0 {
			s.tally.maxDelay = max(s.tally.maxDelay, max(s.tally.during.Until, time)-time)
			s.tally.during = addrspace.Span{From: min(cmp.Or(s.tally.during.From, time), time), Until: max(s.tally.during.Until, time)}
		}
		if a := s.SampleAttr(r.Body); a != nil && a.Flags&perfdata.FlagBackward != 0 && s.sample.Parse(r, a) {
			s.counters.noteBackward(&s.sample)
		}
	case perfdata.RecordThrottle:
		s.tally.throttled++
	case perfdata.RecordRoundEnd:
		s.rounds = append(s.rounds, s.position)
	case perfdata.RecordMmap, perfdata.RecordMmap2, perfdata.RecordComm, perfdata.RecordFork, perfdata.RecordKsymbol:
		if r.Mode() >= perfdata.ModeGuest {
			return
		}
		if c, ok := perfdata.ParseChange(r); ok {
			c.Time = cmp.Or(s.StampOf(r.Body).Time, s.sliceStart)
			s.changes = append(s.changes, replayed{Change: c, position: s.position})
		} else {
			s.tally.unreadable++
		}
	case perfdata.RecordLost:
		c := r.Fields()
		c.Skip(8)
		s.tally.lost += c.U64()
	case perfdata.RecordLostSamples:
		if c := r.Fields(); r.Misc&perfdata.MiscFiltered == 0 {
			s.tally.lostSamples += c.U64()
		}
	case perfdata.RecordDeferred:
		s.tally.deferred = true
	case perfdata.RecordAuxtrace:
		s.tally.traced = true
	default:
		s.Describe(r)
	}
}

func (s *session) checkUsable() error {
	switch {
	case s.tally.samples > 0 && len(s.Attrs) > 0:
		return nil
	case s.tally.damaged:
		return errors.New("the file is damaged before its first sample")
	case s.Cut:
		return errors.New("the file is cut short before its first sample")
	case len(s.Attrs) == 0:
		return errors.New("the file describes no event")
	case s.tally.traced:
		return errors.New("it holds a processor trace and no samples: make them with perf inject --itrace")
	}
	return nil
}

func (s *session) warn() {
	switch {
	case s.tally.damaged:
		s.b.Warn("the file is damaged: these are the %s before the damage", text.Count(s.tally.samples, "sample"))
	case s.Cut:
		s.b.Warn("the file is cut short: these are the %s that it has", text.Count(s.tally.samples, "sample"))
	case s.isOurs() && !s.Finished:
		s.b.Warn("the recording was not finished, as when a job is killed or the disk is full: these are the %s that it has", text.Count(s.tally.samples, "sample"))
	}
	if s.tally.throttled > 0 {
		s.b.Warn("the kernel throttled sampling %s, so some costs are missing: record with a lower -F", text.Count(s.tally.throttled, "time"))
	}
	if s.tally.unreadable > 0 {
		s.b.Warn("left out %s that cannot be read", text.Count(s.tally.unreadable, "record"))
	}
	if lost := max(s.tally.lost, s.tally.lostSamples); lost > 0 {
		remedy := "give perf record a larger -m, or a lower -F"
		if s.isOurs() {
			remedy = "record with a lower -F, or raise ulimit -l"
		}
		s.b.Warn("the kernel lost %s while recording: %s", text.Count(int(lost), "record"), remedy)
	}
}

func (s *session) startClock() {
	if !s.timed {
		return
	}
	start, end, delay := s.tally.during.From, s.tally.during.Until, s.tally.maxDelay
	for _, c := range s.changes {
		start = min(start, cmp.Or(c.Time, start))
	}
	if s.tally.deferred { // a sample may wait for its callers until the end
		delay = end - start
	}
	s.b.SetClock(profile.Clock{Start: profile.Time(start), End: profile.Time(end), Epoch: s.Epoch, Host: s.Hostname}, profile.Time(delay))
}
