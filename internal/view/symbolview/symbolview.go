// Package symbolview writes a symbol table as text, JSON, CSV or the Dart VM's
// profiler table. Rows come by address, and ranges never overlap.
package symbolview

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// A Source is a table with what is known of its origin.
type Source struct {
	Path    string
	BuildID string
	Table   *symtab.Table
	Sized   bool                       // its format states sizes
	MachO   bool                       // it is of a Mach-O file
	Module  func(symtab.Symbol) string // the kernel module of a symbol; may be nil
}

// FromListing describes a listing. One that has only sections, as readelf's
// does, stands for those that hold code.
func FromListing(l *symtab.Listing) Source {
	source := Source{Path: l.Path, BuildID: l.BuildID, Table: l.Table(), Sized: l.Sized(), MachO: l.IsMachO(), Module: l.Origin}
	if l.OnlySections() {
		var sections []symtab.Symbol
		for _, s := range l.Layout().Sections() {
			if s.Code {
				sections = append(sections, symtab.Symbol{Addr: s.Addr, Size: s.Size, Name: s.Name})
			}
		}
		source.Table = symtab.New(sections, nil)
	}
	return source
}

// Options say how to show names.
type Options struct {
	Short      bool
	NoDemangle bool
	Aliases    bool
}

func (o Options) name(link string) string {
	if !o.NoDemangle {
		link = names.Readable(link)
	}
	if o.Short {
		return names.Short(link)
	}
	return link
}

// A row is a run of bytes that one procedure owns.
type row struct {
	Start    string   `json:"start"`
	End      *string  `json:"end"` // nil when only a mapping would bound it
	Size     *uint64  `json:"size"`
	Name     string   `json:"name"`
	LinkName string   `json:"link_name"`
	Module   string   `json:"module,omitempty"`
	Aliases  []string `json:"aliases,omitempty"`
}

func rows(source Source, o Options) iter.Seq2[symtab.Span, row] {
	return func(yield func(symtab.Span, row) bool) {
		for _, span := range source.Table.Spans() {
			symbols := source.Table.Symbols(span.Entry)
			r := row{Start: text.Hex(span.Start), Name: o.name(symbols[0].Name), LinkName: symbols[0].Name}
			if span.End != symtab.OpenEnd {
				r.End, r.Size = new(text.Hex(span.End)), new(span.End-span.Start)
			}
			if source.Module != nil {
				r.Module = source.Module(symbols[0])
			}
			if o.Aliases {
				r.Aliases = aliases(symbols, o)
			}
			if !yield(span, r) {
				return
			}
		}
	}
}

// aliases leaves out names that read the same, as a constructor's variants do.
func aliases(symbols []symtab.Symbol, o Options) (list []string) {
	seen := map[string]bool{}
	for i, symbol := range symbols {
		name := o.name(symbol.Name)
		if i > 0 && !seen[name] {
			list = append(list, name)
		}
		seen[name] = true
	}
	return list
}

// Text writes START END NAME, and each alias on a line of its own below.
func Text(w io.Writer, source Source, o Options) error {
	width := 8
	if spans := source.Table.Spans(); len(spans) > 0 && spans[len(spans)-1].Start>>32 != 0 {
		width = 16
	}
	for span, r := range rows(source, o) {
		end := fmt.Sprintf("%0*x", width, span.End)
		if r.End == nil {
			end = strings.Repeat("?", width)
		}
		line := fmt.Sprintf("%0*x %s %s", width, span.Start, end, text.Printable(r.Name))
		if r.Module != "" {
			line += " [" + text.Printable(r.Module) + "]"
		}
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
		for _, alias := range r.Aliases {
			if _, err := fmt.Fprintf(w, "%*s %s\n", 2*width+1, "=", text.Printable(alias)); err != nil {
				return err
			}
		}
	}
	return nil
}

// JSON writes one object, with the rows under "procedures".
func JSON(w io.Writer, source Source, o Options) error {
	document := struct {
		File       string `json:"file"`
		BuildID    string `json:"build_id,omitempty"`
		Procedures []row  `json:"procedures"`
	}{source.Path, source.BuildID, []row{}}
	for _, r := range rows(source, o) {
		document.Procedures = append(document.Procedures, r)
	}
	encoder := text.JSONEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// CSV writes a heading and the rows. An alias has a row of its own, whose last
// column gives the preferred name.
func CSV(w io.Writer, source Source, o Options) error {
	table := csv.NewWriter(w)
	write := func(cells ...string) { _ = table.Write(cells) } // the first error stays in table
	write("start", "end", "size", "name", "link_name", "module", "alias_of")
	for _, r := range rows(source, o) {
		var end, size string
		if r.End != nil {
			end, size = *r.End, strconv.FormatUint(*r.Size, 10)
		}
		write(r.Start, end, size, text.Cell(r.Name), text.Cell(r.LinkName), text.Cell(r.Module), "")
		for _, alias := range r.Aliases {
			write(r.Start, end, size, text.Cell(alias), "", text.Cell(r.Module), text.Cell(r.Name))
		}
	}
	table.Flush()
	return table.Error()
}
