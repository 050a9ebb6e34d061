// Package sass decodes the control flow and the classes of NVIDIA's instructions, from sm_70 on.
//
// NVIDIA does not publish the encoding. What is here was read off nvdisasm's
// listings and is tested against them, so only generations that were checked
// have a decoder.
package sass

import (
	"encoding/binary"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Size is the length of every instruction.
const Size = 16

// Opcodes, without the three bits above them that choose the operands' form.
const (
	opNop          = 0x118
	opCallAbsolute = 0x143
	opCall         = 0x144
	opBranch       = 0x147
	opBranchTable  = 0x149 // BRX
	opJump         = 0x14a // to an absolute address
	opJumpTable    = 0x14c // JMX
	opExit         = 0x14d
	opReturn       = 0x150
	opUniformTable = 0x158 // BRXU
	opUniformJump  = 0x159 // JMXU
	opKill         = 0x15b
	opBreakpoint   = 0x15c // BPT
)

// Operand forms.
const (
	formUniformPredicate = 2
	formImmediate        = 4
)

const (
	alwaysTrue = 7 // the predicate PT, not negated
	trapMode   = 3 // BPT.TRAP

	// Bits 32 and 33 of a branch: from this value on, it depends on whether the warp has diverged.
	ifDiverged = 2
)

// A Decoder decodes one generation. It sees an instruction alone: an absolute
// target is filled in at load time, so such a call or jump counts as indirect.
type Decoder struct {
	generation int
}

// New returns the decoder for a generation, such as 80 for sm_80, if there is one.
func New(generation int) (Decoder, bool) {
	checked := []int{70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121}
	return Decoder{generation}, slices.Contains(checked, generation)
}

type word struct{ low, high uint64 }

func (w word) opcode() uint64 { return w.low & 0x1ff }
func (w word) form() uint64   { return w.low >> 9 & 7 }

// predicated reports whether the guard ("@P0") or the predicate operand can be false.
func (w word) predicated() bool { return w.low>>12&15 != alwaysTrue || w.high>>23&15 != alwaysTrue }

func (w word) hasUniformOperand() bool { return w.high>>27&1 != 0 }

// Decode implements isa.Decoder.
//
// The convergence barriers (BSSY, BSYNC, BREAK, WARPSYNC) only make threads
// wait for each other: every thread goes on to the next instruction.
func (d Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < Size {
		return isa.Truncated(code)
	}
	w := word{binary.LittleEndian.Uint64(code), binary.LittleEndian.Uint64(code[8:])}
	transfer := isa.Inst{Len: Size, Predicated: w.predicated()}
	switch w.opcode() {
	case opBranch:
		return d.branch(w, pc)
	case opCall:
		transfer.Flow = isa.IndirectCall
		if w.form() == formImmediate && !w.hasUniformOperand() {
			transfer.Flow, transfer.Target = isa.Call, d.target(w, pc)
		}
	case opCallAbsolute:
		transfer.Flow = isa.IndirectCall
	case opBranchTable, opUniformTable, opJumpTable, opUniformJump:
		transfer.Flow = isa.IndirectJump
	case opJump:
		transfer.Flow, transfer.Predicated = isa.IndirectJump, w.conditional()
	case opExit, opReturn, opKill:
		transfer.Flow = isa.Return
	case opBreakpoint:
		if w.high>>20&7 != trapMode {
			return isa.Inst{Len: Size}
		}
		transfer.Flow, transfer.Predicated = isa.Trap, w.low>>12&15 != alwaysTrue
	case opNop:
		return isa.Inst{Len: Size, Flow: isa.Nop}
	default:
		return isa.Inst{Len: Size}
	}
	return transfer
}

// conditional reports whether a branch or a jump may not be taken.
func (w word) conditional() bool {
	return w.predicated() || w.low>>32&3 >= ifDiverged || w.form() == formUniformPredicate && w.low>>24&15 != alwaysTrue
}

func (d Decoder) branch(w word, pc uint64) isa.Inst {
	inst := isa.Inst{Len: Size, Flow: isa.Jump, Target: d.target(w, pc)}
	if w.conditional() {
		inst.Flow = isa.Branch
	}
	return inst
}

// target adds a count of 4-byte units, in bits 34 to 81, to the next instruction's address.
func (d Decoder) target(w word, pc uint64) uint64 {
	units := isa.SignExtend(w.low>>34|w.high<<30, 48)
	if d.generation >= 90 { // the low 8 bits stand apart
		units = units<<8 | int64(w.low>>16&0xff)
	}
	return pc + Size + uint64(4*units)
}
