package browsertest

import (
	_ "embed"
	"fmt"
	"math"
)

// reader defines, in the page, the functions that read it.
//
//go:embed read.js
var reader string

func script(call string) string { return "(async () => {" + reader + "\nreturn " + call + ";})()" }

// A Row is a row of the table as it is drawn.
type Row struct {
	Depth  int                `json:"depth"`
	Kind   string             `json:"kind"`
	Name   string             `json:"name"`
	Text   map[string]string  `json:"text"`   // by column
	Values map[string]float64 `json:"values"` // by column: the exact number behind the text
}

// Rows scrolls through the table and returns its open rows.
func (b *Browser) Rows() []Row {
	b.t.Helper()
	return Eval[[]Row](b, script("rows()"))
}

// AllRows opens every row of the table, and returns them.
func (b *Browser) AllRows() []Row {
	b.t.Helper()
	return Eval[[]Row](b, script("allRows()"))
}

// A Cost is one cost of the selection, with its spread over ranks or threads.
type Cost struct{ Value, Min, Mean, Max float64 }

// Near reports whether two numbers differ only by rounding.
func Near(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(math.Abs(a), math.Abs(b)) }

// Near reports whether two costs differ only by rounding.
func (c Cost) Near(d Cost) bool {
	return Near(c.Value, d.Value) && Near(c.Min, d.Min) && Near(c.Mean, d.Mean) && Near(c.Max, d.Max)
}

// A Selection is what one view shows of what is selected.
type Selection struct {
	View, Title    string
	Own, Inclusive Cost
	Contexts       int
	RowsOwn        float64    // the own cost of its rows, over all contexts
	Beside         [2]float64 // the own and inclusive cost beside the selected source line
}

// Loops selects each loop of the list in turn, and returns what every view shows of it.
func (b *Browser) Loops() [][]Selection {
	b.t.Helper()
	return Eval[[][]Selection](b, script("everyLoop()"))
}

// Line clicks a line of the file on show, and returns what every view shows of it.
func (b *Browser) Line(line int) []Selection {
	b.t.Helper()
	return Eval[[]Selection](b, script(fmt.Sprintf("clickLine(%d)", line)))
}
