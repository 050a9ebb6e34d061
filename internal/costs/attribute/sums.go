package attribute

import (
	"cmp"
	"iter"
	"slices"
)

// Children yields the children of a node.
func (r *Result) Children(n NodeID) iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for child := n + 1; child < r.Nodes[n].End && yield(child); {
			child = r.Nodes[child].End
		}
	}
}

// Own returns, by NodeID, the cost that lies in each node itself.
func (r *Result) Own(e *Event) []Amount {
	own := make([]Amount, len(r.Nodes))
	for _, c := range e.Costs {
		own[c.Node].Add(c.Amount)
	}
	return own
}

// Inclusive returns, by NodeID, the cost of each node's subtree.
func (r *Result) Inclusive(e *Event) []Amount {
	sum := r.Own(e)
	for n := len(sum) - 1; n > 0; n-- {
		sum[r.Nodes[n].Parent].Add(sum[n])
	}
	return sum
}

// Between returns the costs of the nodes from start up to end.
func (e *Event) Between(start, end NodeID) []Cost {
	byNode := func(c Cost, n NodeID) int { return cmp.Compare(c.Node, n) }
	first, _ := slices.BinarySearchFunc(e.Costs, start, byNode)
	count, _ := slices.BinarySearchFunc(e.Costs[first:], end, byNode)
	return e.Costs[first : first+count]
}
