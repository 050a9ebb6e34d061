package inline

import (
	"iter"
	"slices"
)

// A NodeID names a node of one Tree. A parent's ID is below its children's.
type NodeID int32

// Root is the procedure itself. Every other node is an inlined call or a loop.
const Root NodeID = 0

// A Tree holds the inlined calls, loops and statements of one procedure. The
// zero value has only the root. Any number of goroutines may read a tree that
// none is changing.
type Tree struct {
	nodes []node   // by NodeID; empty while there is only the root
	loops []Loop   // by node.loop - 1
	edges []NodeID // an open-addressed set of the nodes, by parent and key
	stmts []Stmt   // sorted, disjoint, with adjacent equal ones joined
}

type node struct {
	call        Call
	loop        int32 // 0 for a call
	parent      NodeID
	first, last NodeID // children
	next        NodeID // sibling
}

// Reset empties the tree and keeps its memory.
func (t *Tree) Reset() {
	*t = Tree{t.nodes[:0], t.loops[:0], t.edges[:0], t.stmts[:0]}
}

// Clone returns an independent copy.
func (t *Tree) Clone() Tree {
	return Tree{slices.Clone(t.nodes), slices.Clone(t.loops), slices.Clone(t.edges), slices.Clone(t.stmts)}
}

// Len returns the number of nodes, the root included.
func (t *Tree) Len() int { return max(1, len(t.nodes)) }

// NumLoops returns the number of loop nodes.
func (t *Tree) NumLoops() int { return len(t.loops) }

// Parent returns the node around n. The root is its own parent.
func (t *Tree) Parent(n NodeID) NodeID {
	if n == Root {
		return Root
	}
	return t.nodes[n].parent
}

// Call returns the inlined call that n stands for, if it is one.
func (t *Tree) Call(n NodeID) (Call, bool) {
	if n == Root {
		return Call{}, false
	}
	return t.nodes[n].call, t.nodes[n].loop == 0
}

// Loop returns the loop that n stands for, if it is one.
func (t *Tree) Loop(n NodeID) (Loop, bool) {
	if n == Root || t.nodes[n].loop == 0 {
		return Loop{}, false
	}
	return t.loops[t.nodes[n].loop-1], true
}

// FirstChild returns the first node added under n, or Root if there is none.
func (t *Tree) FirstChild(n NodeID) NodeID {
	if len(t.nodes) == 0 {
		return Root
	}
	return t.nodes[n].first
}

// NextSibling returns the node added after n under the same parent, or Root if there is none.
func (t *Tree) NextSibling(n NodeID) NodeID {
	if n == Root {
		return Root
	}
	return t.nodes[n].next
}

// Children yields the nodes directly under n, in the order in which they were added.
func (t *Tree) Children(n NodeID) iter.Seq[NodeID] {
	return func(yield func(NodeID) bool) {
		for child := t.FirstChild(n); child != Root && yield(child); {
			child = t.NextSibling(child)
		}
	}
}

// Path returns the calls and loops from below the root down to n.
func (t *Tree) Path(n NodeID) []NodeID {
	var path []NodeID
	for ; n != Root; n = t.Parent(n) {
		path = append(path, n)
	}
	slices.Reverse(path)
	return path
}

// InlinePath returns the inlined calls that lead to n, outermost first.
func (t *Tree) InlinePath(n NodeID) []Call {
	var calls []Call
	for _, step := range t.Path(n) {
		if call, ok := t.Call(step); ok {
			calls = append(calls, call)
		}
	}
	return calls
}

// AddCall returns the node for an inlined call under parent. An equal call
// site that is already there is shared.
func (t *Tree) AddCall(parent NodeID, call Call) NodeID {
	slot := t.findEdge(callKey(parent, call))
	if *slot == Root {
		*slot = t.addNode(node{call: call, parent: parent})
	}
	return *slot
}

// AddLoop returns the node for a loop under parent. A loop that is already
// there with the same header and the same irreducible mark is shared.
func (t *Tree) AddLoop(parent NodeID, loop Loop) NodeID {
	slot := t.findEdge(loopKey(parent, loop))
	if *slot == Root {
		t.loops = append(t.loops, loop)
		*slot = t.addNode(node{loop: int32(len(t.loops)), parent: parent})
	}
	return *slot
}

// AddChain adds a chain of calls under parent, and returns its innermost node.
func (t *Tree) AddChain(parent NodeID, chain ...Call) NodeID {
	for _, call := range chain {
		parent = t.AddCall(parent, call)
	}
	return parent
}

func (t *Tree) addNode(n node) NodeID {
	if len(t.nodes) == 0 {
		t.nodes = append(t.nodes, node{})
	}
	id := NodeID(len(t.nodes))
	t.nodes = append(t.nodes, n)
	parent := &t.nodes[n.parent]
	if parent.first == Root {
		parent.first = id
	} else {
		t.nodes[parent.last].next = id
	}
	parent.last = id
	return id
}

// Merge adds the calls, loops and statements of other, another tree over the
// same string table, with its root at node at. Bytes that t has stay as they are.
func (t *Tree) Merge(at NodeID, other *Tree) {
	moved := make([]NodeID, other.Len())
	moved[Root] = at
	for n := Root + 1; int(n) < other.Len(); n++ {
		parent := moved[other.Parent(n)]
		if loop, ok := other.Loop(n); ok {
			moved[n] = t.AddLoop(parent, loop)
		} else {
			moved[n] = t.AddCall(parent, other.nodes[n].call)
		}
	}
	stmts := slices.Clone(other.stmts)
	for i := range stmts {
		stmts[i].Node = moved[stmts[i].Node]
	}
	t.AddStmts(stmts)
}
