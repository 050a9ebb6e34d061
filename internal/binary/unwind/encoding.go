package unwind

import (
	"fmt"
	"math"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// An encoding is a DW_EH_PE byte: a number format, and what the number is relative to.
type encoding uint8

const (
	omitted encoding = 0xff

	formatMask encoding = 0x0f
	pcRelative encoding = 0x10
)

// value reads a number in e's format.
func (e encoding) value(c *cursor.Cursor, addressSize int) uint64 {
	switch e & formatMask {
	case 0x0, 0x8:
		return c.Uint(addressSize)
	case 0x1:
		return c.ULEB()
	case 0x2:
		return uint64(c.U16())
	case 0x3:
		return uint64(c.U32())
	case 0x4, 0xc:
		return c.U64()
	case 0x9:
		return uint64(c.SLEB())
	case 0xa:
		return uint64(int16(c.U16()))
	case 0xb:
		return uint64(int32(c.U32()))
	}
	c.Fail(fmt.Sprintf("unknown pointer encoding %#x", uint8(e)))
	return 0
}

// pointer reads an address from data that is loaded at base. Zero is null in every encoding.
func (e encoding) pointer(c *cursor.Cursor, addressSize int, base uint64) uint64 {
	here := base + uint64(c.Offset())
	v := e.value(c, addressSize)
	switch relation := e &^ formatMask; {
	case v == 0 || relation == 0:
	case relation == pcRelative:
		v += here
	default:
		c.Fail(fmt.Sprintf("unsupported pointer encoding %#x", uint8(e)))
		return 0
	}
	if addressSize == 4 {
		v &= math.MaxUint32
	}
	return v
}
