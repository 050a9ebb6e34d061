package addrspace

import "math"

// A snapshot is an address space that never changes, so that a process and all
// its descendants can share one. It halves the addresses until a part has one
// region or none. Nil is empty.
type snapshot[T any] struct {
	region       *Region[T] // fills all of this part
	lower, upper *snapshot[T]
}

// with returns the snapshot with a region more. It copies only the paths to the region's ends.
func (s *snapshot[T]) with(r Region[T]) *snapshot[T] {
	return s.overlay(&snapshot[T]{region: &r}, 0, math.MaxUint64)
}

// overlay puts a filled part over s, which stands for the addresses from first to last.
func (s *snapshot[T]) overlay(filled *snapshot[T], first, last uint64) *snapshot[T] {
	switch r := filled.region; {
	case r.End <= first || last < r.Start:
		return s
	case r.Start <= first && last < r.End:
		return filled
	}
	lower, upper, middle := s, s, first+(last-first)/2
	if s != nil && s.region == nil {
		lower, upper = s.lower, s.upper
	}
	return &snapshot[T]{lower: lower.overlay(filled, first, middle), upper: upper.overlay(filled, middle+1, last)}
}

func (s *snapshot[T]) find(addr uint64) (value T, found bool) {
	for ; s != nil; addr <<= 1 {
		switch {
		case s.region != nil:
			return s.region.Value, true
		case addr>>63 == 0:
			s = s.lower
		default:
			s = s.upper
		}
	}
	return value, false
}
