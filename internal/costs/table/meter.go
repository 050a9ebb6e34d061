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

// A meter sums selections. It keeps the sums of each group of threads apart.
// A slot is the threads that one rank or thread has in one group.
type meter struct {
	r                *attribute.Result
	costs, baseCosts []costIndex // by event
	group            []int32     // by ThreadID
	baseGroup        []int32
	slot             []int32 // by ThreadID; nil if there is no spread to measure
	slotGroup        []int32
	size             []int // by group: its slots

	cells   [][]Cell // by group, for the selection being measured
	touched []int32  // the groups that have cells
	sums    []float64
	used    []bool  // by slot
	slots   []int32 // those in use
	seen    []int   // by group: its slots in use
}

// newMeter returns a meter with all threads in one group.
func newMeter(r *attribute.Result) *meter {
	return newGroupMeter(r, func(attribute.Thread) int32 { return 0 })
}

// newGroupMeter takes a function that numbers groups densely.
func newGroupMeter(r *attribute.Result, groupOf func(attribute.Thread) int32) *meter {
	m := &meter{r: r}
	count := int32(1)
	groups := func(threads []attribute.Thread) []int32 {
		of := make([]int32, len(threads))
		for i, thread := range threads {
			of[i] = groupOf(thread)
			count = max(count, of[i]+1)
		}
		return of
	}
	m.group, m.costs = groups(r.Threads), indexCosts(r, &r.Run)
	if r.Base != nil {
		m.baseGroup, m.baseCosts = groups(r.Base.Threads), indexCosts(r, r.Base)
	}
	m.cells, m.size, m.seen = make([][]Cell, count), make([]int, count), make([]int, count)
	m.assignSlots()
	return m
}

func (m *meter) assignSlots() {
	slots := map[[2]int32]int32{}
	for thread, member := range m.r.Members().Of {
		key := [2]int32{m.group[thread], member}
		if _, known := slots[key]; !known {
			slots[key] = int32(len(slots))
			m.slotGroup = append(m.slotGroup, key[0])
			m.size[key[0]]++
		}
		m.slot = append(m.slot, slots[key])
	}
	if slices.Max(m.size) < 2 {
		m.slot = nil
	}
	m.sums, m.used = make([]float64, len(slots)), make([]bool, len(slots))
}

// measure returns the cells of a selection, for a meter with one group.
func (m *meter) measure(s selection) []Cell {
	cells := m.cellsOf(0)
	m.measureGroups(s, func(int32, []Cell) {})
	return cells
}

// measureGroups visits, in order, each group that has a cost in a selection.
func (m *meter) measureGroups(s selection, visit func(group int32, cells []Cell)) {
	for e := range m.r.Events {
		m.sum(e, s.own, func(c *Cell) *Measure { return &c.Own })
		m.sum(e, s.inclusive, func(c *Cell) *Measure { return &c.Inclusive })
	}
	slices.Sort(m.touched)
	for _, group := range m.touched {
		visit(group, m.cells[group])
		m.cells[group] = nil
	}
	m.touched = m.touched[:0]
}

func (m *meter) cellsOf(group int32) []Cell {
	if m.cells[group] == nil {
		m.cells[group] = make([]Cell, len(m.r.Events))
		m.touched = append(m.touched, group)
		if m.slot != nil {
			spreads := make([]Spread, 2*len(m.r.Events))
			for e := range m.cells[group] {
				m.cells[group][e].Own.Spread, m.cells[group][e].Inclusive.Spread = &spreads[2*e], &spreads[2*e+1]
			}
		}
	}
	return m.cells[group]
}

func (m *meter) sum(e int, nodes spans, part func(*Cell) *Measure) {
	of := func(group int32) *Measure { return part(&m.cellsOf(group)[e]) }
	for _, s := range nodes {
		for _, c := range m.costs[e].within(s) {
			of(m.group[c.Thread]).Add(c.Amount)
			if m.slot != nil {
				m.charge(m.slot[c.Thread], c.Value)
			}
		}
		if m.r.Base != nil {
			for _, c := range m.baseCosts[e].within(s) {
				of(m.baseGroup[c.Thread]).Base.Add(c.Amount)
			}
		}
	}
	m.settle(of)
}

func (m *meter) charge(slot int32, value float64) {
	if !m.used[slot] {
		m.used[slot] = true
		m.slots = append(m.slots, slot)
	}
	m.sums[slot] += value
}

// settle turns the slots' sums into spreads, and empties them.
func (m *meter) settle(of func(group int32) *Measure) {
	for _, slot := range m.slots {
		group, sum := m.slotGroup[slot], m.sums[slot]
		measure := of(group)
		if m.seen[group]++; m.seen[group] == 1 {
			*measure.Spread = Spread{sum, measure.Value / float64(m.size[group]), sum}
		}
		measure.Spread.Min, measure.Spread.Max = min(measure.Spread.Min, sum), max(measure.Spread.Max, sum)
		m.sums[slot], m.used[slot] = 0, false
	}
	for _, slot := range m.slots {
		group := m.slotGroup[slot]
		if seen := m.seen[group]; seen > 0 && seen < m.size[group] {
			spread := of(group).Spread
			spread.Min, spread.Max = min(spread.Min, 0), max(spread.Max, 0)
		}
		m.seen[group] = 0
	}
	m.slots = m.slots[:0]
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
