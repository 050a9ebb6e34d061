package nest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
)

// Lines returns the positions of a node's statements and inlined calls, those
// in loops inside it included, in the function that holds them. They are ordered by line.
func (n *Nest) Lines(node inline.NodeID) []inline.Position {
	if n.lines == nil {
		n.findLines()
	}
	return n.lines[node]
}

func (n *Nest) findLines() {
	tree := &n.Proc.Tree
	n.lines = make([][]inline.Position, tree.Len())
	for _, s := range tree.Stmts() {
		n.lines[s.Node] = append(n.lines[s.Node], n.Proc.Position(s.File, s.Line))
	}
	for node := inline.NodeID(tree.Len() - 1); node >= inline.Root; node-- {
		slices.SortFunc(n.lines[node], byLine)
		n.lines[node] = slices.Clone(slices.Compact(n.lines[node]))
		if call, isCall := tree.Call(node); isCall {
			n.lines[tree.Parent(node)] = append(n.lines[tree.Parent(node)], n.Proc.Position(call.File, call.Line))
		} else if node != inline.Root {
			n.lines[tree.Parent(node)] = append(n.lines[tree.Parent(node)], n.lines[node]...)
		}
	}
}

func byLine(a, b inline.Position) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), strings.Compare(a.File, b.File))
}

// LineAt returns the user's innermost line at an address, or else any that it has.
func (n *Nest) LineAt(addr uint64) inline.Position {
	s, _ := n.Proc.Tree.Find(addr)
	at, _, ok := n.own.OwnLine(n.Proc, s)
	if !ok {
		at = n.Proc.Position(s.File, s.Line)
	}
	if at.Line == 0 {
		return inline.Position{}
	}
	return at
}
