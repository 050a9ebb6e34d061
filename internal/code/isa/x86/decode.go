// Package x86 decodes x86-64 code: legacy, REX, REX2, VEX, EVEX and XOP.
//
// A length follows from the structure of the encoding, not from a list of
// mnemonics, so instructions of future extensions are sized right as long as
// they stay in the known opcode maps.
package x86

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Decoder is the isa.Decoder of x86-64.
type Decoder struct{}

// Decode implements isa.Decoder.
//
// Most instructions have no prefix but REX. Those are sized here from tables. Branching
// on REX and the escape is a fifth faster than arithmetic, on which the next instruction would wait.
func (Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < 16 {
		return decodeByParsing(code, pc)
	}
	word := binary.LittleEndian.Uint64(code)
	n, wide := uint8(1), uint8(0)
	if word&0xf0 == 0x40 { // REX
		word, n, wide = word>>8, 2, -uint8(word>>3&1)
	}
	f := &forms[word&0xff]
	if uint8(word) == 0x0f {
		word >>= 8
		f, n = &forms[256+word&0xff], n+1
	}
	n += f.operandLen(word, wide)
	switch {
	case f.special:
		return decodeSpecial(code, pc, word, n)
	case f.flow == isa.Next:
		return isa.Inst{Len: n}
	case f.flow == isa.Invalid:
		return isa.Inst{Len: 1, Flow: isa.Invalid}
	case f.flow == isa.Nop || f.flow > isa.Jump:
		return isa.Inst{Len: n, Flow: f.flow}
	}
	return isa.Inst{Len: n, Flow: f.flow, Target: pc + uint64(n) + uint64(isa.SignExtend(word>>8, 8*uint(f.imm)))}
}

// operandLen returns the bytes after the opcode, at which word starts. Wide is all ones under REX.W.
func (f *form) operandLen(word uint64, wide uint8) uint8 {
	return f.imm + f.wideImm&wide + addressLen[word>>8&2047]&f.modRM
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// decodeSpecial has shortcuts for the commonest of the other instructions.
// word starts at the opcode, and n is the length that its form gives.
func decodeSpecial(code []byte, pc, word uint64, n uint8) isa.Inst {
	const ripRelative, xbegin = 0x05, 0xf8
	switch opcode, modRM := uint8(word), uint8(word>>8); {
	case opcode == 0xc7 && modRM != xbegin, opcode&^1 == 0xf6 && modRM&0x30 != 0:
		return isa.Inst{Len: n}
	case opcode&^1 == 0xf6: // test
		return isa.Inst{Len: n + 1 + 3*(opcode&1)}
	case opcode == 0xff && modRM&0xc7 != ripRelative && modRM&0x38 != 0x38:
		return isa.Inst{Len: n, Flow: groupFiveFlow[modRM>>3&7]}
	case n == 1 && opcode == 0x90:
		return isa.Inst{Len: 1, Flow: isa.Nop}
	case n == 1 && opcode&^1 == 0xc4:
		if size, ok := vexLen(word); ok {
			return isa.Inst{Len: size}
		}
	case n == 1 && leavesLengthAlone(opcode, word>>8):
		if rest := (Decoder{}).Decode(code[1:], pc+1); rest.Flow <= isa.Nop && rest.Len < maxLen {
			return isa.Inst{Len: rest.Len + 1, Flow: rest.Flow}
		}
	}
	return decodeByParsing(code, pc)
}

// vexLen sizes an instruction that starts with VEX, if it is a valid one. None of those transfers control.
func vexLen(word uint64) (n uint8, ok bool) {
	long := ^word & 1
	opcodeMap := 1 + (word>>8&0x1f-1)&-long
	word >>= 16 + 8*long
	f := vectorForm(VEX, uint8(opcodeMap), uint8(word), 0)
	return uint8(3+long) + f.operandLen(word, 0), f.flow == isa.Next
}

// leavesLengthAlone reports whether first is a prefix that surely changes
// neither the length nor the flow of the instruction in rest.
func leavesLengthAlone(first uint8, rest uint64) bool {
	if first != 0x66 && first&^1 != 0xf2 && first&^1 != 0x64 && first != 0xf0 {
		return false
	}
	rest >>= 8 * bit(rest&0xf0 == 0x40)
	if uint8(rest) == 0x0f {
		return uint8(rest>>8) != 0x78
	}
	f := &forms[uint8(rest)]
	return !f.special && !f.sized
}

func decodeByParsing(code []byte, pc uint64) isa.Inst {
	f := Parse(code)
	return f.inst(pc)
}

func (f *Fields) inst(pc uint64) isa.Inst {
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
