// Package amdgpu decodes the lengths and control flow of AMD's GFX9 family:
// Vega and the CDNA accelerators, gfx90a and gfx942 among them.
package amdgpu

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Processor names the processor that a code object's e_flags state, and says whether Decoder knows it.
func Processor(flags uint32) (name string, decodable bool) {
	number := flags & 0xff
	switch name = map[uint32]string{
		0x2c: "gfx900", 0x2d: "gfx902", 0x2e: "gfx904", 0x2f: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
		0x3f: "gfx90a", 0x32: "gfx90c", 0x40: "gfx940", 0x4b: "gfx941", 0x4c: "gfx942", 0x51: "gfx9-generic",
	}[number]; name {
	case "":
		return fmt.Sprintf("processor %#x", number), false
	default:
		return name, true
	}
}

// IsPadding reports whether code starts with a word that fills the space
// between functions: s_nop 0 or, on RDNA, s_code_end.
func IsPadding(code []byte) bool {
	return bytes.HasPrefix(code, []byte{0, 0, 0x80, 0xbf}) || bytes.HasPrefix(code, []byte{0, 0, 0x9f, 0xbf})
}

// A Decoder decodes the code of one file.
type Decoder struct {
	// At returns the file's bytes from an address on. A long branch computes its
	// target in the instructions before it; without At it passes for a return.
	At func(addr uint64) []byte
}

// The first bits of the scalar encodings, which hold all of the control flow.
const (
	sop1 = 0b101111101 // 9 bits
	sopc = 0b101111110
	sopp = 0b101111111
	sopk = 0b1011 // 4 bits
	sop2 = 0b10   // 2 bits
)

// Operand numbers that call for a second word.
const (
	sdwa    = 249
	dpp     = 250
	literal = 255
)

const (
	opGetPC, opSetPC, opSwapPC, opReturnFromTrap = 28, 29, 30, 31 // SOP1
	opSetRegisterLiteral, opCall                 = 20, 21         // SOPK
	opAdd, opAddCarry                            = 0, 4           // SOP2
)

// Decode implements isa.Decoder.
func (d Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < 4 {
		return isa.Truncated(code)
	}
	word := binary.LittleEndian.Uint32(code)
	size := length(word)
	if size == 0 {
		return isa.Inst{Len: 4, Flow: isa.Invalid}
	} else if int(size) > len(code) {
		return isa.Truncated(code)
	}
	inst := isa.Inst{Len: size}
	switch word >> 23 {
	case sopp:
		inst.Flow = programFlow(word)
	case sop1:
		inst.Flow, inst.Target = d.registerFlow(word, pc)
		return inst
	case sopk<<5 | opCall:
		inst.Flow = isa.Call
	}
	if inst.Flow == isa.Call || inst.Flow == isa.Branch || inst.Flow == isa.Jump {
		inst.Target = pc + 4 + uint64(4*int64(int16(word)))
	}
	return inst
}

// length returns 0 for a word that starts no instruction.
func length(word uint32) uint8 {
	long := false
	switch {
	case word>>31 == 0: // VOP1, VOP2 and VOPC
		source, op := word&0x1ff, word>>25
		hasConstant := op == 0x17 || op == 0x18 || op == 0x24 || op == 0x25 // v_madmk and v_madak
		long = source == literal || source == sdwa || source == dpp || hasConstant
	case word>>23 == sopp:
	case word>>23 == sop1:
		long = word&0xff == literal
	case word>>28 == sopk && word>>23 != sopc:
		long = word>>23&0x1f == opSetRegisterLiteral
	case word>>30 == sop2:
		long = word&0xff == literal || word>>8&0xff == literal
	default:
		return lengthByEncoding[word>>26&15]
	}
	if long {
		return 8
	}
	return 4
}

// lengthByEncoding goes by the four bits after a leading 11.
var lengthByEncoding = [16]uint8{
	0b0000: 8, // SMEM
	0b0001: 8, // EXP
	0b0100: 8, // VOP3 and VOP3P
	0b0101: 4, // VINTRP
	0b0110: 8, // DS
	0b0111: 8, // FLAT, GLOBAL and SCRATCH
	0b1000: 8, // MUBUF
	0b1010: 8, // MTBUF
	0b1100: 8, // MIMG
}

// programFlow classifies a SOPP instruction.
func programFlow(word uint32) isa.Flow {
	const abort = 2 // the trap number of __builtin_trap; others resume
	switch op := word >> 16 & 0x7f; {
	case op == 0:
		return isa.Nop
	case op == 1, op == 27, op == 30: // s_endpgm and its variants
		return isa.Return
	case op == 2:
		return isa.Jump
	case 4 <= op && op <= 9, 23 <= op && op <= 26: // s_cbranch_*
		return isa.Branch
	case op == 18 && word&0xff == abort:
		return isa.Trap
	default:
		return isa.Next
	}
}

// registerFlow classifies a SOP1 instruction. The compilers make no jump
// tables, so a jump to a register is a long branch, or else leaves the function.
func (d Decoder) registerFlow(word uint32, pc uint64) (isa.Flow, uint64) {
	switch word >> 8 & 0xff {
	case opSetPC:
		if target, ok := d.computedTarget(word&0xff, pc); ok {
			return isa.Jump, target
		}
		return isa.Return, 0
	case opSwapPC:
		if target, ok := d.computedTarget(word&0xff, pc); ok {
			return isa.Call, target
		}
		return isa.IndirectCall, 0
	case opReturnFromTrap:
		return isa.Return, 0
	default:
		return isa.Next, 0
	}
}

// computedTarget recognises, just before pc,
//
//	s_getpc_b64 s[r:r+1]
//	s_add_u32   s[r], s[r], LOW
//	s_addc_u32  s[r+1], s[r+1], HIGH
//
// where HIGH is a literal, or the inline constant 0 or -1.
func (d Decoder) computedTarget(r uint32, pc uint64) (uint64, bool) {
	const zero, minusOne = 128, 193
	if d.At == nil {
		return 0, false
	}
	add := func(op, register, operand uint32) uint32 {
		return sop2<<30 | op<<23 | register<<16 | operand<<8 | register
	}
	for _, size := range [...]uint64{20, 16} {
		code := d.At(pc - size)
		if uint64(len(code)) < size+4 {
			continue
		}
		word := func(i int) uint32 { return binary.LittleEndian.Uint32(code[4*i:]) }
		if word(0) != sop1<<23|r<<16|opGetPC<<8 || word(1) != add(opAdd, r, literal) {
			continue
		}
		target := pc - size + 4 + uint64(word(2))
		switch {
		case size == 20 && word(3) == add(opAddCarry, r+1, literal):
			return target + uint64(word(4))<<32, true
		case size == 16 && word(3) == add(opAddCarry, r+1, zero):
			return target, true
		case size == 16 && word(3) == add(opAddCarry, r+1, minusOne):
			return target - 1<<32, true
		}
	}
	return 0, false
}
