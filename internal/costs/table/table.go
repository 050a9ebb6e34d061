// Package table arranges a cost tree as the rows of each view, for any format to print.
//
// A row's own cost is what lies in its own code; its inclusive cost counts each
// sample that passes through it once, however deep the recursion. Rows are in
// order of falling cost in the first event, and ties in order of place.
package table

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
)

// Options apply to every view.
type Options struct {
	// Threshold leaves out rows below this percentage in every event of both runs.
	Threshold float64
	// CallerThreshold does so for the rows below a hot spot, whose number is that of stacks times their depth.
	CallerThreshold float64
	// Fold makes a chain of inlined calls within a library one row of a tree.
	Fold bool
}

// A Table is the rows of one view.
type Table struct {
	Keys []Key // of the flat view
	Rows []Row // a tree's are in preorder
	// ByInclusive says that rows are ordered and cut by inclusive cost, not by own.
	ByInclusive bool
	// OwnOnly says that inclusive cost has no meaning here.
	OwnOnly bool
}

// A Class says what a row stands for.
type Class uint8

// The classes of row.
const (
	OfScope   Class = iota // Scope
	OfKeys                 // Values
	OfRuntime              // the time in one runtime library
	OfOutside              // the code outside loops
	OfRest                 // the rows below the threshold, so that own costs add up
)

// A Row is one line of a view.
type Row struct {
	Class  Class
	Depth  int
	Scope  attribute.ScopeID
	At     attribute.Position // where a tree's row was called, or a flat row's line
	Name   string             // of a row that has neither scope nor keys
	Values []Value            // by Table.Keys
	Cells  []Cell             // by event

	Runtime   string     // of OfRuntime; Scope is then the caller's, if one is known
	Summed    int        // of OfRest: how many rows it stands for
	Imbalance *Imbalance // in that view

	own spans
}

// OwnNodes yields the nodes whose costs are the own cost of a row of Loops or HotSpots.
func (row Row) OwnNodes() iter.Seq[attribute.NodeID] {
	return func(yield func(attribute.NodeID) bool) {
		for _, s := range row.own {
			for n := s.start; n < s.end; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// A Cell is a row's cost in one event.
type Cell struct {
	Own, Inclusive Measure
}

// A Measure is one cost in the run and in the base.
type Measure struct {
	attribute.Amount
	Base    attribute.Amount
	Change  *change.Change // nil without a base, and for the rows below the threshold
	Spread  *Spread        // nil unless there are several ranks or threads
	Threads *RankSpread    // in a hybrid run: over the threads of the rank where they are least even
}

// Primary returns the measure that orders the table.
func (t *Table) Primary(c Cell) Measure {
	if t.ByInclusive {
		return c.Inclusive
	}
	return c.Own
}

// Percent gives a part of a total, which may be zero.
func Percent(part, total float64) float64 {
	if total == 0 {
		return 0
	}
	return 100 * part / total
}

// Share gives the greatest percentage that a row has in any event of either
// run. A cost is negative in a profile that is itself a difference.
func (t *Table) Share(r *attribute.Result, row Row) float64 {
	share := 0.0
	for e, cell := range row.Cells {
		share = max(share, math.Abs(Percent(t.Primary(cell).Value, r.Events[e].Whole())))
		if r.Base != nil {
			share = max(share, math.Abs(Percent(t.Primary(cell).Base.Value, r.Base.Events[e].Whole())))
		}
	}
	return share
}

func (t *Table) compare(a, b Row) int {
	for e := range a.Cells {
		x, y := t.Primary(a.Cells[e]), t.Primary(b.Cells[e])
		if order := cmp.Or(cmp.Compare(y.Value, x.Value), cmp.Compare(y.Base.Value, x.Base.Value)); order != 0 {
			return order
		}
	}
	return cmp.Compare(b.Cells[0].Inclusive.Value, a.Cells[0].Inclusive.Value)
}

// Top returns the n rows with the greatest shares, in the table's order.
func (t *Table) Top(r *attribute.Result, n int) []Row {
	rows := slices.Clone(t.Rows)
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(t.Share(r, b), t.Share(r, a)) })
	rows = rows[:min(n, len(rows))]
	slices.SortStableFunc(rows, t.compare)
	return rows
}

// cut sorts a list, and sums its rows below the threshold into a last one.
func (t *Table) cut(r *attribute.Result, threshold float64) {
	slices.SortStableFunc(t.Rows, t.compare)
	var small []Row
	t.Rows = slices.DeleteFunc(t.Rows, func(row Row) bool {
		if t.Share(r, row) >= threshold {
			return false
		}
		small = append(small, row)
		return true
	})
	if rest := Rest(r, small); slices.ContainsFunc(rest.Cells, hasOwn) {
		t.Rows = append(t.Rows, rest)
	}
}

// Rest sums the own costs of rows that are left out.
func Rest(r *attribute.Result, rows []Row) Row {
	rest := Row{Class: OfRest, Name: "<below the threshold>", Cells: make([]Cell, len(r.Events))}
	for _, row := range rows {
		if slices.ContainsFunc(row.Cells, hasOwn) {
			rest.Summed += max(1, row.Summed)
		}
		for e, cell := range row.Cells {
			rest.Cells[e].Own.Add(cell.Own.Amount)
			rest.Cells[e].Own.Base.Add(cell.Own.Base)
		}
	}
	for e := range rest.Cells {
		rest.Cells[e].Inclusive = rest.Cells[e].Own
	}
	return rest
}
