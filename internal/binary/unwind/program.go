package unwind

import (
	"encoding/binary"
	"fmt"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// Call-frame instructions that Delve has no name for.
const (
	cfaNegateSignedWithPC = 0x2c
	cfaNegateSigned       = 0x2d // AArch64: the return address is signed from here on
)

const (
	operandMask = 0x3f // of the three instructions that hold an operand in their first byte
	// initialRule is no register. "Saved in it" marks a return to the CIE's rule.
	initialRule = 0x7f
)

// A program is call-frame instructions made fit for Delve. It ends at one
// address and has no advances; it has none of the instructions that Delve
// rejects or gets wrong, and no rules for registers that stepping ignores.
type program struct {
	code       []byte
	cie        *CIE
	location   uint64
	remembered int
}

// add takes the instructions up to the row that holds addr.
func (p *program) add(c cursor.Cursor, addr uint64) error {
	for c.Len() > 0 && p.location <= addr {
		start, opcode := c.Offset(), c.U8()
		switch operand := uint64(opcode & operandMask); opcode &^ operandMask {
		case frame.DW_CFA_advance_loc:
			p.location += operand * p.cie.CodeAlign
		case frame.DW_CFA_offset:
			c.ULEB()
			p.keep(operand, c.Data()[start:c.Offset()]...)
		case frame.DW_CFA_restore:
			p.restore(operand)
		default:
			if register, kept := p.extended(&c, opcode); kept {
				p.keep(register, c.Data()[start:c.Offset()]...)
			}
		}
	}
	return c.Err()
}

// extended reads the operands of an instruction, and reports whether Delve
// can have it as it is. The register is 0 for one that is about none.
func (p *program) extended(c *cursor.Cursor, opcode byte) (register uint64, kept bool) {
	switch opcode {
	case frame.DW_CFA_undefined, frame.DW_CFA_same_value:
		return c.ULEB(), true
	case frame.DW_CFA_offset_extended, frame.DW_CFA_offset_extended_sf, frame.DW_CFA_register, frame.DW_CFA_val_offset_sf:
		register = c.ULEB()
		c.ULEB()
	case frame.DW_CFA_expression, frame.DW_CFA_val_expression:
		register = c.ULEB()
		c.Skip(c.ULEB())
	case frame.DW_CFA_def_cfa, frame.DW_CFA_def_cfa_sf:
		c.ULEB()
		c.ULEB()
	case frame.DW_CFA_def_cfa_register, frame.DW_CFA_def_cfa_offset, frame.DW_CFA_def_cfa_offset_sf:
		c.ULEB()
	case frame.DW_CFA_def_cfa_expression:
		c.Skip(c.ULEB())
	case frame.DW_CFA_remember_state:
		p.remembered++
	case frame.DW_CFA_restore_state:
		if p.remembered--; p.remembered < 0 {
			c.Fail("a state is restored that was not remembered")
		}
	default:
		p.rewrite(c, opcode)
		return 0, false
	}
	return register, true
}

func (p *program) rewrite(c *cursor.Cursor, opcode byte) {
	switch opcode {
	case frame.DW_CFA_nop, cfaNegateSigned, cfaNegateSignedWithPC:
	case frame.DW_CFA_GNU_args_size:
		c.ULEB()
	case frame.DW_CFA_advance_loc1, frame.DW_CFA_advance_loc2, frame.DW_CFA_advance_loc4:
		p.location += c.Uint(1<<(opcode-frame.DW_CFA_advance_loc1)) * p.cie.CodeAlign
	case frame.DW_CFA_set_loc:
		if p.cie.codeEncoding&^formatMask != 0 {
			c.Fail("a relative location")
		}
		p.location = p.cie.codeEncoding.value(c, p.cie.AddressSize)
	case frame.DW_CFA_restore_extended:
		p.restore(c.ULEB())
	case frame.DW_CFA_val_offset:
		// Delve scales only the signed form. A last byte of zero keeps the number positive.
		register, offset := c.ULEB(), c.ULEB()
		code := binary.AppendUvarint([]byte{frame.DW_CFA_val_offset_sf, byte(register)}, offset)
		code[len(code)-1] |= 0x80
		p.keep(register, append(code, 0)...)
	default:
		c.Fail(fmt.Sprintf("unknown call-frame instruction %#x", opcode))
	}
}

func (p *program) restore(register uint64) {
	p.keep(register, frame.DW_CFA_register, byte(register), initialRule)
}

func (p *program) keep(register uint64, instruction ...byte) {
	if register < registerCount {
		p.code = append(p.code, instruction...)
	}
}

// evaluate returns the rules that hold after the program.
func (p *program) evaluate() (*frame.FrameContext, error) {
	fde := frame.FrameDescriptionEntry{
		CIE:          &frame.CommonInformationEntry{DataAlignmentFactor: p.cie.DataAlign},
		Instructions: p.code,
	}
	return fde.EstablishFrame(0)
}
