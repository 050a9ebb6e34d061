package table

import (
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// A span is the nodes from start up to end. A subtree is one span.
type span struct{ start, end attribute.NodeID }

// spans are disjoint and in order.
type spans []span

// add appends a span that starts no earlier than the last. One that lies in the
// last is dropped, which is what counts recursion once.
func (s *spans) add(start, end attribute.NodeID) {
	if last := len(*s) - 1; last >= 0 && start <= (*s)[last].end {
		(*s)[last].end = max((*s)[last].end, end)
		return
	}
	*s = append(*s, span{start, end})
}

// A selection is the nodes whose costs make up a row.
type selection struct{ own, inclusive spans }

// A costIndex finds the costs of a span at once.
type costIndex struct {
	costs []attribute.Cost
	first []int // by NodeID, and one more
}

func indexCosts(r *attribute.Result, run *attribute.Run) []costIndex {
	indexes := make([]costIndex, len(run.Events))
	for e, event := range run.Events {
		indexes[e] = newCostIndex(r, event.Costs)
	}
	return indexes
}

func newCostIndex(r *attribute.Result, costs []attribute.Cost) costIndex {
	first := make([]int, len(r.Nodes)+1)
	for _, c := range costs {
		first[c.Node+1]++
	}
	for n := range r.Nodes {
		first[n+1] += first[n]
	}
	return costIndex{costs, first}
}

func (x costIndex) within(s span) []attribute.Cost { return x.costs[x.first[s.start]:x.first[s.end]] }

// An aggregator sums the costs of a selection into a row's cells. A group is the
// threads that share a row: all of them, unless the flat view sums by pid or the
// like.
type aggregator struct {
	r                *attribute.Result
	costs, baseCosts []costIndex // by event
	group            []int32     // by ThreadID
	baseGroup        []int32
	judges           []*judge  // by event; none without a base
	members          *spreader // over ranks, or else threads; nil if there is only one
	threads          *spreader // over each rank's threads; nil unless the run is hybrid

	cells   [][]Cell // by group, for the selection being measured
	touched []int32  // the groups that have cells
}

// newAggregator returns an aggregator with all threads in one group.
func newAggregator(r *attribute.Result) *aggregator {
	return newGroupAggregator(r, func(attribute.Thread) int32 { return 0 })
}

// newGroupAggregator takes a function that numbers groups densely.
func newGroupAggregator(r *attribute.Result, groupOf func(attribute.Thread) int32) *aggregator {
	a := &aggregator{r: r}
	count := int32(1)
	groups := func(threads []attribute.Thread) []int32 {
		of := make([]int32, len(threads))
		for i, thread := range threads {
			of[i] = groupOf(thread)
			count = max(count, of[i]+1)
		}
		return of
	}
	a.group, a.costs = groups(r.Threads), indexCosts(r, &r.Run)
	if r.Base != nil {
		a.baseGroup, a.baseCosts = groups(r.Base.Threads), indexCosts(r, r.Base)
		for e := range r.Events {
			a.judges = append(a.judges, newJudge(r, e))
		}
	}
	a.cells = make([][]Cell, count)
	a.members = newSpreader(r.Members(), func(id attribute.ThreadID) team { return team{group: a.group[id]} })
	if r.Hybrid() {
		a.threads = newSpreader(r.ThreadMembers(), func(id attribute.ThreadID) team { return team{a.group[id], r.Threads[id].Rank} })
	}
	return a
}

// measure returns the cells of a selection, for an aggregator with one group.
func (a *aggregator) measure(s selection) []Cell {
	cells := a.cellsOf(0)
	a.measureGroups(s, func(int32, []Cell) {})
	return cells
}

// measureGroups visits, in order, each group that has a cost in a selection.
func (a *aggregator) measureGroups(s selection, visit func(group int32, cells []Cell)) {
	for e := range a.r.Events {
		a.sum(e, s.own, func(c *Cell) *Measure { return &c.Own })
		a.sum(e, s.inclusive, func(c *Cell) *Measure { return &c.Inclusive })
	}
	slices.Sort(a.touched)
	for _, group := range a.touched {
		chosen := func(side int, thread attribute.ThreadID) bool {
			return [...][]int32{a.group, a.baseGroup}[side][thread] == group
		}
		for e, j := range a.judges {
			cell := &a.cells[group][e]
			cell.Own.Change, cell.Inclusive.Change = j.change(&cell.Own, s.own, chosen), j.change(&cell.Inclusive, s.inclusive, chosen)
		}
		visit(group, a.cells[group])
		a.cells[group] = nil
	}
	a.touched = a.touched[:0]
}

func (a *aggregator) cellsOf(group int32) []Cell {
	if a.cells[group] == nil {
		a.cells[group] = make([]Cell, len(a.r.Events))
		a.touched = append(a.touched, group)
		if a.members != nil {
			spreads := make([]Spread, 2*len(a.r.Events))
			for e := range a.cells[group] {
				a.cells[group][e].Own.Spread, a.cells[group][e].Inclusive.Spread = &spreads[2*e], &spreads[2*e+1]
			}
		}
	}
	return a.cells[group]
}

func (a *aggregator) sum(e int, nodes spans, part func(*Cell) *Measure) {
	of := func(group int32) *Measure { return part(&a.cellsOf(group)[e]) }
	for _, s := range nodes {
		for _, c := range a.costs[e].within(s) {
			of(a.group[c.Thread]).Add(c.Amount)
			a.members.add(c)
			a.threads.add(c)
		}
		if a.r.Base != nil {
			for _, c := range a.baseCosts[e].within(s) {
				of(a.baseGroup[c.Thread]).Base.Add(c.Amount)
			}
		}
	}
	a.members.flush(func(t team, s Spread) { *of(t.group).Spread = s })
	a.threads.flush(func(t team, s Spread) {
		if m := of(t.group); m.Threads == nil || s.Max-s.Mean > m.Threads.Max-m.Threads.Mean {
			m.Threads = &RankSpread{t.rank, s}
		}
	})
}

// An ordered map gives each key a value, and keeps the order of first mention.
type ordered[K comparable, V any] struct {
	index  map[K]int
	keys   []K
	values []V
}

// at returns the value of a key. The pointer lasts until the next call.
func (o *ordered[K, V]) at(key K) *V { return &o.values[o.number(key)] }

func (o *ordered[K, V]) number(key K) int {
	i, known := o.index[key]
	if !known {
		if o.index == nil {
			o.index = map[K]int{}
		}
		i = len(o.keys)
		o.index[key] = i
		var zero V
		o.keys, o.values = append(o.keys, key), append(o.values, zero)
	}
	return i
}
