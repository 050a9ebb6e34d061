package loops

import (
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
)

const noBlock BlockID = -1

// A Finder finds loop forests and keeps its scratch space between graphs. The
// zero Finder is ready for use, by one goroutine at a time.
type Finder struct {
	forest Forest
	graph  *Graph

	// The depth-first search.
	preorder  []BlockID
	postorder []BlockID
	parent    []BlockID // by BlockID, in the search tree
	search    []span    // by BlockID, in the search tree
	frames    []frame
	headers   []BlockID // targets of retreating edges, in postorder: inner before outer
	retreated []bool    // by BlockID

	dominators dominators

	// The loops, numbered as they are found.
	found  []Loop
	headed []LoopID  // by BlockID: the natural loop that it heads
	within []LoopID  // by BlockID: the loop that holds it or, for a header, its natural loop
	merged []BlockID // by BlockID: union-find link towards the outermost header so far
	source []BlockID // by predecessor edge: its source among the target's siblings, or noBlock
	work   []BlockID

	// Putting them in preorder.
	byHeader []LoopID
	place    []LoopID // by found loop: its index in the forest
	children adjacency
	marked   []bool // by BlockID
}

// A span numbers a tree node and its last descendant in preorder, from 1.
type span struct{ first, last int32 }

func (s span) holds(t span) bool { return s.first <= t.first && t.first <= s.last }

type frame struct {
	block BlockID
	next  int32 // offset of the next edge to follow
}

// Find returns the loops of g as a new Finder would.
func Find(g *Graph, roots ...BlockID) *Forest { return new(Finder).Find(g, roots...) }

// Find returns the loops among the blocks that the roots reach. The forest is
// valid until f is used again or g changes.
//
// The first root is the entry. Each further root adds only the blocks that no
// earlier one reaches, and its edges into earlier blocks are ignored, so code
// of unknown origin cannot disturb the loops of the rest.
func (f *Finder) Find(g *Graph, roots ...BlockID) *Forest {
	f.graph, f.forest.graph = g, g
	f.forest.Loops = f.forest.Loops[:0]
	f.searchFrom(roots)
	f.forest.reached = len(f.preorder)
	if len(f.headers) == 0 {
		return &f.forest
	}
	// In a reducible graph every retreating edge is a back edge, so the search
	// tree can stand in for the dominator tree. Few graphs need the real one.
	if !f.findNatural(f.search) {
		f.findNatural(f.dominators.compute(f))
		f.findIrreducible()
	}
	f.arrange()
	return &f.forest
}

func (f *Finder) searchFrom(roots []BlockID) {
	n := f.graph.Len()
	f.search = scratch.Zeroed(f.search, n)
	f.retreated = scratch.Zeroed(f.retreated, n)
	f.parent = scratch.Resized(f.parent, n)
	f.forest.root = scratch.Filled(f.forest.root, n, noBlock)
	f.preorder, f.postorder, f.headers = f.preorder[:0], f.postorder[:0], f.headers[:0]
	for _, root := range roots {
		if f.search[root].first == 0 {
			f.searchTree(root)
		}
	}
}

func (f *Finder) searchTree(root BlockID) {
	succs := &f.graph.succs
	enter := func(b, parent BlockID) frame {
		f.preorder = append(f.preorder, b)
		f.search[b].first = int32(len(f.preorder))
		f.parent[b], f.forest.root[b] = parent, root
		return frame{b, succs.first[b]}
	}
	stack := append(f.frames[:0], enter(root, noBlock))
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		b := top.block
		if top.next == succs.first[b+1] {
			f.search[b].last = int32(len(f.preorder))
			f.postorder = append(f.postorder, b)
			if f.retreated[b] {
				f.headers = append(f.headers, b)
			}
			stack = stack[:len(stack)-1]
			continue
		}
		s := succs.items[top.next]
		top.next++
		if f.search[s].first == 0 {
			stack = append(stack, enter(s, b))
		} else if f.search[s].last == 0 {
			f.retreated[s] = true
		}
	}
	f.frames = stack
}

// findNatural finds the natural loops, inner ones first, taking tree for the
// dominator tree. It reports false if a loop's body proves that it is not.
func (f *Finder) findNatural(tree []span) bool {
	n := f.graph.Len()
	f.found = f.found[:0]
	f.headed = scratch.Filled(f.headed, n, None)
	f.within = scratch.Filled(f.within, n, None)
	f.merged = scratch.Filled(f.merged, n, noBlock)
	f.source = scratch.Resized(f.source, len(f.graph.preds.items))
	for _, h := range f.headers {
		if !f.collapse(h, tree) {
			return false
		}
	}
	return true
}

// collapse merges into h the blocks that reach one of its back edges.
func (f *Finder) collapse(h BlockID, tree []span) bool {
	loop := LoopID(len(f.found))
	f.work = f.work[:0]
	for _, p := range f.graph.Preds(h) {
		if tree[h].holds(tree[p]) {
			f.headed[h] = loop
			f.work = append(f.work, p)
		}
	}
	if len(f.work) == 0 {
		return true
	}
	f.found = append(f.found, Loop{Header: h})
	// Members are linked to h only at the end, so that until then outermost
	// tells the siblings in this loop apart.
	members := f.work[:0]
	admit := func(b BlockID) {
		if b != noBlock && b != h && f.within[b] == None {
			f.within[b] = loop
			members = append(members, b)
		}
	}
	for _, p := range f.work {
		admit(f.outermost(p))
	}
	for i := 0; i < len(members); i++ {
		if !tree[h].holds(tree[members[i]]) {
			return false
		}
		for _, p := range f.noteSources(members[i], h) {
			admit(p)
		}
	}
	for _, b := range members {
		f.merged[b] = h
	}
	f.work = members
	return true
}

// noteSources records and returns, for each edge into b, the sibling of b that
// it comes from, with inner loops collapsed into their headers. Edges from b
// itself, from the header h of the loop around it or from another root's
// blocks have no source.
func (f *Finder) noteSources(b, h BlockID) []BlockID {
	preds := &f.graph.preds
	sources := f.source[preds.first[b]:preds.first[b+1]]
	for i, p := range preds.of(b) {
		sources[i] = noBlock
		if f.forest.root[p] == f.forest.root[b] {
			if p = f.outermost(p); p != b && p != h {
				sources[i] = p
			}
		}
	}
	return sources
}

// outermost returns the header of the outermost finished loop around b, or b.
func (f *Finder) outermost(b BlockID) BlockID {
	top := b
	for f.merged[top] != noBlock {
		top = f.merged[top]
	}
	for b != top {
		b, f.merged[b] = f.merged[b], top
	}
	return top
}

// findIrreducible wraps each strongly connected set of siblings in a loop. It is
// the second pass of Kosaraju's algorithm; collapsing a loop that has one entry
// keeps the search's postorder valid.
func (f *Finder) findIrreducible() {
	for _, b := range f.preorder {
		if f.within[b] == None {
			f.noteSources(b, noBlock)
		}
	}
	f.marked = scratch.Zeroed(f.marked, f.graph.Len())
	for _, b := range slices.Backward(f.postorder) {
		if f.marked[b] {
			continue
		}
		if members := f.component(b); len(members) > 1 {
			f.wrap(members)
		}
	}
}

// component returns and marks the unmarked siblings that reach b.
func (f *Finder) component(b BlockID) []BlockID {
	f.marked[b] = true
	f.work = append(f.work[:0], b)
	for i := 0; i < len(f.work); i++ {
		for _, p := range f.sourcesOf(f.work[i]) {
			if p != noBlock && !f.marked[p] {
				f.marked[p] = true
				f.work = append(f.work, p)
			}
		}
	}
	return f.work
}

func (f *Finder) sourcesOf(b BlockID) []BlockID {
	return f.source[f.graph.preds.first[b]:f.graph.preds.first[b+1]]
}

// wrap makes an irreducible loop of members, of which the first is an entry.
func (f *Finder) wrap(members []BlockID) {
	f.found = append(f.found, Loop{Parent: f.within[members[0]], Irreducible: true})
	loop := LoopID(len(f.found) - 1)
	for _, b := range members {
		f.within[b] = loop
	}
	header := members[0]
	for _, b := range members {
		if b < header && f.enteredFromOutside(b, loop) {
			header = b
		}
	}
	f.found[loop].Header = header
}

func (f *Finder) enteredFromOutside(b BlockID, loop LoopID) bool {
	outer := f.found[loop].Parent
	sources := f.sourcesOf(b)
	for i, p := range f.graph.Preds(b) {
		if sources[i] != noBlock && f.within[sources[i]] != loop || outer != None && p == f.found[outer].Header {
			return true
		}
	}
	return false
}
