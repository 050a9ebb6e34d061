package html

import (
	"cmp"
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
				weights[n] = max(weights[n], sum.Value/total)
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

// A prunedTree has the heaviest nodes of a result. Under each, one remainder stands for all its other children.
type prunedTree struct {
	nodes  []prunedNode // in preorder
	of     []nodeID     // by attribute.NodeID: its own node, or the remainder that holds its cost
	pruned int
}

type prunedNode struct {
	from        attribute.NodeID // for a remainder, the heaviest of the children that it stands for
	parent      nodeID
	depth       int32
	isRemainder bool
}

func prune(r *attribute.Result, ranks []int, limit int) *prunedTree {
	t := &prunedTree{nodes: []prunedNode{{}}, of: make([]nodeID, len(r.Nodes))}
	remainders := map[nodeID]nodeID{}
	for n := attribute.Root + 1; int(n) < len(r.Nodes); {
		parent := t.of[r.Nodes[n].Parent]
		if ranks[n] < limit {
			t.of[n] = t.add(n, parent, false)
			n++
			continue
		}
		remainder, ok := remainders[parent]
		if !ok {
			remainder = t.add(n, parent, true)
			remainders[parent] = remainder
		} else if ranks[n] < ranks[t.nodes[remainder].from] {
			t.nodes[remainder].from = n
		}
		for end := r.Nodes[n].End; n < end; n++ {
			t.of[n] = remainder
			t.pruned++
		}
	}
	return t
}

func (t *prunedTree) add(from attribute.NodeID, parent nodeID, isRemainder bool) nodeID {
	t.nodes = append(t.nodes, prunedNode{from, parent, t.nodes[parent].depth + 1, isRemainder})
	return nodeID(len(t.nodes) - 1)
}
