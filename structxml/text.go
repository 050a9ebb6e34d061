package structxml

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/loopscope/loopscope/inline"
)

// appendPlain copies the start of s that needs no escape but that of '<', which fills
// C++'s names. It goes eight bytes at a time, and returns the rest of s.
func appendPlain(out []byte, s string) (_ []byte, rest string) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for {
		var word uint64
		if len(s) >= 8 {
			word = binary.LittleEndian.Uint64([]byte(s[:8]))
		} else {
			for i := range len(s) { // the zeros above it end the copy
				word |= uint64(s[i]) << (8 * i & 63)
			}
		}
		out = binary.LittleEndian.AppendUint64(out, word)
		// A byte's high bit is set if it is a control, not ASCII, '<', or '"' or '&', which differ in one bit.
		marks := word | (word + ones) | (word - ones*' ') | (word ^ ones*'<' - ones) | ((word | ones*4) ^ ones*'&' - ones)
		if marks &= highs; marks == 0 {
			s = s[8:]
			continue
		}
		plain := bits.TrailingZeros64(marks) / 8
		if out, s = out[:len(out)-8+plain], s[plain:]; uint8(word>>(8*plain&63)) != '<' {
			return out, s
		}
		out, s = append(out, "&lt;"...), s[1:]
	}
}

// appendEscaped makes any bytes a well-formed attribute value. XML has no way
// to hold most control characters or broken UTF-8, so those are spelled \xNN.
func appendEscaped(out []byte, s string) []byte {
	for {
		if out, s = appendPlain(out, s); s == "" {
			return out
		}
		size := 1
		switch c := s[0]; c {
		case '&':
			out = append(out, "&amp;"...)
		case '"':
			out = append(out, "&quot;"...)
		case '\t', '\n', '\r':
			out = fmt.Appendf(out, "&#%d;", c)
		default:
			var r rune
			switch r, size = utf8.DecodeRuneInString(s); {
			case size == 1 || r == 0xfffe || r == 0xffff:
				out, size = fmt.Appendf(out, `\x%02x`, c), 1
			case unicode.IsGraphic(r):
				out = append(out, s[:size]...)
			default: // a terminal or an editor would act on it, but a parser gives it back
				out = fmt.Appendf(out, "&#x%x;", r)
			}
		}
		s = s[size:]
	}
}

// An escapeCache keeps the escaped form of the strings used lately. A few
// names and files make most of the output, and it stays small however many there are.
type escapeCache struct {
	slots [1 << 13]escaped // by the low bits of an ID
	text  []byte
}

type escaped struct {
	id         inline.StringID
	start, end uint32
}

const maxEscapedBytes = 1 << 20

func (c *escapeCache) append(out []byte, table *inline.Strings, id inline.StringID) []byte {
	slot := &c.slots[uint32(id)%uint32(len(c.slots))]
	if slot.id != id {
		if len(c.text) > maxEscapedBytes {
			*c = escapeCache{text: c.text[:0]}
		} else if c.text == nil {
			c.text = make([]byte, 0, maxEscapedBytes+chunkSlack)
		}
		start := len(c.text)
		c.text = appendEscaped(c.text, table.Get(id))
		*slot = escaped{id, uint32(start), uint32(len(c.text))}
	}
	return append(out, c.text[slot.start:slot.end]...)
}

// appendRange writes "[0x1130-0x1133)". Numbers are most of a file, and each
// goes out here as one store, where strconv would build it and then copy it.
func appendRange(out []byte, start, end uint64) []byte {
	out = appendHex(append(out, "[0x"...), start)
	out = appendHex(append(out, "-0x"...), end)
	return append(out, ')')
}

func appendHex(out []byte, n uint64) []byte {
	if n>>32 == 0 {
		return appendDigits(out, hexDigits(uint32(n)), bits.LeadingZeros32(uint32(n)|1)/4)
	}
	out = appendDigits(out, hexDigits(uint32(n>>32)), bits.LeadingZeros64(n)/4)
	return appendDigits(out, hexDigits(uint32(n)), 0)
}

// appendDigits writes eight digits, highest first, less their leading zeros.
func appendDigits(out []byte, digits uint64, zeros int) []byte {
	out = binary.BigEndian.AppendUint64(out, digits<<(8*zeros&63))
	return out[:len(out)-zeros]
}

func appendDecimal(out []byte, n uint32) []byte {
	if n >= 100_000 {
		return strconv.AppendUint(out, uint64(n), 10)
	}
	digits := uint64(n/10_000)<<32 | uint64(n/1000%10<<24|n/100%10<<16|n/10%10<<8|n%10)
	return appendDigits(out, digits+0x3030303030303030, bits.LeadingZeros64(digits|1)/8)
}

// hexDigits spreads the eight nibbles of n over eight bytes, and makes each a digit.
func hexDigits(n uint32) uint64 {
	x := uint64(n)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x | x<<4) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 0x0606060606060606) >> 4 & 0x0101010101010101
	return x + 0x3030303030303030 + letters*('a'-'0'-10)
}

// An idCounter numbers a batch's elements without knowing how many the others
// have. An ID is the digits of the batch, then of the count within it, then the
// length of that count, which makes it unique.
type idCounter struct {
	digits       [32]byte
	prefix, last int // where the count starts, and where its length stands
}

func (c *idCounter) start(batch int) {
	c.prefix = len(strconv.AppendInt(c.digits[:0], int64(batch)+1, 10))
	c.last = c.prefix + 1
	copy(c.digits[c.prefix:], "11")
}

// appendNext counts on after writing: reading digits that were just stored would stall.
func (c *idCounter) appendNext(out []byte) []byte {
	out = slices.Grow(out, len(c.digits))
	*(*[32]byte)(out[len(out):cap(out)]) = c.digits
	out = out[:len(out)+c.last+1]
	for i := c.last - 1; i >= c.prefix; i-- {
		if c.digits[i] != '9' {
			c.digits[i]++
			return out
		}
		c.digits[i] = '0'
	}
	c.digits[c.prefix], c.digits[c.last], c.digits[c.last+1] = '1', '0', c.digits[c.last]+1
	c.last++
	return out
}
