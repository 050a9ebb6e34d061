package html

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/banal"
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

// code describes one version of a loop whose procedure has been analysed.
func (s *subject) code(loop attribute.ScopeID, header uint64) machineLoop {
	if s.r.Scopes[loop].BaseOnly {
		return machineLoop{}
	}
	return s.procedures[s.r.Frame(loop)][header]
}

// analyse describes the procedures around the loops among some scopes, where it has not yet.
func (s *subject) analyse(ctx context.Context, scopes []attribute.ScopeID, jobs int) error {
	frames, procs := map[address]attribute.ScopeID{}, make([][]banal.Proc, len(s.r.Modules))
	for _, id := range scopes {
		loop := &s.r.Scopes[id]
		binary := s.r.Modules[loop.Module].Binary
		if loop.Kind != attribute.KindLoop || loop.BaseOnly || binary == nil {
			continue
		}
		frame := s.r.Frame(id)
		if _, known := s.procedures[frame]; known {
			continue
		}
		s.procedures[frame] = nil
		if proc, ok := binary.ProcAt(loop.Address); ok {
			frames[address{loop.Module, proc.Entry()}] = frame
			procs[loop.Module] = append(procs[loop.Module], proc)
		}
	}
	var mu sync.Mutex
	for module, wanted := range procs {
		if len(wanted) == 0 {
			continue
		}
		binary := s.r.Modules[module].Binary
		err := binary.Plan(wanted).Run(ctx, jobs, func(p *inline.Proc) error {
			n := nest.Build(p.Clone(), new(nest.Own))
			err := n.Measure(binary)
			loops := describeLoops(n)
			mu.Lock()
			defer mu.Unlock()
			s.procedures[frames[address{attribute.ModuleID(module), p.Entry}]] = loops
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func describeLoops(n *nest.Nest) procedureLoops {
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
