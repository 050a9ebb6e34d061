package html

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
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

// A machineProc is what the binary says of one procedure. The zero value says nothing.
type machineProc struct {
	loops  map[uint64]machineLoop // by header
	places []attribute.Position   // as of a loop
}

// code describes one version of a loop whose procedure has been analysed.
func (s *subject) code(loop attribute.ScopeID, header uint64) machineLoop {
	if s.r.Scopes[loop].BaseOnly {
		return machineLoop{}
	}
	return s.procedures[s.r.Frame(loop)].loops[header]
}

// analyse describes the procedures that have loops among some scopes, and for their source all the others too.
func (s *subject) analyse(ctx context.Context, scopes []attribute.ScopeID, o Options) error {
	frames, procs := map[address]attribute.ScopeID{}, make([][]banal.Proc, len(s.r.Modules))
	for _, id := range scopes {
		scope := &s.r.Scopes[id]
		binary := s.r.Modules[scope.Module].Binary
		wanted := scope.Kind == attribute.KindLoop || scope.Kind == attribute.KindProcedure && o.Source && scope.File != ""
		if !wanted || scope.BaseOnly || binary == nil {
			continue
		}
		frame := s.r.Frame(id)
		if _, known := s.procedures[frame]; known {
			continue
		}
		s.procedures[frame] = machineProc{}
		if proc, ok := binary.ProcAt(scope.Address); ok {
			frames[address{scope.Module, proc.Entry()}] = frame
			procs[scope.Module] = append(procs[scope.Module], proc)
		}
	}
	var mu sync.Mutex
	for module, wanted := range procs {
		if len(wanted) == 0 {
			continue
		}
		binary := s.r.Modules[module].Binary
		err := binary.Plan(wanted).Run(ctx, o.Jobs, func(p *inline.Proc) error {
			n := nest.Build(p.Clone(), new(nest.Own))
			err := n.Measure(binary)
			described := describe(n)
			mu.Lock()
			defer mu.Unlock()
			s.procedures[frames[address{attribute.ModuleID(module), p.Entry}]] = described
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func describe(n *nest.Nest) machineProc {
	places, loops := placesByNode(n.Proc), map[uint64]machineLoop{}
	for _, loop := range n.Loops {
		loops[loop.Header] = machineLoop{loop.Facts, loop.Irreducible, loop.Ranges, n.Proc, places[loop.Node]}
	}
	return machineProc{loops, places[inline.Root]}
}

// placesByNode gives the places of the procedure and of each loop.
func placesByNode(p *inline.Proc) map[inline.NodeID][]attribute.Position {
	places := map[inline.NodeID][]attribute.Position{}
	add := func(node inline.NodeID, more ...attribute.Position) {
		if _, isCall := p.Tree.Call(node); !isCall {
			places[node] = append(places[node], more...)
		}
	}
	for _, s := range p.Tree.Stmts() {
		add(s.Node, attribute.Position{File: p.Strings.Get(s.File), Line: s.Line})
	}
	for node := inline.NodeID(p.Tree.Len() - 1); node >= inline.Root; node-- {
		if call, ok := p.Tree.Call(node); ok {
			add(p.Tree.Parent(node), attribute.Position{File: p.Strings.Get(call.File), Line: call.Line})
			continue
		}
		slices.SortFunc(places[node], func(a, b attribute.Position) int {
			return cmp.Or(cmp.Compare(a.Line, b.Line), strings.Compare(a.File, b.File))
		})
		if places[node] = slices.Clone(slices.Compact(places[node])); node != inline.Root {
			add(p.Tree.Parent(node), places[node]...)
		}
	}
	return places
}
