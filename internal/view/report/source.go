package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// contextLines are shown around each line that has a cost.
const contextLines = 2

// source prints the costly lines of each file amid their neighbours.
func (p *printer) source(t *table.Table) error {
	files, err := p.o.readSources(p.r, t)
	if err != nil {
		return err
	}
	loops := p.loopLines()
	g := grid{columns: append(p.costColumns(t),
		column{head: "line", cell: func(row table.Row) string { return strings.TrimPrefix(strconv.Itoa(int(row.At.Line)), "0") }},
		column{left: true, cell: func(row table.Row) string { return loops[row.At] }},
		column{left: true, cell: func(row table.Row) string {
			if row.At.File == "" {
				return cmp.Or(row.Values[0].Short, "<no line>")
			}
			return strings.ReplaceAll(files.line(row.At), "\t", "    ")
		}})}
	g.addHeads()
	for rows := t.Rows; len(rows) > 0; {
		count := 1
		for count < len(rows) && rows[count].At.File == rows[0].At.File {
			count++
		}
		g.addPlain("")
		addFile(&g, rows[:count], files[rows[0].At.File])
		rows = rows[count:]
	}
	p.say("")
	g.writeTo(&p.out)
	return nil
}

func (p *printer) loopLines() map[attribute.Position]string {
	marks := map[attribute.Position]string{}
	for _, scope := range p.r.Scopes {
		if scope.Kind == attribute.KindLoop && scope.Line != 0 && !scope.BaseOnly {
			marks[scope.Position] = "loop"
		}
	}
	return marks
}

func addFile(g *grid, rows []table.Row, file source.File) {
	name := rows[0].At.File
	switch {
	case name == "":
	case file.Status != source.Current:
		g.addPlain(name + ": the file " + string(file.Status))
	default:
		g.addPlain(name)
	}
	if len(file.Lines) == 0 {
		g.addRows(rows...)
		return
	}
	next := int32(1) // the first line that is not shown yet
	addUpTo := func(end int32) {
		for ; next < end && int(next) <= len(file.Lines); next++ {
			g.addRows(table.Row{At: attribute.Position{File: name, Line: next}})
		}
	}
	for i, row := range rows {
		if i > 0 {
			addUpTo(min(next+contextLines, row.At.Line))
		}
		if start := row.At.Line - contextLines; start > next {
			if next = start; i > 0 {
				g.addPlain("  ...")
			}
		}
		addUpTo(row.At.Line)
		g.addRows(row)
		next = row.At.Line + 1
	}
	addUpTo(next + contextLines)
}
