package structxml

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/beevik/etree"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
)

// ErrNotStructure is the cause for a file of another kind.
var ErrNotStructure = errors.New("not an HPCToolkit structure file")

var errTruncated = errors.New("the structure file is cut short")

const rootTag = "HPCToolkitStructure"

// Sniff reports whether the first few kilobytes of a file are those of a structure file.
func Sniff(start []byte) bool {
	decoded, _ := io.ReadAll(text.Decode(bytes.NewReader(start))) // a cut character at the end does not matter
	return bytes.HasPrefix(bytes.TrimSpace(decoded), []byte("<")) && bytes.Contains(decoded, []byte(rootTag))
}

// ReadHeader returns the first module of a file without reading its procedures.
func ReadHeader(r io.Reader) (Module, error) {
	d := newDecoder(r)
	for d.module == nil {
		if _, err := d.step(); errors.Is(err, io.EOF) {
			return Module{}, errors.New("the structure file has no module")
		} else if err != nil {
			return Module{}, err
		}
	}
	return *d.module, nil
}

// Read calls visit with each procedure, which it may keep. All share one string
// table. Where ranges overlap, as hpcstruct's do, the one that starts first
// keeps the bytes. An error gives the line, but not the name of the file.
func Read(r io.Reader, visit func(*Module, *inline.Proc) error) error {
	return newDecoder(r).each(visit)
}

func (d *decoder) each(visit func(*Module, *inline.Proc) error) error {
	for {
		p, err := d.step()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if p != nil {
			err = visit(d.module, p)
		}
		if err != nil {
			return err
		}
	}
}

// A decoder cuts a file into its procedures, since the XML lexer cannot stream.
type decoder struct {
	converter
	in         *bufio.Reader
	piece      []byte // the markup read since the last element was handled
	lineNumber int    // at which piece starts
	inRoot     bool
	module     *Module
	file       inline.StringID
	keep       func(markup []byte) bool // chooses the procedures to parse; nil for all
}

func newDecoder(r io.Reader) *decoder {
	return &decoder{in: bufio.NewReaderSize(text.Decode(r), 64<<10), lineNumber: 1, converter: converter{strings: new(inline.Strings)}}
}

// step handles one tag outside the procedures, or one whole procedure. It gives io.EOF after the root.
func (d *decoder) step() (*inline.Proc, error) {
	d.lineNumber += bytes.Count(d.piece, []byte("\n"))
	d.piece = d.piece[:0]
	tag, err := d.nextTag()
	if err != nil {
		return nil, err
	}
	d.lineNumber += bytes.Count(d.piece[:len(d.piece)-len(tag)], []byte("\n"))
	d.piece = append(d.piece[:0], tag...)
	p, err := d.handle(tagName(d.piece))
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, ErrNotStructure) {
		err = fmt.Errorf("line %d: %w", d.lineNumber, err)
	}
	return p, err
}

func (d *decoder) handle(name string) (*inline.Proc, error) {
	switch {
	case name[0] == '?' || name[0] == '!':
		return nil, nil
	case !d.inRoot && name != rootTag:
		return nil, ErrNotStructure
	case name == "/"+rootTag:
		return nil, io.EOF
	case name == "/LM" || name == "/F":
		return nil, nil
	case name == "P" && d.module != nil:
		return d.readProc()
	}
	element, err := parseTag(append(bytes.TrimSuffix(bytes.Clone(d.piece[:len(d.piece)-1]), []byte("/")), "/>"...))
	if err != nil {
		return nil, err
	}
	switch value := func(key string) string { return element.SelectAttrValue(key, "") }; {
	case name == rootTag:
		d.inRoot = true
	case name == "LM":
		d.module = &Module{Path: value("n"), HasCalls: value("has-calls") == "1", BuildID: value("build-id"), Version: value("loopscope"), Recipe: value("recipe")}
		d.label = d.module.Label()
	case name == "F" && d.module != nil:
		d.file = d.fileID([]byte(value("n")))
	default:
		return nil, fmt.Errorf("<%s> cannot stand here", name)
	}
	return nil, nil
}

func (d *decoder) readProc() (*inline.Proc, error) {
	if !bytes.HasSuffix(d.piece, []byte("/>")) {
		if err := d.readThroughProc(); err != nil {
			return nil, err
		}
	}
	if d.keep != nil && !d.keep(d.piece) {
		return nil, nil
	}
	return d.convert(validUTF8(d.piece), d.module, d.file)
}

// readThroughProc appends to piece up to the end of the next </P>. It looks at no other
// tag: no value holds a '<', so only a comment can hold a false end.
func (d *decoder) readThroughProc() error {
	for plain := 0; ; { // no comment is open at this offset
		if err := d.readThroughText("</P"); err != nil {
			return err
		}
		if !endsInComment(d.piece[plain:]) {
			return d.readThrough('>')
		}
		if err := d.readThroughText("-->"); err != nil {
			return err
		}
		plain = len(d.piece)
	}
}

func endsInComment(markup []byte) bool {
	return bytes.IndexByte(markup, '!') >= 0 && bytes.LastIndex(markup, []byte("<!--")) > bytes.LastIndex(markup, []byte("-->"))
}

func (d *decoder) readThroughText(end string) error {
	for {
		if err := d.readThrough(end[len(end)-1]); err != nil || bytes.HasSuffix(d.piece, []byte(end)) {
			return err
		}
	}
}

// validUTF8 mends a path that hpcstruct copied in another encoding.
func validUTF8(markup []byte) []byte {
	if utf8.Valid(markup) {
		return markup
	}
	return bytes.ToValidUTF8(markup, []byte("\ufffd"))
}

func parseTag(markup []byte) (*etree.Element, error) {
	document := etree.NewDocument()
	err := document.ReadFromBytes(validUTF8(markup))
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		return nil, errors.New(syntax.Msg) // its line is within the markup, not the file
	} else if err != nil {
		return nil, err
	}
	if document.Root() == nil {
		return nil, errors.New("a tag with no name")
	}
	return document.Root(), nil
}

func tagName(tag []byte) string {
	return string(tag[1 : 2+bytes.IndexAny(tag[2:], " \t\r\n/>")])
}

// nextTag appends to piece up to the end of the next tag, declaration or comment, and returns that.
func (d *decoder) nextTag() ([]byte, error) {
	if err := d.readThrough('<'); err != nil {
		return nil, err
	}
	start, quote := len(d.piece)-1, byte(0)
	inComment := func() bool { return bytes.HasPrefix(d.piece[start:], []byte("<!--")) }
	for {
		scanned := len(d.piece)
		if err := d.readThrough('>'); err != nil {
			return nil, err
		}
		for ; scanned < len(d.piece) && (d.piece[start+1] != '!' || !inComment()); scanned++ {
			switch c := d.piece[scanned]; {
			case quote != 0 && c == quote:
				quote = 0
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote == 0 && c == '<' && d.piece[start+1] == '!':
				start = scanned // a DOCTYPE's own declarations and comments are passed one by one
			}
		}
		if tag := d.piece[start:]; quote == 0 && len(tag) > 2 && (!inComment() || bytes.HasSuffix(tag[4:], []byte("-->"))) {
			return tag, nil
		}
	}
}

// maxPreamble bounds what is read of a file of another kind. hpcstruct's DOCTYPE takes a few kilobytes.
const maxPreamble = 1 << 20

func (d *decoder) readThrough(delimiter byte) error {
	for {
		chunk, err := d.in.ReadSlice(delimiter)
		d.piece = append(d.piece, chunk...)
		switch {
		case !d.inRoot && (errors.Is(err, io.EOF) || len(d.piece) > maxPreamble):
			return ErrNotStructure
		case errors.Is(err, io.EOF):
			return errTruncated
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}
