package structxml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
)

// An element is a start tag inside a procedure, with the attributes that we read, unescaped.
// Its bytes last until the next procedure is read.
type element struct {
	tag   []byte
	empty bool // it has no end tag

	id, name, linkName, file, line, ranges, symbol, target, device, irreducible []byte // nil if absent
}

func (e *element) set(attribute, value []byte) {
	switch string(attribute) {
	case "i":
		e.id = value
	case "n":
		e.name = value
	case "ln":
		e.linkName = value
	case "f":
		e.file = value
	case "l":
		e.line = value
	case "v":
		e.ranges = value
	case "s":
		e.symbol = value
	case "t":
		e.target = value
	case "d":
		e.device = value
	case "irreducible":
		e.irreducible = value
	}
}

// An elementReader goes through the markup of one procedure without building a tree. It keeps its first error.
type elementReader struct {
	lexer     *xml.Lexer
	unescaped []byte
	err       error
}

func (r *elementReader) reset(markup []byte) {
	*r = elementReader{lexer: xml.NewLexer(parse.NewInputBytes(markup)), unescaped: r.unescaped[:0]}
}

func (r *elementReader) stop(err error) { r.err = cmp.Or(r.err, err) }

// nextChild reads the next start tag inside parent into child. At the end of parent it returns false.
func (r *elementReader) nextChild(parent, child *element) bool {
	for r.err == nil && !parent.empty {
		switch token, _ := r.lexer.Next(); token {
		case xml.StartTagToken:
			*child = element{tag: r.lexer.Text()}
			r.readAttributes(child)
			return r.err == nil
		case xml.EndTagToken:
			if !bytes.Equal(r.lexer.Text(), parent.tag) {
				r.stop(fmt.Errorf("<%s> is closed by </%s>", parent.tag, r.lexer.Text()))
			}
			return false
		case xml.ErrorToken:
			r.stopAtBadToken(parent)
		}
	}
	return false
}

func (r *elementReader) stopAtBadToken(in *element) {
	if errors.Is(r.lexer.Err(), io.EOF) {
		r.stop(fmt.Errorf("<%s> is not closed", in.tag))
	}
	r.stop(fmt.Errorf("<%s> holds a NUL byte", in.tag))
}

func (r *elementReader) readAttributes(e *element) {
	for r.err == nil {
		switch token, _ := r.lexer.Next(); token {
		case xml.AttributeToken:
			value := r.lexer.AttrVal()
			if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
				e.set(r.lexer.Text(), r.unescape(value[1:last]))
			} else {
				r.stop(fmt.Errorf("<%s> has no quoted value for %q", e.tag, r.lexer.Text()))
			}
		case xml.ErrorToken:
			r.stopAtBadToken(e)
		default:
			e.empty = token == xml.StartTagCloseVoidToken
			return
		}
	}
}

// unescape replaces references, which the lexer leaves as they are.
func (r *elementReader) unescape(value []byte) []byte {
	if bytes.IndexByte(value, '&') < 0 {
		return value
	}
	start := len(r.unescaped)
	for {
		plain, rest, found := bytes.Cut(value, []byte("&"))
		if r.unescaped = append(r.unescaped, plain...); !found {
			return r.unescaped[start:]
		}
		reference, rest, found := bytes.Cut(rest, []byte(";"))
		character, known := referredTo(reference)
		if !found || !known {
			r.stop(fmt.Errorf("&%.12s is no reference to a character", reference))
		}
		r.unescaped, value = utf8.AppendRune(r.unescaped, character), rest
	}
}

func referredTo(reference []byte) (character rune, known bool) {
	switch string(reference) {
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "amp":
		return '&', true
	case "quot":
		return '"', true
	case "apos":
		return '\'', true
	}
	digits, isNumber := bytes.CutPrefix(reference, []byte("#"))
	base := 10
	if hex, isHex := bytes.CutPrefix(digits, []byte("x")); isHex {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(string(digits), base, 21)
	return rune(n), isNumber && err == nil && n != 0 && utf8.ValidRune(rune(n))
}
