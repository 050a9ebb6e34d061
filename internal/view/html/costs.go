package html

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
)

func (e *encoder) events() []event {
	holders := e.spreadHolders()
	loops, lines := table.Loops(e.r, e.cut()), &table.Table{}
	if e.lacksSpreads() || e.r.Hybrid() {
		lines = table.Source(e.r, e.cut())
	}
	listed := e.addListed(loops.Rows)
	events := make([]event, len(e.r.Events))
	for i := range events {
		from := &e.r.Events[i]
		events[i] = event{Name: shown(from.Name), Unit: string(from.Unit), Whole: from.Whole(), Own: e.ownCosts(from.Costs),
			Spread: e.spread(from, holders), Lines: e.lineRows(lines, i)}
		for _, row := range listed {
			events[i].Listed = append(events[i].Listed, e.sumsOf(row.Cells[i]))
		}
		if from.Sampled {
			events[i].Samples = from.Total.Samples
		}
		if e.r.Base != nil {
			events[i].BaseOwn, events[i].Evidence = e.ownCosts(e.r.Base.Events[i].Costs), e.evidence(i)
		}
	}
	return events
}

// cut makes the small rows of a list share its last one, if the tree is pruned.
func (e *encoder) cut() table.Options {
	const nodesPerRow = 10
	if e.tree.pruned == 0 {
		return table.Options{}
	}
	return table.Options{Threshold: 100 * nodesPerRow / float64(max(e.limit, 10_000))}
}

func (e *encoder) ownCosts(costs []attribute.Cost) []float64 {
	own := make([]float64, len(e.tree.nodes))
	for _, c := range costs {
		own[e.tree.of[c.Node]] += c.Value
	}
	return own
}

// addListed describes the rows of the list of loops, and returns them. The last is for all that has no other.
func (e *encoder) addListed(rows []table.Row) []table.Row {
	if len(rows) == 0 || rows[len(rows)-1].Class != table.OfRest {
		rows = append(rows, table.Rest(e.r, nil))
	}
	rest := int32(len(rows) - 1)
	// The page sorts them itself, and in this order they pack best.
	slices.SortStableFunc(rows[:rest], func(a, b table.Row) int { return cmp.Compare(e.scopeIDs[a.Scope], e.scopeIDs[b.Scope]) })
	rowOf := slices.Repeat([]int32{rest}, len(e.r.Nodes))
	for i, from := range rows {
		e.data.Listed = append(e.data.Listed, e.listedRow(from))
		for n := range from.OwnNodes() {
			rowOf[n] = int32(i)
		}
	}
	for _, node := range e.tree.nodes {
		row := rowOf[node.from]
		if node.isRemainder && node.starts != noBoundary {
			row = rest
		}
		e.data.Nodes.Listed = append(e.data.Nodes.Listed, row)
	}
	return rows
}

func (e *encoder) listedRow(from table.Row) listedRow {
	row := listedRow{Title: rowTitle(from)}
	switch from.Class {
	case table.OfRuntime:
		row.Kind = "runtime"
	case table.OfOutside:
		row.Kind = "outside"
	case table.OfRest:
		row.Kind, row.Title = "remainder", "smaller rows"
	default:
		row.Kind, row.Scope = e.r.Scopes[from.Scope].Kind.String(), e.scope(from.Scope)
	}
	return row
}

// rowTitle names a row that is no scope. The page has marks where the text has angle brackets.
func rowTitle(row table.Row) string {
	if title, ok := strings.CutPrefix(row.Name, "<"); ok {
		return shown(strings.Replace(title, ">", "", 1))
	}
	return shown(row.Name)
}

// imbalances gives what perfect balance would save of the first event, for the scopes in the page.
func (e *encoder) imbalances() map[scopeID]imbalance {
	uneven := map[scopeID]imbalance{}
	for _, row := range table.Imbalances(e.r, table.Options{}).Rows {
		if id := e.scopeIDs[row.Scope]; id != 0 {
			uneven[id] = imbalance{row.Imbalance.Saving, row.Imbalance.AmongThreads, shown(row.Imbalance.Culprit())}
		}
	}
	return uneven
}

func (e *encoder) lineRows(t *table.Table, event int) []lineRow {
	rows := []lineRow{}
	for _, from := range t.Rows {
		if from.At.Line > 0 {
			rows = append(rows, lineRow{e.strings.id(from.At.File), from.At.Line, e.sumsOf(from.Cells[event])})
		}
	}
	return rows
}

// lacksSpreads reports whether the page cannot sum some scopes' costs by rank or thread.
func (e *encoder) lacksSpreads() bool { return e.tree.pruned > 0 || e.isCoarse }

func (e *encoder) sumsOf(c table.Cell) sums {
	s := sums{Total: c.Inclusive.Value, Self: c.Own.Value, BaseTotal: c.Inclusive.Base.Value, BaseSelf: c.Own.Base.Value,
		TotalChange: changeOf(c.Inclusive.Change), SelfChange: changeOf(c.Own.Change)}
	if e.lacksSpreads() {
		s.TotalSpread, s.SelfSpread = balanceOf(c.Inclusive.Spread), balanceOf(c.Own.Spread)
	}
	if t := c.Own.Threads; t != nil {
		s.SelfThreads = &rankBalance{t.Rank, *balanceOf(&t.Spread)}
	}
	return s
}

func balanceOf(s *table.Spread) *balance {
	if s == nil {
		return nil
	}
	return &balance{s.Min, s.Mean, s.Max}
}

// spreadHolders returns, by node of the page, the node under which its members' costs are stored.
// Nodes times ranks can be too many, so the small children of a node are marked as coarse and store
// theirs together, in the first of them. The own and the inclusive costs of all other nodes stay exact.
func (e *encoder) spreadHolders() []nodeID {
	entries := 0
	for _, event := range e.r.Events {
		entries += len(event.Costs)
	}
	detailed := len(e.r.Nodes)
	if budget := 2 * e.limit; entries > budget && len(e.members.Names) > 1 {
		detailed = max(1, budget/len(e.members.Names)/len(e.r.Events))
	}
	coarse := make([]bit, len(e.tree.nodes))
	holders, firstCoarse := make([]nodeID, len(coarse)), map[nodeID]nodeID{}
	for id, node := range e.tree.nodes {
		coarse[id] = bitOf(e.ranks[node.from] >= detailed)
		switch {
		case coarse[id] == 0:
			holders[id] = nodeID(id)
		case coarse[node.parent] == 1:
			holders[id] = holders[node.parent]
		default:
			holders[id] = cmp.Or(firstCoarse[node.parent], nodeID(id))
			firstCoarse[node.parent] = holders[id]
		}
	}
	e.data.Nodes.Coarse, e.isCoarse = coarse, slices.Contains(coarse, 1)
	return holders
}

func (e *encoder) spread(from *attribute.Event, holders []nodeID) spread {
	s := newSpread()
	if len(e.members.Names) < 2 {
		return s
	}
	type key struct {
		node   nodeID
		member int32
	}
	var keys []key
	sums := map[key]float64{}
	for _, c := range from.Costs {
		if e.members.Of[c.Thread] == attribute.NoMember {
			continue
		}
		k := key{holders[e.tree.of[c.Node]], e.members.Of[c.Thread]}
		if _, ok := sums[k]; !ok {
			keys = append(keys, k)
		}
		sums[k] += c.Value
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.member, b.member)) })
	for _, k := range keys {
		s.add(k.node, k.member, sums[k])
	}
	return s
}
