package cfg

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/cfg/slicer"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// references returns the addresses that the procedure's code computes, sorted.
func (f *tableFinder) references() []uint64 {
	if !f.hasReferences {
		f.referenced, f.hasReferences = f.referenced[:0], true
		for _, p := range f.parts {
			f.scanReferences(p.addr, len(p.code), func(addr uint64) {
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
func (f *tableFinder) referenceAfterProcedure(t slicer.Table) uint64 {
	const maxTableSize = 4096
	window := 512
	if t.Size < 4 {
		window = 16 << 10
	}
	last := &f.parts[len(f.parts)-1]
	next := uint64(math.MaxUint64)
	f.scanReferences(last.addr+uint64(len(last.code)), window, func(addr uint64) {
		if addr > t.Addr && addr-t.Addr <= maxTableSize {
			next = min(next, addr)
		}
	})
	return next
}

// scanReferences visits the addresses that size bytes of code compute, in one
// instruction or from a page and an offset.
func (f *tableFinder) scanReferences(pc uint64, size int, visit func(addr uint64)) {
	if f.lifter == nil {
		return
	}
	var known isa.Addresses
	code, end := f.program.At(pc), pc+uint64(size)
	for pc < end && len(code) > 0 && f.budget >= 0 {
		f.budget--
		f.scratch = f.lifter.Lift(f.scratch[:0], code, pc)
		for _, e := range f.scratch {
			if addr, ok := known.Apply(e); ok {
				visit(addr)
			}
		}
		n := f.decoder.Decode(code, pc).Len
		code, pc = code[n:], pc+uint64(n)
	}
}
