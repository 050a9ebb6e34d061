package x86

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A Scheme is a family of instruction encodings.
type Scheme uint8

// The schemes. Legacy includes REX and REX2.
const (
	Legacy Scheme = iota
	VEX
	EVEX
	XOP
)

// Fields is an instruction taken apart, without a meaning for its opcode.
type Fields struct {
	Len    uint8
	Flow   isa.Flow
	Scheme Scheme
	Map    uint8 // 0 for one-byte opcodes, 1 for 0F, 2 for 0F38, 3 for 0F3A, or the number in the prefix
	Opcode uint8
	Prefix uint8 // the prefix that selects among opcodes: 0, 0x66, 0xf3 or 0xf2

	Narrow    bool  // the operand-size prefix
	W         bool  // REX.W or its like
	REX       bool  // byte registers 4 to 7 are spl to dil, not ah to bh
	Segment   bool  // an fs or gs override
	VectorLen uint8 // 0, 1 or 2 for 128, 256 or 512 bits; under EVEX, the rounding mode if Broadcast is set on registers
	Broadcast bool  // EVEX.b
	V         uint8 // the extra register operand of VEX, EVEX and XOP

	HasModRM bool
	Mod      uint8 // 3 for a register operand, less for memory
	Reg      uint8 // with its extension bits; its low three bits extend some opcodes
	RM       uint8 // the register, with its extension bits, if Mod is 3 or the opcode holds one

	Base, Index uint8 // of a memory operand: a register or NoReg; Base may be RIP
	Scale       uint8
	Disp        int32 // as stored: EVEX scales one-byte displacements
	Imm         int64 // sign-extended

	dispLen, immLen uint8 // the bytes of Disp and Imm, which end the instruction
}

// Values of Base and Index that are no general register.
const (
	NoReg uint8 = 0xff
	RIP   uint8 = 0xfe
)

const maxLen = 15

// window is long enough for any run of prefixes that is not yet too long, plus any instruction.
type window [40]byte

type parser struct {
	Fields
	at           int
	r, x, b      uint8 // register extension bits, in place
	shortAddress bool
}

// Parse takes apart the first instruction of code, which is not empty. Len and
// Flow are those that Decode gives.
func Parse(code []byte) Fields {
	var padded window
	w := &padded
	if len(code) >= len(padded) {
		w = (*window)(code)
	} else {
		copy(padded[:], code)
	}
	p := parser{Fields: Fields{Base: NoReg, Index: NoReg}}
	p.prefixes(w)
	p.operands(w, p.opcode(w))
	switch {
	case p.Flow == isa.Invalid || p.at > maxLen:
		return Fields{Len: 1, Flow: isa.Invalid}
	case p.at > len(code):
		return Fields{Len: uint8(len(code)), Flow: isa.Invalid}
	}
	p.Len = uint8(p.at)
	return p.Fields
}

func (p *parser) prefixes(w *window) {
	var rex byte
	for ; p.at < maxLen; p.at++ {
		switch b := w[p.at]; b {
		case 0x66:
			p.Narrow = true
			p.Prefix = max(p.Prefix, b)
		case 0xf2, 0xf3:
			p.Prefix = b
		case 0x67:
			p.shortAddress = true
		case 0x64, 0x65:
			p.Segment = true
		case 0x26, 0x2e, 0x36, 0x3e, 0xf0:
		default:
			if b&0xf0 == 0x40 {
				rex = b
				continue
			}
			p.REX, p.W = rex != 0, rex&8 != 0
			p.extend(rex)
			return
		}
		rex = 0 // it counts only directly before the opcode
	}
}

// extend takes bit 3 of the register numbers from the low three bits of rxb.
func (p *parser) extend(rxb byte) { p.r, p.x, p.b = rxb&4<<1, rxb&2<<2, rxb&1<<3 }

func (p *parser) next(w *window) byte {
	p.at++
	return w[p.at-1]
}

// opcode reads escapes and the opcode, and returns the form of what follows.
func (p *parser) opcode(w *window) form {
	switch p.Opcode = p.next(w); {
	case p.Opcode == 0xc4, p.Opcode == 0xc5, p.Opcode == 0x62, p.Opcode == 0x8f && w[p.at]&0x1f >= 8:
		return p.vectorOpcode(w)
	case p.Opcode == 0xd5:
		rex2 := p.next(w)
		p.extend(rex2)
		p.r, p.x, p.b = p.r|rex2&0x40>>2, p.x|rex2&0x20>>1, p.b|rex2&0x10
		p.REX, p.W, p.Map = true, rex2&8 != 0, rex2>>7
		if p.Opcode = p.next(w); p.Map == 0 && p.Opcode == 0xa1 {
			return form{imm: 8, flow: isa.Jump} // jmpabs
		}
	case p.Opcode == 0x0f:
		p.Map, p.Opcode = 1, p.next(w)
		if p.Opcode == 0x38 || p.Opcode == 0x3a {
			p.Map, p.Opcode = 2+p.Opcode>>1&1, p.next(w)
			return form{modRM: 0xff, imm: p.Map - 2}
		}
	}
	f := forms[int(p.Map)<<8|int(p.Opcode)]
	if f.special {
		return p.specialForm(w[p.at])
	}
	return f
}

// specialForm returns the form of an opcode that its prefixes or its ModRM byte decide.
func (p *parser) specialForm(modRM byte) form {
	switch reg := modRM >> 3 & 7; int(p.Map)<<8 | int(p.Opcode) {
	case 0x8f:
		return formOf('m')
	case 0x90: // otherwise xchg or pause
		if p.b == 0 && p.Prefix != 0xf3 {
			return formOf('n')
		}
		return form{}
	case 0xa0, 0xa1, 0xa2, 0xa3:
		if p.shortAddress {
			return form{imm: 4}
		}
		return form{imm: 8}
	case 0xc7:
		f := formOf('Z')
		if modRM == 0xf8 {
			f.flow = isa.Branch // xbegin
		}
		return f
	case 0xf6, 0xf7:
		return unaryGroupForm(p.Opcode, reg)
	case 0xff:
		return form{modRM: 0xff, flow: groupFiveFlow[reg]}
	case 0x178: // extrq and insertq; otherwise vmread
		if modRM >= 0xc0 && (p.Prefix == 0x66 || p.Prefix == 0xf2) {
			return form{modRM: 0xff, imm: 2}
		}
		return formOf('m')
	}
	return formOf('x')
}

// A far jump leaves the procedure for good.
var groupFiveFlow = [8]isa.Flow{2: isa.IndirectCall, 3: isa.IndirectCall, 4: isa.IndirectJump, 5: isa.Return, 7: isa.Invalid}

// unaryGroupForm is for opcodes F6 and F7, of which only test has an immediate.
func unaryGroupForm(opcode, reg byte) form {
	if reg >= 2 {
		return formOf('m')
	}
	return formOf("BZ"[opcode&1])
}

func (p *parser) vectorOpcode(w *window) form {
	first := p.next(w)
	last := first
	if p.Opcode == 0xc5 {
		p.Scheme, p.Map = VEX, 1
		p.extend(^first >> 5 & 4)
	} else {
		p.Scheme, p.Map = VEX, first&0x1f
		p.extend(^first >> 5)
		last = p.next(w)
		p.W = last&0x80 != 0
	}
	p.V, p.VectorLen, p.Prefix = ^last>>3&15, last>>2&1, "\x00\x66\xf3\xf2"[last&3]
	switch p.Opcode {
	case 0x8f:
		p.Scheme = XOP
	case 0x62:
		third := p.next(w)
		p.Scheme, p.Map = EVEX, first&7
		p.r, p.x, p.b = p.r|^first&0x10, p.x|^last&4<<2, p.b|first&8<<1
		p.V, p.VectorLen, p.Broadcast = p.V|^third&8<<1, third>>5&3, third&0x10 != 0
	}
	p.REX, p.Narrow, p.Opcode = true, p.Prefix == 0x66, p.next(w)
	return vectorForm(p.Scheme, p.Map, p.Opcode, w[p.at]>>3&7)
}

func vectorForm(scheme Scheme, opcodeMap, opcode, reg byte) form {
	switch xop := scheme == XOP; {
	case opcodeMap == 1 && opcode == 0x77: // vzeroupper, vzeroall
		return form{}
	case opcodeMap == 1:
		return form{modRM: 0xff, imm: uint8(bit(opcode&0xfc == 0x70) | bit(opcode == 0xc2) | bit(opcode-0xc4 <= 2))}
	case xop && opcodeMap == 10, opcodeMap == 7:
		return form{modRM: 0xff, imm: 4}
	case xop && opcodeMap == 8, opcodeMap == 3:
		return form{modRM: 0xff, imm: 1}
	case xop && opcodeMap == 9, opcodeMap == 2, opcodeMap == 5, opcodeMap == 6:
		return form{modRM: 0xff}
	case opcodeMap == 4 && scheme == EVEX:
		return promotedForm(opcode, reg)
	}
	return formOf('x')
}

// promotedForm is for the integer instructions that APX encodes with EVEX.
func promotedForm(opcode, reg byte) form {
	switch opcode {
	case 0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1:
		return formOf('B')
	case 0x69, 0x81:
		return formOf('Z')
	case 0xf6, 0xf7:
		return unaryGroupForm(opcode, reg)
	}
	return formOf('m')
}

func (p *parser) operands(w *window, f form) {
	p.Flow, p.RM = f.flow, p.Opcode&7|p.b
	if f.modRM != 0 {
		p.address(w)
	}
	size := int(f.imm)
	if p.W {
		size += int(f.wideImm)
	} else if p.Narrow && f.sized {
		size = 2
	}
	p.Imm, p.immLen = p.number(w, size), uint8(size)
}

func (p *parser) address(w *window) {
	modRM := p.next(w)
	p.HasModRM, p.Mod, p.Reg, p.RM = true, modRM>>6, modRM>>3&7|p.r, modRM&7|p.b
	if p.Mod == 3 {
		return
	}
	base, noBase := modRM&7, RIP
	if base == 4 {
		sib := p.next(w)
		base, noBase, p.Scale = sib&7, NoReg, 1<<(sib>>6)
		if index := sib>>3&7 | p.x; index != 4 {
			p.Index = index
		}
	}
	size := [3]int{0, 1, 4}[p.Mod]
	if p.Base = base | p.b; p.Mod == 0 && base == 5 {
		p.Base, size = noBase, 4
	}
	p.Disp, p.dispLen = int32(p.number(w, size)), uint8(size)
}

func (p *parser) number(w *window, size int) int64 {
	if size == 0 {
		return 0
	}
	v := binary.LittleEndian.Uint64(w[p.at:])
	p.at += size
	return isa.SignExtend(v, uint(8*size))
}
