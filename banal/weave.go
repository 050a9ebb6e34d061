package banal

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/code/cfg"
	"github.com/loopscope/loopscope/internal/code/placement"
	"github.com/loopscope/loopscope/loops"
)

// A weaver puts loops into a tree of chains. A statement in a loop goes below
// the loop's node, under those of its own frames that the loop's path lacks.
// Nodes are added when a statement first needs them, so they are in address order.
type weaver struct {
	chains inline.Tree
	out    *inline.Tree
	graph  *cfg.Graph
	places []placement.Placement

	frames    ancestry
	loopNodes []inline.NodeID // by LoopID; Root until added
	lastUse   []wovenFrame    // by node of chains
	calls     []inline.NodeID
	pending   []loops.LoopID
}

// A wovenFrame remembers the node that a frame got in the loop where it was last needed.
type wovenFrame struct {
	loop loops.LoopID
	node inline.NodeID // Root if there is none yet
}

// weave replaces tree, which holds chains only, by one with the graph's loops at their places.
func (w *weaver) weave(tree *inline.Tree, graph *cfg.Graph, places []placement.Placement) {
	w.chains, *tree = *tree, w.chains
	tree.Reset()
	w.out, w.graph, w.places = tree, graph, places
	w.frames.reset(&w.chains)
	w.loopNodes, w.lastUse = scratch.Zeroed(w.loopNodes, len(places)), scratch.Zeroed(w.lastUse, w.chains.Len())
	block := 0
	for _, stmt := range w.chains.Stmts() {
		for frame, end := stmt.Node, stmt.End; stmt.Start < end; stmt.Start = stmt.End {
			for block < len(graph.Blocks) && graph.Blocks[block].End <= stmt.Start {
				block++
			}
			loop, until := w.loopAt(stmt.Start, block)
			stmt.End, stmt.Node = min(end, until), w.node(loop, frame)
			tree.AddStmt(stmt)
		}
	}
}

// loopAt returns the innermost loop at addr, and how far that holds. Block is the first that ends after addr.
func (w *weaver) loopAt(addr uint64, block int) (loops.LoopID, uint64) {
	blocks := w.graph.Blocks
	switch {
	case block == len(blocks):
		return loops.None, 1<<64 - 1
	case addr < blocks[block].Start:
		return loops.None, blocks[block].Start
	}
	return w.graph.Loops.Innermost(loops.BlockID(block)), blocks[block].End
}

// node returns the node for a frame's statements in a loop.
func (w *weaver) node(loop loops.LoopID, frame inline.NodeID) inline.NodeID {
	if loop == loops.None {
		return w.below(inline.Root, inline.Root, loop, frame)
	}
	if w.loopNodes[loop] == inline.Root {
		w.addLoop(loop)
	}
	return w.below(w.loopNodes[loop], w.places[loop].Frame, loop, frame)
}

// below adds under a loop's node the calls that lead from the loop's own frame, home, to frame.
func (w *weaver) below(node, home inline.NodeID, loop loops.LoopID, frame inline.NodeID) inline.NodeID {
	w.calls = w.calls[:0]
	for ; !w.frames.encloses(frame, home); frame = w.chains.Parent(frame) {
		if last := w.lastUse[frame]; last.loop == loop && last.node != inline.Root {
			node = last.node
			break
		}
		w.calls = append(w.calls, frame)
	}
	for _, frame := range slices.Backward(w.calls) {
		call, _ := w.chains.Call(frame)
		node = w.out.AddCall(node, call)
		w.lastUse[frame] = wovenFrame{loop, node}
	}
	return node
}

func (w *weaver) addLoop(loop loops.LoopID) {
	forest := w.graph.Loops.Loops
	w.pending = w.pending[:0]
	for ; loop != loops.None && w.loopNodes[loop] == inline.Root; loop = forest[loop].Parent {
		w.pending = append(w.pending, loop)
	}
	for _, loop := range slices.Backward(w.pending) {
		at := w.places[loop]
		w.loopNodes[loop] = w.out.AddLoop(w.node(forest[loop].Parent, at.Frame), inline.Loop{
			Header: w.graph.Blocks[forest[loop].Header].Start, Irreducible: forest[loop].Irreducible,
			File: at.File, Line: at.Line, Rule: at.Rule.String(),
		})
	}
}

// An ancestry tells in two comparisons whether one node of a tree lies below another.
type ancestry struct {
	first, size []int32 // by node: its number in preorder, and the nodes in its subtree
}

func (a *ancestry) reset(tree *inline.Tree) {
	count := inline.NodeID(tree.Len())
	a.first, a.size = scratch.Zeroed(a.first, tree.Len()), scratch.Zeroed(a.size, tree.Len())
	for node := count - 1; node > inline.Root; node-- {
		a.size[node]++
		parent := tree.Parent(node)
		a.first[node] = 1 + a.size[parent] // from its parent, for now
		a.size[parent] += a.size[node]
	}
	a.size[inline.Root]++
	for node := inline.Root + 1; node < count; node++ {
		a.first[node] += a.first[tree.Parent(node)]
	}
}

// encloses reports whether inner is outer or lies below it.
func (a *ancestry) encloses(outer, inner inline.NodeID) bool {
	return uint32(a.first[inner]-a.first[outer]) < uint32(a.size[outer])
}
