// Package x86 decodes x86-64 code: legacy, REX, REX2, VEX, EVEX and XOP.
//
// A length follows from the structure of the encoding, not from a list of
// mnemonics, so instructions of future extensions are sized right as long as
// they stay in the known opcode maps.
package x86

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/isa"
)

// Decoder is the isa.Decoder of x86-64.
type Decoder struct{}

// Decode implements isa.Decoder.
//
// Nine instructions in ten have at most a REX prefix. Those are sized here with
// arithmetic, because branches on the bytes of machine code predict badly.
func (Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < 16 {
		return decodeSlowly(code, pc)
	}
	word := binary.LittleEndian.Uint64(code)
	rex := bit(word&0xf0 == 0x40)
	wide := -uint8(rex & (word >> 3))
	word >>= 8 * rex
	escape := bit(uint8(word) == 0x0f)
	word >>= 8 * escape
	f := &forms[(escape<<8|word&0xff)&511]
	n := uint8(1+rex+escape) + f.imm + f.wideImm&wide + addressLen[word>>8&2047]&f.modRM
	switch {
	case f.special || uint16(word) == 0xf8c7:
		return decodeSlowly(code, pc)
	case f.flow == isa.Next:
		return isa.Inst{Len: n}
	case f.flow == isa.Invalid:
		return isa.Inst{Len: 1, Flow: isa.Invalid}
	case f.flow == isa.Nop || f.flow > isa.Jump:
		return isa.Inst{Len: n, Flow: f.flow}
	}
	return isa.Inst{Len: n, Flow: f.flow, Target: pc + uint64(n) + uint64(isa.SignExtend(word>>8, 8*uint(f.imm)))}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func decodeSlowly(code []byte, pc uint64) isa.Inst {
	f := Parse(code)
	inst := isa.Inst{Len: f.Len, Flow: f.Flow}
	next := pc + uint64(f.Len)
	switch f.Flow {
	case isa.Call, isa.Branch, isa.Jump:
		inst.Target = uint64(f.Imm)
		if f.Opcode != 0xa1 { // jmpabs
			inst.Target += next
		}
	case isa.IndirectCall, isa.IndirectJump:
		if f.Base == RIP && !f.Segment {
			inst.Target = next + uint64(f.Disp)
		}
	}
	return inst
}
