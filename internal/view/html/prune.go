package html

import (
	"cmp"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// weigh returns, by node, its greatest inclusive share in any event of either run. No node outweighs its parent.
func weigh(r *attribute.Result) []float64 {
	events := r.Events
	if r.Base != nil {
		events = slices.Concat(events, r.Base.Events)
	}
	weights := make([]float64, len(r.Nodes))
	for i := range events {
		if total := events[i].Whole(); total > 0 {
			for n, sum := range r.Inclusive(&events[i]) {
				weights[n] = max(weights[n], math.Abs(sum.Value)/total)
			}
		}
	}
	for n := len(weights) - 1; n > 0; n-- {
		weights[r.Nodes[n].Parent] = max(weights[r.Nodes[n].Parent], weights[n])
	}
	return weights
}

// rank returns, by node, how many nodes go before it when the heaviest go first. A parent goes before its children.
func rank(weights []float64) []int {
	order := make([]int, len(weights))
	for n := range order {
		order[n] = n
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) })
	ranks := make([]int, len(order))
	for position, n := range order {
		ranks[n] = position
	}
	return ranks
}

// A boundary is what a node starts. A loop's own cost ends at either kind, and a function's at a frame.
type boundary int8

const (
	noBoundary boundary = iota
	startsLoop
	startsFrame
)

func boundaryOf(s *attribute.Scope) boundary {
	switch {
	case s.Parent == attribute.NoScope:
		return startsFrame
	case s.Kind == attribute.KindLoop:
		return startsLoop
	}
	return noBoundary
}

// A prunedTree has the heaviest nodes of a result. Under each, remainders stand for all else: one for
// its own code, one for its loops and one for its calls, so that its own cost can still be summed.
type prunedTree struct {
	nodes  []prunedNode // in preorder
	of     []nodeID     // by attribute.NodeID: its own node, or the remainder that holds its cost
	pruned int
}

type prunedNode struct {
	from        attribute.NodeID // for a remainder, the heaviest of the nodes that it stands for
	parent      nodeID
	depth       int32
	starts      boundary
	isRemainder bool
}

func prune(r *attribute.Result, ranks []int, limit int) *prunedTree {
	t := &prunedTree{nodes: []prunedNode{{starts: startsFrame}}, of: make([]nodeID, len(r.Nodes))}
	type remainderKey struct {
		parent nodeID
		starts boundary
	}
	remainders := map[remainderKey]nodeID{}
	for n := attribute.Root + 1; int(n) < len(r.Nodes); n++ {
		node := prunedNode{from: n, parent: t.of[r.Nodes[n].Parent], starts: boundaryOf(&r.Scopes[r.Nodes[n].Scope])}
		if ranks[n] < limit {
			t.of[n] = t.add(node)
			continue
		}
		t.pruned++
		if above := t.nodes[node.parent]; above.isRemainder {
			node.parent, node.starts = above.parent, max(node.starts, above.starts)
		}
		key := remainderKey{node.parent, node.starts}
		remainder, ok := remainders[key]
		if !ok {
			node.isRemainder = true
			remainder = t.add(node)
			remainders[key] = remainder
		} else if ranks[n] < ranks[t.nodes[remainder].from] {
			t.nodes[remainder].from = n
		}
		t.of[n] = remainder
	}
	return t
}

func (t *prunedTree) add(node prunedNode) nodeID {
	node.depth = t.nodes[node.parent].depth + 1
	t.nodes = append(t.nodes, node)
	return nodeID(len(t.nodes) - 1)
}
