package table

import (
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// Asleep names the row of the time that threads spend in blocking calls.
const Asleep = "<asleep>"

// Activities lists what a timeline can show, by falling cost, and gives each node's
// row, or -1 for a node without cost. A row is a wait, or a loop with the work that
// it calls up to the next loop; work under no loop is its procedure's. Waits have the class OfRuntime.
func Activities(r *attribute.Result) (t *Table, rowOf []int32) {
	var rows ordered[subject, selection]
	runtimes, asleep, costly := r.Runtimes(), r.Asleep(), costlyNodes(r)
	calls, holders := mpiCalls(r, runtimes), activityScopes(r, runtimes)
	for n := attribute.Root + 1; int(n) < len(r.Nodes); n++ {
		own := subject{scope: holders[n]}
		switch {
		case !costly[n]:
			continue
		case runtimes[n] != "":
			own = subject{class: OfRuntime, runtime: runtimes[n], call: calls[n]}
		case asleep[n]:
			own = subject{class: OfRuntime}
		}
		rows.at(own).own.add(n, n+1)
	}
	t, sums := &Table{OwnOnly: true}, newAggregator(r)
	all := make([]Row, len(rows.keys))
	for i, s := range rows.keys {
		all[i] = Row{Class: s.class, Scope: s.scope, Runtime: s.runtime, Cells: sums.measure(rows.values[i])}
		if s.runtime != "" {
			all[i].Name = attribute.RuntimeTitle(s.runtime)
			s.call.describe(r, &all[i])
		} else if s.class == OfRuntime {
			all[i].Name = Asleep
		}
	}
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return t.compare(all[i], all[j]) })
	rowOf = slices.Repeat([]int32{-1}, len(r.Nodes))
	for row, i := range order {
		t.Rows = append(t.Rows, all[i])
		for _, nodes := range rows.values[i].own {
			for n := nodes.start; n < nodes.end; n++ {
				rowOf[n] = int32(row)
			}
		}
	}
	return t, rowOf
}

// activityScopes returns, by NodeID, the innermost loop on a node's stack, or else its procedure. The
// work of the kernel and the C library is their caller's, and a parallel region's is not that of a loop around the fork.
func activityScopes(r *attribute.Result, runtimes []string) []attribute.ScopeID {
	of, system := make([]attribute.ScopeID, len(r.Nodes)), make([]bool, len(r.Modules))
	for m := range system {
		system[m] = r.Modules[m].IsSystem()
	}
	for n := 1; n < len(of); n++ {
		node := r.Nodes[n]
		scope, outer := &r.Scopes[node.Scope], of[node.Parent]
		switch {
		case system[scope.Module] && outer != attribute.NoScope && isCode(r, outer) && !system[r.Scopes[outer].Module]:
			of[n] = outer
		case scope.Kind == attribute.KindLoop,
			scope.Parent == attribute.NoScope && (r.Scopes[outer].Kind != attribute.KindLoop || runtimes[node.Parent] != ""):
			of[n] = node.Scope
		default:
			of[n] = outer
		}
	}
	if r.Times != nil && r.Times.ByProcedure {
		return byProcedure(r, of, system)
	}
	return of
}

// byProcedure serves a run whose times name procedures and not instructions. All of a
// procedure's own cost goes to the innermost loop that has nearly all of it, or else to the procedure.
func byProcedure(r *attribute.Result, of []attribute.ScopeID, system []bool) []attribute.ScopeID {
	const nearlyAll = 0.9
	inFrame, frameOf := r.Own(&r.Events[0]), make([]attribute.NodeID, len(r.Nodes))
	for n := len(r.Nodes) - 1; n > 0; n-- {
		if node := r.Nodes[n]; r.Scopes[node.Scope].Parent != attribute.NoScope {
			inFrame[node.Parent].Add(inFrame[n])
		}
	}
	for n := attribute.Root + 1; int(n) < len(r.Nodes); n++ {
		id := r.Nodes[n].Scope
		if frameOf[n] = frameOf[r.Nodes[n].Parent]; r.Scopes[id].Parent == attribute.NoScope {
			frameOf[n] = n
		}
		switch frame := frameOf[n]; {
		case r.Scopes[id].Kind != attribute.KindLoop || system[r.Scopes[id].Module] || inFrame[n].Value == 0:
		case inFrame[n].Value >= nearlyAll*inFrame[frame].Value:
			of[frame] = id
		case r.Frame(of[frame]) != r.Nodes[frame].Scope:
			of[frame] = r.Nodes[frame].Scope
		}
	}
	for n, frame := range frameOf {
		of[n] = of[frame]
	}
	return of
}
