package slicer

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// An Extent is what the code before a jump says of its table's length.
type Extent struct {
	Least int // some path checks the index against this length
	Most  int // no path can go beyond this one
}

const (
	maxEntries = 1 << 20
	// The search for a bounds check visits this many blocks, over all paths.
	maxCheckBlocks = 48
)

func (e Extent) or(other Extent) Extent {
	return Extent{max(e.Least, other.Least), max(e.Most, other.Most)}
}

// A trail follows one path back from a table's load, to the comparison that
// limits the index. Both may be copies of a value that only earlier code holds.
type trail struct {
	index   tracked
	most    int
	flags   isa.Reg  // what the last branch passed tests, until its comparison is found
	cond    isa.Cond // what holds of those flags on this path
	checks  [4]check
	checked int
}

// A check says that a value is less than length.
type check struct {
	tracked
	length int
}

// tracked is where a value was earlier, and how far it has been shifted left since.
type tracked struct {
	location
	shifted int
	lost    bool
}

// extentOf looks for the bounds checks on an index.
func (s *Slicer) extentOf(index operand) Extent {
	if index.reg == isa.Zero {
		return Extent{1, 1}
	}
	s.fuel = maxCheckBlocks
	return s.followBack(trail{index: tracked{location: location{base: index.reg}}, most: maxEntries}, index.at)
}

func (s *Slicer) followBack(t trail, at site) Extent {
	for first := s.lifted[at.block].first; at.effect > first; {
		at.effect--
		*s.budget--
		if found, done := s.stepBack(&t, at); done {
			return found
		}
	}
	preds := s.graph.Preds(at.block)
	if s.fuel -= len(preds); s.fuel < 0 || len(preds) == 0 {
		return Extent{Most: t.most}
	}
	var all Extent
	for _, pred := range preds {
		end := s.endOf(pred)
		all = all.or(s.followBack(s.crossEdge(t, end, at.block), end))
	}
	return all
}

// crossEdge notes what taking the edge from a block's end says about the flags.
func (s *Slicer) crossEdge(t trail, end site, to loops.BlockID) trail {
	effects, succs := s.effectsBefore(end), s.graph.Succs(end.block)
	if len(effects) == 0 || len(succs) == 0 {
		return t
	}
	if last := effects[len(effects)-1]; last.Op == isa.BranchIf {
		t.flags, t.cond = last.Base, last.Cond
		if s.code.FallsInto(end.block, to) {
			t.cond = t.cond.Not()
		}
	}
	return t
}

// stepBack moves t from after the effect at a site to before it, and reports whether that settles the path.
func (s *Slicer) stepBack(t *trail, at site) (Extent, bool) {
	e := s.effects[at.effect]
	if t.index.setBy(&e) && t.index.shifted == 0 {
		switch {
		case e.Op == isa.Mask && e.Imm >= 0 && e.Imm < maxEntries:
			t.most = min(t.most, int(e.Imm)+1)
		case e.Op == isa.Add && e.Base == isa.Zero && e.Index == isa.Zero && e.Imm >= 0 && e.Imm < maxEntries:
			// A state machine's first state says nothing about the others.
			return Extent{Most: t.most}, true
		}
	}
	t.index.undo(&e)
	for i := range t.checked {
		t.checks[i].undo(&e)
	}
	if e.Writes()&t.flags.Set() != 0 {
		t.flags = isa.Zero
		if c, ok := s.checkBy(&e, t.cond, at); ok && t.checked < len(t.checks) {
			t.checks[t.checked] = c
			t.checked++
		}
	}
	if t.index.lost {
		return Extent{Most: t.most}, true
	}
	if i := slices.IndexFunc(t.checks[:t.checked], func(c check) bool { return c.tracked == t.index }); i >= 0 {
		length := min(t.checks[i].length, t.most)
		return Extent{length, length}, true
	}
	return Extent{}, false
}

// checkBy returns the upper limit that a comparison sets if cond holds.
func (s *Slicer) checkBy(e *isa.Effect, cond isa.Cond, at site) (check, bool) {
	if e.Op != isa.Compare {
		return check{}, false
	}
	subject, other := e.Base, e.Index
	if cond == isa.Greater || cond == isa.GreaterOrEqual {
		subject, other, cond = other, subject, cond.Swapped()
	}
	limit, known := s.constantAt(other, at)
	if limit += e.Imm; cond == isa.LessOrEqual {
		limit++
	}
	ok := known && subject != isa.Zero && limit > 0 && limit <= maxEntries
	return check{tracked{location: location{base: subject}}, int(limit)}, ok
}

// constantAt returns the number in reg, which RISC-V compares against and may set before a loop.
func (s *Slicer) constantAt(reg isa.Reg, at site) (int64, bool) {
	if reg == isa.Zero {
		return 0, true
	}
	s.defs = s.defs[:0]
	if s.definitions(location{base: reg}, at, 2); len(s.defs) != 1 {
		return 0, false
	}
	def := s.defs[0]
	return ConstantAfter(s.effectsBefore(site{def.block, def.effect + 1}), reg)
}

// undo finds where the value was before e.
func (t *tracked) undo(e *isa.Effect) {
	switch {
	case t.lost:
	case !t.setBy(e):
		t.lost = t.inMemory && e.Writes()&(t.base.Set()|t.index.Set()) != 0
	case e.Op == isa.Store:
		t.location = location{base: e.Reg}
	case e.Op == isa.Load:
		t.location = memoryOf(e)
	case e.Op == isa.Extend, e.Op == isa.Mask, e.Op == isa.Add && e.Index == isa.Zero && e.Imm == 0:
		t.base = e.Base
	case e.Op == isa.Add && e.Base == isa.Zero && e.Imm == 0:
		t.base, t.shifted = e.Index, t.shifted+int(e.Shift)
	case e.Op == isa.ShiftRight:
		t.base, t.shifted = e.Base, t.shifted-int(e.Shift)
	default:
		t.lost = true
	}
}
