package isa

// AppendEffects appends what the instruction does to the integer registers.
func (in *Instruction) AppendEffects(effects []Effect) []Effect {
	l := lifter{*in, effects, in.Writes.Integer}
	l.lift()
	if m := &in.Memory; m.Step != 0 {
		l.clobber(l.unmodelled &^ m.Base.Set())
		l.emit(Effect{Op: Add, Reg: m.Base, Base: m.Base, Imm: m.Step})
	}
	l.clobber(l.unmodelled)
	return l.effects
}

type lifter struct {
	Instruction // a copy, or else the caller's would escape to the heap
	effects     []Effect
	unmodelled  RegSet // written, but by no effect so far
}

func (l *lifter) emit(e Effect) {
	l.effects, l.unmodelled = append(l.effects, e), l.unmodelled&^e.Writes()
}

func (l *lifter) clobber(regs RegSet) {
	if regs != 0 {
		l.emit(Clobbers(regs))
	}
}

func (l *lifter) lift() {
	a, b := l.Sources[0], l.Sources[1]
	switch {
	case l.Flow == IndirectJump:
		l.emit(Effect{Op: Goto, Base: l.inRegister(a)})
	case l.Flow == Branch && l.Cond.Orders() && l.Reads.Has(Flags):
		l.emit(Effect{Op: BranchIf, Base: Flags, Cond: l.Cond})
	case l.Float || l.Vector != Scalar || l.Memory.Step != 0 || a.Reg >= firstVector || l.Result.Reg >= firstVector:
	case l.Op == OpMove && l.Result.Kind == InMemory:
		l.access(Store, l.inRegister(a), 0, false)
	case l.Op == OpCompare, l.Op == OpSub && l.Writes.Has(Flags) && l.Result.Kind == InRegister:
		l.compare(a, b)
		fallthrough
	default:
		if l.Result.Kind == InRegister && !l.Result.High {
			l.compute(l.Result.Reg, a, b)
		}
	}
}

func (l *lifter) compare(a, b Operand) {
	switch {
	case b.Kind == Immediate && a.Bits == 8:
		l.emit(Effect{Op: Compare, Reg: Flags, Base: l.inRegister(a), Imm: l.Imm & 0xff})
	case b.Kind == Immediate:
		l.emit(Effect{Op: Compare, Reg: Flags, Base: l.inRegister(a), Imm: l.Imm})
	case a.Kind == InRegister && b == Register(b.Reg, a.Bits) && !a.High:
		l.emit(Effect{Op: Compare, Reg: Flags, Base: a.Reg, Index: b.Reg})
	}
}

func (l *lifter) compute(to Reg, a, b Operand) {
	constant := b.Kind == Immediate
	switch {
	case l.Op == OpMove:
		l.move(to, a)
	case l.Op == OpPage:
		l.emit(Effect{Op: Page, Reg: to, Imm: l.Imm})
	case l.Op == OpAddress && l.Memory.Base == Zero && l.Memory.Index.Reg == Zero:
		l.emit(Effect{Op: Address, Reg: to, Imm: l.Memory.Disp})
	case l.Op == OpAddress:
		l.emit(l.sum(Add, to))
	case a.Kind != InRegister || a.High:
	case l.Op == OpAdd && constant:
		l.emit(Effect{Op: Add, Reg: to, Base: a.Reg, Imm: l.Imm})
	case l.Op == OpAdd:
		shift := b.Shift
		if b.Shift = 0; b.Bits < l.Bits || b.Kind == InMemory {
			l.move(Temp, b)
			b.Reg = Temp
		}
		l.emit(Effect{Op: Add, Reg: to, Base: a.Reg, Index: b.Reg, Shift: shift})
	case !constant:
	case l.Op == OpSub:
		l.emit(Effect{Op: Add, Reg: to, Base: a.Reg, Imm: -l.Imm})
	case l.Op == OpAnd:
		l.emit(Effect{Op: Mask, Reg: to, Base: a.Reg, Imm: l.Imm})
	case l.Op == OpShiftLeft:
		l.emit(Effect{Op: Add, Reg: to, Index: a.Reg, Shift: uint8(l.Imm & 63)})
	case l.Op == OpShiftRight && l.Imm < int64(a.Bits):
		l.emit(Effect{Op: ShiftRight, Reg: to, Base: a.Reg, Shift: uint8(l.Imm & 63)})
		l.emit(Effect{Op: Mask, Reg: to, Base: to, Imm: 1<<(a.Bits-uint16(l.Imm&63)) - 1})
	}
}

func (l *lifter) move(to Reg, from Operand) {
	switch {
	case from.Kind == Immediate:
		l.emit(Effect{Op: Add, Reg: to, Imm: l.Imm})
	case from.Kind == InMemory:
		l.access(Load, to, uint8(from.Bits/8), from.Signed)
	case from.High:
		l.emit(Effect{Op: ShiftRight, Reg: to, Base: from.Reg, Shift: 8})
	case from.Bits == 64:
		l.emit(Move(to, from.Reg))
	case from.Bits == 8 || from.Bits == 16 || from.Bits == 32:
		l.emit(Effect{Op: Extend, Reg: to, Base: from.Reg, Size: uint8(from.Bits / 8), Signed: from.Signed})
	default:
		l.emit(Effect{Op: Mask, Reg: to, Base: from.Reg, Imm: 1<<from.Bits - 1})
	}
}

// inRegister returns a register that holds an operand.
func (l *lifter) inRegister(o Operand) Reg {
	if o.Kind == InRegister && !o.High {
		return o.Reg
	}
	l.move(Temp, o)
	return Temp
}

func (l *lifter) sum(op Op, reg Reg) Effect {
	m := &l.Memory
	return Effect{Op: op, Reg: reg, Base: m.Base, Index: m.Index.Reg, Shift: m.Index.Shift, Imm: m.Disp}
}

func (l *lifter) access(op Op, reg Reg, size uint8, signed bool) {
	e := l.sum(op, reg)
	e.Size, e.Signed = size, signed
	if l.emit(e); l.Second != Zero {
		e.Reg, e.Imm = l.Second, e.Imm+int64(l.Memory.Bytes/2)
		l.emit(e)
	}
}
