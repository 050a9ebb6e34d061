package x86

import (
	"math/bits"

	"github.com/loopscope/loopscope/internal/code/isa"
)

const (
	rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi = 0, 1, 2, 3, 4, 5, 6, 7

	callerSaved = 1<<rax | 1<<rcx | 1<<rdx | 1<<rsi | 1<<rdi | 0xffff0f00
)

// Convention implements isa.Lifter for the System V ABI.
func (Decoder) Convention() isa.Convention {
	return isa.Convention{Stack: isa.GPR(rsp), Frame: isa.GPR(rbp), FirstArgument: isa.GPR(rdi)}
}

// Lift implements isa.Lifter.
func (Decoder) Lift(effects []isa.Effect, code []byte, pc uint64) []isa.Effect {
	l := lifter{Fields: Parse(code), effects: effects}
	l.next = pc + uint64(l.Len)
	if l.Flow != isa.Invalid && (l.Scheme != Legacy || !l.transfer() && !l.move() && !l.arithmetic()) {
		l.emit(isa.Clobbers(l.written()))
	}
	return l.effects
}

type lifter struct {
	Fields
	next    uint64
	effects []isa.Effect
}

func (l *lifter) emit(e isa.Effect) { l.effects = append(l.effects, e) }

func gpr(n uint8) isa.Reg {
	if n >= RIP {
		return isa.Zero
	}
	return isa.GPR(uint32(n))
}

func (l *lifter) key() int { return int(l.Map)<<8 | int(l.Opcode) }

func (l *lifter) size() uint8 {
	switch {
	case l.W:
		return 8
	case l.Narrow:
		return 2
	}
	return 4
}

// memory returns an effect whose sum is the address of the memory operand.
func (l *lifter) memory(op isa.Op, reg isa.Reg) isa.Effect {
	e := isa.Effect{Op: op, Reg: reg, Base: gpr(l.Base), Index: gpr(l.Index), Imm: int64(l.Disp)}
	if e.Index != isa.Zero {
		e.Shift = uint8(bits.TrailingZeros8(l.Scale))
	}
	if l.Base == RIP {
		e.Imm += int64(l.next)
	}
	return e
}

// read puts size bytes of the r/m operand into to.
func (l *lifter) read(to isa.Reg, size uint8, signed bool) {
	switch highByte := size == 1 && !l.REX && l.RM >= 4; {
	case l.Mod != 3:
		e := l.memory(isa.Load, to)
		e.Size, e.Signed = size, signed
		l.emit(e)
	case highByte:
		l.emit(isa.Effect{Op: isa.ShiftRight, Reg: to, Base: gpr(l.RM - 4), Shift: 8})
	default:
		l.emit(isa.Effect{Op: isa.Extend, Reg: to, Base: gpr(l.RM), Size: size, Signed: signed})
	}
}

// conditions is indexed by the low four bits of a conditional jump's opcode.
var conditions = map[uint8]isa.Cond{
	0x2: isa.Less, 0x3: isa.GreaterOrEqual, 0x6: isa.LessOrEqual, 0x7: isa.Greater,
	0xc: isa.Less, 0xd: isa.GreaterOrEqual, 0xe: isa.LessOrEqual, 0xf: isa.Greater,
}

func (l *lifter) transfer() bool {
	switch l.Flow {
	case isa.Next:
		return false
	case isa.Call, isa.IndirectCall:
		l.emit(isa.Clobbers(isa.GPRs(callerSaved) | isa.Flags.Set()))
	case isa.IndirectJump:
		l.read(isa.Temp, 8, false)
		l.emit(isa.Effect{Op: isa.Goto, Base: isa.Temp})
	case isa.Branch:
		if cond, ordering := conditions[l.Opcode&15]; ordering && l.Opcode < 0x90 {
			l.emit(isa.Effect{Op: isa.BranchIf, Base: isa.Flags, Cond: cond})
		}
	}
	return true
}

func (l *lifter) move() bool {
	reg := gpr(l.Reg)
	switch key := l.key(); {
	case key == 0x8b:
		l.read(reg, l.size(), false)
	case key == 0x89 && l.Mod == 3:
		l.emit(isa.Effect{Op: isa.Extend, Reg: gpr(l.RM), Base: reg, Size: l.size()})
	case key == 0x89, key == 0x88 && l.Mod != 3:
		l.emit(l.memory(isa.Store, reg))
	case key == 0x8a:
		l.read(reg, 1, false)
	case key == 0x63:
		l.read(reg, 4, true)
	case key == 0x1b6, key == 0x1b7, key == 0x1be, key == 0x1bf:
		l.read(reg, 1+l.Opcode&1, l.Opcode&8 != 0)
	case key == 0x98:
		l.emit(isa.Effect{Op: isa.Extend, Reg: gpr(rax), Base: gpr(rax), Size: l.size() / 2, Signed: true})
	case key == 0x8d && l.Base == RIP:
		l.emit(l.memory(isa.Address, reg))
	case key == 0x8d:
		l.emit(l.memory(isa.Add, reg))
	case key&^7 == 0xb8, key == 0xc7 && l.Mod == 3:
		l.emit(isa.Effect{Op: isa.Add, Reg: gpr(l.RM), Imm: l.Imm})
	case key == 0xc7:
		l.emit(isa.Effect{Op: isa.Add, Reg: isa.Temp, Imm: l.Imm})
		l.emit(l.memory(isa.Store, isa.Temp))
	default:
		return false
	}
	return true
}

// The operations of the arithmetic opcodes that matter here.
const opAdd, opAnd, opSub, opXor, opCmp = 0, 4, 5, 6, 7

func (l *lifter) arithmetic() bool {
	switch key := l.key(); {
	case key == 0x80, key == 0x81, key == 0x83:
		return l.withImmediate(l.Reg & 7)
	case key < 0x40 && key&6 == 4: // on the accumulator
		l.Mod, l.RM = 3, rax
		return l.withImmediate(l.Opcode >> 3)
	case key == 0x03:
		l.read(isa.Temp, l.size(), false)
		l.emit(isa.Effect{Op: isa.Add, Reg: gpr(l.Reg), Base: gpr(l.Reg), Index: isa.Temp})
	case l.Mod != 3:
		return false
	case key == 0x01:
		l.emit(isa.Effect{Op: isa.Add, Reg: gpr(l.RM), Base: gpr(l.RM), Index: gpr(l.Reg)})
	case key == opXor<<3|1 && l.Reg == l.RM:
		l.emit(isa.Move(gpr(l.RM), isa.Zero))
	case key == 0xc1 && l.Reg&7 == 4:
		l.emit(isa.Effect{Op: isa.Add, Reg: gpr(l.RM), Index: gpr(l.RM), Shift: uint8(l.Imm & 63)})
	default:
		return false
	}
	l.emit(isa.Clobbers(isa.Flags.Set()))
	return true
}

func (l *lifter) withImmediate(op uint8) bool {
	size, imm := l.size(), l.Imm
	if l.Opcode&1 == 0 {
		size, imm = 1, imm&0xff
	}
	flags := isa.Clobbers(isa.Flags.Set())
	if op == opCmp || op == opSub {
		l.read(isa.Temp, size, false)
		flags = isa.Effect{Op: isa.Compare, Reg: isa.Flags, Base: isa.Temp, Imm: imm}
	}
	result := isa.Effect{Op: isa.Add, Reg: gpr(l.RM), Base: gpr(l.RM), Imm: imm}
	switch {
	case op == opCmp:
		l.emit(flags)
		return true
	case l.Mod != 3 || op != opAdd && op != opSub && op != opAnd:
		return false
	case op == opSub:
		result.Imm = -imm
	case op == opAnd:
		result.Op = isa.Mask
	}
	l.emit(flags)
	l.emit(result)
	return true
}

// legacyWrites says which general registers each opcode of the one-byte and 0F
// maps may write, laid out like legacyForms:
//
//	r  ModRM's reg         m  ModRM's r/m, or the opcode's register     x  both
//	a  rax and rdx         s  those of string and system instructions   p  m and the stack pointer
//	g  as ModRM's reg field decides          .  none                    f  only the flags
//
// A capital letter writes the flags too.
const legacyWrites = "" +
	"MMRRAA..MMRRAA.." + // 00
	"MMRRAA..MMRRAA.." + // 10
	"MMRRAA..MMRRAA.." + // 20
	"MMRRAA..ffffff.." + // 30
	"................" + // 40
	"........pppppppp" + // 50
	"...r.....R.Rssss" + // 60
	"................" + // 70
	"MM.Mffxxmmrrmr.p" + // 80
	".mmmmmmmaa...ffa" + // 90
	"aa..ssSSffssssSS" + // a0
	"mmmmmmmmmmmmmmmm" + // b0
	"MM....mm.p...S.." + // c0
	"MMMM...a...f...f" + // d0
	"....aa......aa.." + // e0
	".....fGGff....MG" + // f0

	"mSRR.S.........." + // 0f 00
	"................" + // 0f 10
	"mm..........rrff" + // 0f 20
	".aaa...S........" + // 0f 30
	"rrrrrrrrrrrrrrrr" + // 0f 40
	"r..............." + // 0f 50
	"................" + // 0f 60
	"........m.....g." + // 0f 70
	"................" + // 0f 80
	"mmmmmmmmmmmmmmmm" + // 0f 90
	"..SfMM.....MMM.R" + // 0f a0
	"XXrMrrrrR.GMRRrr" + // 0f b0
	"XX...r.Mmmmmmmmm" + // 0f c0
	".......r........" + // 0f d0
	"................" + // 0f e0
	"................" //   0f f0

// written returns the registers that an instruction with no other model writes.
func (l *lifter) written() isa.RegSet {
	var rm isa.RegSet
	if l.Mod == 3 || !l.HasModRM {
		rm = gpr(l.RM).Set()
	}
	if l.Scheme != Legacy || l.Map > 1 {
		return l.writtenByExtension(rm)
	}
	letter, flags := legacyWrites[l.key()], isa.RegSet(0)
	if letter == 'f' || letter >= 'A' && letter <= 'Z' {
		flags = isa.Flags.Set()
	}
	switch letter | 0x20 {
	case 'r':
		return flags | gpr(l.Reg).Set()
	case 'm':
		return flags | rm
	case 'x':
		return flags | rm | gpr(l.Reg).Set()
	case 'a':
		if l.Map == 0 && l.Opcode < 0x40 {
			return flags | isa.GPRs(1<<rax)
		}
		return flags | isa.GPRs(1<<rax|1<<rdx)
	case 's':
		return flags | isa.GPRs(1<<rax|1<<rcx|1<<rsi|1<<rdi)
	case 'p':
		return rm | isa.GPRs(1<<rsp)
	case 'g':
		return flags | l.writtenByGroup(rm)
	}
	return flags
}

func (l *lifter) writtenByGroup(rm isa.RegSet) isa.RegSet {
	switch key, op := l.key(), l.Reg&7; {
	case key&^1 == 0xf6 && op >= 4: // mul, div
		return isa.GPRs(1<<rax | 1<<rdx)
	case key&^1 == 0xf6 && op < 2, key == 0xff && op > 1, key == 0x1ba && op == 4: // test, push, bt
		return 0
	case key == 0x17e && l.Prefix == 0xf3: // movq between vector registers
		return 0
	}
	return rm
}

// writtenByExtension knows the few instructions in the vector encodings and
// the three-byte maps whose result is an integer.
func (l *lifter) writtenByExtension(rm isa.RegSet) isa.RegSet {
	reg := gpr(l.Reg).Set()
	switch key := l.key(); {
	case l.Map == 4 && l.Broadcast: // APX with a new destination
		return gpr(l.V).Set() | isa.Flags.Set()
	case l.Map == 4:
		return reg | rm | isa.Flags.Set()
	case key == 0x2f3:
		return gpr(l.V).Set() | isa.Flags.Set()
	case key >= 0x2f0 && key <= 0x2f7, key == 0x3f0:
		return reg
	case key == 0x12c, key == 0x12d, key == 0x150, key == 0x193, key == 0x1c5, key == 0x1d7:
		return reg
	case key == 0x17e && l.Prefix != 0xf3, key >= 0x314 && key <= 0x317:
		return rm
	case key == 0x12e, key == 0x12f, key == 0x198, key == 0x199, key == 0x217:
		return isa.Flags.Set()
	}
	return 0
}
