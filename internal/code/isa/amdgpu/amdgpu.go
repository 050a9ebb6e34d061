// Package amdgpu decodes the lengths, control flow and classes of AMD's instructions:
// GFX9, which is Vega and the CDNA accelerators, and RDNA 3 and 4.
package amdgpu

import (
	"bytes"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// IsPadding reports whether code starts with a word that fills the space
// between functions: s_nop 0 or, on RDNA, s_code_end.
func IsPadding(code []byte) bool {
	return bytes.HasPrefix(code, []byte{0, 0, 0x80, 0xbf}) || bytes.HasPrefix(code, []byte{0, 0, 0x9f, 0xbf})
}

// A Decoder decodes the code of one file.
type Decoder struct {
	*family
	at func(addr uint64) []byte
}

// flowOpcodes are those of the scalar instructions that bear on control flow. RDNA renumbered them.
type flowOpcodes struct {
	jump, trap uint32      // SOPP
	branches   [][2]uint32 // SOPP; both ends of each range are included
	ends       [3]uint32   // SOPP: s_endpgm and its variants

	getPC, setPC, swapPC, returnFromTrap uint32 // SOP1
	setRegisterLiteral, call             uint32 // SOPK
}

var (
	gfx9Flow = flowOpcodes{
		jump: 2, trap: 18, branches: [][2]uint32{{4, 9}, {23, 26}}, ends: [3]uint32{1, 27, 30},
		getPC: 28, setPC: 29, swapPC: 30, returnFromTrap: 31, setRegisterLiteral: 20, call: 21,
	}
	rdnaFlow = flowOpcodes{
		jump: 32, trap: 16, branches: [][2]uint32{{33, 42}}, ends: [3]uint32{48, 49, 50},
		getPC: 71, setPC: 72, swapPC: 73, returnFromTrap: 74, setRegisterLiteral: 19, call: 20,
	}
)

func (f *family) flowOpcodes() *flowOpcodes {
	if f.generation == 9 {
		return &gfx9Flow
	}
	return &rdnaFlow
}

// Decode implements isa.Decoder.
func (d *Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < 4 {
		return isa.Truncated(code)
	}
	word := wordAt(code, 0)
	format := d.formatOf(word)
	if format == nil {
		return isa.Inst{Len: 4, Flow: isa.Invalid}
	}
	inst := isa.Inst{Len: d.length(format, code)}
	if int(inst.Len) > len(code) {
		return isa.Truncated(code)
	}
	switch op := format.opcode(word); {
	case format.id == sopp:
		inst.Flow = d.programFlow(op, word)
	case format.id == sop1:
		inst.Flow, inst.Target = d.registerFlow(op, word&0xff, pc)
		return inst
	case format.id == sopk && op == d.flowOpcodes().call:
		inst.Flow = isa.Call
	}
	if inst.Flow == isa.Call || inst.Flow == isa.Branch || inst.Flow == isa.Jump {
		inst.Target = pc + 4 + uint64(4*int64(int16(word)))
	}
	return inst
}

// programFlow classifies a SOPP instruction.
func (d *Decoder) programFlow(op, word uint32) isa.Flow {
	const abort = 2    // the trap number of __builtin_trap; others resume
	const codeEnd = 31 // RDNA's s_code_end
	ops := d.flowOpcodes()
	switch {
	case op == 0, op == codeEnd && d.generation > 9:
		return isa.Nop
	case op == ops.ends[0], op == ops.ends[1], op == ops.ends[2]:
		return isa.Return
	case op == ops.jump:
		return isa.Jump
	case op == ops.trap && word&0xff == abort:
		return isa.Trap
	}
	for _, r := range ops.branches {
		if r[0] <= op && op <= r[1] {
			return isa.Branch
		}
	}
	return isa.Next
}

// registerFlow classifies a SOP1 instruction. The compilers make no jump
// tables, so a jump to a register is a long branch, or else leaves the function.
func (d *Decoder) registerFlow(op, register uint32, pc uint64) (isa.Flow, uint64) {
	switch ops := d.flowOpcodes(); op {
	case ops.setPC:
		if target, ok := d.computedTarget(register, pc); ok {
			return isa.Jump, target
		}
		return isa.Return, 0
	case ops.swapPC:
		if target, ok := d.computedTarget(register, pc); ok {
			return isa.Call, target
		}
		return isa.IndirectCall, 0
	case ops.returnFromTrap:
		return isa.Return, 0
	default:
		return isa.Next, 0
	}
}

// The first words of s_add_u32 and s_addc_u32, without their operands.
const add, addCarry = 0x80000000, 0x82000000

// addTo returns the first word of "op s[register], s[register], operand".
func addTo(op, register, operand uint32) uint32 { return op | register<<16 | operand<<8 | register }

// Inline constants.
const zero, minusOne = 128, 193

// computedTarget recognises, just before pc,
//
//	s_getpc_b64 s[r:r+1]
//	s_add_u32   s[r], s[r], LOW
//	s_addc_u32  s[r+1], s[r+1], HIGH
//
// where HIGH is a literal, or the inline constant 0 or -1. On RDNA, waits and
// a sign extension of s[r+1] may stand among them.
func (d *Decoder) computedTarget(r uint32, pc uint64) (uint64, bool) {
	const shortest, longest = 16, 48
	getPC := 0xbe800000 | r<<16 | d.flowOpcodes().getPC<<8
	for size := uint64(shortest); size <= longest; size += 4 {
		if code := d.at(pc - size); uint64(len(code)) >= size && wordAt(code, 0) == getPC {
			offset, ok := d.addedOffset(code[4:size], r)
			return pc - size + 4 + offset, ok
		}
	}
	return 0, false
}

// addedOffset returns what code adds to s[r:r+1], if it does that and nothing else.
func (d *Decoder) addedOffset(code []byte, r uint32) (offset uint64, ok bool) {
	signExtend := 0xbe800f00 | (r+1)<<16 | (r + 1)
	halves := 0
	for i := 0; 4*i < len(code); i++ {
		word := wordAt(code, i)
		format := d.formatOf(word)
		switch isWait := format != nil && format.id == sopp && d.programFlow(format.opcode(word), word) <= isa.Nop; {
		case isWait, d.generation > 9 && word == signExtend:
			continue
		case halves == 0 && word == addTo(add, r, literal), halves == 1 && word == addTo(addCarry, r+1, literal):
			i++
			offset += uint64(wordAt(code, i)) << (32 * halves)
		case halves == 1 && word == addTo(addCarry, r+1, minusOne):
			offset -= 1 << 32
		case halves != 1 || word != addTo(addCarry, r+1, zero):
			return 0, false
		}
		halves++
	}
	return offset, halves == 2
}
