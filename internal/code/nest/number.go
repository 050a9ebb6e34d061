package nest

import (
	"slices"
	"strconv"

	"github.com/loopscope/loopscope/inline"
)

// A sourceStep is a call or a loop of the source, under the one with the number parent.
type sourceStep struct {
	parent int
	at     inline.Position
	callee inline.StringID
	header uint64 // only for a loop with no line, which cannot be told to be a copy
}

// A numbering gives every copy of a source loop the same number, although
// the copies may lie in different versions of the loop around them.
type numbering struct {
	steps   map[sourceStep]int // from 1; 0 is the procedure
	numbers map[int]string     // by step, for loops
	inside  map[string]int     // by number: source loops found directly inside so far
}

// number lists the loops in order, with their numbers and versions.
func (n *Nest) number() {
	type visit struct {
		node   inline.NodeID
		parent int
	}
	seen := numbering{map[sourceStep]int{}, map[int]string{}, map[string]int{}}
	n.Loops = make([]*Loop, 0, n.Proc.Tree.NumLoops())
	for stack := []visit{{}}; len(stack) > 0; {
		at := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		step := 0
		if at.node != inline.Root {
			step = seen.step(n.sourceStep(at.node, at.parent))
		}
		if loop := n.loopAt(at.node); loop != nil {
			loop.Number = seen.number(step, loop.Parent)
			n.Loops = append(n.Loops, loop)
		}
		n.groupVersions(n.inner[at.node])
		for _, child := range slices.Backward(n.inner[at.node]) {
			stack = append(stack, visit{child, step})
		}
	}
}

func (n *Nest) sourceStep(node inline.NodeID, parent int) sourceStep {
	loop := n.loopAt(node)
	switch {
	case loop == nil:
		call, _ := n.Proc.Tree.Call(node)
		// Zero is kept for loops, and a callee may have no name.
		return sourceStep{parent: parent, at: n.Proc.Position(call.File, call.Line), callee: call.Callee + 1}
	case loop.Position.Line == 0:
		return sourceStep{parent: parent, header: loop.Header}
	}
	return sourceStep{parent: parent, at: loop.Position}
}

func (m numbering) step(s sourceStep) int {
	if m.steps[s] == 0 {
		m.steps[s] = len(m.steps) + 1
	}
	return m.steps[s]
}

func (m numbering) number(step int, parent *Loop) string {
	if m.numbers[step] == "" {
		prefix := ""
		if parent != nil {
			prefix = parent.Number + "."
		}
		m.inside[prefix]++
		m.numbers[step] = prefix + strconv.Itoa(m.inside[prefix])
	}
	return m.numbers[step]
}

// groupVersions joins the loops of one line among sorted siblings.
func (n *Nest) groupVersions(siblings []inline.NodeID) {
	for len(siblings) > 0 {
		first := n.loopAt(siblings[0])
		siblings = siblings[1:]
		if first == nil {
			continue
		}
		versions := []*Loop{first}
		for ; len(siblings) > 0 && first.Position.Line != 0; siblings = siblings[1:] {
			next := n.loopAt(siblings[0])
			if next == nil || next.Position != first.Position {
				break
			}
			versions = append(versions, next)
		}
		for i, loop := range versions {
			loop.Versions, loop.Version = versions, i+1
		}
	}
}
