// Package cursor reads binary records from a byte slice.
//
// A Cursor never panics and keeps its first error: after a failed read it
// stands at the end and every read gives zero. Check Err once per record, and
// in any loop whose count came from the file.
package cursor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"unsafe"
)

// A Cursor is a position in a byte slice. Copying one forks it.
type Cursor struct {
	data      []byte
	off       int
	bigEndian bool
	name      string
	err       error
}

// New returns a cursor at the start of data. Errors call the data name.
func New(name string, data []byte, order binary.ByteOrder) Cursor {
	return Cursor{name: name, data: data, bigEndian: order == binary.BigEndian}
}

// Err returns the first failure.
func (c *Cursor) Err() error { return c.err }

// Fail records a cause, unless there is one already, and moves to the end.
func (c *Cursor) Fail(cause string) {
	if c.err == nil {
		c.err = fmt.Errorf("%s at offset %#x: %s", c.name, c.off, cause)
	}
	c.off = len(c.data)
}

// Offset returns the position from the start of the data.
func (c *Cursor) Offset() int { return c.off }

// Len returns the number of unread bytes.
func (c *Cursor) Len() int { return len(c.data) - c.off }

// Data returns all of the data, for loops that are too hot for a method call per field.
func (c *Cursor) Data() []byte { return c.data }

// Seek moves to an offset from the start of the data.
func (c *Cursor) Seek(offset uint64) {
	if offset > uint64(len(c.data)) {
		c.Fail(fmt.Sprintf("offset %#x is past the end", offset))
	} else if c.err == nil {
		c.off = int(offset)
	}
}

// Skip passes over n bytes.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(c.Len()) {
		c.Fail("truncated")
		return
	}
	c.off += int(n)
}

// Limit ends the data n bytes from here. Offsets keep their meaning.
func (c *Cursor) Limit(n uint64) {
	if n > uint64(c.Len()) {
		c.Fail("truncated")
		return
	}
	c.data = c.data[:c.off+int(n)]
}

// Bytes returns the next n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(c.Len()) {
		c.Fail("truncated")
		return nil
	}
	start := c.off
	c.off += int(n)
	return c.data[start:c.off:c.off]
}

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	if c.off >= len(c.data) {
		c.Fail("truncated")
		return 0
	}
	c.off++
	return c.data[c.off-1]
}

// U16 reads a 16-bit number.
func (c *Cursor) U16() uint16 { return uint16(c.Uint(2)) }

// U32 reads a 32-bit number.
func (c *Cursor) U32() uint32 { return uint32(c.Uint(4)) }

// U64 reads a 64-bit number.
func (c *Cursor) U64() uint64 { return c.Uint(8) }

// Uint reads an unsigned number of 1 to 8 bytes.
func (c *Cursor) Uint(size int) uint64 {
	if uint(size-1) >= 8 || c.Len() < 8 {
		return c.uintNearEnd(size)
	}
	word := binary.LittleEndian.Uint64(c.data[c.off:])
	c.off += size
	spare := uint(64-8*size) & 63
	if c.bigEndian {
		return bits.ReverseBytes64(word) >> spare
	}
	return word << spare >> spare
}

func (c *Cursor) uintNearEnd(size int) uint64 {
	if size < 1 || size > 8 {
		c.Fail(fmt.Sprintf("a number of %d bytes", size))
		return 0
	}
	var value uint64
	for i, b := range c.Bytes(uint64(size)) {
		if c.bigEndian {
			value = value<<8 | uint64(b)
		} else {
			value |= uint64(b) << (8 * i)
		}
	}
	return value
}

// ULEBPair reads two unsigned LEB128 numbers, faster than two calls.
func (c *Cursor) ULEBPair() (first, second uint64) {
	if rest := c.data[c.off:]; len(rest) >= 8 {
		word := binary.LittleEndian.Uint64(rest)
		if word&0x8080 == 0 {
			c.off += 2
			return word & 0xff, word >> 8 & 0xff
		}
		first, firstSize := shortULEB(uint32(word))
		second, secondSize := shortULEB(uint32(word >> (8 * firstSize & 63)))
		if max(firstSize, secondSize) <= maxShortLEB {
			c.off += firstSize + secondSize
			return uint64(first), uint64(second)
		}
	}
	return c.ULEB(), c.ULEB()
}

// maxShortLEB is the size in bytes of the longest number that shortULEB reads.
const maxShortLEB = 4

// shortULEB reads, without a branch, the unsigned LEB128 number that starts in the low byte
// of word. A size above maxShortLEB means that it is longer, and the value is then not to be used.
func shortULEB(word uint32) (value uint32, size int) {
	ends := ^word & 0x80808080
	word &= ends ^ (ends - 1)
	return word&0x7f | word>>1&0x3f80 | word>>2&0x1fc000 | word>>3&0xfe00000, bits.TrailingZeros32(ends)>>3 + 1
}

// ULEB reads an unsigned LEB128 number. Bits past the 64th are dropped.
func (c *Cursor) ULEB() uint64 {
	if c.off < len(c.data) && c.data[c.off] < 0x80 {
		c.off++
		return uint64(c.data[c.off-1])
	}
	value, _ := c.leb()
	return value
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	value, width := c.leb()
	if width >= 64 {
		return int64(value)
	}
	return int64(value<<(64-width)) >> (64 - width)
}

func (c *Cursor) leb() (value uint64, width uint) {
	for i, b := range c.data[c.off:] {
		value |= uint64(b&0x7f) << width
		width += 7
		if b < 0x80 {
			c.off += i + 1
			return value, width
		}
	}
	c.Fail("truncated")
	return 0, 64
}

// CString reads a NUL-terminated string. The result shares memory with the
// data: clone one that must outlive a mapping.
func (c *Cursor) CString() string {
	text, ok := StringAt(c.data, uint64(c.off))
	if !ok {
		c.Fail("unterminated string")
		return ""
	}
	c.off += len(text) + 1
	return text
}

// StringAt returns the NUL-terminated string at an offset in a string table.
// The result shares memory with the table.
func StringAt(table []byte, offset uint64) (string, bool) {
	if offset >= uint64(len(table)) {
		return "", false
	}
	rest := table[offset:]
	n := bytes.IndexByte(rest, 0)
	if n < 0 {
		return "", false
	}
	return unsafe.String(&rest[0], n), true
}
