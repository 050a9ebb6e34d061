package riscv

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

const callerSaved = 0xf003fce2 // ra, t0 to t6 and a0 to a7

// Convention implements isa.Lifter.
func (Decoder) Convention() isa.Convention {
	return isa.Convention{Stack: reg(sp), Frame: reg(s0), FirstArgument: reg(a0)}
}

func reg(n uint32) isa.Reg {
	if n == 0 {
		return isa.Zero
	}
	return isa.GPR(n)
}

// Lift implements isa.Lifter.
func (d Decoder) Lift(effects []isa.Effect, code []byte, pc uint64) []isa.Effect {
	switch inst := d.Decode(code, pc); {
	case inst.Flow.IsCall():
		return append(effects, isa.Clobbers(isa.GPRs(callerSaved)))
	case inst.Flow == isa.Invalid || inst.Flow == isa.Jump:
		return effects
	case inst.Len == 2:
		return append(effects, liftCompressed(word(binary.LittleEndian.Uint16(code))))
	}
	w := word(binary.LittleEndian.Uint32(code))
	if w.opcode() != opBranch {
		return append(effects, lift(w, pc))
	}
	if w.function() < 4 { // beq, bne
		return effects
	}
	return append(effects,
		isa.Effect{Op: isa.Compare, Reg: isa.Flags, Base: reg(w.rs1()), Index: reg(w.rs2())},
		isa.Effect{Op: isa.BranchIf, Base: isa.Flags, Cond: [2]isa.Cond{isa.Less, isa.GreaterOrEqual}[w.function()&1]})
}

func lift(w word, pc uint64) isa.Effect {
	to, from := reg(w.rd()), reg(w.rs1())
	switch w.opcode() {
	case opJALR:
		return isa.Effect{Op: isa.Goto, Base: from}
	case opAUIPC:
		return isa.Effect{Op: isa.Page, Reg: to, Imm: int64(pc) + w.upper()}
	case opLUI:
		return isa.Effect{Op: isa.Page, Reg: to, Imm: w.upper()}
	case opLoad:
		return isa.Effect{Op: isa.Load, Reg: to, Base: from, Imm: w.immediate(), Size: 1 << (w.function() & 3), Signed: w.function() < 3}
	case opStore:
		return isa.Effect{Op: isa.Store, Reg: reg(w.rs2()), Base: from, Imm: w.immediate()&^31 | int64(w.rd())}
	case opImmediate, opImm32:
		return liftImmediate(w, to, from)
	case opRegister, opReg32:
		return liftRegisters(w, to, from)
	case opAtomic, opSystem:
		return isa.Clobbers(to.Set())
	}
	return isa.Clobbers(0)
}

func liftImmediate(w word, to, from isa.Reg) isa.Effect {
	const addi, slli, srli, andi, slliUW = 0, 1, 5, 7, 2
	switch shift, variant := uint8(w.bits(20, 6)), w.bits(26, 6); {
	case w.function() == addi:
		return addImmediate(to, from, w.immediate(), w.opcode() == opImm32)
	case w.function() == slli && (variant == 0 || variant == slliUW):
		return isa.Effect{Op: isa.Add, Reg: to, Index: from, Shift: shift}
	case w.function() == srli && variant == 0:
		return isa.Effect{Op: isa.ShiftRight, Reg: to, Base: from, Shift: shift}
	case w.function() == andi:
		return isa.Effect{Op: isa.Mask, Reg: to, Base: from, Imm: w.immediate()}
	}
	return isa.Clobbers(to.Set())
}

func addImmediate(to, from isa.Reg, imm int64, narrow bool) isa.Effect {
	if narrow && imm == 0 { // sext.w
		return isa.Effect{Op: isa.Extend, Reg: to, Base: from, Size: 4, Signed: true}
	}
	return isa.Effect{Op: isa.Add, Reg: to, Base: from, Imm: imm}
}

// liftRegisters knows add, and add.uw and the shift-and-add instructions of Zba.
func liftRegisters(w word, to, from isa.Reg) isa.Effect {
	switch variant := w.bits(25, 7); {
	case variant == 0x04 && w.function() == 0 && w.rs2() == 0: // zext.w
		return isa.Effect{Op: isa.Extend, Reg: to, Base: from, Size: 4}
	case (variant == 0 || variant == 0x04) && w.function() == 0, variant == 0x10 && w.function()&1 == 0:
		return isa.Effect{Op: isa.Add, Reg: to, Base: reg(w.rs2()), Index: from, Shift: uint8(w.function() / 2)}
	}
	return isa.Clobbers(to.Set())
}

func liftCompressed(w word) isa.Effect {
	to, low, high := reg(w.rd()), reg(8+w.bits(2, 3)), reg(8+w.bits(7, 3))
	imm := isa.SignExtend(w.gather(12, 1, 5)|w.gather(2, 5, 0), 6)
	switch w.slot() {
	case 0o00: // c.addi4spn
		return isa.Clobbers(low.Set())
	case 0o10, 0o11: // c.addi, c.addiw
		return addImmediate(to, to, imm, w.slot() == 0o11)
	case 0o12: // c.li
		return isa.Effect{Op: isa.Add, Reg: to, Imm: imm}
	case 0o13: // c.lui; c.addi16sp, of which only the sign matters
		if w.rd() == sp {
			return isa.Effect{Op: isa.Add, Reg: to, Base: to, Imm: imm}
		}
		return isa.Effect{Op: isa.Page, Reg: to, Imm: imm << 12}
	case 0o14:
		return liftCompressedLogic(w, high, imm)
	case 0o20: // c.slli
		return isa.Effect{Op: isa.Add, Reg: to, Index: to, Shift: uint8(imm & 63)}
	case 0o24:
		return liftCompressedMove(w, to)
	}
	return liftCompressedMemory(w, low, high)
}

func liftCompressedLogic(w word, r isa.Reg, imm int64) isa.Effect {
	switch {
	case w.bits(10, 2) == 0: // c.srli
		return isa.Effect{Op: isa.ShiftRight, Reg: r, Base: r, Shift: uint8(imm & 63)}
	case w.bits(10, 2) == 2: // c.andi
		return isa.Effect{Op: isa.Mask, Reg: r, Base: r, Imm: imm}
	case w&0x1c67 == 0x1c61: // c.zext.b, c.zext.h, c.zext.w
		return isa.Effect{Op: isa.Extend, Reg: r, Base: r, Size: 1 << w.bits(3, 2)}
	}
	return isa.Clobbers(r.Set())
}

func liftCompressedMove(w word, to isa.Reg) isa.Effect {
	switch from := reg(w.bits(2, 5)); {
	case from == isa.Zero: // c.jr
		return isa.Effect{Op: isa.Goto, Base: to}
	case w.bits(12, 1) == 0: // c.mv
		return isa.Move(to, from)
	default: // c.add
		return isa.Effect{Op: isa.Add, Reg: to, Base: to, Index: from}
	}
}

func liftCompressedMemory(w word, low, high isa.Reg) isa.Effect {
	e := isa.Effect{Op: isa.Load, Reg: low, Base: high, Size: 4 << w.bits(13, 1), Signed: w.bits(13, 1) == 0}
	var offset uint64
	switch w.slot() {
	case 0o02, 0o06: // c.lw, c.sw
		offset = w.gather(5, 1, 6) | w.gather(10, 3, 3) | w.gather(6, 1, 2)
	case 0o03, 0o07: // c.ld, c.sd
		offset = w.gather(5, 2, 6) | w.gather(10, 3, 3)
	case 0o22: // c.lwsp
		e.Reg, e.Base, offset = reg(w.rd()), reg(sp), w.gather(2, 2, 6)|w.gather(12, 1, 5)|w.gather(4, 3, 2)
	case 0o23: // c.ldsp
		e.Reg, e.Base, offset = reg(w.rd()), reg(sp), w.gather(2, 3, 6)|w.gather(12, 1, 5)|w.gather(5, 2, 3)
	case 0o26: // c.swsp
		e.Reg, e.Base, offset = reg(w.bits(2, 5)), reg(sp), w.gather(7, 2, 6)|w.gather(9, 4, 2)
	case 0o27: // c.sdsp
		e.Reg, e.Base, offset = reg(w.bits(2, 5)), reg(sp), w.gather(7, 3, 6)|w.gather(10, 3, 3)
	default:
		return isa.Clobbers(0)
	}
	if w.bits(15, 1) == 1 {
		e.Op = isa.Store
	}
	e.Imm = int64(offset)
	return e
}
