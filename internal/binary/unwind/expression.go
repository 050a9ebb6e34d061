package unwind

import (
	"encoding/binary"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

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
