package unwind

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// evaluate computes an expression, on whose stack a known cfa lies first.
//
// gcc describes every frame that it aligns for AVX by a register plus an offset, or by the word
// there. Those two forms are computed here, since Delve takes microseconds for each saved register.
func (s *Stepper) evaluate(expression []byte, cfa register) register {
	c := cursor.New("expression", expression, binary.LittleEndian)
	if code := op.Opcode(c.U8()); op.DW_OP_breg0 <= code && code <= op.DW_OP_breg31 {
		sum := s.registers[code-op.DW_OP_breg0]
		switch sum.value += uint64(c.SLEB()); {
		case c.Err() != nil || !sum.known:
		case c.Len() == 0:
			return sum
		case c.Len() == 1 && op.Opcode(c.U8()) == op.DW_OP_deref:
			return s.load(sum.value)
		}
	}
	return s.interpret(expression, cfa)
}

func (s *Stepper) forExpressions() *op.DwarfRegisters {
	values := make([]op.DwarfRegister, registerCount)
	known := make([]*op.DwarfRegister, registerCount)
	for number, r := range s.registers {
		if r.known {
			values[number].Uint64Val, known[number] = r.value, &values[number]
		}
	}
	if s.pushesReturn { // then its column is the program counter, which a PLT's rule reads
		values[s.Return].Uint64Val, known[s.Return] = s.PC, &values[s.Return]
	}
	return op.NewDwarfRegisters(0, known, binary.LittleEndian, 0, 0, 0, 0)
}

func (s *Stepper) interpret(expression []byte, cfa register) (result register) {
	defer func() { _ = recover() }() // Delve panics on a damaged expression, as when it divides by zero
	if !computesValue(expression) {
		return register{}
	}
	machine := s.forExpressions()
	if cfa.known {
		machine.CFA, expression = int64(cfa.value), append([]byte{byte(op.DW_OP_call_frame_cfa)}, expression...)
	}
	value, _, err := op.ExecuteStackProgram(*machine, expression, wordSize, func(out []byte, addr uint64) (int, error) {
		if !s.load(addr).known {
			return 0, errors.New("outside the stack")
		}
		return copy(out, s.stack[addr-s.base:]), nil
	})
	return register{uint64(value), err == nil}
}

// computesValue reports whether an expression has only operations that work on
// the stack of values, and branches only to the start of one.
//
// The others describe where a variable is, and have no place in an unwind rule.
// For one of them, DW_OP_implicit_value, Delve allocates whatever size it reads.
func computesValue(expression []byte) bool {
	var starts, targets []int
	c := cursor.New("expression", expression, binary.LittleEndian)
	for c.Len() > 0 {
		starts = append(starts, len(expression)-c.Len())
		switch code := op.Opcode(c.U8()); {
		case code == op.DW_OP_skip, code == op.DW_OP_bra:
			distance := int(int16(c.U16()))
			targets = append(targets, len(expression)-c.Len()+distance)
		case code == op.DW_OP_addr:
			c.Skip(wordSize)
		case op.DW_OP_const1u <= code && code <= op.DW_OP_const8s: // unsigned and signed, for each size
			c.Skip(1 << ((code - op.DW_OP_const1u) / 2))
		case code == op.DW_OP_pick, code == op.DW_OP_deref_size, code == op.DW_OP_xderef_size:
			c.Skip(1)
		case code == op.DW_OP_constu, code == op.DW_OP_plus_uconst, code == op.DW_OP_regx:
			c.ULEB()
		case code == op.DW_OP_consts, op.DW_OP_breg0 <= code && code <= op.DW_OP_breg31:
			c.SLEB()
		case code == op.DW_OP_bregx:
			c.ULEB()
			c.SLEB()
		case code > op.DW_OP_reg31 && code != op.DW_OP_nop && code != op.DW_OP_call_frame_cfa:
			return false
		}
	}
	for _, target := range targets {
		if _, found := slices.BinarySearch(starts, target); !found && target != len(expression) {
			return false
		}
	}
	return c.Err() == nil
}
