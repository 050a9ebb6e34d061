// Package loops finds the loop forest of one control-flow graph.
//
// Natural loops come first: a block that dominates one of its predecessors
// heads a loop, and all back edges to one header make one loop. Each cycle that
// remains, once those loops are collapsed, lies in exactly one irreducible
// loop, whose header is its entry with the lowest ID. An irreducible loop can
// hold natural loops and lie in one, but is never the parent of another
// irreducible loop.
//
// The result depends on the graph and its roots, not on the order of its
// edges. Time is near-linear in the edges, nothing recurses, and a Graph and a
// Finder that are reused allocate only when they grow.
package loops

import "github.com/loopscope/loopscope/internal/base/scratch"

// A BlockID numbers a block of a graph, from 0.
type BlockID int32

// An Edge leads from one block to another, or to itself.
type Edge struct{ From, To BlockID }

// A Graph is a directed graph of blocks. The zero Graph is empty.
type Graph struct {
	succs, preds adjacency
}

// NewGraph returns a graph of the given edges between blocks 0 to blocks-1.
func NewGraph(blocks int, edges []Edge) *Graph {
	g := new(Graph)
	g.Reset(blocks, edges)
	return g
}

// Reset makes g what NewGraph would return, reusing its memory.
func (g *Graph) Reset(blocks int, edges []Edge) {
	g.succs.reset(blocks, len(edges))
	g.preds.reset(blocks, len(edges))
	for _, e := range edges {
		g.succs.count(e.From)
		g.preds.count(e.To)
	}
	g.succs.layOut()
	g.preds.layOut()
	for _, e := range edges {
		g.succs.add(e.From, e.To)
		g.preds.add(e.To, e.From)
	}
}

// Len returns the number of blocks.
func (g *Graph) Len() int { return max(len(g.succs.first)-2, 0) }

// Succs returns the successors of b in the order of their edges. The slice belongs to g.
func (g *Graph) Succs(b BlockID) []BlockID { return g.succs.of(b) }

// Preds returns the predecessors of b in the order of their edges. The slice belongs to g.
func (g *Graph) Preds(b BlockID) []BlockID { return g.preds.of(b) }

// adjacency holds a list of blocks per key in two flat slices. It is filled by
// a counting sort: reset, count each item, layOut, add each item.
type adjacency struct {
	first []int32 // offset into items, by key; it runs two entries ahead while counting
	items []BlockID
}

func (a *adjacency) reset(keys, items int) {
	a.first = scratch.Zeroed(a.first, keys+2)
	a.items = scratch.Resized(a.items, items)
}

func (a *adjacency) count(key BlockID) { a.first[key+2]++ }

func (a *adjacency) layOut() {
	sum := int32(0)
	for i, n := range a.first {
		sum += n
		a.first[i] = sum
	}
}

func (a *adjacency) add(key, item BlockID) {
	a.items[a.first[key+1]] = item
	a.first[key+1]++
}

func (a *adjacency) of(key BlockID) []BlockID {
	end := a.first[key+1]
	return a.items[a.first[key]:end:end]
}
