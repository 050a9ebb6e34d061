package arm64

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

const (
	framePointer = 29
	stackPointer = 31 // in most encodings the same number means zero
	callerSaved  = 1<<19 - 1 | 1<<30
)

// Convention implements isa.Lifter.
func (Decoder) Convention() isa.Convention {
	return isa.Convention{Stack: isa.GPR(stackPointer), Frame: isa.GPR(framePointer), FirstArgument: isa.GPR(0)}
}

// Lift implements isa.Lifter. Vector instructions that write a general register are not modelled.
func (d Decoder) Lift(effects []isa.Effect, code []byte, pc uint64) []isa.Effect {
	if len(code) < 4 {
		return effects
	}
	switch w := word(binary.LittleEndian.Uint32(code)); {
	case w.is(0x1c000000, 0x14000000):
		return w.liftBranch(effects, d.Decode(code, pc).Flow)
	case w.is(0x1c000000, 0x10000000):
		return w.liftImmediate(effects, pc)
	case w.is(0x0e000000, 0x0a000000):
		return w.liftRegisters(effects)
	case w.is(0x0e000000, 0x08000000):
		return w.liftMemory(effects)
	}
	return effects
}

// regOrSP returns the register at a bit position, where 31 is the stack pointer.
func (w word) regOrSP(low uint) isa.Reg { return isa.GPR(w.bits(low, 5)) }

// reg returns the register at a bit position, where 31 is zero.
func (w word) reg(low uint) isa.Reg {
	if w.bits(low, 5) == 31 {
		return isa.Zero
	}
	return w.regOrSP(low)
}

var conditions = map[uint32]isa.Cond{
	2: isa.GreaterOrEqual, 3: isa.Less, 8: isa.Greater, 9: isa.LessOrEqual,
	10: isa.GreaterOrEqual, 11: isa.Less, 12: isa.Greater, 13: isa.LessOrEqual,
}

func (w word) liftBranch(effects []isa.Effect, flow isa.Flow) []isa.Effect {
	switch {
	case flow.IsCall():
		return append(effects, isa.Clobbers(isa.GPRs(callerSaved)|isa.Flags.Set()))
	case flow == isa.IndirectJump:
		return append(effects, isa.Effect{Op: isa.Goto, Base: w.reg(5)})
	case w.is(0xff000000, 0x54000000):
		if cond, ordering := conditions[w.bits(0, 4)]; ordering {
			return append(effects, isa.Effect{Op: isa.BranchIf, Base: isa.Flags, Cond: cond})
		}
	}
	return effects
}

func (w word) liftImmediate(effects []isa.Effect, pc uint64) []isa.Effect {
	to := w.reg(0)
	switch offset := w.signed(5, 19)<<2 | int64(w.bits(29, 2)); {
	case w.is(0x9f000000, 0x10000000): // adr
		return append(effects, isa.Effect{Op: isa.Address, Reg: to, Imm: int64(pc) + offset})
	case w.is(0x9f000000, 0x90000000): // adrp
		return append(effects, isa.Effect{Op: isa.Page, Reg: to, Imm: int64(pc&^0xfff) + offset<<12})
	case w.is(0x1f800000, 0x11000000):
		return w.liftAddImmediate(effects)
	case w.is(0x7f800000, 0x52800000): // movz
		return append(effects, isa.Effect{Op: isa.Add, Reg: to, Imm: int64(w.bits(5, 16)) << (16 * w.bits(21, 2))})
	case w.is(0x7fbf8000, 0x12000000): // and with a run of low bits
		return append(effects, isa.Effect{Op: isa.Mask, Reg: to, Base: w.reg(5), Imm: 2<<w.bits(10, 5) - 1})
	case w.is(0x3f800000, 0x13000000):
		return w.liftBitfield(effects)
	case w.is(0x7f800000, 0x72000000): // ands
		return append(effects, isa.Clobbers(to.Set()|isa.Flags.Set()))
	}
	return append(effects, isa.Clobbers(to.Set()))
}

func (w word) liftAddImmediate(effects []isa.Effect) []isa.Effect {
	e := isa.Effect{Op: isa.Add, Reg: w.regOrSP(0), Base: w.regOrSP(5), Imm: int64(w.bits(10, 12)) << (12 * w.bits(22, 1))}
	switch w.bits(29, 2) {
	case 1: // adds
		effects, e.Reg = append(effects, isa.Clobbers(isa.Flags.Set())), w.reg(0)
	case 2: // sub
		e.Imm = -e.Imm
	case 3: // subs, cmp
		effects = append(effects, isa.Effect{Op: isa.Compare, Reg: isa.Flags, Base: e.Base, Imm: e.Imm})
		e.Reg, e.Imm = w.reg(0), -e.Imm
	}
	return append(effects, e)
}

// liftBitfield handles sbfm and ubfm, which are all the extensions and constant shifts.
func (w word) liftBitfield(effects []isa.Effect) []isa.Effect {
	rotate, top, width := w.bits(16, 6), w.bits(10, 6), 32<<w.bits(31, 1)
	to, from := w.reg(0), w.reg(5)
	switch {
	case rotate == 0 && (top == 7 || top == 15 || top == 31):
		return append(effects, isa.Effect{Op: isa.Extend, Reg: to, Base: from, Size: uint8(top+1) / 8, Signed: w.bits(30, 1) == 0})
	case rotate == 0:
		return append(effects, isa.Effect{Op: isa.Mask, Reg: to, Base: from, Imm: 2<<top - 1})
	case top < rotate:
		return append(effects, isa.Effect{Op: isa.Add, Reg: to, Index: from, Shift: uint8(width - int(rotate))})
	}
	return append(effects,
		isa.Effect{Op: isa.ShiftRight, Reg: to, Base: from, Shift: uint8(rotate)},
		isa.Effect{Op: isa.Mask, Reg: to, Base: to, Imm: 2<<(top-rotate) - 1})
}

func (w word) liftRegisters(effects []isa.Effect) []isa.Effect {
	to := w.reg(0)
	switch {
	case w.is(0x7fe0ffe0, 0x2a0003e0): // mov
		return append(effects, isa.Move(to, w.reg(16)))
	case w.is(0x7fe00000, 0x0b000000): // add with a left shift
		return append(effects, isa.Effect{Op: isa.Add, Reg: to, Base: w.reg(5), Index: w.reg(16), Shift: uint8(w.bits(10, 6))})
	case w.is(0x7fe00000, 0x0b200000): // add with an extension
		return append(effects,
			isa.Effect{Op: isa.Extend, Reg: isa.Temp, Base: w.reg(16), Size: 1 << w.bits(13, 2), Signed: w.bits(15, 1) == 1},
			isa.Effect{Op: isa.Add, Reg: w.regOrSP(0), Base: w.regOrSP(5), Index: isa.Temp, Shift: uint8(w.bits(10, 3))})
	case w.is(0x7fe0fc00, 0x6b000000): // subs, cmp
		return append(effects, isa.Effect{Op: isa.Compare, Reg: isa.Flags, Base: w.reg(5), Index: w.reg(16)}, isa.Clobbers(to.Set()))
	case w.is(0x1fe00000, 0x1a400000): // ccmp, ccmn
		return append(effects, isa.Clobbers(isa.Flags.Set()))
	case w.is(0x3f000000, 0x2b000000), w.is(0x7f000000, 0x6a000000): // adds, subs; ands
		return append(effects, isa.Clobbers(to.Set()|isa.Flags.Set()))
	}
	return append(effects, isa.Clobbers(to.Set()))
}

func (w word) liftMemory(effects []isa.Effect) []isa.Effect {
	size, kind := w.bits(30, 2), w.bits(22, 2)
	e := isa.Effect{Op: isa.Load, Reg: w.reg(0), Base: w.regOrSP(5), Size: 1 << size, Signed: kind >= 2}
	if kind == 0 {
		e.Op = isa.Store
	}
	switch {
	case w.is(0x38000000, 0x28000000):
		return w.liftPair(effects)
	case w.is(0x38000000, 0x38000000) && size == 3 && kind == 2: // prfm
		return effects
	case w.is(0x3b000000, 0x39000000):
		e.Imm = int64(w.bits(10, 12)) << size
	case w.is(0x3b200c00, 0x38200800):
		e.Index, e.Shift = w.reg(16), uint8(size*w.bits(12, 1))
	case w.is(0x3b200c00, 0x38000000):
		e.Imm = w.signed(12, 9)
	case w.is(0x3b200400, 0x38000400): // it updates the base
		return append(effects, isa.Clobbers(e.Writes()|e.Base.Set()))
	default:
		return append(effects, isa.Clobbers(e.Writes()))
	}
	return append(effects, e)
}

func (w word) liftPair(effects []isa.Effect) []isa.Effect {
	first := isa.Effect{Op: isa.Store, Reg: w.reg(0), Base: w.regOrSP(5), Size: 4 << w.bits(31, 1)}
	if w.bits(22, 1) == 1 {
		first.Op = isa.Load
	}
	first.Imm = w.signed(15, 7) * int64(first.Size)
	second := first
	second.Reg, second.Imm = w.reg(10), first.Imm+int64(first.Size)
	if w.bits(23, 1) == 1 { // it updates the base
		return append(effects, isa.Clobbers(first.Writes()|second.Writes()), isa.Effect{Op: isa.Add, Reg: first.Base, Base: first.Base, Imm: first.Imm})
	}
	return append(effects, first, second)
}
