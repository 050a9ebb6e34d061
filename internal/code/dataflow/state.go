package dataflow

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A location is a register, or from firstSlot on a slot of the stack frame.
type location int32

const firstSlot location = isa.NumRegs

// A cell is what a location holds.
type cell struct {
	Value
	bytes uint16 // that were stored in a slot; 0 if any number may be read
}

const pageCells = 16

type page struct {
	cells [pageCells]cell
	owner *state // the one state that may change it in place
}

// A state has a cell for each location. Copies share the pages that they have not changed.
type state struct{ pages []*page }

func newState(locations int) *state {
	s := &state{make([]*page, (locations+pageCells-1)/pageCells)}
	for i := range s.pages {
		s.pages[i] = &page{owner: s}
	}
	return s
}

// clone returns a copy, after which s itself must not change.
func (s *state) clone() *state { return &state{slices.Clone(s.pages)} }

func (s *state) get(l location) cell { return s.pages[l/pageCells].cells[l%pageCells] }

func (s *state) set(l location, c cell) {
	p := s.pages[l/pageCells]
	if p.owner != s {
		p = &page{p.cells, s}
		s.pages[l/pageCells] = p
	}
	p.cells[l%pageCells] = c
}

// join merges the states of the paths that meet at a block.
func (a *algebra) join(states []*state) *state {
	merged := states[0].clone()
	for i, first := range states[0].pages {
		if !slices.ContainsFunc(states[1:], func(s *state) bool { return s.pages[i] != first }) {
			continue
		}
		for j, c := range &first.cells {
			if !slices.ContainsFunc(states[1:], func(s *state) bool { return s.pages[i].cells[j].Value != c.Value }) {
				continue
			}
			values := make([]Value, len(states))
			for k, s := range states {
				values[k] = s.pages[i].cells[j].Value
			}
			merged.set(location(i*pageCells+j), cell{Value: a.newSymbol(joined, values...)})
		}
	}
	return merged
}
