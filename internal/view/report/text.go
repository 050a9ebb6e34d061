package report

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/profile"
)

const (
	// maxIndent keeps a deep tree's lines short: beyond it the depth is a number.
	maxIndent = 60
	// A name in a column of its own is clipped, so that one long name does not widen every row.
	summaryNameWidth = 44
	labelWidth       = 64
	nameWidth        = 100
)

type printer struct {
	r      *attribute.Result
	o      Options
	events []int
	out    bytes.Buffer
}

// Text prints a view for a terminal.
func Text(w io.Writer, r *attribute.Result, o Options) error {
	p := &printer{r: r, o: o, events: textEvents(r, o)}
	p.heading()
	switch {
	case len(r.Nodes) == 1:
	case o.View == Summary:
		if err := p.screen(); err != nil {
			return err
		}
	case o.View == Diagnosis:
		if err := p.diagnosis(); err != nil {
			return err
		}
	case o.View == Imbalance:
		p.imbalance(o.table(r))
	case o.View == Timeline:
		if err := p.timeline(); err != nil {
			return err
		}
	case o.View == Source:
		if err := p.source(o.table(r)); err != nil {
			return err
		}
	default:
		t := o.table(r)
		p.say("")
		p.rows(t, t.Rows, p.nameColumns(t)...)
	}
	if o.Gate != nil {
		p.say("")
		for _, line := range GateLines(r, o.Gate) {
			p.say(line)
		}
	}
	_, err := p.out.WriteTo(w)
	return err
}

func (p *printer) say(line string) { p.out.WriteString(text.Printable(line) + "\n") }

func (p *printer) rows(t *table.Table, rows []table.Row, names ...column) {
	g := grid{columns: append(p.costColumns(t), names...)}
	g.addHeads()
	g.addRows(rows...)
	g.writeTo(&p.out)
}

func (p *printer) nameColumns(t *table.Table) []column {
	switch p.o.View {
	case TopDown, BottomUp:
		return []column{{head: "scope", left: true, cell: func(row table.Row) string { return indent(row.Depth) + p.describe(row) }}}
	case Flat:
		return p.keyColumns(t.Keys)
	}
	return p.loopColumns()
}

func indent(depth int) string {
	if depth > maxIndent {
		return strings.Repeat(" ", maxIndent) + strconv.Itoa(depth) + "| "
	}
	return strings.Repeat(" ", depth)
}

func (p *printer) keyColumns(keys []table.Key) []column {
	columns := make([]column, len(keys))
	for i, key := range keys {
		columns[i] = column{head: string(key), left: true, cell: func(row table.Row) string {
			switch {
			case row.Values == nil && i == 0:
				return row.Name
			case row.Values == nil:
				return ""
			case p.o.Full:
				return cmp.Or(row.Values[i].Full, "-")
			}
			return cmp.Or(p.clip(row.Values[i].Short), "-")
		}}
	}
	return columns
}

func (p *printer) loopColumns() []column {
	ofLoop := func(head string, cell func(attribute.ScopeID) string) column {
		return column{head: head, left: true, cell: func(row table.Row) string {
			if table.IsLoop(p.r, row) {
				return cell(row.Scope)
			}
			return ""
		}}
	}
	place := column{head: "loop", left: true, cell: func(row table.Row) string {
		if !table.IsLoop(p.r, row) {
			return p.clip(cmp.Or(row.Name, p.name(row.Scope)))
		}
		scope, words := &p.r.Scopes[row.Scope], p.place(row.Scope)
		if label := scope.Label; p.o.Full {
			words += " " + label
		} else {
			words += " " + text.Clip(label, labelWidth)
		}
		if words = strings.TrimSpace(words); scope.BaseOnly {
			words += " (base)"
		}
		return words
	}}
	columns := []column{place, ofLoop("procedure", p.holder), ofLoop("vector", p.vector)}
	if p.r.Base != nil && p.o.View == Loops {
		columns = append(columns, ofLoop("note", func(id attribute.ScopeID) string { return p.r.Matches[id].Note }))
	}
	return columns
}

// holder names a loop's procedure, and if there is room the inlined function that it was written in.
func (p *printer) holder(loop attribute.ScopeID) string {
	frame, function := p.r.Frame(loop), table.Function(p.r, loop)
	both := p.name(frame) + " > " + p.name(function)
	if function != frame && p.r.Scopes[loop].Label == "" && p.clip(both) == both {
		return both
	}
	return p.clip(p.name(frame))
}

func (p *printer) vector(id attribute.ScopeID) string {
	loop := &p.r.Scopes[id]
	if changed := p.r.Matches[id].VectorChange(); changed != "" {
		return changed
	}
	if len(loop.Versions) > 1 {
		return strings.TrimPrefix(loop.Vector+", "+text.Count(len(loop.Versions), "version"), ", ")
	}
	return loop.Vector
}

func (p *printer) clip(name string) string {
	limit := nameWidth
	if p.o.View == Summary {
		limit = summaryNameWidth
	}
	if p.o.Full || text.Width(name) <= limit {
		return name
	}
	name, _, _ = strings.Cut(name, " [clone ")
	return text.Clip(name, limit)
}

func (p *printer) name(id attribute.ScopeID) string {
	if p.o.Full {
		return p.r.Scopes[id].FullName
	}
	return p.r.Scopes[id].Name
}

func (p *printer) place(id attribute.ScopeID) string {
	if scope := &p.r.Scopes[id]; p.o.Full && scope.Line != 0 {
		return p.position(scope.Position)
	}
	return p.r.Where(id)
}

func (p *printer) position(at attribute.Position) string {
	if p.o.Full {
		return at.File + ":" + strconv.Itoa(int(at.Line))
	}
	return at.String()
}

// describe names a row of a tree.
func (p *printer) describe(row table.Row) string {
	scope := &p.r.Scopes[row.Scope]
	words := []string{p.name(row.Scope)}
	switch scope.Kind {
	case attribute.KindLine:
		words = []string{p.place(row.Scope)}
	case attribute.KindLoop:
		words = []string{"loop at", p.place(row.Scope), scope.Label}
		if p.o.View == BottomUp && row.Depth == 0 {
			words = append(words, "in", p.holder(row.Scope))
		}
	case attribute.KindInline:
		if words = append(words, "(inlined)"); row.At.Line != 0 {
			words[1] = "(inlined at " + p.position(row.At) + ")"
		}
	case attribute.KindProcedure:
		if words = append(words, p.moduleTag(row.Scope)); row.At.Line != 0 {
			words = append(words, "(called at "+p.position(row.At)+")")
		}
	}
	if scope.BaseOnly {
		words = append(words, "(base)")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// moduleTag gives a procedure's module in brackets, unless that is plain without.
func (p *printer) moduleTag(id attribute.ScopeID) string {
	scope := &p.r.Scopes[id]
	module := &p.r.Modules[scope.Module]
	name := strings.Trim(module.Name, "[]")
	if name == "" || p.r.IsProgram(module) || module.Kind == profile.Generated || strings.HasSuffix(scope.Name, name+"]") {
		return ""
	}
	return "[" + name + "]"
}
