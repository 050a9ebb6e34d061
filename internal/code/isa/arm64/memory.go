package arm64

import "github.com/loopscope/loopscope/internal/code/isa"

func (d describer) memory(pc uint64) {
	m, simd := &d.Memory, d.bit(26)
	d.Op, m.Base = isa.OpMove, d.regOrSP(5).Reg
	switch class := d.bits(28, 2); {
	case class == 0 && simd:
		d.structures()
	case class == 0:
		d.exclusiveOrOrdered()
	case class == 1 && !d.bit(24): // from a literal
		m.Base, m.Disp = isa.Zero, int64(pc)+4*d.signed(5, 19)
		if kind := d.bits(30, 2); simd {
			d.transfer(true, 2+kind, false)
			d.Vector, m.Whole = isa.Scalar, false // a constant, which scalar code needs too
		} else if d.Op = isa.OpNone; kind != 3 {
			d.transfer(true, 2+kind&1, kind == 2)
		}
	case class == 1 && (d.bit(21) || d.bits(10, 2) != 0 || simd): // memory tags, block copies
		d.Op, *m = isa.OpUnknown, isa.Memory{}
		d.Writes.Add(d.reg(0).Reg)
	case class == 2:
		d.pair()
	case class == 3 && !simd && !d.bit(24) && d.bit(21) && d.bits(10, 2) != 2:
		d.atomic()
	default:
		d.single(class == 1)
	}
	d.Address()
}

// transferred returns the register that is loaded or stored.
func (d describer) transferred(low uint) isa.Reg {
	if d.bit(26) {
		return isa.VectorReg(d.bits(low, 5))
	}
	return d.reg(low).Reg
}

// transfer moves 1<<size bytes between memory and the register at bit 0.
func (d describer) transfer(load bool, size uint32, signed bool) {
	m := &d.Memory
	m.Load, m.Store, m.Bytes = load, !load, 1<<size
	d.Bits, d.ElementBytes = 8<<size, 1<<size
	if size >= 4 {
		d.Vector, d.ElementBytes, m.Whole = isa.NEON, 0, true
	}
	reg, memory := isa.Register(d.transferred(0), d.Bits), isa.Operand{Kind: isa.InMemory, Bits: d.Bits, Signed: signed}
	if !load {
		d.compute(isa.OpMove, memory, reg)
		return
	}
	if !d.bit(26) {
		reg.Bits = 64
	}
	d.compute(isa.OpMove, reg, memory)
}

// alsoTransfer adds a register to those that are loaded or stored.
func (d describer) alsoTransfer(r isa.Reg) {
	if d.Memory.Load {
		d.Writes.Add(r)
	} else {
		d.Reads.Add(r)
	}
}

func (d describer) single(ordered bool) {
	m, size, kind := &d.Memory, d.bits(30, 2), d.bits(22, 2)
	switch {
	case d.bit(26):
		size |= kind & 2 << 1
		d.transfer(kind&1 != 0, min(size, 4), false)
	case size == 3 && kind == 2 && !ordered: // prfm
		d.Op = isa.OpNone
	default:
		d.transfer(kind != 0, size, kind >= 2)
	}
	switch {
	case d.bit(24) && !ordered:
		m.Disp = int64(d.bits(10, 12)) << size
	case d.bit(21):
		m.Index = d.extended(size * d.bits(12, 1))
	default:
		d.offset(d.signed(12, 9), d.bits(10, 2))
	}
}

// offset applies an indexing mode: 1 updates the base afterwards, and 3 before.
func (d describer) offset(offset int64, mode uint32) {
	if mode != 1 {
		d.Memory.Disp = offset
	}
	if mode&1 != 0 {
		d.Memory.Step = offset
	}
}

func (d describer) pair() {
	size := 2 + d.bits(31, 1)
	if d.bit(26) {
		size = min(2+d.bits(30, 2), 4)
	} else if d.bits(30, 2) == 1 && !d.bit(22) { // stgp
		size = 4
		defer func() { d.Vector, d.Memory.Whole = isa.Scalar, false }()
	}
	d.transfer(d.bit(22), size, !d.bit(26) && d.bit(30))
	d.offset(d.signed(15, 7)<<size, d.bits(23, 2))
	d.Second, d.Memory.Bytes = d.transferred(10), 2<<size
	d.alsoTransfer(d.Second)
}

func (d describer) exclusiveOrOrdered() {
	m, other := &d.Memory, d.reg(16).Reg
	d.transfer(d.bit(22), d.bits(30, 2), false)
	switch {
	case d.bit(21) && (d.bit(23) || !d.bit(31)): // compare and swap
		d.Op, d.Result, d.Writes, m.Load, m.Store, m.Atomic = isa.OpOther, isa.Operand{}, isa.Regs{}, true, true, true
		d.compute(isa.OpOther, d.reg(16), d.reg(16), d.reg(0))
		if !d.bit(23) { // of a pair
			d.Writes.Add(other + 1)
			d.Reads.Add(d.reg(0).Reg + 1)
		}
		return
	case !d.bit(23) && !d.bit(22): // an exclusive store gives a status
		d.Op, m.Atomic = isa.OpOther, true
		d.Writes.Add(other)
	}
	if d.bit(21) {
		d.Op = isa.OpOther
		d.alsoTransfer(d.reg(10).Reg)
	}
}

func (d describer) atomic() {
	m := &d.Memory
	switch d.transfer(true, d.bits(30, 2), false); {
	case d.bit(10): // ldraa
		d.offset((d.signed(22, 1)<<9|int64(d.bits(12, 9)))<<3, 3*d.bits(11, 1))
	case d.bits(12, 4) != 0b1100: // not ldapr
		d.Op, m.Store, m.Atomic = isa.OpOther, true, true
		d.Read(d.reg(16))
	}
}

// structures handles ld1 to ld4 and their stores: of whole registers, of one lane, or to every lane.
func (d describer) structures() {
	m, opcode := &d.Memory, d.bits(12, 4)
	d.transfer(d.bit(22), 3+d.bits(30, 1), false)
	d.Vector, d.ElementBytes, m.Whole = isa.NEON, 1<<d.bits(10, 2), !d.bit(24)
	registers := uint32("4-4-3-312-2-----"[opcode] - '0')
	if m.Whole {
		if opcode&3 == 0 {
			m.Interleave = uint8(registers & 7)
		}
	} else if registers = (d.bits(13, 1)<<1 | d.bits(21, 1)) + 1; opcode>>2 == 3 {
		d.Op, m.Bytes = isa.OpBroadcast, uint16(d.ElementBytes)
	} else {
		d.ElementBytes = 1 << (opcode>>2 + opcode>>3&d.bits(10, 1))
		if d.Op, m.Bytes = isa.OpShuffle, uint16(d.ElementBytes); m.Load {
			defer func() { d.Reads.Vector |= d.Writes.Vector }() // the other lanes stay
		}
	}
	registers &= 7
	m.Bytes *= uint16(registers)
	for i := range registers {
		d.alsoTransfer(isa.VectorReg(d.bits(0, 5) + i))
	}
	if d.bit(23) {
		if m.By = d.reg(16).Reg; m.By == isa.Zero {
			m.Step = int64(m.Bytes)
		}
	}
}
