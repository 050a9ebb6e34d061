package text

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// ParseHex reads a hexadecimal number, with or without "0x", in either case.
func ParseHex(word string) (uint64, bool) {
	if len(word) > 2 && word[0] == '0' && word[1]|0x20 == 'x' {
		word = word[2:]
	}
	value, err := strconv.ParseUint(word, 16, 64)
	if err != nil {
		return 0, false
	}
	return value, true
}

// Hex writes an address as every output shows it.
func Hex(addr uint64) string { return "0x" + strconv.FormatUint(addr, 16) }

// JSONEncoder returns an encoder that leaves <, > and & alone, so that C++ names stay legible.
// It escapes every character that Printable does.
func JSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(jsonEscaper{w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// A jsonEscaper adds the escapes that package json leaves out, such as those of C1 and
// bidirectional controls. They occur only in strings, and an Encoder writes whole values.
type jsonEscaper struct{ w io.Writer }

func (e jsonEscaper) Write(encoded []byte) (int, error) {
	var escaped []byte
	copied := 0
	for i := 0; i < len(encoded); i++ {
		if encoded[i] <= '~' {
			continue
		}
		r, size := utf8.DecodeRune(encoded[i:])
		if !unicode.IsGraphic(r) {
			escaped, copied = append(escaped, encoded[copied:i]...), i+size
			for _, unit := range utf16.AppendRune(nil, r) {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
		}
		i += size - 1
	}
	if copied == 0 {
		return e.w.Write(encoded)
	}
	_, err := e.w.Write(append(escaped, encoded[copied:]...))
	return len(encoded), err
}
