package html

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/attribute"
	"github.com/loopscope/loopscope/internal/facts"
	"github.com/loopscope/loopscope/internal/nest"
)

// A machineLoop is what the binary says of one version of a loop. The zero value says nothing.
type machineLoop struct {
	facts       *facts.Facts
	irreducible bool
	ranges      []inline.Range
	proc        *inline.Proc
	// places are the lines of its statements and calls, inner loops included, in the function that holds it.
	places []attribute.Position
}

// A procedureLoops is the loops of one procedure, by header.
type procedureLoops map[uint64]machineLoop

// code describes one version of a loop. Each procedure is analysed once.
func (s *subject) code(loop attribute.ScopeID, header uint64) machineLoop {
	if s.r.Scopes[loop].BaseOnly {
		return machineLoop{}
	}
	frame := s.r.Frame(loop)
	loops, ok := s.procedures[frame]
	if !ok {
		loops = describeLoops(s.nestOf(frame))
		s.procedures[frame] = loops
	}
	return loops[header]
}

func describeLoops(n *nest.Nest) procedureLoops {
	if n == nil {
		return nil
	}
	places, loops := placesByLoop(n.Proc), procedureLoops{}
	for _, loop := range n.Loops {
		loops[loop.Header] = machineLoop{loop.Facts, loop.Irreducible, loop.Ranges, n.Proc, places[loop.Node]}
	}
	return loops
}

func placesByLoop(p *inline.Proc) map[inline.NodeID][]attribute.Position {
	places := map[inline.NodeID][]attribute.Position{}
	add := func(node inline.NodeID, more ...attribute.Position) {
		if _, ok := p.Tree.Loop(node); ok {
			places[node] = append(places[node], more...)
		}
	}
	for _, s := range p.Tree.Stmts() {
		add(s.Node, attribute.Position{File: p.Strings.Get(s.File), Line: s.Line})
	}
	for node := inline.NodeID(p.Tree.Len() - 1); node != inline.Root; node-- {
		if call, ok := p.Tree.Call(node); ok {
			add(p.Tree.Parent(node), attribute.Position{File: p.Strings.Get(call.File), Line: call.Line})
			continue
		}
		slices.SortFunc(places[node], func(a, b attribute.Position) int {
			return cmp.Or(cmp.Compare(a.Line, b.Line), strings.Compare(a.File, b.File))
		})
		places[node] = slices.Compact(places[node])
		add(p.Tree.Parent(node), places[node]...)
	}
	return places
}
