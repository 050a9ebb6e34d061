package table

import (
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// A branch is a row of a tree, with what it takes to find the rows below it.
type branch[T any] struct {
	Row
	from T
}

// grow fills the table with the rows that reach the threshold, from top down.
func grow[T any](t *Table, r *attribute.Result, o Options, top []branch[T], below func(T) []branch[T]) *Table {
	var stack []branch[T]
	push := func(branches []branch[T], depth int) {
		slices.SortStableFunc(branches, func(a, b branch[T]) int { return t.compare(a.Row, b.Row) })
		threshold := o.Threshold
		if depth > 0 && t.OwnOnly {
			threshold = max(threshold, o.CallerThreshold)
		}
		for _, b := range slices.Backward(branches) {
			if b.Depth = depth; t.Share(r, b.Row) >= threshold {
				stack = append(stack, b)
			}
		}
	}
	for push(top, 0); len(stack) > 0; {
		b := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		t.Rows = append(t.Rows, b.Row)
		push(below(b.from), b.Depth+1)
	}
	return t
}

// A tree is the cost tree as it is shown, with wrappers folded or not.
type tree struct {
	r          *attribute.Result
	aggregator *aggregator
	fold       bool
}

func (t tree) scope(n attribute.NodeID) *attribute.Scope { return &t.r.Scopes[t.r.Nodes[n].Scope] }

func (t tree) hidden(n attribute.NodeID) bool { return t.fold && t.scope(n).Wrapper }

// split returns the nodes shown directly under n, and those that count as n itself.
func (t tree) split(n attribute.NodeID) (children []attribute.NodeID, own spans) {
	own.add(n, n+1)
	for next := n + 1; next < t.r.Nodes[n].End; {
		if t.hidden(next) {
			own.add(next, next+1)
			next++
		} else {
			children = append(children, next)
			next = t.r.Nodes[next].End
		}
	}
	return children, own
}

func (t tree) row(n attribute.NodeID) Row {
	node := t.r.Nodes[n]
	_, own := t.split(n)
	row := Row{Scope: node.Scope, At: t.scope(n).Call, Cells: t.aggregator.measure(selection{own, spans{{n, node.End}}})}
	if node.Site != attribute.NoScope {
		row.At = t.r.Scopes[node.Site].Position
	}
	return row
}

// TopDown gives calls, inlined calls, loops and lines as one tree. A row's
// inclusive cost is its own plus that of its children.
func TopDown(r *attribute.Result, o Options) *Table {
	t := tree{r, newAggregator(r), o.Fold}
	below := func(n attribute.NodeID) (branches []branch[attribute.NodeID]) {
		children, _ := t.split(n)
		for _, child := range children {
			branches = append(branches, branch[attribute.NodeID]{t.row(child), child})
		}
		return branches
	}
	return grow(&Table{ByInclusive: true}, r, o, below(attribute.Root), below)
}

// HotPath follows the costliest child from the root. It ends where a scope's own
// code costs more, or where the cost scatters into small parts. Time in runtimes
// does not steer it, unless there is no other.
func HotPath(r *attribute.Result, o Options) *Table {
	t := tree{r, newAggregator(r), o.Fold}
	weight := workBelow(r)
	path := &Table{ByInclusive: true}
	for n := attribute.Root; ; {
		children, _ := t.split(n)
		own, best := weight[n].Value, attribute.Root
		for _, child := range children {
			own -= weight[child].Value
			if best == attribute.Root || weight[child].Value > weight[best].Value {
				best = child
			}
		}
		const small = 0.05
		scatters := n != attribute.Root && weight[best].Value < min(small*weight[attribute.Root].Value, weight[n].Value/2)
		if best == attribute.Root || scatters || weight[best].Value <= max(own, 0) {
			return path
		}
		row := t.row(best)
		row.Depth, n = len(path.Rows), best
		path.Rows = append(path.Rows, row)
	}
}

// workBelow returns, by node, the inclusive cost outside runtimes.
func workBelow(r *attribute.Result) []attribute.Amount {
	runtimes, work := r.Runtimes(), r.Events[0]
	work.Costs = slices.DeleteFunc(slices.Clone(work.Costs), func(c attribute.Cost) bool { return runtimes[c.Node] != "" })
	if len(work.Costs) == 0 {
		work = r.Events[0]
	}
	return r.Inclusive(&work)
}

// A callerWalk goes up the stack of a node that has cost. at is how far it has come.
type callerWalk struct{ leaf, at attribute.NodeID }

// A callerKey joins all copies of a function, inlined or not.
type callerKey struct {
	loop   attribute.ScopeID
	module attribute.ModuleID
	name   string
}

// BottomUp gives each hot spot, and under it the loops and callers that lead to
// it, with the part of its own cost that comes through them. A hot spot is a
// loop, or else a function's code outside loops.
func BottomUp(r *attribute.Result, o Options) *Table {
	t := tree{r, newAggregator(r), o.Fold}
	var walks []callerWalk
	for n, costly := range costlyNodes(r) {
		if leaf := attribute.NodeID(n); costly {
			walks = append(walks, callerWalk{leaf, t.hotSpot(leaf)})
		}
	}
	callers := func(from []callerWalk) []branch[[]callerWalk] {
		for i := range from {
			from[i].at = t.shown(r.Nodes[from[i].at].Parent)
		}
		return t.join(from)
	}
	return grow(&Table{OwnOnly: true}, r, o, t.join(walks), callers)
}

func costlyNodes(r *attribute.Result) []bool {
	costly := make([]bool, len(r.Nodes))
	events := r.Events
	if r.Base != nil {
		events = slices.Concat(events, r.Base.Events)
	}
	for _, e := range events {
		for _, c := range e.Costs {
			costly[c.Node] = true
		}
	}
	return costly
}

func (t tree) hotSpot(n attribute.NodeID) attribute.NodeID {
	loop := t.r.LoopAround(t.r.Nodes[n].Scope)
	if loop == attribute.NoScope {
		return t.shown(n)
	}
	for t.r.Nodes[n].Scope != loop {
		n = t.r.Nodes[n].Parent
	}
	return n
}

// shown returns the nearest node at or above n that is a frame of a stack.
func (t tree) shown(n attribute.NodeID) attribute.NodeID {
	for t.hidden(n) || t.scope(n).Kind == attribute.KindLine {
		n = t.r.Nodes[n].Parent
	}
	return n
}

// join makes one branch of the walks that have reached the same loop or function.
func (t tree) join(walks []callerWalk) []branch[[]callerWalk] {
	var groups ordered[callerKey, []callerWalk]
	for _, c := range walks {
		if c.at == attribute.Root {
			continue
		}
		key := callerKey{module: t.scope(c.at).Module, name: t.scope(c.at).FullName}
		if t.scope(c.at).Kind == attribute.KindLoop {
			key.loop = t.r.Nodes[c.at].Scope
		}
		group := groups.at(key)
		*group = append(*group, c)
	}
	branches := make([]branch[[]callerWalk], len(groups.values))
	for i, group := range groups.values {
		var own spans
		for _, c := range group {
			own.add(c.leaf, c.leaf+1)
		}
		row := Row{Scope: t.r.Nodes[group[0].at].Scope, Cells: t.aggregator.measure(selection{own: own})}
		branches[i] = branch[[]callerWalk]{row, group}
	}
	return branches
}
