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
		first := make([]int, len(r.Nodes)+1)
		for _, c := range event.Costs {
			first[c.Node+1]++
		}
		for n := range r.Nodes {
			first[n+1] += first[n]
		}
		indexes[e] = costIndex{event.Costs, first}
	}
	return indexes
}

func (x costIndex) within(s span) []attribute.Cost { return x.costs[x.first[s.start]:x.first[s.end]] }

// An aggregator sums the costs of a selection into a row's cells. A group is the
// threads that share a row: all of them, unless the flat view sums by pid or the
// like. A member is one rank or thread within a group, and a cell's spread is
// taken over the group's members.
type aggregator struct {
	r                *attribute.Result
	costs, baseCosts []costIndex // by event
	group            []int32     // by ThreadID
	baseGroup        []int32
	member           []int32 // by ThreadID; nil if there is no spread to measure
	memberGroup      []int32
	size             []int // by group: its members

	cells   [][]Cell // by group, for the selection being measured
	touched []int32  // the groups that have cells
	sums    []float64
	used    []bool  // by member
	members []int32 // those in use
	seen    []int   // by group: its members in use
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
	}
	a.cells, a.size, a.seen = make([][]Cell, count), make([]int, count), make([]int, count)
	a.assignMembers()
	return a
}

func (a *aggregator) assignMembers() {
	members := map[[2]int32]int32{}
	for thread, rankOrThread := range a.r.Members().Of {
		key := [2]int32{a.group[thread], rankOrThread}
		if _, known := members[key]; !known {
			members[key] = int32(len(members))
			a.memberGroup = append(a.memberGroup, key[0])
			a.size[key[0]]++
		}
		a.member = append(a.member, members[key])
	}
	if slices.Max(a.size) < 2 {
		a.member = nil
	}
	a.sums, a.used = make([]float64, len(members)), make([]bool, len(members))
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
		visit(group, a.cells[group])
		a.cells[group] = nil
	}
	a.touched = a.touched[:0]
}

func (a *aggregator) cellsOf(group int32) []Cell {
	if a.cells[group] == nil {
		a.cells[group] = make([]Cell, len(a.r.Events))
		a.touched = append(a.touched, group)
		if a.member != nil {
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
			if a.member != nil {
				a.addToMember(a.member[c.Thread], c.Value)
			}
		}
		if a.r.Base != nil {
			for _, c := range a.baseCosts[e].within(s) {
				of(a.baseGroup[c.Thread]).Base.Add(c.Amount)
			}
		}
	}
	a.fillSpreads(of)
}

func (a *aggregator) addToMember(member int32, value float64) {
	if !a.used[member] {
		a.used[member] = true
		a.members = append(a.members, member)
	}
	a.sums[member] += value
}

// fillSpreads turns the members' sums into spreads, and empties them.
func (a *aggregator) fillSpreads(of func(group int32) *Measure) {
	for _, member := range a.members {
		group, sum := a.memberGroup[member], a.sums[member]
		measure := of(group)
		if a.seen[group]++; a.seen[group] == 1 {
			*measure.Spread = Spread{sum, measure.Value / float64(a.size[group]), sum}
		}
		measure.Spread.Min, measure.Spread.Max = min(measure.Spread.Min, sum), max(measure.Spread.Max, sum)
		a.sums[member], a.used[member] = 0, false
	}
	for _, member := range a.members {
		group := a.memberGroup[member]
		if seen := a.seen[group]; seen > 0 && seen < a.size[group] {
			spread := of(group).Spread
			spread.Min, spread.Max = min(spread.Min, 0), max(spread.Max, 0)
		}
		a.seen[group] = 0
	}
	a.members = a.members[:0]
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
