package html

import (
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// evidence gives the page what it needs to judge the change of any set of nodes, as package change does.
func (e *encoder) evidence(event int) *evidence {
	now, base := &e.r.Events[event], &e.r.Base.Events[event]
	ev := &evidence{Moved: make([]float64, len(e.tree.nodes))}
	for n, moved := range now.Moved {
		ev.Moved[e.tree.of[n]] += moved
	}
	for i, from := range []*attribute.Event{now, base} {
		side := evidenceOfRun{Period: from.Period(), Samples: make([]float64, len(e.tree.nodes)), Repeats: [][]float64{}}
		for _, c := range from.Costs {
			if from.Sampled {
				side.Samples[e.tree.of[c.Node]] += float64(c.Samples)
			} else if side.Period > 0 {
				side.Samples[e.tree.of[c.Node]] += c.Value / side.Period
			}
		}
		for _, costs := range from.Repeats {
			side.Repeats = append(side.Repeats, e.ownCosts(costs))
		}
		ev.Runs[i] = side
	}
	if freedom := max(1, len(now.Repeats)) + max(1, len(base.Repeats)) - 2; freedom > 0 {
		ev.StudentT = change.StudentT(freedom)
	}
	return ev
}

func changeOf(c *change.Change) *judgedChange {
	if c == nil {
		return nil
	}
	return &judgedChange{Verdict: c.Verdict, Text: c.String(), Interval: c.Interval()}
}

// matches says how the two builds differ in the scopes that are in the page.
func (e *encoder) matches() map[scopeID]match {
	matches := map[scopeID]match{}
	for scope, m := range e.r.Matches {
		if id := e.scopeIDs[scope]; id != 0 && m.Text() != "" {
			matches[id] = match{Text: shown(m.Text()), Devectorized: m.Devectorized}
		}
	}
	return matches
}

// changed lists the clear changes, the largest first, as the summary of the text does.
func (e *encoder) changed() []changedRow {
	rows := []changedRow{}
	if e.r.Base != nil {
		for _, row := range table.Changes(e.r, e.cut()).Rows {
			rows = append(rows, changedRow{e.listedRow(row), e.sumsOf(row.Cells[0])})
		}
	}
	return rows
}
