// Package ppc64 decodes little-endian 64-bit Power code, up to the prefixed
// instructions of ISA 3.1. A word that is no branch falls through.
package ppc64

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Decoder is the isa.Decoder of ppc64le.
type Decoder struct {
	TOC uint64 // the value of r2, through which code finds its tables
}

// A word is one instruction, or one half of a prefixed one. Bits count from the low end.
type word uint32

func (w word) bits(low, n uint) uint32 { return uint32(w) >> low & (1<<n - 1) }
func (w word) opcode() uint32          { return w.bits(26, 6) }
func (w word) extended() uint32        { return w.bits(1, 10) }
func (w word) links() bool             { return w&1 != 0 }

// always reports whether a conditional branch ignores both its condition and the counter.
func (w word) always() bool { return w.bits(21, 5)&0x14 == 0x14 }

func (w word) target(pc uint64, bits uint) uint64 {
	if w&2 != 0 {
		pc = 0
	}
	return pc + uint64(isa.SignExtend(uint64(w&^3), bits))
}

const (
	prefixOpcode = 1

	nop        word = 0x60000000
	groupNop   word = 0x60420000 // ori 2,2,0, with which gcc ends padding
	restoreTOC word = 0xe8410018 // what a linker makes of the nop after a call
	trap       word = 0x7fe00008
)

// Decode implements isa.Decoder.
func (Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < 4 {
		return isa.Truncated(code)
	}
	inst := isa.Inst{Len: 4}
	switch w := word(binary.LittleEndian.Uint32(code)); w.opcode() {
	case 0: // also the start of a traceback table
		inst.Flow = isa.Invalid
	case prefixOpcode:
		if len(code) < 8 {
			return isa.Truncated(code)
		}
		inst.Len = 8
	case 16:
		return relativeBranch(w, pc, w.target(pc, 16), !w.always())
	case 18:
		return relativeBranch(w, pc, w.target(pc, 26), false)
	case 19:
		return registerBranch(w)
	default:
		switch w {
		case nop, groupNop, restoreTOC:
			inst.Flow = isa.Nop
		case trap:
			inst.Flow = isa.Trap
		}
	}
	return inst
}

func relativeBranch(w word, pc, target uint64, conditional bool) isa.Inst {
	switch {
	case w.links() && target == pc+4: // it only reads the PC
		return isa.Inst{Len: 4}
	case w.links():
		return isa.Inst{Len: 4, Flow: isa.Call, Target: target, Predicated: conditional}
	case conditional:
		return isa.Inst{Len: 4, Flow: isa.Branch, Target: target}
	}
	return isa.Inst{Len: 4, Flow: isa.Jump, Target: target}
}

func registerBranch(w word) isa.Inst {
	const bclr, rfid, hrfid, bcctr, bctar = 16, 18, 274, 528, 560
	inst := isa.Inst{Len: 4, Predicated: !w.always()}
	switch w.extended() {
	case bclr:
		inst.Flow = isa.Return
	case bcctr, bctar:
		inst.Flow = isa.IndirectJump
	case rfid, hrfid:
		return isa.Inst{Len: 4, Flow: isa.Return}
	default:
		return isa.Inst{Len: 4}
	}
	if w.links() {
		inst.Flow = isa.IndirectCall
	}
	return inst
}
