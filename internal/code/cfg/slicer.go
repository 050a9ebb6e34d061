package cfg

import (
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A slicer works backwards through effects to the instructions that set a
// register. It lifts a block when it first gets there.
type slicer struct {
	b          *Builder
	convention isa.Convention
	effects    []isa.Effect
	lifted     []liftedBlock // by BlockID
	search     int32         // numbers the searches, to tell which have visited a block
	queue      []loops.BlockID
	defs       []site // a stack of the results of definitions
	pending    []site // the definitions being evaluated
	values     []value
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

// A place is a register, or with inMemory the memory at base + index<<shift + offset.
type place struct {
	base, index isa.Reg
	shift       uint8
	inMemory    bool
	offset      int64
}

func memoryOf(e *isa.Effect) place { return place{e.Base, e.Index, e.Shift, true, e.Imm} }

func (p place) setBy(e *isa.Effect) bool {
	if p.inMemory {
		return e.Op == isa.Store && memoryOf(e) == p
	}
	return e.Writes()&p.base.Set() != 0
}

func (s *slicer) startRound(b *Builder) {
	s.b, s.convention, s.search = b, b.lifter.Convention(), 0
	s.effects, s.lifted = s.effects[:0], scratch.Zeroed(s.lifted, len(b.blocks))
}

func (s *slicer) block(id loops.BlockID) *liftedBlock {
	l := &s.lifted[id]
	if !l.done {
		l.done, l.first = true, int32(len(s.effects))
		blk := s.b.blocks[id]
		if t := s.b.lastTransfer(&blk); t != nil && t.via != isa.Zero {
			blk.end = t.at // the call in a thunk changes no register
		}
		s.effects = s.b.lift(s.effects, blk.start, blk.end)
		l.end = int32(len(s.effects))
		for i := l.first; i < l.end; i++ {
			l.writes |= s.effects[i].Writes()
		}
	}
	return l
}

func (s *slicer) endOf(id loops.BlockID) site { return site{id, s.block(id).end} }

// effectsBefore returns the effects of at's block that precede it.
func (s *slicer) effectsBefore(at site) []isa.Effect {
	return s.effects[s.lifted[at.block].first:at.effect]
}

// popsFrame reports whether a block restores the stack pointer, as before a tail call.
func (s *slicer) popsFrame(id loops.BlockID) bool {
	for _, e := range slices.Backward(s.effectsBefore(s.endOf(id))) {
		if e.Writes()&s.convention.Stack.Set() != 0 {
			return e.Op != isa.Mask && (e.Op != isa.Add || e.Imm >= 0)
		}
	}
	return false
}

// definitions pushes onto defs up to limit effects that are the last to set p on
// some path to at, nearest first.
func (s *slicer) definitions(p place, at site, limit int) {
	if s.definitionIn(p, at) {
		return
	}
	s.search++
	limit += len(s.defs)
	s.queue = append(s.queue[:0], at.block)
	for i := 0; i < len(s.queue) && s.b.budget >= 0; i++ {
		for _, pred := range s.b.graph.Preds(s.queue[i]) {
			s.b.budget--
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

func (s *slicer) definitionIn(p place, at site) bool {
	for first := s.lifted[at.block].first; at.effect > first; {
		at.effect--
		s.b.budget--
		if p.setBy(&s.effects[at.effect]) {
			s.defs = append(s.defs, at)
			return true
		}
	}
	return false
}
