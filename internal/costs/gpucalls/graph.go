package gpucalls

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/costs/modules"
)

// A function is known by its entry.
type function = uint64

type call struct {
	site   uint64
	caller function
}

type span struct {
	inline.Range
	function function
}

// A graph holds the calls within one GPU binary. It has no cycles: see breakCycles.
type graph struct {
	spans   []span              // by address
	callers map[function][]call // by site
}

func loadGraph(ctx context.Context, s *modules.Structure) (*graph, error) {
	g := &graph{callers: map[function][]call{}}
	var functions []function
	err := s.AnalyzeAll(ctx, func(proc *inline.Proc) error {
		functions = append(functions, proc.Entry)
		first := len(g.spans)
		for _, stmt := range proc.Tree.Stmts() {
			if last := len(g.spans) - 1; last >= first && g.spans[last].End == stmt.Start {
				g.spans[last].End = stmt.End
			} else {
				g.spans = append(g.spans, span{stmt.Range, proc.Entry})
			}
		}
		for _, c := range proc.Calls {
			if c.HasTarget {
				g.callers[c.Target] = append(g.callers[c.Target], call{c.Start, proc.Entry})
			}
		}
		return nil
	})
	slices.SortFunc(g.spans, func(a, b span) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.function, b.function)) })
	g.breakCycles(functions)
	return g, err
}

// functionAt finds nothing in a nil graph.
func (g *graph) functionAt(address uint64) (function, bool) {
	if g == nil {
		return 0, false
	}
	i := sort.Search(len(g.spans), func(i int) bool { return g.spans[i].Start > address }) - 1
	if i < 0 || address >= g.spans[i].End {
		return 0, false
	}
	return g.spans[i].function, true
}

// breakCycles removes the calls among functions that call each other, which Tarjan's method finds.
// Calls of the group's first member then count as calls of all members, and a member that
// this leaves without any gets every call of the group. Which one is first depends on the order of the
// search, which is hpcprof's: functions as a structure file lists them, and their callers backwards.
func (g *graph) breakCycles(functions []function) {
	order, low, done := map[function]int{}, map[function]int{}, map[function]bool{}
	acyclic := map[function][]call{}
	var stack []function
	var visit func(f function)
	visit = func(f function) {
		order[f] = len(order) + 1
		low[f], stack = order[f], append(stack, f)
		first := len(stack) - 1
		for _, c := range slices.Backward(g.callers[f]) {
			if order[c.caller] == 0 {
				visit(c.caller)
			}
			if !done[c.caller] {
				low[f] = min(low[f], low[c.caller])
			}
		}
		if low[f] != order[f] {
			return
		}
		for _, member := range stack[first:] {
			if acyclic[member] = g.callsFrom(done, f, member); len(acyclic[member]) == 0 {
				acyclic[member] = g.callsFrom(done, stack[first:]...)
			}
		}
		for _, member := range stack[first:] {
			done[member] = true
		}
		stack = stack[:first]
	}
	for _, f := range functions {
		if order[f] == 0 {
			visit(f)
		}
	}
	g.callers = acyclic
}

// callsFrom returns the calls of some functions by a set of others, each once and in order of address.
func (g *graph) callsFrom(callers map[function]bool, callees ...function) (calls []call) {
	for _, callee := range callees {
		calls = append(calls, g.callers[callee]...)
	}
	calls = slices.DeleteFunc(calls, func(c call) bool { return !callers[c.caller] })
	slices.SortFunc(calls, func(a, b call) int { return cmp.Compare(a.site, b.site) })
	return slices.Compact(calls)
}
