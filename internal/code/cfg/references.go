package cfg

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// lift appends the effects of the instructions from start up to end, which lie in one part.
func (b *Builder) lift(effects []isa.Effect, start, end pos) []isa.Effect {
	p := b.partOf(start)
	for at := start; at < end; at = b.starts.after(at) {
		b.budget--
		effects = b.lifter.Lift(effects, p.code[at-p.base:cap(p.code)], p.addr+uint64(at-p.base))
	}
	return effects
}

// references returns the addresses that the procedure's code computes, sorted.
func (b *Builder) references() []uint64 {
	f := &b.tables
	if !f.hasReferences {
		f.referenced, f.hasReferences = f.referenced[:0], true
		for _, p := range b.parts {
			b.scanReferences(p.addr, len(p.code), func(addr uint64) {
				f.referenced = append(f.referenced, addr)
			})
		}
		slices.Sort(f.referenced)
	}
	return f.referenced
}

// referenceAfterProcedure returns an address soon after t's that the code after
// the procedure refers to: the next function's table. Entries of four bytes can
// mislead only if that function is close; smaller ones always look plausible.
func (b *Builder) referenceAfterProcedure(t table) uint64 {
	const maxTableSize = 4096
	window := 512
	if t.size < 4 {
		window = 16 << 10
	}
	last := &b.parts[len(b.parts)-1]
	next := uint64(math.MaxUint64)
	b.scanReferences(last.addr+uint64(len(last.code)), window, func(addr uint64) {
		if addr > t.addr && addr-t.addr <= maxTableSize {
			next = min(next, addr)
		}
	})
	return next
}

// scanReferences visits the addresses that size bytes of code compute, in one
// instruction or from a page and an offset.
func (b *Builder) scanReferences(pc uint64, size int, visit func(addr uint64)) {
	if b.lifter == nil {
		return
	}
	var known isa.Addresses
	code, end := b.program.At(pc), pc+uint64(size)
	for pc < end && len(code) > 0 && b.budget >= 0 {
		b.budget--
		b.tables.scratch = b.lifter.Lift(b.tables.scratch[:0], code, pc)
		for _, e := range b.tables.scratch {
			if addr, ok := known.Apply(e); ok {
				visit(addr)
			}
		}
		n := b.decoder.Decode(code, pc).Len
		code, pc = code[n:], pc+uint64(n)
	}
}

// constantAfter returns the value of reg after effects, if they set it to a constant.
func constantAfter(effects []isa.Effect, reg isa.Reg) (int64, bool) {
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
