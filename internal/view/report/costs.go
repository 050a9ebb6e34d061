package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/attribute"
	"github.com/loopscope/loopscope/internal/view/table"
)

// maxTextEvents is as many events as fit a terminal side by side.
const maxTextEvents = 4

// textEvents picks the events that text shows: all of a few, or else the first
// that are not a breakdown of another, as GINS:STL_ANY is of GINS.
func textEvents(r *attribute.Result, o Options) []int {
	names := r.EventNames()
	var shown []int
	for e, name := range names {
		whole, _, isPart := strings.Cut(name, ":")
		many := len(names) > maxTextEvents && !o.AllEvents
		if e == 0 || !many || len(shown) < maxTextEvents && (!isPart || !slices.Contains(names, whole)) {
			shown = append(shown, e)
		}
	}
	return shown
}

// costColumns lays out a table's numbers. The first event gets them all, and the others the main ones.
func (p *printer) costColumns(t *table.Table) []column {
	var columns []column
	for _, e := range p.events {
		first := len(columns)
		columns = append(columns, p.eventColumns(t, e)...)
		if len(p.events) > 1 {
			columns[first].group = p.r.Events[e].Name
		}
	}
	for _, ratio := range p.o.Ratios {
		columns = append(columns, column{head: ratio.Name, cell: func(row table.Row) string {
			if value, ok := ratio.of(row, t.Primary); ok {
				return threeDigits(value)
			}
			return "-"
		}})
	}
	return columns
}

func (p *printer) eventColumns(t *table.Table, e int) []column {
	event := &p.r.Events[e]
	of := func(head string, measure func(table.Cell) table.Measure, show func(table.Measure) string) column {
		return column{head: head, cell: func(row table.Row) string {
			if row.Cells == nil {
				return ""
			}
			return show(measure(row.Cells[e]))
		}}
	}
	share := func(m table.Measure) string { return percent(m.Value, event.Total.Value) }
	columns := []column{of(unitHead(event), t.Primary, func(m table.Measure) string { return p.number(event, m.Value) })}
	if p.o.View == Flat && event.Sampled && event.Total.Value != float64(event.Total.Samples) {
		columns = append(columns, of("samples", t.Primary, func(m table.Measure) string { return strconv.FormatInt(m.Samples, 10) }))
	}
	shares := []column{of("own", own, share), of("incl", inclusive, share)}
	if t.ByInclusive {
		slices.Reverse(shares)
	}
	if e > 0 || t.OwnOnly {
		shares = shares[:1]
	}
	columns = append(columns, shares...)
	if p.r.Base != nil {
		columns = append(columns,
			of("base", t.Primary, func(m table.Measure) string { return p.number(event, m.Base.Value) }),
			of("change", t.Primary, func(m table.Measure) string { return change(m.Value, m.Base.Value) }))
	}
	if e > 0 || len(t.Rows) == 0 || t.Rows[0].Cells[0].Own.Spread == nil {
		return columns
	}
	for i, head := range []string{"min", "mean", "max"} {
		columns = append(columns, of(head, t.Primary, func(m table.Measure) string {
			if m.Spread == nil {
				return ""
			}
			return p.number(event, [...]float64{m.Spread.Min, m.Spread.Mean, m.Spread.Max}[i])
		}))
	}
	return columns
}

func (p *printer) number(e *attribute.Event, value float64) string {
	if p.o.View == Summary {
		return brief(e, value)
	}
	return exact(e, value)
}
