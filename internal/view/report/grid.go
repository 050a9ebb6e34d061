package report

import (
	"bytes"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// A column is one column of text.
type column struct {
	group string // stands above the head, and runs on over the next columns
	head  string
	left  bool
	cell  func(table.Row) string
}

const gap = 2

// A grid aligns rows under heads. Lines between them may be added as they are.
type grid struct {
	columns []column
	lines   []gridLine
}

type gridLine struct {
	cells []string
	plain string // if there are no cells
}

func (g *grid) addPlain(line string) {
	g.lines = append(g.lines, gridLine{plain: text.Printable(line)})
}

func (g *grid) addCells(cell func(column) string) {
	cells := make([]string, len(g.columns))
	for i, c := range g.columns {
		cells[i] = text.Printable(cell(c))
	}
	g.lines = append(g.lines, gridLine{cells: cells})
}

func (g *grid) addHeads() { g.addCells(func(c column) string { return c.head }) }

func (g *grid) addRows(rows ...table.Row) {
	for _, row := range rows {
		g.addCells(func(c column) string { return c.cell(row) })
	}
}

func (g *grid) widths() []int {
	widths := make([]int, len(g.columns))
	for _, line := range g.lines {
		for i, cell := range line.cells {
			widths[i] = max(widths[i], text.Width(cell))
		}
	}
	// A group's name must end before the next one starts.
	need := 0
	for i, c := range g.columns {
		if c.group != "" {
			if i > 0 {
				widths[i-1] += max(0, need)
			}
			need = text.Width(text.Printable(c.group)) + gap
		}
		need -= widths[i] + gap
	}
	return widths
}

func (g *grid) writeTo(out *bytes.Buffer) {
	widths := g.widths()
	g.writeGroups(out, widths)
	for _, line := range g.lines {
		start := out.Len()
		out.WriteString(line.plain)
		for i, cell := range line.cells {
			pad := widths[i] - text.Width(cell)
			if !g.columns[i].left {
				out.WriteString(strings.Repeat(" ", pad))
				pad = 0
			}
			out.WriteString(cell)
			if i+1 < len(line.cells) {
				out.WriteString(strings.Repeat(" ", pad+gap))
			}
		}
		out.Truncate(start + len(bytes.TrimRight(out.Bytes()[start:], " ")))
		out.WriteByte('\n')
	}
}

func (g *grid) writeGroups(out *bytes.Buffer, widths []int) {
	line, at := "", 0
	for i, c := range g.columns {
		if c.group != "" {
			line += strings.Repeat(" ", at-text.Width(line)) + text.Printable(c.group)
		}
		at += widths[i] + gap
	}
	if line != "" {
		out.WriteString(line + "\n")
	}
}
