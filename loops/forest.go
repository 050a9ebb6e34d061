package loops

import (
	"iter"
	"slices"
)

// A LoopID is an index into Forest.Loops.
type LoopID int32

// None stands for no loop.
const None LoopID = -1

// A Loop is one node of a Forest.
type Loop struct {
	// Header is the only entry of a natural loop and the lowest entry of an
	// irreducible one. In that case it may also head a natural loop inside.
	Header      BlockID
	Parent      LoopID // None for an outermost loop
	End         LoopID // the loops inside this one are those after it and before End
	Depth       int32  // 1 for an outermost loop
	Irreducible bool
	Merged      bool // Merge joined other cycles to it, so not every iteration passes Header
}

// A Forest holds the loops of a graph. It refers to that graph, and the slices
// that its methods return belong to it.
type Forest struct {
	// Loops is in preorder, so a loop precedes those inside it. Find orders siblings by header.
	Loops []Loop

	graph     *Graph
	reached   int
	innermost []LoopID  // by BlockID; unset if there are no loops
	root      []BlockID // by BlockID: the root that reaches it first, or -1
	own       adjacency // by LoopID

	renumbered []LoopID // scratch space of Merge
}

// Reached returns the number of blocks that the roots reach.
func (f *Forest) Reached() int { return f.reached }

// Innermost returns the innermost loop that holds b, or None.
func (f *Forest) Innermost(b BlockID) LoopID {
	if len(f.Loops) == 0 {
		return None
	}
	return f.innermost[b]
}

// Contains reports whether b is in l or in a loop inside l.
func (f *Forest) Contains(l LoopID, b BlockID) bool {
	inner := f.innermost[b]
	return l <= inner && inner < f.Loops[l].End
}

// OwnBlocks returns the blocks whose innermost loop is l, in ascending order.
func (f *Forest) OwnBlocks(l LoopID) []BlockID { return f.own.of(BlockID(l)) }

// Blocks returns all blocks of l: its own, then those of each loop inside it.
func (f *Forest) Blocks(l LoopID) []BlockID {
	end := f.own.first[f.Loops[l].End]
	return f.own.items[f.own.first[l]:end:end]
}

// Children yields the loops directly inside l, or the outermost loops for None.
func (f *Forest) Children(l LoopID) iter.Seq[LoopID] {
	return func(yield func(LoopID) bool) {
		end := LoopID(len(f.Loops))
		if l != None {
			end = f.Loops[l].End
		}
		for child := l + 1; child < end && yield(child); child = f.Loops[child].End {
		}
	}
}

// Entries yields the edges that enter l from outside. A loop that a root heads has none.
func (f *Forest) Entries(l LoopID) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for _, b := range f.possibleEntries(l) {
			for _, p := range f.graph.Preds(b) {
				if f.enters(l, p, b) && !yield(Edge{p, b}) {
					return
				}
			}
		}
	}
}

// BackEdges yields the edges from inside l to a block at which l is entered,
// without those that close a loop inside l.
func (f *Forest) BackEdges(l LoopID) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for _, b := range f.possibleEntries(l) {
			if f.Loops[l].Irreducible && !f.isEntry(l, b) {
				continue
			}
			inner := f.innermost[b]
			for _, p := range f.graph.Preds(b) {
				if f.Contains(l, p) && (inner == l || !f.Contains(inner, p)) && !yield(Edge{p, b}) {
					return
				}
			}
		}
	}
}

// Exits yields the edges that leave l, from any depth. It visits all of l's blocks.
func (f *Forest) Exits(l LoopID) iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for _, b := range f.Blocks(l) {
			for _, s := range f.graph.Succs(b) {
				if !f.Contains(l, s) && !yield(Edge{b, s}) {
					return
				}
			}
		}
	}
}

func (f *Forest) possibleEntries(l LoopID) []BlockID {
	if f.Loops[l].Irreducible {
		return f.Blocks(l)
	}
	own := f.OwnBlocks(l)
	i, _ := slices.BinarySearch(own, f.Loops[l].Header)
	return own[i : i+1]
}

func (f *Forest) enters(l LoopID, from, to BlockID) bool {
	return f.root[from] == f.root[to] && !f.Contains(l, from)
}

func (f *Forest) isEntry(l LoopID, b BlockID) bool {
	for _, p := range f.graph.Preds(b) {
		if f.enters(l, p, b) {
			return true
		}
	}
	return false
}
