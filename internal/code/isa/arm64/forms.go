package arm64

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/internal/code/isa"
)

//go:embed forms.txt
var formsText string

// A form is one row of forms.txt, which explains the notation.
type form struct {
	mask, value word
	pattern     string // a character for each bit, from the top
	template    string
}

// forms holds the rows by the top byte of the words that they can match.
type forms [256][]form

var allForms = sync.OnceValue(func() *forms {
	var table forms
	var macros []string
	for line := range strings.Lines(formsText) {
		if name, value, ok := strings.Cut(line, " = "); ok && line[0] == '<' {
			macros = append(macros, name, strings.TrimSpace(value))
		} else if pattern, template, ok := strings.Cut(line, "|"); ok && line[0] != '#' {
			for i := len(macros) - 2; i >= 0; i -= 2 {
				template = strings.ReplaceAll(template, macros[i], macros[i+1])
			}
			table.add(form{pattern: strings.ReplaceAll(pattern, " ", ""), template: strings.TrimSpace(template)})
		}
	}
	return &table
})

func (t *forms) add(f form) {
	for _, c := range f.pattern {
		f.mask, f.value = f.mask<<1, f.value<<1
		if c == '0' || c == '1' {
			f.mask, f.value = f.mask|1, f.value|word(c-'0')
		}
	}
	for top := range t {
		if word(top)&(f.mask>>24) == f.value>>24 {
			t[top] = append(t[top], f)
		}
	}
}

// A piece is a part of a row's template, filled in.
type piece struct {
	text   string
	format string // of a slot that shows a field; "number" if it names none, and empty for other text
}

// expand fills in the first row that applies to w. It returns nil if none does.
func (t *forms) expand(w word) []piece {
	for _, f := range t[w>>24] {
		if w&f.mask == f.value {
			if pieces := f.expand(w); pieces != nil {
				return pieces
			}
		}
	}
	return nil
}

// field joins the bits under each of the letters in turn.
func (f form) field(w word, letters string) (value uint32, width uint) {
	for _, letter := range []byte(letters) {
		for i := range len(f.pattern) {
			if f.pattern[i] == letter {
				value, width = value<<1|uint32(w>>(31-i)&1), width+1
			}
		}
	}
	return value, width
}

func (f form) expand(w word) []piece {
	pieces := make([]piece, 0, 24)
	for rest := f.template; rest != ""; {
		var literal, slot string
		literal, rest, _ = strings.Cut(rest, "<")
		slot, rest, _ = strings.Cut(rest, ">")
		if pieces = append(pieces, piece{text: literal}); slot == "" {
			continue
		}
		filled := f.fill(w, slot)
		if filled.text == invalid {
			return nil
		}
		pieces = append(pieces, filled)
	}
	return pieces
}

func textOf(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		text.WriteString(p.text)
	}
	for _, noOffset := range []string{", #0]", ", #0, mul vl]"} {
		if short, ok := strings.CutSuffix(text.String(), noOffset); ok {
			return short + "]"
		}
	}
	return text.String()
}

// invalid is what a slot gives when the row does not apply.
const invalid = "-"

func (f form) fill(w word, slot string) piece {
	if letters, choices, ok := strings.Cut(slot, ":"); ok {
		index, _ := f.field(w, letters)
		for choice := range strings.SplitSeq(choices, ";") {
			if index == 0 {
				return piece{text: choice}
			}
			index--
		}
		return piece{text: invalid}
	}
	letters, format, _ := strings.Cut(slot, " ")
	format, argument, _ := strings.Cut(format, " ")
	value, width := f.field(w, letters)
	other, _ := f.field(w, argument)
	number, err := strconv.Atoi(argument)
	if err != nil {
		number = 1 << other
	}
	return piece{formatField(format, value, width, other, number), cmp.Or(format, "number")}
}

// formatField takes a slot's argument both as a field, other, and as a number.
func formatField(format string, value uint32, width uint, other uint32, number int) string {
	signed := int(isa.SignExtend(uint64(value), width))
	switch format {
	case "", "times":
		return strconv.Itoa(int(value) * number)
	case "signed":
		return strconv.Itoa(signed * number)
	case "plus":
		return strconv.Itoa((int(value) + number) % 32)
	case "same":
		return map[bool]string{false: invalid}[value == other]
	case "zr":
		return map[bool]string{true: format, false: strconv.Itoa(int(value))}[value == 31]
	case "base":
		return map[bool]string{true: "sp", false: "x" + strconv.Itoa(int(value))}[value == 31]
	case "index":
		return map[bool]string{true: invalid, false: "x" + strconv.Itoa(int(value))}[value == 31]
	case "float":
		exponent := int(value>>4&7^4) - 3
		return fmt.Sprintf("%.8f", math.Ldexp(float64(16+value&15)/16, exponent)*float64(1-2*int(value>>7)))
	case "mask", "masksize":
		return bitmask(format, value)
	}
	return sizedImmediate(format, value)
}

// sizedImmediate reads a field whose highest or lowest set bit gives the element size.
func sizedImmediate(format string, value uint32) string {
	high, low := bits.Len32(value>>3)-1, bits.TrailingZeros32(value&31)
	switch {
	case format == "lane" && low < 5:
		return strconv.Itoa(int(value >> (low + 1)))
	case format == "lanesize" && low < 5:
		return "bhsdq"[low : low+1]
	case high < 0:
	case format == "left":
		return strconv.Itoa(int(value) - 8<<high)
	case format == "right":
		return strconv.Itoa(16<<high - int(value))
	case format == "size":
		return "bhsd"[high : high+1]
	case format == "double":
		return "hsdq"[high : high+1]
	}
	return invalid
}

// expandBitmask reads N:immr:imms: a rotated run of ones, repeated every 1<<log bits. log is 0 if there is none.
func expandBitmask(field uint32) (mask uint64, log int) {
	log = max(bits.Len32(field>>12<<6|^field&63)-1, 0)
	size := uint32(1) << log
	ones, rotation := field&(size-1)+1, field>>6&(size-1)
	if ones == size {
		return 0, 0
	}
	for mask = 1<<ones - 1; size < 64; size *= 2 {
		mask |= mask << size
	}
	return bits.RotateLeft64(mask, -int(rotation)), log
}

func bitmask(format string, field uint32) string {
	switch mask, log := expandBitmask(field); {
	case log == 0:
		return invalid
	case format == "masksize":
		return "bbbbhsd"[log : log+1]
	default:
		return fmt.Sprintf("%#x", mask>>(64-max(8, 1<<log)))
	}
}
