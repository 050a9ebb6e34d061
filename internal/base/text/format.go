package text

import (
	"encoding/json"
	"io"
	"strconv"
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
func JSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}
