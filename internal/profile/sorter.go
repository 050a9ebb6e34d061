package profile

import (
	"cmp"
	"slices"
)

// A sorter puts samples in order of time. It holds only those that a later one may still precede.
type sorter struct {
	next     Consumer
	maxDelay Time
	held     []RawSample
	sortAt   int // sorting when the list has doubled keeps the cost at n log n
}

func (s *sorter) Consume(raw *RawSample) {
	const smallestBatch = 1024
	if raw.Time == NoTime {
		s.next.Consume(raw)
		return
	}
	kept := *raw
	kept.Registers = raw.Registers.Clone()
	if s.held = append(s.held, kept); len(s.held) >= s.sortAt {
		s.release(s.maxDelay)
		s.sortAt = max(2*len(s.held), smallestBatch)
	}
}

// release hands on the samples that are at least age older than the newest.
func (s *sorter) release(age Time) {
	slices.SortStableFunc(s.held, func(a, b RawSample) int { return cmp.Compare(a.Time, b.Time) })
	done := 0
	for ; done < len(s.held) && s.held[len(s.held)-1].Time-s.held[done].Time >= age; done++ {
		s.next.Consume(&s.held[done])
	}
	s.held = slices.Delete(s.held, 0, done)
}

func (s *sorter) Finish() error {
	s.release(0)
	return s.next.Finish()
}
