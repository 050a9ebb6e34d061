package loops

import "github.com/loopscope/loopscope/internal/base/scratch"

// dominators is the scratch space of Lengauer and Tarjan's algorithm, in its
// simple O(E log N) form. Its slices are indexed by preorder number; 0 is none.
type dominators struct {
	nodes []domNode
	path  []int32
	tree  []span // the result, by BlockID
}

type domNode struct {
	semi, idom      int32
	ancestor, label int32 // in the forest of nodes already processed
	bucket, next    int32 // head and link of the lists of nodes by semidominator
	size, free      int32 // of the dominator subtree, and its next unused number
}

// compute returns each reached block's span in the dominator forest.
func (d *dominators) compute(f *Finder) []span {
	n := int32(len(f.preorder))
	d.nodes = scratch.Resized(d.nodes, int(n)+1)
	for v := range n + 1 {
		d.nodes[v] = domNode{semi: v, label: v, size: 1}
	}
	for w := n; w >= 1; w-- {
		if b := f.preorder[w-1]; f.parent[b] != noBlock {
			d.findSemidominator(f, b, w)
			d.link(w, f.search[f.parent[b]].first)
		}
	}
	for w := range d.nodes {
		if node := &d.nodes[w]; node.idom != 0 && node.idom != node.semi {
			node.idom = d.nodes[node.idom].idom
		}
	}
	return d.number(f)
}

func (d *dominators) findSemidominator(f *Finder, b BlockID, w int32) {
	node := &d.nodes[w]
	for _, p := range f.graph.Preds(b) {
		if f.forest.root[p] == f.forest.root[b] {
			node.semi = min(node.semi, d.nodes[d.eval(f.search[p].first)].semi)
		}
	}
	node.next, d.nodes[node.semi].bucket = d.nodes[node.semi].bucket, w
}

// link hangs w under its parent and settles the nodes that the parent semidominates.
func (d *dominators) link(w, parent int32) {
	d.nodes[w].ancestor = parent
	for v := d.nodes[parent].bucket; v != 0; v = d.nodes[v].next {
		d.nodes[v].idom = parent
		if u := d.eval(v); d.nodes[u].semi < d.nodes[v].semi {
			d.nodes[v].idom = u
		}
	}
	d.nodes[parent].bucket = 0
}

// eval returns the node of least semidominator between v and its tree's root, root excluded.
func (d *dominators) eval(v int32) int32 {
	d.path = d.path[:0]
	for u := v; d.nodes[d.nodes[u].ancestor].ancestor != 0; u = d.nodes[u].ancestor {
		d.path = append(d.path, u)
	}
	for i := len(d.path) - 1; i >= 0; i-- {
		node := &d.nodes[d.path[i]]
		above := &d.nodes[node.ancestor]
		if d.nodes[above.label].semi < d.nodes[node.label].semi {
			node.label = above.label
		}
		node.ancestor = above.ancestor
	}
	return d.nodes[v].label
}

// number lays the dominator forest out in preorder. A dominator's search number
// is below those of the nodes that it dominates, so two sweeps suffice.
func (d *dominators) number(f *Finder) []span {
	for w := len(d.nodes) - 1; w >= 1; w-- {
		d.nodes[d.nodes[w].idom].size += d.nodes[w].size
	}
	d.tree = scratch.Zeroed(d.tree, f.graph.Len())
	d.nodes[0].free = 1
	for i, b := range f.preorder {
		node := &d.nodes[i+1]
		first := d.nodes[node.idom].free
		d.nodes[node.idom].free += node.size
		node.free = first + 1
		d.tree[b] = span{first, first + node.size - 1}
	}
	return d.tree
}
