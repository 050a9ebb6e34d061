package isa

// A Lifter is a Decoder that can also say what an instruction does to the
// integer registers, as far as finding a jump table needs. One analysis of
// those effects then serves every instruction set.
type Lifter interface {
	Decoder
	// Lift appends the effects of the first instruction of code, in order.
	Lift(effects []Effect, code []byte, pc uint64) []Effect
	Convention() Convention
}

// A Convention names the registers that have a role in calls.
type Convention struct {
	Stack, Frame, FirstArgument Reg
	// PushesFrame says that a procedure which keeps a frame pointer sets it
	// right after it pushes the old one.
	PushesFrame bool
}

// A ThunkFinder is a Decoder for an instruction set whose compilers can replace
// indirect jumps and returns by sequences that defeat speculation.
type ThunkFinder interface {
	// Thunk reports whether code starts with such a sequence. It returns the
	// instruction that it stands for, with the whole sequence's length, and the
	// register through which an IndirectJump goes.
	Thunk(code []byte) (inst Inst, via Reg, ok bool)
	// NamedThunk is Thunk for a sequence of which only the link name is known.
	NamedThunk(link string) (flow Flow, via Reg, ok bool)
}

// An Op is the kind of an Effect. "Sum" is Base + Index<<Shift + Imm.
type Op uint8

// The operations.
const (
	Clobber    Op = iota // the registers in the RegSet Imm get unknown values
	Add                  // Reg = sum
	Address              // Reg = Imm, an address computed from the PC
	Page                 // Reg = Imm, the upper part of such an address
	Load                 // Reg = the Size bytes at sum, extended as Signed says
	Store                // the memory at sum = Reg
	Extend               // Reg = the low Size bytes of Base, extended as Signed says
	Mask                 // Reg = Base & Imm
	ShiftRight           // Reg = Base >> Shift
	Compare              // the flags Reg = Base compared with Index + Imm
	BranchIf             // the branch is taken if the flags Base show Cond
	Goto                 // jump to Base
)

// An Effect is one step of an instruction.
type Effect struct {
	Imm         int64
	Op          Op
	Reg         Reg
	Base, Index Reg
	Shift       uint8
	Size        uint8
	Signed      bool
	Cond        Cond
}

// Clobbers returns the effect that makes regs unknown.
func Clobbers(regs RegSet) Effect { return Effect{Op: Clobber, Imm: int64(regs)} }

// Move returns the effect that copies a register.
func Move(to, from Reg) Effect { return Effect{Op: Add, Reg: to, Base: from} }

// Writes returns the registers that e changes.
func (e *Effect) Writes() RegSet {
	switch e.Op {
	case Clobber:
		return RegSet(e.Imm)
	case Store:
		return 0
	}
	return e.Reg.Set()
}

// Addresses follows the registers that hold known addresses through straight-line code.
type Addresses struct {
	known  RegSet
	values [64]uint64 // by Reg
}

// Apply steps over e. It returns the address that e computes or loads from, if
// that is known and is more than the upper part of one.
func (a *Addresses) Apply(e Effect) (addr uint64, ok bool) {
	addr = a.values[e.Base&63] + uint64(e.Imm)
	switch e.Op {
	case Address:
		ok = true
	case Add, Load:
		ok = e.Index == Zero && (a.known&e.Base.Set() != 0 || e.Op == Load && e.Base == Zero)
	}
	upperPart := e.Op == Page || ok && e.Op == Add && e.Imm&0xffff == 0
	a.known &^= e.Writes()
	if upperPart && e.Reg != Zero {
		a.known |= e.Reg.Set()
		a.values[e.Reg&63] = addr
	}
	return addr, ok && (!upperPart || e.Imm == 0)
}
