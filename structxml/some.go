package structxml

import (
	"bytes"
	"io"

	"github.com/loopscope/loopscope/inline"
)

// ReadSome is Read for the procedures that keep accepts. Keep is given every
// address range in a procedure's markup, in no order, and must not retain them.
// A procedure that it refuses is not parsed, which is where the time goes.
func ReadSome(r io.Reader, keep func([]inline.Range) bool, visit func(*Module, *inline.Proc) error) error {
	d := newDecoder(r)
	var ranges []inline.Range
	d.keep = func(markup []byte) bool {
		ranges = scanRanges(ranges[:0], markup)
		return keep(ranges)
	}
	return d.each(visit)
}

// scanRanges appends whatever reads as [START-END). A name that does costs only a parse.
func scanRanges(ranges []inline.Range, markup []byte) []inline.Range {
	const longest = len("0x0123456789abcdef-0x0123456789abcdef)")
	for {
		_, rest, found := bytes.Cut(markup, []byte("["))
		if markup = rest; !found {
			return ranges
		}
		if !bytes.HasPrefix(rest, []byte("0")) {
			continue
		}
		inside, _, _ := bytes.Cut(rest[:min(len(rest), longest)], []byte(")"))
		if r, ok := parseRange(inside); ok {
			ranges = append(ranges, r)
		}
	}
}
