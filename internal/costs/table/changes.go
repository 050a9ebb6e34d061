package table

import (
	"cmp"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
)

// A judge gives the measures of one event their changes.
type judge struct {
	events  [2]*attribute.Event // the run's and the base's
	periods [2]float64
	repeats [2][]costIndex
	moved   []float64 // by NodeID, and one more: the sum over the nodes before it
}

func newJudge(r *attribute.Result, e int) *judge {
	j := &judge{events: [2]*attribute.Event{&r.Events[e], &r.Base.Events[e]}}
	for side, event := range j.events {
		j.periods[side] = event.Period()
		for _, costs := range event.Repeats {
			j.repeats[side] = append(j.repeats[side], newCostIndex(r, costs))
		}
	}
	if moved := r.Events[e].Moved; moved != nil {
		j.moved = make([]float64, len(moved)+1)
		for n, value := range moved {
			j.moved[n+1] = j.moved[n] + value
		}
	}
	return j
}

// change judges the measure of some nodes, in the threads of each side that are chosen.
func (j *judge) change(m *Measure, nodes spans, chosen func(side int, thread attribute.ThreadID) bool) *change.Change {
	var costs [2]change.Cost
	for side, amount := range []attribute.Amount{m.Amount, m.Base} {
		c := change.Cost{Value: amount.Value, Samples: float64(amount.Samples), Period: j.periods[side]}
		if !j.events[side].Sampled && c.Period > 0 {
			c.Samples = c.Value / c.Period
		}
		for _, repeat := range j.repeats[side] {
			sum := 0.0
			for _, s := range nodes {
				for _, cost := range repeat.within(s) {
					if chosen(side, cost.Thread) {
						sum += cost.Value
					}
				}
			}
			c.Repeats = append(c.Repeats, sum)
		}
		costs[side] = c
	}
	c := change.Between(costs[0], costs[1])
	if j.moved != nil {
		moved := 0.0
		for _, s := range nodes {
			moved += j.moved[s.end] - j.moved[s.start]
		}
		c = c.Considering(moved, m.Value, m.Base.Value)
	}
	return &c
}

// TotalChange compares an event's total with the base's.
func TotalChange(r *attribute.Result, e int) change.Change {
	all := Measure{Amount: r.Events[e].Total, Base: r.Base.Events[e].Total}
	return *newJudge(r, e).change(&all, spans{{attribute.Root, attribute.NodeID(len(r.Nodes))}}, func(int, attribute.ThreadID) bool { return true })
}

// Changes lists the hot spots whose own cost in the first event clearly changed, the largest change first.
func Changes(r *attribute.Result, o Options) *Table {
	t := HotSpots(r, o)
	t.Rows = slices.DeleteFunc(t.Rows, func(row Row) bool { c := row.Cells[0].Own.Change; return c == nil || !c.Clear() })
	size := func(row Row) float64 { return math.Abs(row.Cells[0].Own.Value - row.Cells[0].Own.Base.Value) }
	slices.SortStableFunc(t.Rows, func(a, b Row) int { return cmp.Compare(size(b), size(a)) })
	return t
}

// Together measures the own costs of some rows of a list as one.
func Together(r *attribute.Result, groups [][]Row) []Measure {
	a, measures := newAggregator(r), make([]Measure, len(groups))
	for i, rows := range groups {
		var all, joined spans
		for _, row := range rows {
			all = append(all, row.own...)
		}
		slices.SortFunc(all, func(x, y span) int { return cmp.Compare(x.start, y.start) })
		for _, s := range all {
			joined.add(s.start, s.end)
		}
		measures[i] = a.measure(selection{own: joined})[0].Own
	}
	return measures
}
