package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
	"github.com/loopscope/loopscope/internal/costs/table"
)

const summaryChanges = 10

// changeColumns give the change of a measure, and for the first event its interval.
func changeColumns(t *table.Table, e int) []column {
	of := func(show func(change.Change) string) func(table.Measure) string {
		return func(m table.Measure) string {
			if m.Change == nil {
				return ""
			}
			return show(*m.Change)
		}
	}
	columns := []column{measureColumn("change", e, t.Primary, of(change.Change.String))}
	if e == 0 {
		columns = append(columns, measureColumn("95% interval", e, t.Primary, of(change.Change.Interval)))
	}
	return columns
}

// changeSentence words the change of a total.
func changeSentence(c change.Change) string {
	words := c.String() + " against the base"
	if c.Verdict == change.Unclear {
		words = "no clear change against the base"
	}
	if interval := c.Interval(); interval != "" {
		words += " (" + interval + ")"
	}
	return words
}

// changes leads the summary of a comparison.
func (p *printer) changes() {
	t := table.Changes(p.r, p.o.Options)
	p.say("")
	switch {
	case table.TotalChange(p.r, 0).Verdict == change.Unknown:
		p.say("The profiles have no sample counts to tell changes from noise by; give --repeats.")
		return
	case len(t.Rows) == 0:
		p.say("No loop or procedure has clearly changed.")
		return
	}
	event := &p.r.Events[0]
	whole := max(event.Whole(), p.r.Base.Events[0].Whole())
	number := func(value float64) string { return brief(event, value, whole) }
	g := grid{columns: slices.Concat([]column{
		measureColumn(unitHead(event), 0, own, func(m table.Measure) string {
			if m.Value > m.Base.Value {
				return "+" + number(m.Value-m.Base.Value)
			}
			return number(m.Value - m.Base.Value)
		}),
		measureColumn("base", 0, own, func(m table.Measure) string { return number(m.Base.Value) }),
	}, changeColumns(t, 0), []column{{head: "code", left: true, cell: p.withProcedure}})}
	g.addHeads()
	for _, row := range t.Rows[:min(len(t.Rows), summaryChanges)] {
		g.addRows(row)
		if words := p.r.Matches[row.Scope].Text(); words != "" && row.Class == table.OfScope {
			cells := make([]string, len(g.columns))
			cells[len(cells)-1] = "  " + text.Printable(words)
			g.lines = append(g.lines, gridLine{cells: cells})
		}
	}
	p.say("Clear changes")
	g.writeTo(&p.out)
	if more := len(t.Rows) - summaryChanges; more > 0 {
		p.say("and " + text.Count(more, "smaller one") + "; see --view loops and --sort symbol")
	}
	if drift := DriftSentence(p.r); drift != "" {
		p.say(drift)
	}
}

// DriftSentence warns that even unchanged code has clearly changed its cost, or is empty.
func DriftSentence(r *attribute.Result) string {
	percent, isClear := table.ClearDrift(r)
	if !isClear {
		return ""
	}
	return "Unchanged code took " + moreOrLess(percent) + " throughout: the machine's speed or the amount of work differs."
}

func moreOrLess(percent float64) string {
	if percent < 0 {
		return fmt.Sprintf("%.0f%% less", -percent)
	}
	return fmt.Sprintf("%.0f%% more", percent)
}

func (p *printer) withProcedure(row table.Row) string {
	if table.IsLoop(p.r, row) {
		return p.shortly(row) + " in " + p.holder(row.Scope)
	}
	return p.shortly(row)
}

type jsonChange struct {
	Verdict change.Verdict `json:"verdict"`
	// Each is null if it is infinite or unknown.
	Percent *float64 `json:"percent"`
	Low     *float64 `json:"low"`
	High    *float64 `json:"high"`
}

func describeChange(c *change.Change) *jsonChange {
	if c == nil {
		return nil
	}
	finite := func(percent float64) *float64 {
		if math.IsInf(percent, 0) || math.IsNaN(percent) {
			return nil
		}
		return new(math.Round(100*percent) / 100)
	}
	switch c.Verdict {
	case change.Moved:
		return &jsonChange{Verdict: c.Verdict}
	case change.Unknown:
		return &jsonChange{Verdict: c.Verdict, Percent: finite(c.Percent)}
	}
	return &jsonChange{c.Verdict, finite(c.Percent), finite(c.Low), finite(c.High)}
}

// changeFields come after all other columns, whose places scripts may count on.
func changeFields(r *attribute.Result, t *table.Table) []field {
	if r.Base == nil {
		return nil
	}
	var fields []field
	for e, event := range r.Events {
		head := event.Name + " own change"
		if t.ByInclusive {
			head = event.Name + " inclusive change"
		}
		add := func(suffix string, value func(*jsonChange) string) {
			fields = append(fields, field{head + suffix, func(row *jsonRow) string {
				c := row.Costs[e].Own.Change
				if t.ByInclusive {
					c = row.Costs[e].Inclusive.Change
				}
				return value(cmp.Or(c, new(jsonChange)))
			}})
		}
		add("", func(c *jsonChange) string { return string(c.Verdict) })
		add(" percent", func(c *jsonChange) string { return decimal(c.Percent) })
		add(" low", func(c *jsonChange) string { return decimal(c.Low) })
		add(" high", func(c *jsonChange) string { return decimal(c.High) })
	}
	return append(fields, field{"base_vector", func(row *jsonRow) string { return row.BaseVector }},
		field{"note", func(row *jsonRow) string { return text.Cell(row.Note) }})
}

func (out *jsonRow) setMatch(m attribute.Match) {
	out.Vector, out.BaseVector, out.Note = cmp.Or(m.Vector, out.Vector), m.BaseVector, cmp.Or(m.Note, m.Counts)
	out.Work = m.Work
}

// listsHolders reports whether the view's rows are those that Result.Matches describes.
func (o Options) listsHolders() bool {
	return o.View == Summary || o.View == Loops || o.View == Diagnosis
}
