package structxml

import (
	"fmt"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/loopscope/loopscope/inline"
)

// isPlain tells the bytes that an attribute can hold as they are.
var isPlain = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '<' && c != '&' && c != '"'
	}
	return plain
}()

// appendEscaped makes any bytes a well-formed attribute value. XML has no way
// to hold most control characters or broken UTF-8, so those are spelled \xNN.
func appendEscaped(out []byte, s string) []byte {
	for {
		plain := 0
		for plain < len(s) && isPlain[s[plain]] {
			plain++
		}
		if out, s = append(out, s[:plain]...), s[plain:]; s == "" {
			return out
		}
		size := 1
		switch c := s[0]; c {
		case '<':
			out = append(out, "&lt;"...)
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

// appendRange writes "[0x1130-0x1133)".
func appendRange(out []byte, start, end uint64) []byte {
	out = strconv.AppendUint(append(out, "[0x"...), start, 16)
	out = strconv.AppendUint(append(out, "-0x"...), end, 16)
	return append(out, ')')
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
