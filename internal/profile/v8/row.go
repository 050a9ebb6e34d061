package v8

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
)

// A row is the rest of a line. V8 escapes commas in names, and quotes nothing.
type row struct {
	rest   []byte
	done   bool
	faulty bool // a field was missing or was no number
}

func newRow(line []byte) row { return row{rest: bytes.TrimSpace(line)} }

func (r *row) field() []byte {
	r.faulty = r.faulty || r.done
	field, rest, more := bytes.Cut(r.rest, []byte{','})
	r.rest, r.done = rest, !more
	return field
}

func (r *row) number() uint64 { return r.parse(r.field()) }

func (r *row) parse(field []byte) uint64 {
	base := 10
	if len(field) > 2 && field[0] == '0' && field[1]|0x20 == 'x' {
		field, base = field[2:], 16
	}
	n, err := strconv.ParseUint(string(field), base, 64)
	r.faulty = r.faulty || err != nil
	return n
}

// text reads a field with its escapes: \n, \\, and \xHH and \uHHHH for units of UTF-16.
func (r *row) text() string {
	field := string(r.field())
	if !strings.Contains(field, `\`) {
		return field
	}
	var units []uint16
	for {
		plain, rest, escaped := strings.Cut(field, `\`)
		units = append(units, utf16.Encode([]rune(plain))...)
		if !escaped {
			return string(utf16.Decode(units))
		}
		unit, size := unescape(rest)
		units, field = append(units, unit), rest[size:]
	}
}

// unescape reads what follows a backslash. If that is no escape, the backslash stands for itself.
func unescape(s string) (unit uint16, size int) {
	switch {
	case strings.HasPrefix(s, "n"):
		return '\n', 1
	case strings.HasPrefix(s, `\`):
		return '\\', 1
	case strings.HasPrefix(s, "x"):
		size = len("xHH")
	case strings.HasPrefix(s, "u"):
		size = len("uHHHH")
	}
	if size > 0 && size <= len(s) {
		if n, err := strconv.ParseUint(s[1:size], 16, 16); err == nil {
			return uint16(n), size
		}
	}
	return '\\', 0
}
