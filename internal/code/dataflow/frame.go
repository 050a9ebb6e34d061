package dataflow

import (
	"cmp"
	"iter"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A slot is a place in the stack frame that only its procedure's own instructions can reach:
// a spilled register, or a variable of unoptimized code. It is followed like a register.
type slot struct {
	address      Value // in the first run's terms
	fewest, most uint16
	access       *Step // one that reaches it,
	within       int64 // this far from its address
}

// A frame is the slots of a procedure, by address.
type frame struct{ slots []slot }

// exposedBytes is how far from an address that is taken the object there is assumed to reach.
const exposedBytes = 32

const widestAccess = 64

func compareAddresses(a, b Value) int {
	return cmp.Or(cmp.Compare(a.form, b.form), cmp.Compare(a.offset, b.offset))
}

// findSlots follows a first run without slots, which has shown where each access goes.
func (p *Procedure) findSlots() {
	bases, exposed := p.frameBases(), []Value{}
	found, counters := map[Value]*slot{}, map[Value]bool{}
	for s := range p.steps() {
		if r := s.Result.Reg; bases[s.result.form] && r != p.convention.Stack && r != p.convention.Frame && s.Flow < isa.Call && s.Op != isa.OpCompare {
			exposed = append(exposed, s.result)
		}
		if s.inFrame = s.Memory.Accessed() && bases[s.address.form]; !s.inFrame {
			if s.Memory.Accessed() && s.Memory.Base == p.convention.Stack { // an element of a local array
				exposed = append(exposed, p.framePart(s.address, bases))
			}
			continue
		}
		counters[s.address] = counters[s.address] || p.countsInPlace(s)
		for half, address := range s.halves() {
			bytes := s.transferBytes()
			if found[address] == nil {
				found[address] = &slot{address, bytes, bytes, s, int64(half) * int64(bytes)}
			}
			found[address].fewest, found[address].most = min(found[address].fewest, bytes), max(found[address].most, bytes)
		}
	}
	slices.SortFunc(exposed, compareAddresses)
	for address, candidate := range found {
		i, _ := slices.BinarySearchFunc(exposed, address.plus(1-exposedBytes), compareAddresses)
		if i == len(exposed) || compareAddresses(exposed[i], address) > 0 || counters[address] {
			p.frame.slots = append(p.frame.slots, *candidate)
		}
	}
	slices.SortFunc(p.frame.slots, func(a, b slot) int { return compareAddresses(a.address, b.address) })
	for s := range p.steps() {
		for half, address := range s.halves() {
			if i, ok := slices.BinarySearchFunc(p.frame.slots, address, func(a slot, b Value) int { return compareAddresses(a.address, b) }); ok && s.inFrame {
				s.slots[half] = firstSlot + location(i)
			}
		}
	}
}

// countsInPlace tells a store in a loop that adds a constant to what was there. Fortran passes
// a loop's counter by address, and no callee may change it.
func (p *Procedure) countsInPlace(s *Step) bool {
	if !s.Memory.Store || s.result.form <= 0 || s.result.offset == 0 {
		return false
	}
	was := &p.symbols[s.result.form]
	return was.kind == loaded && was.loop != nil && was.args[0] == s.address
}

// frameBases finds what the stack pointer is counted from: its value at the entry, and that aligned.
func (p *Procedure) frameBases() map[formID]bool {
	bases := map[formID]bool{p.stackBase.form: true}
	for s := range p.steps() {
		if s.Result.Reg == p.convention.Stack && s.Op == isa.OpAnd && s.result.form != 0 {
			bases[s.result.form] = true
		}
	}
	return bases
}

// framePart drops the index from an address in the frame.
func (p *Procedure) framePart(address Value, bases map[formID]bool) Value {
	for _, t := range p.terms(address) {
		if bases[formID(t.symbol)] {
			return t.symbol.value().plus(address.offset)
		}
	}
	return address
}

// overlapping yields the other slots that a store to one may change.
func (f *frame) overlapping(stored location, bytes uint16) iter.Seq[location] {
	return func(yield func(location) bool) {
		at := int(stored - firstSlot)
		start := f.slots[at].address
		for i := max(0, at-widestAccess); i < min(len(f.slots), at+widestAccess); i++ {
			other := &f.slots[i]
			distance := other.address.offset - start.offset
			if i != at && other.address.form == start.form && distance < int64(bytes) && -distance < int64(other.most) && !yield(firstSlot+location(i)) {
				return
			}
		}
	}
}

// transferBytes gives the size of a step's access, or of each half of a pair.
func (s *Step) transferBytes() uint16 {
	if s.Second != isa.Zero {
		return s.Memory.Bytes / 2
	}
	return s.Memory.Bytes
}

// halves yields the address of a step's access, and that of the second of a pair.
func (s *Step) halves() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if s.Memory.Accessed() && yield(0, s.address) && s.Second != isa.Zero {
			yield(1, s.address.plus(int64(s.transferBytes())))
		}
	}
}
