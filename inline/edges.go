package inline

import "slices"

// The edges of a tree live in an open-addressed table, not in a map: a tree is
// reset for every procedure, and clearing a map costs as much as the largest
// one that it ever held.

const minEdgeSlots = 16

// An edgeKey tells the children of all nodes apart.
type edgeKey struct {
	parent NodeID
	kind   int32  // a call's callee, or below zero for a loop
	place  uint64 // a call's file and line, or a loop's header
}

func callKey(parent NodeID, call Call) edgeKey {
	return edgeKey{parent, int32(call.Callee), uint64(call.File)<<32 | uint64(uint32(call.Line))}
}

func loopKey(parent NodeID, loop Loop) edgeKey {
	if loop.Irreducible {
		return edgeKey{parent, -2, loop.Header}
	}
	return edgeKey{parent, -1, loop.Header}
}

func (t *Tree) keyOf(id NodeID) edgeKey {
	n := &t.nodes[id]
	if n.loop != 0 {
		return loopKey(n.parent, t.loops[n.loop-1])
	}
	return callKey(n.parent, n.call)
}

func (k edgeKey) hash() uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	h := (k.place*goldenRatio ^ uint64(k.parent)<<32 ^ uint64(uint32(k.kind))) * goldenRatio
	return h>>32 ^ h>>47
}

// findEdge returns the slot that holds the node with this key, or the free one where it belongs.
func (t *Tree) findEdge(key edgeKey) *NodeID {
	if 2*len(t.nodes) >= len(t.edges) {
		t.growEdges()
	}
	mask := uint64(len(t.edges) - 1)
	for i := key.hash(); ; i++ {
		if slot := &t.edges[i&mask]; *slot == Root || t.keyOf(*slot) == key {
			return slot
		}
	}
}

func (t *Tree) growEdges() {
	size := max(minEdgeSlots, 4*len(t.edges))
	t.edges = slices.Grow(t.edges[:0], size)[:size]
	clear(t.edges)
	for id := Root + 1; int(id) < len(t.nodes); id++ {
		*t.findEdge(t.keyOf(id)) = id
	}
}
