package addrspace

import (
	"math"
	"slices"
	"sort"
)

// A Span is the time from From up to and including Until.
type Span struct{ From, Until uint64 }

// Holds reports whether a time lies in the span.
func (s Span) Holds(time uint64) bool { return s.From <= time && time <= s.Until }

// A Timeline is the successive values of one thing. The zero value is empty.
type Timeline[T any] []change[T]

type change[T any] struct {
	time  uint64
	value T
}

// Set gives the thing a value from a time on. Times must not decrease.
func (t *Timeline[T]) Set(time uint64, value T) { *t = append(*t, change[T]{time, value}) }

// At returns the value at a time, if there was one yet, and how long that answer holds.
func (t Timeline[T]) At(time uint64) (value T, span Span, found bool) {
	next := sort.Search(len(t), func(i int) bool { return t[i].time > time })
	span.Until = math.MaxUint64
	if next < len(t) {
		span.Until = t[next].time - 1
	}
	if next == 0 {
		return value, span, false
	}
	span.From = t[next-1].time
	return t[next-1].value, span, true
}

// Last returns the latest value.
func (t Timeline[T]) Last() (value T, found bool) {
	value, _, found = t.At(math.MaxUint64)
	return value, found
}

// A History is an address space over time. Once its changes are in, it answers
// for any moment, so samples need not be sorted. The zero value is empty.
type History[T comparable] struct {
	pieces Space[Timeline[T]]
	latest Space[T] // the same as it is last, in far fewer regions

	inherited  *snapshot[T] // the parent's at the fork
	atLastFork *snapshot[T] // as inherited until it forks a child
	since      []Region[T]  // what was mapped after that; most processes never fork
}

// Fork returns the address space of a child that is forked now. It costs no
// copy, and a lookup in it takes no longer for having many ancestors.
func (h *History[T]) Fork() History[T] {
	for _, r := range h.since {
		h.atLastFork = h.atLastFork.with(r)
	}
	h.since = nil
	return History[T]{inherited: h.atLastFork, atLastFork: h.atLastFork}
}

// Map puts value at a range from a time on. Times must not decrease.
func (h *History[T]) Map(time, start, end uint64, value T) {
	// Just-in-time compilers announce all their memory whenever it grows: only what differs is a change.
	at := start
	for r := range h.latest.Overlapping(start, end) {
		if r.Value == value {
			h.change(time, at, r.Start, value)
			at = r.End
		}
	}
	h.change(time, at, end, value)
	h.latest.Map(start, end, value)
	if start < end {
		h.since = append(h.since, Region[T]{start, end, value})
	}
}

func (h *History[T]) change(time, start, end uint64, value T) {
	at := start
	for r := range h.pieces.Overlapping(start, end) {
		h.pieces.Map(at, r.Start, Timeline[T]{{time, value}})
		at = r.End
		line := r.Value
		if r.Start < start || end < r.End {
			line = slices.Clip(line) // the remainders share its array
			h.pieces.Map(r.Start, r.End, line)
		}
		line.Set(time, value)
		h.pieces.Map(max(r.Start, start), min(r.End, end), line)
	}
	h.pieces.Map(at, end, Timeline[T]{{time, value}})
}

// Find returns what was at an address at a time, and how long that answer holds.
func (h *History[T]) Find(time, addr uint64) (value T, span Span, found bool) {
	line, _ := h.pieces.Find(addr)
	if value, span, found = line.At(time); !found {
		value, found = h.inherited.find(addr)
	}
	return value, span, found
}

// Within returns the time that two spans share.
func (s Span) Within(other Span) Span {
	return Span{max(s.From, other.From), min(s.Until, other.Until)}
}

// ForgetPast frees what was mapped before the latest state, for a user who will ask only about that.
func (h *History[T]) ForgetPast() {
	h.pieces, h.since, h.atLastFork = Space[Timeline[T]]{}, nil, h.inherited
	for r := range h.latest.Overlapping(0, math.MaxUint64) {
		h.pieces.Map(r.Start, r.End, Timeline[T]{{0, r.Value}})
		h.since = append(h.since, r)
	}
}
