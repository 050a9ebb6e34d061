package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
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
	whole := event.Whole()
	if p.r.Base != nil {
		whole = max(whole, p.r.Base.Events[e].Whole())
	}
	share := func(m table.Measure) string { return percent(m.Value, event.Whole()) }
	columns := []column{measureColumn(unitHead(event), e, t.Primary, func(m table.Measure) string { return p.number(event, m.Value, whole) })}
	if p.o.View == Flat && event.Sampled && event.Total.Value != float64(event.Total.Samples) {
		columns = append(columns, measureColumn("samples", e, t.Primary, func(m table.Measure) string { return strconv.FormatInt(m.Samples, 10) }))
	}
	shares := []column{measureColumn("own", e, own, share), measureColumn("incl", e, inclusive, share)}
	if t.ByInclusive {
		slices.Reverse(shares)
	}
	if e > 0 || t.OwnOnly {
		shares = shares[:1]
	}
	columns = append(columns, shares...)
	if p.r.Base != nil {
		columns = append(columns,
			measureColumn("base", e, t.Primary, func(m table.Measure) string { return p.number(event, m.Base.Value, whole) }))
		columns = append(columns, changeColumns(t, e)...)
	}
	if e == 0 && slices.ContainsFunc(t.Rows, hasSpread) && p.o.View != Imbalance {
		columns = append(columns, p.spreadColumns(t)...)
	}
	return columns
}

func hasSpread(row table.Row) bool {
	return row.Cells[0].Own.Spread != nil || row.Cells[0].Own.Threads != nil
}

func measureColumn(head string, e int, measure func(table.Cell) table.Measure, show func(table.Measure) string) column {
	return column{head: head, cell: func(row table.Row) string {
		if row.Cells == nil {
			return ""
		}
		return show(measure(row.Cells[e]))
	}}
}

func (p *printer) number(e *attribute.Event, value, whole float64) string {
	if p.o.View == Summary || p.o.View == Imbalance {
		return brief(e, value, whole)
	}
	return exact(e, value)
}
