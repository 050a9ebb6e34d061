package attribute

import (
	"cmp"
	"slices"
)

// A treeBuilder holds a cost tree whose nodes are not yet in preorder. A parent precedes its children.
type treeBuilder struct {
	nodes []Node
	// first has each node's first child, which is the only one of most; others has the rest.
	first  []NodeID
	others map[Node]NodeID
}

func newTreeBuilder() *treeBuilder {
	return &treeBuilder{nodes: make([]Node, 1), first: make([]NodeID, 1), others: map[Node]NodeID{}}
}

func (d *treeBuilder) find(key Node) NodeID {
	if first := d.first[key.Parent]; first == Root || d.nodes[first] == key {
		return first
	}
	return d.others[key]
}

func (d *treeBuilder) child(parent NodeID, scope, site ScopeID) NodeID {
	key := Node{Parent: parent, Scope: scope, Site: site}
	id := d.find(key)
	if id != Root {
		return id
	}
	id = NodeID(len(d.nodes))
	d.nodes, d.first = append(d.nodes, key), append(d.first, Root)
	if d.first[parent] == Root {
		d.first[parent] = id
	} else {
		d.others[key] = id
	}
	return id
}

// finish returns the nodes in preorder, and the place that each has there.
func (d *treeBuilder) finish() (nodes []Node, moved []NodeID) {
	size := slices.Repeat([]NodeID{1}, len(d.nodes))
	for n := len(d.nodes) - 1; n > 0; n-- {
		size[d.nodes[n].Parent] += size[n]
	}
	// With siblings together and parents first, each node can be given its place at once.
	order := sortedBy(indices[NodeID](len(d.nodes))[1:], len(d.nodes), func(n NodeID) int { return int(d.nodes[n].Parent) })
	nodes, moved = make([]Node, len(d.nodes)), make([]NodeID, len(d.nodes))
	nodes[Root].End = size[Root]
	for len(order) > 0 {
		parent, count := d.nodes[order[0]].Parent, 1
		for count < len(order) && d.nodes[order[count]].Parent == parent {
			count++
		}
		slices.SortFunc(order[:count], func(x, y NodeID) int {
			return cmp.Or(cmp.Compare(d.nodes[x].Scope, d.nodes[y].Scope), cmp.Compare(d.nodes[x].Site, d.nodes[y].Site))
		})
		next := moved[parent] + 1
		for _, n := range order[:count] {
			nodes[next] = Node{moved[parent], next + size[n], d.nodes[n].Scope, d.nodes[n].Site}
			moved[n], next = next, next+size[n]
		}
		order = order[count:]
	}
	return nodes, moved
}

// sortedBy sorts by a key below limit, stably and in linear time.
func sortedBy[T any](items []T, limit int, key func(T) int) []T {
	start := make([]int, limit+1)
	for _, item := range items {
		start[key(item)+1]++
	}
	for k := range limit {
		start[k+1] += start[k]
	}
	sorted := make([]T, len(items))
	for _, item := range items {
		sorted[start[key(item)]] = item
		start[key(item)]++
	}
	return sorted
}

// moveCosts moves a run's costs to their final nodes, of which there are count, and puts them in order.
func (run *Run) moveCosts(moved []NodeID, count int) {
	move := func(costs []Cost) []Cost {
		for i := range costs {
			costs[i].Node = moved[costs[i].Node]
		}
		costs = sortedBy(costs, len(run.Threads), func(c Cost) int { return int(c.Thread) })
		costs = sortedBy(costs, count, func(c Cost) int { return int(c.Node) })
		return sumNeighbours(costs,
			func(x, y Cost) bool { return x.Node == y.Node && x.Thread == y.Thread },
			func(sum *Cost, c Cost) { sum.Add(c.Amount) })
	}
	for e := range run.Events {
		run.Events[e].Costs = move(run.Events[e].Costs)
		for i, costs := range run.Events[e].Repeats {
			run.Events[e].Repeats[i] = move(costs)
		}
		run.Events[e].Negative = 0
		for _, c := range run.Events[e].Costs {
			run.Events[e].Negative += min(c.Value, 0)
		}
	}
}

// sumNeighbours sums each run of equal items, in place.
func sumNeighbours[T any](list []T, equal func(x, y T) bool, add func(sum *T, x T)) []T {
	sums := list[:0]
	for _, item := range list {
		if last := len(sums) - 1; last >= 0 && equal(sums[last], item) {
			add(&sums[last], item)
		} else {
			sums = append(sums, item)
		}
	}
	return sums
}

// A stackTop is the innermost end of a stack: a node that is no line, and the line in it.
type stackTop struct {
	node NodeID
	line ScopeID
}

// enter pushes the frame that holds a scope, and then the inlined calls and loops down to that scope.
func (d *treeBuilder) enter(scopes []Scope, from stackTop, id ScopeID) stackTop {
	scope := &scopes[id]
	if scope.Parent == NoScope {
		return stackTop{node: d.child(from.node, id, from.line)}
	}
	at := d.enter(scopes, from, scope.Parent)
	if scope.Kind == KindLine {
		return stackTop{at.node, id}
	}
	return stackTop{node: d.child(at.node, id, NoScope)}
}

// growTree expands each machine frame of the profile's stacks into its scopes.
func (b *builder) growTree() {
	d := newTreeBuilder()
	tops := make([]stackTop, len(b.p.Nodes))
	for n := 1; n < len(tops); n++ {
		if !b.needed[n] {
			continue
		}
		node := b.p.Nodes[n]
		tops[n] = d.enter(b.r.Scopes, tops[node.Parent], b.locations[node.Frame].Scope)
	}
	for e, count := range b.counts {
		b.r.Events[e].Costs = make([]Cost, 0, count)
	}
	for s := range b.samples() {
		b.r.Events[s.Event].Costs = append(b.r.Events[s.Event].Costs, Cost{d.leaf(&tops[s.Node]), b.threadOf[s.Context], amountOf(s)})
	}
	if b.o.KeepOrigin {
		b.r.Origin = &Origin{Profile: b.p, Frames: b.locations, Threads: b.threadOf, Events: b.eventOf, Modules: b.moduleOf,
			Nodes: make([]NodeID, len(tops)), replay: b.replayCounted}
		for n, top := range tops {
			b.r.Origin.Nodes[n] = top.node
		}
	}
	var moved []NodeID
	b.r.Nodes, moved = d.finish()
	b.r.renumberNodes(moved)
}

// leaf returns the node that takes a stack's own cost: its line if it has one.
func (d *treeBuilder) leaf(at *stackTop) NodeID {
	if at.line != NoScope {
		*at = stackTop{node: d.child(at.node, at.line, NoScope)}
	}
	return at.node
}
