// Package addrspace keeps track of what is mapped where in a process: now
// (Space), over a whole run (History), and as /proc/PID/maps lists it.
//
// Ranges are half-open. A newer mapping replaces just the bytes that it covers.
package addrspace

import (
	"iter"

	"github.com/emirpasic/gods/trees/redblacktree"
	"github.com/emirpasic/gods/utils"
)

// A Region is a range of addresses and what is there.
type Region[T any] struct {
	Start, End uint64
	Value      T
}

// A Space holds disjoint regions. The zero value is empty.
// Lookups may run concurrently as long as nothing changes it.
type Space[T any] struct {
	tree *redblacktree.Tree // of *Region[T], by start
}

// Map puts value at a range. Both remainders of a region that it cuts keep their value.
func (s *Space[T]) Map(start, end uint64, value T) {
	if start >= end {
		return
	}
	if s.tree == nil {
		s.tree = redblacktree.NewWith(utils.UInt64Comparator)
	}
	s.Unmap(start, end)
	s.tree.Put(start, &Region[T]{start, end, value})
}

// Unmap empties a range.
func (s *Space[T]) Unmap(start, end uint64) {
	for r := range s.Overlapping(start, end) {
		s.tree.Remove(r.Start)
		if r.Start < start {
			s.tree.Put(r.Start, &Region[T]{r.Start, start, r.Value})
		}
		if end < r.End {
			s.tree.Put(end, &Region[T]{end, r.End, r.Value})
		}
	}
}

// Find returns what is at an address.
func (s *Space[T]) Find(addr uint64) (T, bool) {
	r, found := s.Region(addr)
	return r.Value, found
}

// Region returns the region that holds an address.
func (s *Space[T]) Region(addr uint64) (Region[T], bool) {
	if s.tree != nil {
		if node, found := s.tree.Floor(addr); found {
			if r := node.Value.(*Region[T]); addr < r.End {
				return *r, true
			}
		}
	}
	return Region[T]{}, false
}

// Overlapping yields, in order and whole, the regions that share a byte with a
// range. The loop's body may change the space up to the end of its region.
func (s *Space[T]) Overlapping(start, end uint64) iter.Seq[Region[T]] {
	return func(yield func(Region[T]) bool) {
		for at := start; at < end; {
			r, found := s.next(at)
			if !found || r.Start >= end || !yield(r) {
				return
			}
			at = r.End
		}
	}
}

// next returns the first region that ends above addr.
func (s *Space[T]) next(addr uint64) (Region[T], bool) {
	if r, found := s.Region(addr); found || s.tree == nil {
		return r, found
	}
	if node, found := s.tree.Ceiling(addr); found {
		return *node.Value.(*Region[T]), true
	}
	return Region[T]{}, false
}
