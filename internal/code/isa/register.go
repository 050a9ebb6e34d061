package isa

import (
	"iter"
	"math/bits"
)

// A Reg is a register. All instruction sets share this one numbering, in which
// each bank keeps the order of the encoding. A Numbering maps others to it.
type Reg uint8

// Registers other than the general, vector and mask ones.
const (
	Zero    Reg = 0   // reads as 0; as a destination, discards the result
	Flags   Reg = 40  // the first of up to eight sets of condition flags
	Temp    Reg = 48  // carries a value between the effects of one instruction
	Counter Reg = 49  // Power's registers for jump targets
	Link    Reg = 50  // and for return addresses
	X87     Reg = 112 // the whole x87 stack, and MMX, which shares its storage
	NumRegs     = 128
)

const firstVector, firstMask = 64, 96

// GPR returns general register n, from 0 to 31.
func GPR(n uint32) Reg { return Reg(n&31) + 1 }

// VectorReg returns floating-point or vector register n, whatever part of it is used.
func VectorReg(n uint32) Reg { return Reg(n&31) + firstVector }

// MaskReg returns AVX-512's mask register or SVE's predicate n.
func MaskReg(n uint32) Reg { return Reg(n&15) + firstMask }

// IsGPR reports whether r is a general register.
func (r Reg) IsGPR() bool { return r-1 < 32 }

// IsVector reports whether r is a floating-point or vector register.
func (r Reg) IsVector() bool { return r-firstVector < 32 }

// IsMask reports whether r is a mask or a predicate.
func (r Reg) IsMask() bool { return r-firstMask < 16 }

// A RegSet is a set of the registers below the vector ones.
type RegSet uint64

// Set returns the set of r alone; that of Zero is empty.
func (r Reg) Set() RegSet { return 1 << r &^ 1 }

// GPRs returns the general registers whose numbers are the set bits of mask.
func GPRs(mask uint32) RegSet { return RegSet(mask) << 1 }

// Regs is a set of any registers.
type Regs struct {
	Integer RegSet
	Vector  uint64 // from VectorReg(0) on
}

// Add puts r in the set, unless it is Zero.
func (s *Regs) Add(r Reg) {
	s.Integer |= r.Set()
	s.Vector |= 1 << (r - firstVector)
}

// Has reports whether r is in the set.
func (s Regs) Has(r Reg) bool { return s.Integer&r.Set() != 0 || s.Vector>>(r-firstVector)&1 != 0 }

// Union returns the registers in either set.
func (s Regs) Union(t Regs) Regs { return Regs{s.Integer | t.Integer, s.Vector | t.Vector} }

// All yields the registers in order.
func (s Regs) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for half, rest := range [2]uint64{uint64(s.Integer), s.Vector} {
			for ; rest != 0; rest &= rest - 1 {
				if !yield(Reg(64*half + bits.TrailingZeros64(rest))) {
					return
				}
			}
		}
	}
}

// A Numbering maps other numbers of one processor's registers to Regs. Each
// method gives Zero for a register that has no Reg. Samples carry their
// registers by DWARF's numbers, to which the reader of perf's files maps perf's.
type Numbering interface {
	FromDWARF(n uint64) Reg
	// Name gives the assembler's name for the whole register.
	Name(r Reg) string
}
