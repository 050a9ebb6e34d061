// Package addressview writes the answers for run-time addresses as text, lines
// of JSON or CSV. Each batch is written out whole, so a program that waits gets it.
package addressview

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/symbolize"
)

// Formats are the values of Writer.Format.
func Formats() []string { return []string{"text", "json", "csv"} }

// A Writer writes batches of answers.
type Writer struct {
	Format string
	Short  bool // shorten names

	started bool
	buffer  bytes.Buffer // writes to it cannot fail
}

// Write writes one batch.
func (v *Writer) Write(w io.Writer, answers []symbolize.Answer) error {
	const flushAt = 64 << 10
	if v.Format == "csv" && !v.started {
		v.buffer.WriteString("address,module,link_address,depth,kind,name,file,line,miss\n")
	}
	v.started = true
	for _, a := range answers {
		if err := v.add(a); err != nil {
			return err
		}
		if v.buffer.Len() >= flushAt {
			if _, err := v.buffer.WriteTo(w); err != nil {
				return err
			}
		}
	}
	_, err := v.buffer.WriteTo(w)
	return err
}

func (v *Writer) add(a symbolize.Answer) error {
	if v.Short {
		a.Type = names.Short(a.Type)
		for i := range a.Frames {
			a.Frames[i].Name = names.Short(a.Frames[i].Name)
		}
	}
	switch v.Format {
	case "json":
		return text.JSONEncoder(&v.buffer).Encode(a)
	case "csv":
		return csv.NewWriter(&v.buffer).WriteAll(records(a))
	}
	v.addText(a)
	return nil
}

func hex(addr *symbolize.Address) string {
	if addr == nil {
		return ""
	}
	return addr.String()
}

func (v *Writer) line(s string) { v.buffer.WriteString(text.Printable(s) + "\n") }

func (v *Writer) addText(a symbolize.Answer) {
	heading := cmp.Or(hex(a.Address), a.Input)
	if a.Module != "" {
		heading += " in " + a.Module
	}
	if a.LinkAddress != nil {
		heading += " at " + hex(a.LinkAddress)
	}
	v.line(heading)
	switch {
	case a.Miss != "":
		v.line("  unknown: " + string(a.Miss))
	case a.Type != "":
		v.line("  " + a.Type)
	}
	for _, frame := range a.Frames {
		v.line("  " + describe(frame))
	}
}

func describe(frame symbolize.Frame) string {
	name, place := frame.Name, ""
	if frame.Line > 0 {
		place = fmt.Sprintf(" at %s:%d", frame.File, frame.Line)
	}
	switch {
	case frame.Kind == symbolize.Inlined:
		name = "inlined " + name
	case frame.Kind == symbolize.Loop && place != "":
		name = "loop"
	}
	return name + place
}

// records gives a row for each frame, innermost first, or one for a type or a miss.
func records(a symbolize.Answer) (rows [][]string) {
	row := func(depth, kind, name, file, line string) {
		rows = append(rows, []string{
			cmp.Or(hex(a.Address), text.Cell(a.Input)), text.Cell(a.Module), hex(a.LinkAddress),
			depth, kind, text.Cell(name), text.Cell(file), line, string(a.Miss),
		})
	}
	switch {
	case a.Miss != "":
		row("", "", "", "", "")
	case a.Type != "":
		row("", "type", a.Type, "", "")
	}
	for depth, frame := range a.Frames {
		line := ""
		if frame.Line > 0 {
			line = strconv.Itoa(int(frame.Line))
		}
		row(strconv.Itoa(depth), string(frame.Kind), frame.Name, frame.File, line)
	}
	return rows
}
