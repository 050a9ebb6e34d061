package cfg

import "github.com/loopscope/loopscope/internal/code/isa"

// A cycleTest tells whether direct jumps can form a cycle, at a fraction of the
// cost of a graph. Most backward jumps only return from a rare path to the
// common one. Its nodes are the jumps; every call and trap is taken to go on.
type cycleTest struct {
	at    rankedSet // the positions of the nodes
	nodes []cycleNode
	stack []int32
}

type cycleNode struct {
	at    pos
	next  [2]pos // where control goes from it, or nowhere
	taken uint8  // how many of those the search has followed
	open  bool   // it is on the search's path
}

func (c *cycleTest) mayCycle(d *decoding) bool {
	c.at.reset(d.size)
	c.nodes = c.nodes[:0]
	for i := range d.transfers {
		t := &d.transfers[i]
		if t.flow < isa.Branch {
			continue
		}
		node := cycleNode{at: t.at, next: [2]pos{t.to, nowhere}}
		if (t.fallsThrough() || t.flow == isa.Trap) && t.end() < d.partOf(t.at).end() {
			node.next[1] = t.end()
		}
		c.at.add(t.at)
		c.nodes = append(c.nodes, node)
	}
	c.at.index()
	for i := range c.nodes {
		if n := &c.nodes[i]; n.taken == 0 && n.next[0] != nowhere && n.next[0] <= n.at && c.reachesCycle(d, int32(i)) {
			return true
		}
	}
	return false
}

func (c *cycleTest) reachesCycle(d *decoding, start int32) bool {
	c.stack = append(c.stack[:0], start)
	for len(c.stack) > 0 {
		n := &c.nodes[c.stack[len(c.stack)-1]]
		if n.open = n.taken < 2; !n.open {
			c.stack = c.stack[:len(c.stack)-1]
			continue
		}
		to := n.next[n.taken]
		if n.taken++; to == nowhere {
			continue
		}
		switch id := c.at.rank(to); {
		case int(id) == len(c.nodes) || c.nodes[id].at >= d.partOf(to).end():
		case c.nodes[id].open:
			return true
		case c.nodes[id].taken == 0:
			c.stack = append(c.stack, id)
		}
	}
	return false
}
