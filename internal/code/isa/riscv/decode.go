// Package riscv decodes 64-bit RISC-V code, compressed instructions included.
//
// An auipc and the jalr that completes it count as one direct call or jump of
// eight bytes. An instruction of any extension that does not branch falls through.
package riscv

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Decoder is the isa.Decoder of RV64.
type Decoder struct{}

// A word is one instruction; a compressed one is in the low half.
type word uint32

func (w word) bits(low, n uint) uint32 { return uint32(w) >> low & (1<<n - 1) }

// gather moves n bits of an immediate from where the encoding has them to where they belong.
func (w word) gather(low, n, to uint) uint64 { return uint64(w.bits(low, n)) << to }

func (w word) opcode() uint32   { return w.bits(0, 7) }
func (w word) rd() uint32       { return w.bits(7, 5) }
func (w word) rs1() uint32      { return w.bits(15, 5) }
func (w word) rs2() uint32      { return w.bits(20, 5) }
func (w word) function() uint32 { return w.bits(12, 3) }
func (w word) immediate() int64 { return int64(int32(w) >> 20) }
func (w word) upper() int64     { return int64(int32(w) &^ 0xfff) }

// Major opcodes.
const (
	opLoad      = 0x03
	opImmediate = 0x13
	opAUIPC     = 0x17
	opImm32     = 0x1b
	opStore     = 0x23
	opAtomic    = 0x2f
	opRegister  = 0x33
	opLUI       = 0x37
	opReg32     = 0x3b
	opBranch    = 0x63
	opJALR      = 0x67
	opJAL       = 0x6f
	opSystem    = 0x73
)

// Registers with a role.
const ra, sp, t0, t1, s0, a0 = 1, 2, 5, 6, 8, 10

// Decode implements isa.Decoder.
func (Decoder) Decode(code []byte, pc uint64) isa.Inst {
	switch {
	case len(code) >= 2 && code[0]&3 != 3:
		return decodeCompressed(word(binary.LittleEndian.Uint16(code)), pc)
	case len(code) < 4:
		return isa.Truncated(code)
	}
	inst := isa.Inst{Len: 4}
	switch w := word(binary.LittleEndian.Uint32(code)); w.opcode() {
	case opBranch:
		offset := w.gather(31, 1, 12) | w.gather(7, 1, 11) | w.gather(25, 6, 5) | w.gather(8, 4, 1)
		inst.Flow, inst.Target = isa.Branch, pc+uint64(isa.SignExtend(offset, 13))
	case opJAL:
		offset := w.gather(31, 1, 20) | w.gather(12, 8, 12) | w.gather(20, 1, 11) | w.gather(21, 10, 1)
		inst.Flow, inst.Target = directFlow(w.rd()), pc+uint64(isa.SignExtend(offset, 21))
	case opJALR:
		inst.Flow = indirectFlow(w.rd(), w.rs1())
	case opAUIPC:
		if len(code) >= 8 {
			if next := word(binary.LittleEndian.Uint32(code[4:])); next.opcode() == opJALR && next.rs1() == w.rd() {
				return isa.Inst{Len: 8, Flow: directFlow(next.rd()), Target: pc + uint64(w.upper()+next.immediate())}
			}
		}
	case opImmediate, opSystem:
		inst.Flow = fixedFlow(w)
	}
	return inst
}

func fixedFlow(w word) isa.Flow {
	switch w {
	case 0x00000013:
		return isa.Nop
	case 0x00100073, 0xc0001073: // ebreak, unimp
		return isa.Trap
	case 0x10200073, 0x30200073: // sret, mret
		return isa.Return
	}
	return isa.Next
}

func directFlow(link uint32) isa.Flow {
	if link == 0 {
		return isa.Jump
	}
	return isa.Call
}

// indirectFlow follows the convention that ra and t0 hold return addresses. A PLT stub links t1 for its resolver.
func indirectFlow(link, through uint32) isa.Flow {
	switch {
	case link != 0 && link != t1:
		return isa.IndirectCall
	case through == ra || through == t0:
		return isa.Return
	}
	return isa.IndirectJump
}

// slot returns a compressed instruction's quadrant and function, as two octal digits.
func (w word) slot() uint32 { return w.bits(0, 2)<<3 | w.bits(13, 3) }

func decodeCompressed(w word, pc uint64) isa.Inst {
	inst := isa.Inst{Len: 2}
	switch slot := w.slot(); {
	case slot == 0o15: // c.j
		offset := w.gather(12, 1, 11) | w.gather(8, 1, 10) | w.gather(9, 2, 8) | w.gather(6, 1, 7) |
			w.gather(7, 1, 6) | w.gather(2, 1, 5) | w.gather(11, 1, 4) | w.gather(3, 3, 1)
		inst.Flow, inst.Target = isa.Jump, pc+uint64(isa.SignExtend(offset, 12))
	case slot == 0o16, slot == 0o17: // c.beqz, c.bnez
		offset := w.gather(12, 1, 8) | w.gather(5, 2, 6) | w.gather(2, 1, 5) | w.gather(10, 2, 3) | w.gather(3, 2, 1)
		inst.Flow, inst.Target = isa.Branch, pc+uint64(isa.SignExtend(offset, 9))
	case w == 0x0000, w == 0x9002: // c.unimp, c.ebreak
		inst.Flow = isa.Trap
	case w == 0x0001:
		inst.Flow = isa.Nop
	case slot == 0o24 && w.bits(2, 5) == 0: // c.jr, c.jalr
		inst.Flow = indirectFlow(w.bits(12, 1)*ra, w.rd())
	}
	return inst
}
