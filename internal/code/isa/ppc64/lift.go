package ppc64

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

const (
	tocPointer  = 2
	callerSaved = 0x1ff9 // r0 and r3 to r12
)

// Convention implements isa.Lifter for ELFv2.
func (Decoder) Convention() isa.Convention {
	return isa.Convention{Stack: isa.GPR(1), Frame: isa.GPR(31), FirstArgument: isa.GPR(3)}
}

// The three register fields. The first is the result of arithmetic and loads,
// but the source of logical instructions, whose result is the second.
func (w word) first() isa.Reg  { return isa.GPR(w.bits(21, 5)) }
func (w word) second() isa.Reg { return isa.GPR(w.bits(16, 5)) }
func (w word) third() isa.Reg  { return isa.GPR(w.bits(11, 5)) }

// base returns the second field where r0 means zero.
func (w word) base() isa.Reg {
	if w.bits(16, 5) == 0 {
		return isa.Zero
	}
	return w.second()
}

func (w word) displacement() int64 { return int64(int16(w)) }

// field returns the condition field that a comparison sets.
func (w word) field() isa.Reg { return isa.Flags + isa.Reg(w.bits(23, 3)) }

// Lift implements isa.Lifter.
func (d Decoder) Lift(effects []isa.Effect, code []byte, pc uint64) []isa.Effect {
	inst := d.Decode(code, pc)
	if inst.Flow == isa.Invalid || inst.Flow == isa.Nop {
		return effects
	}
	w := word(binary.LittleEndian.Uint32(code))
	if inst.Flow != isa.Next {
		return w.liftBranch(effects, inst.Flow)
	}
	switch w.opcode() {
	case prefixOpcode:
		return liftPrefixed(effects, w, word(binary.LittleEndian.Uint32(code[4:])), pc)
	case 16: // the branch that only reads the PC
		return append(effects, isa.Effect{Op: isa.Page, Reg: isa.Link, Imm: int64(pc + 4)})
	case 10: // cmpli
		return append(effects, isa.Effect{Op: isa.Compare, Reg: w.field(), Base: w.second(), Imm: int64(uint16(w))})
	case 11: // cmpi
		return append(effects, isa.Effect{Op: isa.Compare, Reg: w.field(), Base: w.second(), Imm: w.displacement()})
	case 14: // addi
		return d.relative(effects, w, isa.Effect{Op: isa.Add, Imm: w.displacement()})
	case 15:
		return append(effects, d.addShifted(w))
	case 7, 8, 12, 13: // other arithmetic with an immediate
		return append(effects, isa.Clobbers(w.first().Set()))
	case 20, 23, 24, 25, 26, 27: // rotations and logic
		return append(effects, isa.Clobbers(w.second().Set()))
	case 28: // andi.
		return append(effects, isa.Clobbers(isa.Flags.Set()), isa.Effect{Op: isa.Mask, Reg: w.second(), Base: w.first(), Imm: int64(uint16(w))})
	case 21, 30:
		return w.liftRotation(effects)
	case 31:
		return append(effects, w.liftIndexed())
	}
	return d.liftMemory(effects, w)
}

func (w word) liftBranch(effects []isa.Effect, flow isa.Flow) []isa.Effect {
	const volatileFields = 0b11100011
	if flow.IsCall() {
		return append(effects, isa.Clobbers(isa.GPRs(callerSaved)|volatileFields<<isa.Flags|isa.Counter.Set()|isa.Link.Set()))
	}
	if flow == isa.IndirectJump {
		return append(effects, isa.Effect{Op: isa.Goto, Base: isa.Counter})
	}
	// Options 001at and 011at test that a bit is clear or set; bit 0 of a field is "less", bit 1 "greater".
	options, bit := w.bits(21, 5), w.bits(16, 5)
	if w.opcode() == 18 || options&0x14 != 0x04 || bit&3 > 1 {
		return effects
	}
	cond := [2]isa.Cond{isa.Less, isa.Greater}[bit&1]
	if options&8 == 0 {
		cond = cond.Not()
	}
	return append(effects, isa.Effect{Op: isa.BranchIf, Base: isa.Flags + isa.Reg(bit>>2), Cond: cond})
}

// relative appends e with the registers of w, reading r2 as the constant that it is.
func (d Decoder) relative(effects []isa.Effect, w word, e isa.Effect) []isa.Effect {
	e.Reg, e.Base = w.first(), w.base()
	if e.Base == isa.GPR(tocPointer) && e.Reg != e.Base {
		effects, e.Base = append(effects, isa.Effect{Op: isa.Page, Reg: isa.Temp, Imm: int64(d.TOC)}), isa.Temp
	}
	return append(effects, e)
}

// addShifted lifts addis.
func (d Decoder) addShifted(w word) isa.Effect {
	e := isa.Effect{Op: isa.Page, Reg: w.first(), Imm: w.displacement() << 16}
	switch w.base() {
	case isa.Zero:
	case isa.GPR(tocPointer):
		e.Imm += int64(d.TOC)
	default:
		e.Op, e.Base = isa.Add, w.base()
	}
	return e
}

// liftPrefixed knows paddi and pld relative to the PC.
func liftPrefixed(effects []isa.Effect, prefix, w word, pc uint64) []isa.Effect {
	addr := int64(pc) + isa.SignExtend(uint64(prefix.bits(0, 18))<<16|uint64(uint16(w)), 34)
	switch kind := prefix.bits(20, 6); {
	case kind == 0x21 && w.opcode() == 14:
		return append(effects, isa.Effect{Op: isa.Address, Reg: w.first(), Imm: addr})
	case kind == 0x01 && w.opcode() == 57:
		return append(effects, isa.Effect{Op: isa.Load, Reg: w.first(), Imm: addr, Size: 8})
	}
	return effects
}

// liftRotation knows the rotations that amount to a mask and a left shift.
func (w word) liftRotation(effects []isa.Effect) []isa.Effect {
	// The result keeps the bits from low up to high of the source rotated left by shift.
	shift, high, low := w.bits(11, 5), 32-w.bits(6, 5), 31-w.bits(1, 5) // rlwinm
	if w.opcode() == 30 {
		const rldicl, rldicr, rldic = 0, 1, 2
		edge := w.bits(6, 5) | w.bits(5, 1)<<5
		shift |= w.bits(1, 1) << 5
		switch w.bits(2, 3) {
		case rldicl:
			high, low = 64-edge, 0
		case rldicr:
			high, low = 64, 63-edge
		case rldic:
			high, low = 64-edge, shift
		default:
			high, low = 0, 0
		}
	}
	if w&1 != 0 {
		effects = append(effects, isa.Clobbers(isa.Flags.Set()))
	}
	to, from := w.second(), w.first()
	if high <= low {
		return append(effects, isa.Clobbers(to.Set()))
	}
	if low != shift { // it extracts a field from further up
		effects, from = append(effects, isa.Clobbers(to.Set())), to
	}
	effects = append(effects, isa.Effect{Op: isa.Mask, Reg: to, Base: from, Imm: 1<<(high-low) - 1})
	if low > 0 {
		effects = append(effects, isa.Effect{Op: isa.Add, Reg: to, Index: to, Shift: uint8(low)})
	}
	return effects
}

// liftIndexed handles opcode 31: indexed loads, and operations on registers.
func (w word) liftIndexed() isa.Effect {
	load := func(size uint8, signed bool) isa.Effect {
		return isa.Effect{Op: isa.Load, Reg: w.first(), Base: w.base(), Index: w.third(), Size: size, Signed: signed}
	}
	const linkSPR, counterSPR = 8 << 5, 9 << 5 // their halves are swapped
	switch w.extended() {
	case 21: // ldx
		return load(8, false)
	case 23: // lwzx
		return load(4, false)
	case 341: // lwax
		return load(4, true)
	case 87: // lbzx
		return load(1, false)
	case 279: // lhzx
		return load(2, false)
	case 0, 32: // cmp, cmpl
		return isa.Effect{Op: isa.Compare, Reg: w.field(), Base: w.second(), Index: w.third()}
	case 266: // add
		return isa.Effect{Op: isa.Add, Reg: w.first(), Base: w.second(), Index: w.third()}
	case 986: // extsw
		return isa.Effect{Op: isa.Extend, Reg: w.second(), Base: w.first(), Size: 4, Signed: true}
	case 890: // extswsli
		return isa.Effect{Op: isa.Add, Reg: w.second(), Index: w.first(), Shift: uint8(w.bits(11, 5))}
	case 467: // mtspr
		if w.bits(11, 10) == counterSPR {
			return isa.Move(isa.Counter, w.first())
		}
	case 339: // mfspr
		if w.bits(11, 10) == linkSPR {
			return isa.Move(w.first(), isa.Link)
		}
	case 444: // or
		if w.first() == w.third() {
			return isa.Move(w.second(), w.first())
		}
	}
	return isa.Clobbers(w.indexedWrites())
}

func (w word) indexedWrites() isa.RegSet {
	const isel = 15
	switch w.extended() {
	case 24, 26, 27, 28, 51, 58, 60, 115, 124, 284, 316, 444, 536, 539, 792, 794, 824, 826, 827, 922, 954: // logic, shifts, mfvsr
		return w.second().Set()
	case 8, 9, 10, 11, 19, 40, 73, 75, 104, 136, 138, 202, 233, 235, 339, 343, 457, 459, 489, 491: // arithmetic, mfspr, lhax
		return w.first().Set()
	}
	if w.extended()&31 == isel {
		return w.first().Set()
	}
	return 0
}

func (d Decoder) liftMemory(effects []isa.Effect, w word) []isa.Effect {
	const update = 1
	e := isa.Effect{Op: isa.Load, Imm: w.displacement()}
	form := w.opcode() & 1
	switch w.opcode() {
	case 32, 33: // lwz
		e.Size = 4
	case 34, 35: // lbz
		e.Size = 1
	case 40, 41, 42, 43: // lhz, lha
		e.Size, e.Signed = 2, w.opcode() >= 42
	case 36, 37, 38, 39: // stw, stb
		e.Op = isa.Store
	case 58: // ld, lwa
		form, e.Imm, e.Size = w.bits(0, 2), e.Imm&^3, 8
		if form == 2 {
			e.Size, e.Signed = 4, true
		}
	case 62: // std
		form, e.Imm, e.Op = w.bits(0, 2), e.Imm&^3, isa.Store
	default:
		return effects
	}
	effects = d.relative(effects, w, e)
	if form == update {
		effects = append(effects, isa.Effect{Op: isa.Add, Reg: w.second(), Base: w.second(), Imm: e.Imm})
	}
	return effects
}
