package attribute

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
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

// Members are what imbalance is measured over: a run's ranks if it has several,
// or else its threads.
type Members struct {
	Kind  string   // "rank" or "thread"
	Names []string // such as "rank 3"
	Of    []int32  // by ThreadID: an index into Names
}

// Members groups the run's threads.
func (run *Run) Members() Members {
	threads := run.Threads
	m := Members{Kind: "thread", Of: make([]int32, len(threads))}
	ranked := len(threads) > 0 && threads[0].Rank != threads[len(threads)-1].Rank
	if ranked {
		m.Kind = "rank"
	}
	for i, t := range threads {
		switch {
		case ranked && (i == 0 || t.Rank != threads[i-1].Rank):
			m.Names = append(m.Names, "rank "+strconv.Itoa(t.Rank))
		case !ranked && (i == 0 || t.PID != threads[i-1].PID || t.TID != threads[i-1].TID):
			m.Names = append(m.Names, "thread "+strconv.Itoa(t.TID))
		}
		m.Of[i] = int32(len(m.Names) - 1)
	}
	return m
}
