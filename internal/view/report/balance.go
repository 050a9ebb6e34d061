package report

import (
	"strconv"

	"github.com/loopscope/loopscope/internal/costs/table"
)

// spreadColumns shows the first event over ranks or threads, and in a hybrid run over a rank's threads too.
func (p *printer) spreadColumns(t *table.Table) []column {
	event := &p.r.Events[0]
	whole := event.Whole() / float64(len(p.r.Members().Names))
	three := func(of func(table.Measure) *table.Spread) (columns []column) {
		for i, head := range []string{"min", "mean", "max"} {
			columns = append(columns, measureColumn(head, 0, t.Primary, func(m table.Measure) string {
				if s := of(m); s != nil {
					return p.number(event, [...]float64{s.Min, s.Mean, s.Max}[i], whole)
				}
				return ""
			}))
		}
		return columns
	}
	columns := three(func(m table.Measure) *table.Spread { return m.Spread })
	if !p.r.Hybrid() {
		return columns
	}
	threads := append(three(func(m table.Measure) *table.Spread {
		if m.Threads == nil {
			return nil
		}
		return &m.Threads.Spread
	}), measureColumn("rank", 0, t.Primary, func(m table.Measure) string {
		if m.Threads == nil {
			return ""
		}
		return strconv.Itoa(m.Threads.Rank)
	}))
	columns[0].group, threads[0].group = "over ranks", "over threads"
	return append(columns, threads...)
}

// imbalance prints the loops by what perfect balance would save.
func (p *printer) imbalance(t *table.Table) {
	p.say("")
	members, event := p.r.Members(), &p.r.Events[0]
	switch {
	case len(members.Names) < 2:
		p.say("One thread does the work, so there is nothing to balance.")
		return
	case len(t.Rows) == 0:
		p.say("Every loop is even over the " + members.Kind + "s, within sampling error.")
		return
	}
	whole := event.Whole() / float64(len(members.Names))
	amount := func(head string, of func(*table.Imbalance) float64) column {
		return column{head: head, cell: func(row table.Row) string { return brief(event, of(row.Imbalance), whole) }}
	}
	columns := []column{amount("saving", func(i *table.Imbalance) float64 { return i.Saving })}
	if p.r.Hybrid() {
		columns = append(columns,
			amount("ranks", func(i *table.Imbalance) float64 { return i.Saving - i.AmongThreads }),
			amount("threads", func(i *table.Imbalance) float64 { return i.AmongThreads }))
	}
	columns = append(append(columns, p.eventColumns(t, 0)...),
		column{head: "slowest", left: true, cell: func(row table.Row) string { return row.Imbalance.Culprit() }})
	g := grid{columns: append(columns, p.loopColumns()...)}
	g.addHeads()
	g.addRows(t.Rows...)
	g.writeTo(&p.out)
}

type jsonThreads struct {
	Rank int     `json:"rank"`
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

type jsonImbalance struct {
	Saving       float64 `json:"saving"`
	AmongThreads float64 `json:"among_threads,omitempty"`
	Contexts     int     `json:"contexts,omitempty"`
	Slowest      string  `json:"slowest,omitempty"`
	SlowestShare float64 `json:"slowest_share,omitempty"`
	Serial       bool    `json:"serial,omitempty"`
}

func describeImbalance(i *table.Imbalance) *jsonImbalance {
	if i == nil {
		return nil
	}
	return &jsonImbalance{rounded(i.Saving), rounded(i.AmongThreads), i.Contexts, i.Slowest, rounded(i.SlowestShare), i.Serial}
}

func imbalanceFields() []field {
	return []field{
		{"saving", func(row *jsonRow) string { return decimal(&row.Imbalance.Saving) }},
		{"among_threads", func(row *jsonRow) string { return decimal(&row.Imbalance.AmongThreads) }},
		{"contexts", func(row *jsonRow) string { return strconv.Itoa(row.Imbalance.Contexts) }},
		{"slowest", func(row *jsonRow) string { return row.Imbalance.Slowest }},
		{"slowest_share", func(row *jsonRow) string { return decimal(&row.Imbalance.SlowestShare) }},
	}
}

// threadFields gives the first event's own cost over the threads of the least even rank.
func threadFields(event string) []field {
	var fields []field
	for i, head := range []string{"rank", "min", "mean", "max"} {
		fields = append(fields, field{event + " own threads " + head, func(row *jsonRow) string {
			if t := row.Costs[0].Own.Threads; t != nil {
				return decimal(&[]float64{float64(t.Rank), t.Min, t.Mean, t.Max}[i])
			}
			return ""
		}})
	}
	return fields
}
