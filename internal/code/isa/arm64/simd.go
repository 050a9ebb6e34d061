package arm64

import (
	"math/bits"

	"github.com/loopscope/loopscope/internal/code/isa"
)

func (d describer) vector(low uint) isa.Operand {
	return isa.Register(isa.VectorReg(d.bits(low, 5)), d.Bits)
}

func (d describer) scalarFloat() {
	d.Float, d.ElementBytes = true, [4]uint8{4, 8, 8, 2}[d.bits(22, 2)]
	d.Bits = 8 * uint16(d.ElementBytes)
	to, a, b := d.vector(0), d.vector(5), d.vector(16)
	switch {
	case d.bit(24):
		d.compute(isa.OpMulAdd, to, a, b, d.vector(10))
	case !d.bit(21) || d.bits(10, 6) == 0: // to or from a general register
		op, kind := isa.OpConvert, d.bits(16, 3)
		if kind >= 6 {
			op = isa.OpMove
		}
		if kind>>1 == 1 || kind == 7 {
			d.compute(op, to, d.reg(5))
		} else {
			d.compute(op, d.reg(0), a)
		}
	case d.bits(10, 2) == 2:
		d.compute([16]isa.Operation{isa.OpMul, isa.OpDiv, isa.OpAdd, isa.OpSub, isa.OpMinMax, isa.OpMinMax, isa.OpMinMax, isa.OpMinMax, isa.OpMul}[d.bits(12, 4)], to, a, b)
	case d.bits(10, 2) == 3:
		d.compute(isa.OpSelect, to, a, b)
		d.Cond = d.condition(12)
		d.Reads.Add(isa.Flags)
	case d.bit(10) || d.bits(10, 4) == 0b1000:
		if d.compute(isa.OpCompare, isa.Operand{}, a); d.bit(10) || !d.bit(3) {
			d.Read(b)
		}
		if d.Writes.Add(isa.Flags); d.bit(10) {
			d.Reads.Add(isa.Flags)
		}
	case d.bit(12):
		d.compute(isa.OpConstant, to)
	default:
		d.compute([5]isa.Operation{isa.OpMove, isa.OpOther, isa.OpOther, isa.OpSqrt, isa.OpConvert}[min(d.bits(15, 6), 4)], to, a)
	}
}

// simd describes Advanced SIMD, whose scalar forms mirror the vector ones.
func (d describer) simd() {
	d.Vector, d.Bits, d.ElementBytes = isa.NEON, 64<<d.bits(30, 1), 1<<d.bits(22, 2)
	if d.widens() || d.bit(31) {
		d.Bits = 128
	}
	switch {
	case d.bit(31): // SHA-3 and SHA-512
		threeWay := !d.bit(23) && !d.bit(15) && d.bits(21, 2) != 3
		if d.binary(isa.OpOther, !threeWay && d.bits(21, 3) != 0b100); threeWay {
			d.Read(d.vector(10))
		}
	case d.bit(24) && d.bit(10):
		d.shiftOrConstant()
	case d.bit(24):
		d.byElement()
	case d.bit(21) && d.bit(10):
		d.threeSame(d.bits(11, 5))
	case d.bits(21, 2) == 2 && d.bits(14, 2) == 0 && d.bit(10): // half precision
		d.threeSame(0b11000 | d.bits(11, 3))
		d.ElementBytes = 2
	case !d.bit(21) && d.bit(15) && d.bit(10): // complex numbers, bfloat16, dot products
		d.Float = d.bit(14) && (d.bit(29) || d.bits(11, 3) != 0b110)
		d.binary(choose(!d.Float || !d.bit(13) || d.bit(11), isa.OpMulAdd, isa.OpArithmetic), false)
	case !d.bit(21):
		d.copyOrPermute()
	case d.bits(10, 2) == 2:
		d.twoRegisters()
	default: // three registers of different widths
		opcode := d.bits(12, 4)
		d.ElementBytes *= 2
		d.binary(choose(opcode>>2 == 2, isa.OpMulAdd, isa.OpOther), opcode == 5 || opcode&^2 == 4 && d.bit(30))
	}
	if pairwise := d.bits(17, 8)&0b10011111 == 0b11000 && d.bits(10, 2) == 2; d.bit(28) && pairwise {
		d.Bits = 64 << d.bits(22, 1)
	} else if d.bit(28) {
		d.Vector, d.Bits = isa.Scalar, 8*uint16(d.ElementBytes)
	}
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (d describer) unary(op isa.Operation, updates bool) {
	if d.compute(op, d.vector(0), d.vector(5)); updates {
		d.Read(d.Result)
	}
}

func (d describer) binary(op isa.Operation, updates bool) {
	if d.compute(op, d.vector(0), d.vector(5), d.vector(16)); updates || op == isa.OpMulAdd {
		d.Read(d.Result)
	}
}

// floats notes that the elements are floating-point numbers, whose size is in bit 22.
func (d describer) floats() { d.Float, d.ElementBytes = true, 4<<d.bits(22, 1) }

func (d describer) shiftOrConstant() {
	if d.bits(19, 4) == 0 {
		d.ElementBytes = 0
		if d.compute(isa.OpConstant, d.vector(0)); d.bit(12) && d.bits(14, 2) != 3 { // orr, bic
			d.Op = isa.OpOtherLogic
			d.Read(d.Result)
		}
		return
	}
	opcode := d.bits(11, 5)
	d.ElementBytes = 1 << (bits.Len32(d.bits(19, 4)) - 1)
	if opcode-0b10000 <= 4 {
		d.ElementBytes *= 2
	}
	inserts := opcode == 0b01000 || opcode == 0b01010 && d.bit(29) || opcode>>2 == 0b100 && d.bit(30) && !d.bit(28)
	d.unary(choose(opcode >= 0b10000, isa.OpConvert, isa.OpOther), opcode&^4 == 2 || inserts)
}

func (d describer) copyOrPermute() {
	if !d.bit(10) {
		table := !d.bit(29) && !d.bit(11) && !d.bit(28)
		d.binary(isa.OpShuffle, table && d.bit(12) || d.bit(28))
		for i := range choose(table, d.bits(13, 2)+1, 0) {
			d.Reads.Add(isa.VectorReg(d.bits(5, 5) + i))
		}
		return
	}
	d.ElementBytes = 1 << bits.TrailingZeros32(d.bits(16, 4)|8)
	switch kind := d.bits(11, 4); {
	case d.bit(29): // ins from a lane
		d.unary(isa.OpShuffle, true)
	case kind == 0:
		d.unary(choose(d.bit(28), isa.OpShuffle, isa.OpBroadcast), false)
	case kind == 1:
		d.compute(isa.OpBroadcast, d.vector(0), d.reg(5))
	case kind == 3:
		d.compute(isa.OpShuffle, d.vector(0), d.reg(5), d.vector(0))
	default:
		d.compute(isa.OpShuffle, isa.Register(d.reg(0).Reg, 64), d.vector(5))
	}
}

func (d describer) threeSame(opcode uint32) {
	unsigned, second := d.bit(29), d.bit(23)
	switch op := isa.OpOther; {
	case opcode == 0b00011:
		d.bitwise()
	case opcode < 0b11000:
		switch opcode {
		case 0b10000:
			op = choose(unsigned, isa.OpSub, isa.OpAdd)
		case 0b10010:
			op = isa.OpMulAdd
		case 0b10011:
			op = isa.OpMul
		case 0b01100, 0b01101:
			op = isa.OpMinMax
		case 0b00110, 0b00111, 0b10001:
			op = isa.OpCompare
		}
		d.binary(op, opcode == 0b01111)
	default:
		switch d.floats(); {
		case opcode == 0b11100, opcode == 0b11101 && unsigned, opcode == 0b11111 && unsigned && second:
			op = isa.OpCompare
		case opcode == 0b11001, opcode == 0b11101:
			op = isa.OpMulAdd
		case opcode == 0b11010:
			op = choose(unsigned, isa.OpArithmetic, choose(second, isa.OpSub, isa.OpAdd))
		case opcode == 0b11011:
			op = isa.OpMul
		case opcode == 0b11111:
			op = choose(unsigned, isa.OpDiv, isa.OpArithmetic)
		default:
			op = isa.OpMinMax
		}
		d.binary(op, false)
	}
}

func (d describer) bitwise() {
	d.ElementBytes = 0
	switch kind := d.bits(29, 1)<<2 | d.bits(22, 2); {
	case kind == 2 && d.bits(5, 5) == d.bits(16, 5):
		d.unary(isa.OpMove, false)
	case kind > 4:
		d.binary(isa.OpSelect, true)
	default:
		d.binary([5]isa.Operation{isa.OpAnd, isa.OpOtherLogic, isa.OpOr, isa.OpOtherLogic, isa.OpXor}[kind], false)
	}
}

func (d describer) byElement() {
	opcode, unsigned := d.bits(12, 4), d.bit(29)
	multiplies := opcode == 0b1001 || opcode>>2 >= 2 && opcode < 0b1110 && !unsigned || opcode == 0b1010
	halves := d.bits(22, 2) == 1 && (opcode != 0b1111 || unsigned) && (opcode&0b1001 != 1 || !unsigned)
	if opcode == 0b1001 || opcode&0b1001 == 1 && (unsigned || !d.bit(13)) { // fmul, fmla, fmls, fcmla
		if d.floats(); d.bits(22, 2) == 0 {
			d.ElementBytes, halves = 2, true
		}
	} else if opcode&3 == 0 && d.bit(15) == unsigned || opcode == 0b1111 && !unsigned && d.bit(22) { // fmlal, fmlsl; bfdot, bfmlal
		d.Float, d.ElementBytes, halves = true, 4, opcode != 0b1111 || d.bit(23)
	} else if d.widens() {
		d.ElementBytes *= 2
	}
	if halves { // bit 20 is part of the lane's number
		d.word &^= 1 << 20
	}
	d.binary(choose(multiplies, isa.OpMul, isa.OpMulAdd), false)
}

// twoRegisters covers the instructions with one source, reductions included.
func (d describer) twoRegisters() {
	op, opcode, unsigned := isa.OpOther, d.bits(12, 5), d.bit(29)
	if opcode >= 0b01100 && opcode <= 0b01111 || opcode >= 0b10110 && (opcode != 0b11011 || d.bits(17, 4) != 0b1000) {
		d.floats()
	}
	switch {
	case d.bits(17, 4) == 0b1000:
		op = choose(opcode >= 0b01100 && opcode <= 0b01111 || !d.Float, isa.OpArithmetic, isa.OpOther)
	case opcode <= 1: // rev
		op = isa.OpShuffle
	case opcode == 0b00101 && unsigned && !d.bit(22):
		op = isa.OpOtherLogic
	case d.bit(23) && opcode == 0b11101:
		op = isa.OpEstimate
	case d.bit(23) && opcode == 0b11111 && unsigned:
		op = isa.OpSqrt
	case opcode >= 0b10010:
		if op = isa.OpConvert; !d.Float {
			d.ElementBytes *= 2
		}
	}
	narrows := (opcode == 0b10010 || opcode == 0b10100 || opcode == 0b10110) && d.bit(30) && !d.bit(28)
	d.unary(op, d.bits(17, 4) == 0 && (opcode == 0b00011 || opcode == 0b00110 || narrows) || d.bits(17, 4) == 0b0100)
}

// widens reports whether an instruction reads or writes a whole register
// although its Q bit only chooses its half.
func (w word) widens() bool {
	switch opcode := w.bits(12, 5); {
	case w.bit(24) && w.bit(10): // shifts that narrow or widen
		return w.bits(11, 5)-0b10000 <= 4 && w.bits(19, 4) != 0
	case w.bit(24): // long multiplies by element
		return w.bits(13, 1) == 1 && w.bits(14, 2) != 3 && (!w.bit(29) || !w.bit(12)) ||
			w.bits(22, 2) == 3 && !w.bit(29) && (w.bits(12, 4) == 15 || w.bits(12, 4) == 0) || w.bit(29) && !w.bit(23) && w.bits(12, 4) == 8
	case !w.bit(21) && w.bit(10): // the same, by vector
		return w.bits(11, 5) == 31 && w.bits(22, 2) == 3 || w.bits(11, 5) == 0b11000 && !w.bit(29)
	case w.bit(21) && w.bits(10, 2) == 0: // three registers of different widths
		return true
	case w.bits(17, 5) == 0b10000 && w.bits(10, 2) == 2: // xtn, shll, fcvtn, fcvtl
		return opcode-0b10010 <= 5
	}
	return false
}
