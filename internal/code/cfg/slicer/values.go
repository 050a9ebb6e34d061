package slicer

import (
	"math"
	"math/bits"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A value is what a register holds, in just the forms that a switch needs:
// offset, plus, unless it is a constant, some unknown shifted left.
type value struct {
	kind     valueKind
	shift    uint8
	anchored bool // offset includes an address
	offset   uint64
	index    operand // the unknown, or the index of the table entry
	table    Table   // of a tableEntry
}

type valueKind uint8

const (
	unknown valueKind = iota
	constant
	tableEntry
)

// An operand is a register at a site.
type operand struct {
	reg isa.Reg
	at  site
}

// informative reports whether v says more than that a register holds something.
func (v value) informative() bool { return v.kind == tableEntry || v.anchored || v.shift > 0 }

const (
	// minAddress tells an absolute address from a number. An index that starts at
	// a small constant must stay unknown, since the other paths change it.
	minAddress = 0x10000
	// Each way to a jump may cost maxEvaluations steps, each trying maxAlternatives definitions.
	maxEvaluations  = 64
	maxAlternatives = 16
)

// A Table is an array whose entries give the targets of a jump: each is Base + entry<<Shift.
// With a Size of 0 it has no entries, and stands for the one target Base.
type Table struct {
	Addr   uint64
	Base   uint64
	Size   uint8 // of an entry
	Stride uint8 // log2 of the distance between entries
	Shift  uint8
	Signed bool
	Extent Extent
}

// Jump returns the tables of the indirect jump that ends a block, which are valid until the next call.
// via is the register that holds its target, or isa.Zero if the block's last effect names it.
// A tail call takes the stack frame down first, or goes to an argument or a global pointer.
func (s *Slicer) Jump(id loops.BlockID, via isa.Reg) (tables []Table, tailCall bool) {
	at := s.endOf(id)
	if effects := s.effectsBefore(at); via == isa.Zero && len(effects) > 0 && effects[len(effects)-1].Op == isa.Goto {
		via = effects[len(effects)-1].Base
	}
	s.values, s.defs, s.tables = s.values[:0], s.defs[:0], s.tables[:0]
	const maxCopies = 4
	tailCall = via == isa.Zero || !s.collect(location{base: via}, at, maxCopies) || s.popsFrame(id)
	for _, v := range s.values {
		var t Table
		if v.kind == tableEntry {
			t, t.Shift = v.table, v.shift
			t.Extent = s.extentOf(v.index)
		}
		t.Base = v.offset
		s.tables = append(s.tables, t)
	}
	// The handlers of a threaded interpreter all load from one table.
	return slices.Compact(s.tables), tailCall
}

// collect evaluates every definition of p, since computed gotos can share one
// jump, and reports whether there is any that is neither a copy nor a constant.
func (s *Slicer) collect(p location, at site, copies int) (computed bool) {
	computed = p.inMemory
	first := len(s.defs)
	s.definitions(p, at, math.MaxInt32)
	for i, end := first, len(s.defs); i < end && *s.budget >= 0; i++ {
		def := s.defs[i]
		if source, ok := s.copiedFrom(&s.effects[def.effect]); ok && copies > 0 {
			computed = s.collect(source, def, copies-1) || computed
			continue
		}
		s.fuel = maxEvaluations
		v := s.result(def, true)
		computed = computed || v.kind != constant
		if v.kind == tableEntry || v.kind == constant && v.anchored {
			s.values = append(s.values, v)
		}
	}
	s.defs = s.defs[:first]
	return computed
}

// copiedFrom returns the source of a move, a spill or a reload.
func (s *Slicer) copiedFrom(e *isa.Effect) (location, bool) {
	switch {
	case e.Op == isa.Store:
		return location{base: e.Reg}, true
	case e.Index != isa.Zero || e.Base == isa.Zero:
	case e.Op == isa.Add && e.Imm == 0, e.Op == isa.Extend && e.Size == 8:
		return location{base: e.Base}, true
	case e.Op == isa.Load && e.Size == 8 && s.inFrame(e):
		return memoryOf(e), true
	}
	return location{}, false
}

// inFrame reports whether e accesses a stack slot. Where the frame register
// serves as an ordinary one, no store matches and no harm is done.
func (s *Slicer) inFrame(e *isa.Effect) bool {
	return e.Base == s.convention.Stack || e.Base == s.convention.Frame && e.Imm != 0
}

// evaluate returns the value of reg at a site. Table entries count only if asked for.
func (s *Slicer) evaluate(reg isa.Reg, at site, entries bool) value {
	if reg == isa.Zero {
		return value{kind: constant}
	}
	if v := s.valueIn(location{base: reg}, at, entries); v.informative() {
		return v
	}
	return value{index: operand{reg, at}}
}

// valueIn takes the nearest definition that is informative. A compiler gives a
// table's address the same value on all paths, so those that disagree are false
// ones, through a call that never returns.
func (s *Slicer) valueIn(p location, at site, entries bool) (v value) {
	if s.fuel--; s.fuel < 0 {
		return value{}
	}
	first := len(s.defs)
	s.definitions(p, at, maxAlternatives)
	slices.SortStableFunc(s.defs[first:], func(x, y site) int { return s.doubt(x) - s.doubt(y) })
	for i, end := first, len(s.defs); i < end && !v.informative(); i++ {
		if def := s.defs[i]; !slices.Contains(s.pending, def) { // copies can go round a loop
			s.pending = append(s.pending, def)
			v = s.result(def, entries)
			s.pending = s.pending[:len(s.pending)-1]
		}
	}
	s.defs = s.defs[:first]
	return v
}

// doubt orders definitions: an address needs no more work, and a reload is the likeliest to lie on a false path.
func (s *Slicer) doubt(def site) int {
	switch s.effects[def.effect].Op {
	case isa.Address, isa.Page:
		return 0
	case isa.Load:
		return 2
	}
	return 1
}

// result returns the value that the effect at a site produces.
func (s *Slicer) result(at site, entries bool) value {
	e := s.effects[at.effect]
	if source, ok := s.copiedFrom(&e); ok {
		return s.valueIn(source, at, entries)
	}
	switch e.Op {
	case isa.Address, isa.Page:
		return value{kind: constant, anchored: true, offset: uint64(e.Imm)}
	case isa.Add:
		return s.sum(&e, at, entries)
	case isa.Load:
		return s.loaded(&e, at, entries)
	case isa.Extend:
		v := s.evaluate(e.Base, at, entries)
		if v.kind == tableEntry && v.table.Size >= e.Size && v.offset == 0 {
			v.table.Size, v.table.Signed = e.Size, e.Signed
		}
		return v
	case isa.Mask: // it may extract an index that is already scaled
		if scale := bits.TrailingZeros64(uint64(e.Imm)); e.Imm > 0 && scale > 0 {
			return value{shift: uint8(scale), index: operand{e.Reg, site{at.block, at.effect + 1}}}
		}
	case isa.ShiftRight: // a pair of shifts that extends and scales at once
		if v := s.evaluate(e.Base, at, entries); v.shift >= e.Shift && v.offset == 0 {
			v.shift -= e.Shift
			return v
		}
	}
	return value{}
}

func (s *Slicer) sum(e *isa.Effect, at site, entries bool) value {
	term := value{index: operand{e.Index, at}}
	if e.Shift == 0 || entries {
		term = s.evaluate(e.Index, at, entries)
	}
	if e.Shift > 0 {
		if term.kind != tableEntry {
			term = value{index: operand{e.Index, at}}
		}
		term.shift, term.offset = term.shift+e.Shift, term.offset<<e.Shift
	}
	base := s.evaluate(e.Base, at, entries)
	if term.kind == constant {
		base, term = term, base
	}
	if base.kind != constant {
		return value{}
	}
	term.offset += base.offset + uint64(e.Imm)
	term.anchored = term.anchored || base.anchored || uint64(e.Imm) >= minAddress && s.code.At(uint64(e.Imm)) != nil
	return term
}

func (s *Slicer) loaded(e *isa.Effect, at site, entries bool) value {
	if !entries && (e.Size != 8 || e.Index != isa.Zero) {
		return value{}
	}
	switch addr := s.sum(e, at, false); {
	case addr.kind == constant && e.Size == 8: // a GOT or TOC slot
		pointer, _ := s.code.Pointer(addr.offset)
		return value{kind: constant, anchored: pointer != 0 && s.code.At(pointer) != nil, offset: pointer}
	case addr.kind == constant && e.Size == 4 && entries: // the compiler knew the index
		return value{kind: tableEntry, table: Table{Addr: addr.offset, Size: e.Size, Signed: e.Signed}}
	case addr.kind == unknown && entries && addr.shift < 8 && 1<<addr.shift >= e.Size && (addr.anchored || e.Base == isa.Zero):
		return value{kind: tableEntry, index: addr.index, table: Table{Addr: addr.offset, Size: e.Size, Stride: addr.shift, Signed: e.Signed}}
	}
	return value{}
}
