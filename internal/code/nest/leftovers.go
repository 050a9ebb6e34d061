package nest

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// A sourceLine is a line in one inlined call, one loop or the procedure itself.
type sourceLine struct {
	in inline.NodeID
	at inline.Position
}

// linesAround lists the lines that a statement stands on, from its own through those of the calls around it, as far as the next loop.
func linesAround(p *inline.Proc, s inline.Stmt) (lines []sourceLine) {
	lines = append(lines, sourceLine{s.Node, p.Position(s.File, s.Line)})
	for call, ok := p.Tree.Call(s.Node); ok; call, ok = p.Tree.Call(s.Node) {
		s.Node = p.Tree.Parent(s.Node)
		lines = append(lines, sourceLine{s.Node, p.Position(call.File, call.Line)})
	}
	return lines
}

// MayHaveLeftovers reports whether any of some addresses is outside a loop, but on a line of its body.
// It spares building and measuring a nest for LoopBeside.
func MayHaveLeftovers(p *inline.Proc, addresses []uint64) bool {
	if p.Tree.NumLoops() == 0 {
		return false
	}
	var sampled []sourceLine
	for _, address := range addresses {
		if s, ok := p.Tree.Find(address); ok && s.Line != 0 {
			sampled = append(sampled, linesAround(p, s)...)
		}
	}
	around := map[inline.NodeID][]inline.Position{}
	for _, line := range sampled {
		around[line.in] = append(around[line.in], line.at)
	}
	return slices.ContainsFunc(p.Tree.Stmts(), func(s inline.Stmt) bool {
		_, inLoop := p.Tree.Loop(s.Node)
		return inLoop && slices.Contains(around[p.Tree.Parent(s.Node)], p.Position(s.File, s.Line))
	})
}

// LoopBeside returns the vector loop whose source the code at an address has too, outside all its versions, or nil.
// Such code sets the loop up, or does the iterations that it leaves over. The nest must have been measured.
func (n *Nest) LoopBeside(addr uint64) *Loop {
	if n.vectorLines == nil {
		n.vectorLines = map[sourceLine]*Loop{}
		for _, loop := range n.Loops {
			if loop.Innermost && loop.Facts != nil && loop.Facts.Vector.Set != isa.Scalar && !loop.Facts.Vector.MostlyScalar && loop.Role != Remainder {
				for _, at := range n.Lines(loop.Node) {
					n.vectorLines[sourceLine{n.Proc.Tree.Parent(loop.Node), at}] = loop
				}
			}
		}
	}
	s, _ := n.Proc.Tree.Find(addr)
	for _, line := range linesAround(n.Proc, s) {
		if loop := n.vectorLines[line]; loop != nil && line.at.Line != 0 {
			return loop
		}
	}
	return nil
}

// FollowsVectorLoop reports whether a scalar loop has a statement of a vector loop beside it.
// It is then a version of that one, even if it was placed on another line.
func (l *Loop) FollowsVectorLoop(at inline.Position) bool {
	l.Nest.LoopBeside(l.Header)
	other := l.Nest.vectorLines[sourceLine{l.Nest.Proc.Tree.Parent(l.Node), at}]
	return other != nil && other.Number != l.Number && other.Position != l.Position
}
