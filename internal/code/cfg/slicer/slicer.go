// Package slicer works backwards from an indirect jump to the tables that it reads.
// It needs only a graph and the effects of its blocks, of any instruction set.
package slicer

import (
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// Code is what a Slicer reads of a procedure and the binary around it.
type Code interface {
	AppendEffects(effects []isa.Effect, block loops.BlockID) []isa.Effect
	// FallsInto reports whether one block ends where the other starts.
	FallsInto(from, to loops.BlockID) bool
	// At returns the bytes from addr to the end of their section, or nil.
	At(addr uint64) []byte
	// Pointer returns the word at addr with dynamic relocations applied.
	Pointer(addr uint64) (uint64, bool)
}

// A Slicer works backwards through effects to the instructions that set a
// register. It lifts a block when it first gets there.
type Slicer struct {
	graph      *loops.Graph
	code       Code
	budget     *int
	convention isa.Convention
	effects    []isa.Effect
	lifted     []liftedBlock // by BlockID
	search     int32         // numbers the searches, to tell which have visited a block
	queue      []loops.BlockID
	defs       []site // a stack of the results of definitions
	pending    []site // the definitions being evaluated
	values     []value
	tables     []Table
	fuel       int
}

type liftedBlock struct {
	first, end int32 // in effects
	writes     isa.RegSet
	done       bool
	search     int32
}

// A site is the point just before an effect, or at the end of a block.
type site struct {
	block  loops.BlockID
	effect int32
}

// A location is a register, or with inMemory the memory at base + index<<shift + offset.
type location struct {
	base, index isa.Reg
	shift       uint8
	inMemory    bool
	offset      int64
}

func memoryOf(e *isa.Effect) location { return location{e.Base, e.Index, e.Shift, true, e.Imm} }

func (p location) setBy(e *isa.Effect) bool {
	if p.inMemory {
		return e.Op == isa.Store && memoryOf(e) == p
	}
	return e.Writes()&p.base.Set() != 0
}

// Reset starts on a graph. Each step is taken from budget, and searches stop once it is negative.
func (s *Slicer) Reset(graph *loops.Graph, code Code, convention isa.Convention, budget *int) {
	s.graph, s.code, s.convention, s.budget, s.search = graph, code, convention, budget, 0
	s.effects, s.lifted = s.effects[:0], scratch.Zeroed(s.lifted, graph.Len())
}

func (s *Slicer) block(id loops.BlockID) *liftedBlock {
	l := &s.lifted[id]
	if !l.done {
		l.done, l.first = true, int32(len(s.effects))
		s.effects = s.code.AppendEffects(s.effects, id)
		l.end = int32(len(s.effects))
		for i := l.first; i < l.end; i++ {
			l.writes |= s.effects[i].Writes()
		}
	}
	return l
}

func (s *Slicer) endOf(id loops.BlockID) site { return site{id, s.block(id).end} }

// effectsBefore returns the effects of at's block that precede it.
func (s *Slicer) effectsBefore(at site) []isa.Effect {
	return s.effects[s.lifted[at.block].first:at.effect]
}

// popsFrame reports whether a block restores the stack pointer, as before a tail call.
func (s *Slicer) popsFrame(id loops.BlockID) bool {
	for _, e := range slices.Backward(s.effectsBefore(s.endOf(id))) {
		if e.Writes()&s.convention.Stack.Set() != 0 {
			return e.Op != isa.Mask && (e.Op != isa.Add || e.Imm >= 0)
		}
	}
	return false
}

// definitions pushes onto defs up to limit effects that are the last to set p on
// some path to at, nearest first.
func (s *Slicer) definitions(p location, at site, limit int) {
	if s.definitionIn(p, at) {
		return
	}
	s.search++
	limit += len(s.defs)
	s.queue = append(s.queue[:0], at.block)
	for i := 0; i < len(s.queue) && *s.budget >= 0; i++ {
		for _, pred := range s.graph.Preds(s.queue[i]) {
			*s.budget--
			l := s.block(pred)
			if l.search == s.search {
				continue
			}
			l.search = s.search
			if !p.inMemory && l.writes&p.base.Set() == 0 || !s.definitionIn(p, site{pred, l.end}) {
				s.queue = append(s.queue, pred)
			} else if len(s.defs) == limit {
				return
			}
		}
	}
}

func (s *Slicer) definitionIn(p location, at site) bool {
	for first := s.lifted[at.block].first; at.effect > first; {
		at.effect--
		*s.budget--
		if p.setBy(&s.effects[at.effect]) {
			s.defs = append(s.defs, at)
			return true
		}
	}
	return false
}

// ConstantAfter returns the value of reg after effects, if they set it to a constant.
func ConstantAfter(effects []isa.Effect, reg isa.Reg) (int64, bool) {
	var sum int64
	for _, e := range slices.Backward(effects) {
		if reg == isa.Zero {
			break
		}
		if e.Writes()&reg.Set() == 0 {
			continue
		}
		if e.Op != isa.Extend && e.Op != isa.Page && (e.Op != isa.Add || e.Index != isa.Zero) {
			return 0, false
		}
		reg, sum = e.Base, sum+e.Imm
	}
	return sum, reg == isa.Zero
}
