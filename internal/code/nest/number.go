package nest

import (
	"slices"
	"strconv"

	"github.com/loopscope/loopscope/inline"
)

// A sourceNode is a call or a loop of the source: the nodes that the compiler
// made of it, which may lie in different versions of the loop around them.
type sourceNode struct {
	copies []inline.NodeID
	prefix string // of the numbers of the loops inside
}

// number gives the loops their numbers and versions, and lists them in order.
func (n *Nest) number() {
	counts := map[string]int{}              // by prefix: the source loops found so far
	order := make([]int, n.Proc.Tree.Len()) // by node: equal for copies, and rising among neighbours
	for stack, next := []sourceNode{{copies: []inline.NodeID{inline.Root}}}, 0; len(stack) > 0; next++ {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if n.loopAt(at.copies[0]) != nil {
			counts[at.prefix]++
			at.prefix += strconv.Itoa(counts[at.prefix])
			n.markCopies(at.copies, at.prefix)
			at.prefix += "."
		}
		var children []inline.NodeID
		for _, node := range at.copies {
			order[node], children = next, append(children, n.inner[node]...)
		}
		for _, copies := range slices.Backward(n.groupCopies(children)) {
			stack = append(stack, sourceNode{copies, at.prefix})
		}
	}
	n.Loops = make([]*Loop, 0, n.Proc.Tree.NumLoops())
	for stack := []inline.NodeID{inline.Root}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if loop := n.loopAt(node); loop != nil {
			n.Loops = append(n.Loops, loop)
		}
		n.sortBySource(n.inner[node])
		slices.SortStableFunc(n.inner[node], func(x, y inline.NodeID) int { return order[x] - order[y] })
		n.groupVersions(n.inner[node])
		for _, child := range slices.Backward(n.inner[node]) {
			stack = append(stack, child)
		}
	}
}

// markCopies numbers the machine loops of one source loop. If one has a loop
// inside, so has the source: in the others that loop became straight-line code.
func (n *Nest) markCopies(copies []inline.NodeID, number string) {
	outer := slices.ContainsFunc(copies, func(node inline.NodeID) bool { return !n.loopAt(node).Innermost })
	for _, node := range copies {
		n.loopAt(node).Number, n.loopAt(node).Innermost = number, !outer
	}
}

// groupCopies divides nodes by the call or the loop of the source that they come from, in source order.
func (n *Nest) groupCopies(nodes []inline.NodeID) (groups [][]inline.NodeID) {
	n.sortBySource(nodes)
	for len(nodes) > 0 {
		first, count := n.sortKey(nodes[0]), 1
		isLoop := n.loopAt(nodes[0]) != nil
		// Nothing says that loops with no line are copies.
		for ; count < len(nodes) && (!isLoop || first.at.Line != 0); count++ {
			if next := n.sortKey(nodes[count]); next.at != first.at || next.callee != first.callee || isLoop != (n.loopAt(nodes[count]) != nil) {
				break
			}
		}
		if isLoop {
			groups = append(groups, n.sourceLoopsOfLine(nodes[:count])...)
		} else {
			groups = append(groups, nodes[:count])
		}
		nodes = nodes[count:]
	}
	return groups
}

// groupVersions joins the loops of one number among sorted siblings.
func (n *Nest) groupVersions(siblings []inline.NodeID) {
	for len(siblings) > 0 {
		first := n.loopAt(siblings[0])
		siblings = siblings[1:]
		if first == nil {
			continue
		}
		versions := []*Loop{first}
		for ; len(siblings) > 0; siblings = siblings[1:] {
			next := n.loopAt(siblings[0])
			if next == nil || next.Number != first.Number {
				break
			}
			versions = append(versions, next)
		}
		for i, loop := range versions {
			loop.Versions, loop.Version = versions, i+1
		}
	}
}
