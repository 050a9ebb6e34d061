package arm64

import (
	"encoding/binary"
	"strconv"

	"github.com/loopscope/loopscope/internal/code/isa"
)

const (
	framePointer = 29
	stackPointer = 31 // in most encodings the same number means zero
)

// A callee keeps the low halves of v8 to v15, which is all that a caller leaves there.
var callerSaved = isa.Regs{Integer: (1<<19-1|1<<30)<<1 | 1<<isa.Flags, Vector: (1<<48 - 1) &^ 0xff00}

// Convention implements isa.Lifter.
func (Decoder) Convention() isa.Convention {
	return isa.Convention{Stack: isa.GPR(stackPointer), Frame: isa.GPR(framePointer), FirstArgument: isa.GPR(0)}
}

// FromDWARF implements isa.Numbering.
func (Decoder) FromDWARF(n uint64) isa.Reg {
	switch {
	case n < 32:
		return isa.GPR(uint32(n))
	case n-48 < 16:
		return isa.MaskReg(uint32(n))
	case n-64 < 64: // as v0 to v31, and again as z0 to z31
		return isa.VectorReg(uint32(n))
	}
	return isa.Zero
}

// Name implements isa.Numbering.
func (Decoder) Name(r isa.Reg) string {
	switch {
	case r == isa.GPR(stackPointer):
		return "sp"
	case r.IsGPR():
		return "x" + strconv.Itoa(int(r-isa.GPR(0)))
	case r.IsVector():
		return "v" + strconv.Itoa(int(r-isa.VectorReg(0)))
	case r.IsMask():
		return "p" + strconv.Itoa(int(r-isa.MaskReg(0)))
	}
	return ""
}

// Describe implements isa.Describer. It goes by the groups of the encoding,
// which is fast and also covers the extensions that arm64asm lacks.
func (decoder Decoder) Describe(in *isa.Instruction, code []byte, pc uint64) {
	if *in = (isa.Instruction{Inst: decoder.Decode(code, pc)}); in.Flow == isa.Invalid {
		return
	}
	d := describer{in, word(binary.LittleEndian.Uint32(code))}
	switch group := d.bits(25, 4); {
	case group == 0b0010:
		d.sve()
	case group < 0b0100: // SME, or unallocated
	case group&0b0101 == 0b0100:
		d.memory(pc)
	case group&0b1110 == 0b1000:
		d.withImmediate(pc)
	case group&0b1110 == 0b1010:
		d.branchOrSystem()
	case group&0b0111 == 0b0101:
		d.withRegisters()
	case d.bit(28) && !d.bit(30):
		d.scalarFloat()
	default:
		d.simd()
	}
}

// Lift implements isa.Lifter. It passes over floating-point and vector
// instructions, which have no part in a switch, so that it never loads SVE's forms.
func (d Decoder) Lift(effects []isa.Effect, code []byte, pc uint64) []isa.Effect {
	if len(code) < 4 || code[3]&0x0c == 0x0c || code[3]&0x18 == 0 {
		return effects
	}
	var in isa.Instruction
	d.Describe(&in, code, pc)
	return in.AppendEffects(effects)
}

type describer struct {
	*isa.Instruction
	word
}

// size is that of the general registers in most encodings.
func (w word) size() uint16 { return 32 << w.bits(31, 1) }

// regOrSP returns the register at a bit position, where 31 is the stack pointer.
func (w word) regOrSP(low uint) isa.Operand { return isa.Register(isa.GPR(w.bits(low, 5)), w.size()) }

// reg returns the register at a bit position, where 31 is zero.
func (w word) reg(low uint) isa.Operand {
	if w.bits(low, 5) == 31 {
		return isa.Register(isa.Zero, w.size())
	}
	return w.regOrSP(low)
}

// extended returns the register at bit 16 as the option at bit 13 extends it.
func (w word) extended(shift uint32) isa.Operand {
	return isa.Operand{Kind: isa.InRegister, Reg: w.reg(16).Reg, Bits: 8 << w.bits(13, 2), Signed: w.bit(15), Shift: uint8(shift)}
}

func (w word) condition(low uint) isa.Cond {
	return [8]isa.Cond{isa.Equal, isa.GreaterOrEqual, isa.Negative, isa.OtherCond,
		isa.Greater, isa.GreaterOrEqual, isa.Greater, isa.OtherCond}[w.bits(low+1, 3)].NotIf(w.bit(low))
}

func (d describer) compute(op isa.Operation, result isa.Operand, sources ...isa.Operand) {
	d.Op = op
	d.Write(result)
	d.Read(sources...)
}

func (d describer) branchOrSystem() {
	d.Op = isa.OpNone
	switch {
	case d.is(0xfe000000, 0xd6000000):
		if d.Read(d.reg(5)); d.bit(24) { // with a modifier for authentication
			d.Read(d.regOrSP(0))
		}
	case d.is(0xff000000, 0x54000000):
		d.Cond = d.condition(0)
		d.Reads.Add(isa.Flags)
	case d.is(0x7e000000, 0x34000000): // cbz, cbnz
		d.Cond = isa.Equal.NotIf(d.bit(24))
		d.Read(d.reg(0))
		d.ReadImmediate(0)
	case d.Flow == isa.Branch: // tbz, tbnz, cb<cond>
		d.Cond = isa.OtherCond
		d.Read(d.reg(0))
	case d.is(0xffe00000, 0xd5200000): // mrs
		d.compute(isa.OpOther, d.reg(0))
	case d.is(0xffe00000, 0xd5000000):
		d.Read(d.reg(0))
	}
	if d.Flow.IsCall() {
		d.Writes = callerSaved
	}
}

// setFlags turns an instruction whose result is discarded into a comparison.
func (d describer) setFlags() {
	if d.Writes.Add(isa.Flags); d.Result.Reg != isa.Zero {
		return
	}
	switch d.Result = (isa.Operand{}); {
	case d.Op == isa.OpSub:
		d.Op = isa.OpCompare
	case d.Op == isa.OpAdd && d.Sources[1].Kind == isa.Immediate:
		d.Op, d.Imm = isa.OpCompare, -d.Imm
	case d.Op == isa.OpAnd:
		d.Op = isa.OpTest
	}
}

// addOrSubtract is for the encodings in which the stack pointer can take part.
func (d describer) addOrSubtract(second isa.Operand) {
	result := d.regOrSP(0)
	if d.bit(29) {
		result = d.reg(0)
		defer d.setFlags()
	}
	d.compute([2]isa.Operation{isa.OpAdd, isa.OpSub}[d.bits(30, 1)], result, d.regOrSP(5), second)
}

var logic = [4]isa.Operation{isa.OpAnd, isa.OpOr, isa.OpXor, isa.OpAnd}

func (d describer) withImmediate(pc uint64) {
	d.Bits, d.ElementBytes = d.size(), uint8(d.size()/8)
	to, immediate := d.reg(0), isa.Operand{Kind: isa.Immediate}
	switch offset := d.signed(5, 19)<<2 | int64(d.bits(29, 2)); {
	case d.is(0x9f000000, 0x10000000): // adr
		d.Bits, d.Memory.Disp = 64, int64(pc)+offset
		d.compute(isa.OpAddress, isa.Register(to.Reg, 64))
	case d.is(0x9f000000, 0x90000000): // adrp
		d.Imm = int64(pc&^0xfff) + offset<<12
		d.compute(isa.OpPage, to, immediate)
	case d.is(0x1f800000, 0x11000000):
		d.Imm = int64(d.bits(10, 12)) << (12 * d.bits(22, 1))
		d.addOrSubtract(immediate)
	case d.is(0x7f800000, 0x72800000): // movk
		d.Imm = int64(d.bits(5, 16)) << (16 * d.bits(21, 2))
		d.compute(isa.OpOther, to, to, immediate)
	case d.is(0x1f800000, 0x12800000): // movz, movn
		if d.Imm = int64(d.bits(5, 16)) << (16 * d.bits(21, 2)); !d.bit(30) {
			d.Imm = isa.SignExtend(uint64(^d.Imm), uint(d.size()))
		}
		d.compute(isa.OpMove, to, immediate)
	case d.is(0x1f800000, 0x12000000):
		d.logicWithImmediate()
	case d.is(0x3f800000, 0x13000000):
		d.bitfield()
	case d.is(0x1f800000, 0x13000000): // bfm
		d.compute(isa.OpOther, to, to, d.reg(5))
	case d.is(0x1f800000, 0x13800000): // extr
		d.compute(isa.OpOther, to, d.reg(5), d.reg(16))
	case d.bit(22): // smax and its kin
		d.compute(isa.OpOther, to, d.reg(5))
	default: // memory tags
		d.compute(isa.OpOther, d.regOrSP(0), d.regOrSP(5))
	}
}

func (d describer) logicWithImmediate() {
	mask, _ := expandBitmask(d.bits(10, 13))
	switch kind, mask := d.bits(29, 2), isa.SignExtend(mask, uint(d.size())); {
	case kind == 3:
		d.compute(isa.OpAnd, d.reg(0), d.reg(5))
		d.ReadImmediate(mask)
		d.setFlags()
	case kind == 1 && d.reg(5).Reg == isa.Zero:
		d.compute(isa.OpMove, d.regOrSP(0))
		d.ReadImmediate(mask)
	default:
		d.compute(logic[kind], d.regOrSP(0), d.reg(5))
		d.ReadImmediate(mask)
	}
}

// bitfield handles sbfm and ubfm, which are all the extensions and constant shifts.
func (d describer) bitfield() {
	rotate, top := d.bits(16, 6), d.bits(10, 6)
	from := isa.Operand{Kind: isa.InRegister, Reg: d.reg(5).Reg, Bits: uint16(top + 1), Signed: !d.bit(30)}
	switch {
	case rotate == 0:
		d.compute(isa.OpMove, d.reg(0), from)
	case top < rotate:
		d.compute(isa.OpShiftLeft, d.reg(0), from)
		d.ReadImmediate(int64(d.size()) - int64(rotate))
	default:
		d.compute(isa.OpShiftRight, d.reg(0), from)
		d.ReadImmediate(int64(rotate))
	}
}

func (d describer) withRegisters() {
	d.Bits, d.ElementBytes = d.size(), uint8(d.size()/8)
	to, a, b := d.reg(0), d.reg(5), d.reg(16)
	switch {
	case d.is(0x7fe0ffe0, 0x2a0003e0):
		d.compute(isa.OpMove, to, b)
	case d.is(0x1f200000, 0x0b200000):
		d.addOrSubtract(d.extended(d.bits(10, 3)))
	case !d.bit(28):
		d.withShiftedRegister()
	case d.bit(24):
		d.multiply()
	case d.bits(21, 3) == 0b010: // ccmp, ccmn
		if d.compute(isa.OpOther, isa.Operand{}, a); !d.bit(11) {
			d.Read(b)
		}
		d.Reads.Add(isa.Flags)
		d.Writes.Add(isa.Flags)
	case d.bits(21, 3) == 0b100: // csel, and those that also change b
		if d.compute(isa.OpSelect, to, a, b); d.bit(30) || d.bit(10) {
			d.Op = isa.OpOther
		}
		d.Cond = d.condition(12)
		d.Reads.Add(isa.Flags)
	case d.is(0x5fe00000, 0x5ac00000): // one source; pointer authentication reads the result too
		if d.compute(isa.OpOther, to, a); d.bit(16) {
			d.Read(to, d.regOrSP(5))
		}
	case d.is(0x7fe0f800, 0x1ac00800):
		d.compute(isa.OpDiv, to, a, b)
	case d.is(0x7fe0fc00, 0x1ac02000):
		d.compute(isa.OpShiftLeft, to, a, b)
	default:
		if d.compute(isa.OpOther, to, a, b); d.bits(21, 3) == 0 { // with the carry
			d.Reads.Add(isa.Flags)
		}
		if d.bit(29) {
			d.Writes.Add(isa.Flags)
		}
	}
}

func (d describer) withShiftedRegister() {
	op, setsFlags, b := logic[d.bits(29, 2)], d.bits(29, 2) == 3, d.reg(16)
	if d.bit(24) {
		op, setsFlags = [2]isa.Operation{isa.OpAdd, isa.OpSub}[d.bits(30, 1)], d.bit(29)
	}
	switch {
	case d.bits(22, 2) != 0: // shifted right
		op = isa.OpOther
	case d.bit(21):
		op = isa.OpOtherLogic
	default:
		b.Shift = uint8(d.bits(10, 6))
	}
	if d.compute(op, d.reg(0), d.reg(5), b); setsFlags {
		d.setFlags()
	}
}

func (d describer) multiply() {
	a, b, addend := d.reg(5), d.reg(16), d.reg(10)
	if d.bit(21) { // long
		a.Bits, a.Signed, b.Bits, b.Signed = 32, !d.bit(23), 32, !d.bit(23)
	}
	switch {
	case d.bit(22): // the high half, or checked pointers
		d.compute(isa.OpArithmetic, d.reg(0), a, b, choose(d.bit(21), addend, isa.Operand{}))
	case addend.Reg == isa.Zero && !d.bit(15):
		d.compute(isa.OpMul, d.reg(0), a, b)
	default:
		d.compute([2]isa.Operation{isa.OpMulAdd, isa.OpMulSub}[d.bits(15, 1)], d.reg(0), a, b, addend)
	}
}
