package html

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
)

func (e *encoder) events() []event {
	hot := e.hotLoops()
	holders := e.spreadHolders()
	events := make([]event, len(e.r.Events))
	for i := range events {
		from := &e.r.Events[i]
		events[i] = event{Name: shown(from.Name), Unit: string(from.Unit), Costs: e.nodeCosts(from),
			Spread: e.spread(from, holders), Hot: e.hotRows(hot, i)}
		if from.Sampled {
			events[i].Samples = from.Total.Samples
		}
		if e.r.Base != nil {
			events[i].Base = new(e.nodeCosts(&e.r.Base.Events[i]))
		}
	}
	return events
}

func (e *encoder) nodeCosts(from *attribute.Event) nodeCosts {
	costs := nodeCosts{Own: make([]float64, len(e.tree.nodes)), Self: make([]float64, len(e.tree.nodes))}
	own := e.r.Own(from)
	for n, amount := range own {
		costs.Own[e.tree.of[n]] += amount.Value
	}
	self := selfCosts(e.r, own)
	for id, node := range e.tree.nodes {
		if costs.Self[id] = self[node.from]; node.isRemainder {
			costs.Self[id] = costs.Own[id]
		}
	}
	return costs
}

// selfCosts returns, by node, the cost of its code without what that calls, and for a loop without
// its inner loops too: what the flat view and the list of loops call a row's own cost.
func selfCosts(r *attribute.Result, own []attribute.Amount) []float64 {
	inFrame, inLoop := make([]float64, len(own)), make([]float64, len(own))
	for n := len(own) - 1; n >= 0; n-- {
		inFrame[n] += own[n].Value
		inLoop[n] += own[n].Value
		scope, parent := &r.Scopes[r.Nodes[n].Scope], r.Nodes[n].Parent
		if scope.Parent != attribute.NoScope {
			inFrame[parent] += inFrame[n]
		}
		if scope.Kind == attribute.KindLoop {
			inFrame[n] = inLoop[n]
		} else if scope.Parent != attribute.NoScope {
			inLoop[parent] += inLoop[n]
		}
	}
	return inFrame
}

// hotLoops sums over the whole result. With a pruned tree, small loops share the last row.
func (e *encoder) hotLoops() *table.Table {
	if e.tree.pruned == 0 {
		return table.Loops(e.r, table.Options{})
	}
	const nodesPerRow = 10
	return table.Loops(e.r, table.Options{Threshold: 100 * nodesPerRow / float64(max(e.limit, 1000))})
}

func (e *encoder) hotRows(t *table.Table, event int) []hotRow {
	kinds := map[table.Class]string{table.OfRuntime: "runtime", table.OfOutside: "outside", table.OfRest: "remainder"}
	rows := []hotRow{}
	for _, row := range t.Rows {
		own, inclusive := row.Cells[event].Own, row.Cells[event].Inclusive
		if inclusive.Value == 0 && inclusive.Base.Value == 0 {
			continue
		}
		if row.Class == table.OfRest {
			row.Name = "smaller rows"
		}
		rows = append(rows, hotRow{
			Scope: e.scope(row.Scope), Kind: cmp.Or(kinds[row.Class], e.r.Scopes[row.Scope].Kind.String()),
			Title: strings.Trim(row.Name, "<>"),
			Self:  own.Value, Total: inclusive.Value, BaseSelf: own.Base.Value, BaseTotal: inclusive.Base.Value,
		})
	}
	return rows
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
	e.data.Nodes.Coarse = coarse
	return holders
}

func (e *encoder) spread(from *attribute.Event, holders []nodeID) spread {
	s := spread{[]nodeID{}, []int32{}, []float64{}}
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
		s.Node, s.Member, s.Value = append(s.Node, k.node), append(s.Member, k.member), append(s.Value, sums[k])
	}
	return s
}
