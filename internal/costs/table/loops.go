package table

import (
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// A subject is what a row of the loop lists stands for.
type subject struct {
	class   Class
	scope   attribute.ScopeID
	runtime string
	call    mpiCall
}

// Loops lists the loops by own cost: that of the loop's instructions, inlined
// ones too, without inner loops and calls. Each runtime or call of MPI, each reason for
// unattributed cost, and the code outside loops has a row, so own costs add up
// to the total.
func Loops(r *attribute.Result, o Options) *Table {
	return list(r, o, func(frame attribute.ScopeID) subject {
		if r.Scopes[frame].Kind == attribute.KindUnknown {
			return subject{scope: frame}
		}
		return subject{class: OfOutside}
	})
}

// HotSpots is Loops with a row for each procedure's code outside its loops.
func HotSpots(r *attribute.Result, o Options) *Table {
	return list(r, o, func(frame attribute.ScopeID) subject { return subject{scope: frame} })
}

func list(r *attribute.Result, o Options, outside func(frame attribute.ScopeID) subject) *Table {
	var rows ordered[subject, selection]
	runtimes := r.Runtimes()
	calls := mpiCalls(r, runtimes)
	for n := attribute.Root + 1; int(n) < len(r.Nodes); n++ {
		node := r.Nodes[n]
		own := subject{scope: r.Holder(n)}
		switch {
		case runtimes[n] != "":
			own = subject{class: OfRuntime, runtime: runtimes[n], call: calls[n]}
		case r.Scopes[own.scope].Kind != attribute.KindLoop:
			own = outside(own.scope)
		}
		row := rows.at(own)
		row.own.add(n, n+1)
		if own.class == OfScope {
			row.inclusive.add(n, node.End)
		} else {
			row.inclusive.add(n, n+1)
		}
	}
	t, m := &Table{}, newAggregator(r)
	for i, s := range rows.keys {
		row := Row{Class: s.class, Scope: s.scope, Cells: m.measure(rows.values[i]), own: rows.values[i].own}
		switch s.class {
		case OfRuntime:
			row.Runtime, row.Name = s.runtime, attribute.RuntimeTitle(s.runtime)
			s.call.describe(r, &row)
		case OfOutside:
			row.Name = "<outside loops>"
		}
		if IsLoop(r, row) || slices.ContainsFunc(row.Cells, hasOwn) {
			t.Rows = append(t.Rows, row)
		}
	}
	t.cut(r, o.Threshold)
	return t
}

func hasOwn(c Cell) bool {
	return c.Own.Amount != attribute.Amount{} || c.Own.Base != attribute.Amount{}
}

// IsLoop reports whether a row stands for a loop.
func IsLoop(r *attribute.Result, row Row) bool {
	return row.Class != OfRuntime && r.Scopes[row.Scope].Kind == attribute.KindLoop
}

// Function returns the innermost inlined call or frame at or around a scope.
func Function(r *attribute.Result, id attribute.ScopeID) attribute.ScopeID {
	for r.Scopes[id].Kind == attribute.KindLoop || r.Scopes[id].Kind == attribute.KindLine {
		id = r.Scopes[id].Parent
	}
	return id
}
