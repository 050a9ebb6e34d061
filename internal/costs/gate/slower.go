package gate

import (
	"maps"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// sensitivity is how much harder a busy machine hits some loops than the median one, as a power.
// A loop that fills a core's units doubles its time when another job shares the core, and one that waits hardly notices.
const sensitivity = 3

// slower finds the code that is over the limit, and the total if it is.
// It excuses what the machine's speed explains.
func (j judge) slower(rows []table.Row) (faults, excused []Fault) {
	controls := table.ControlsOf(j.r, rows)
	j.newCodeFails = j.addsWork(rows)
	faults = j.slowerCode(rows, controls)
	excused = slices.DeleteFunc(j.slowerCode(rows, nil), func(x Fault) bool {
		return slices.ContainsFunc(faults, func(y Fault) bool { return x.Scope == y.Scope })
	})
	if !j.exceeds(*j.total.Change, 1) {
		return faults, excused
	}
	excused = append(excused, Fault{Condition: Slower, Measure: j.total})
	// Only in a rerun is a loss throughout the machine's. Otherwise the build or the input may cause more work.
	if j.r.IsRerun() && !j.exceeds(*j.total.Change, controls.Drift().Plausible().Ratio()) {
		return faults, excused
	}
	return append(faults, excused...), nil
}

// addsWork reports whether the code that only the new run has did more than take the place of other code.
func (j judge) addsWork(rows []table.Row) bool {
	added := 0.0
	for _, row := range rows {
		if m := row.Cells[0].Own; m.Value == 0 || m.Base.Value == 0 {
			added += m.Value - m.Base.Value
		}
	}
	return j.total.Change.Verdict == change.More && table.Percent(added, j.total.Value) >= matters
}

// exceeds reports whether a whole interval lies above the limit, raised by a factor.
func (j judge) exceeds(c change.Change, allowance float64) bool {
	return c.Verdict == change.More && 100+c.Low > (100+*j.Slower)*allowance
}

// isSlower judges the measure of some rows against the other code that did not change.
func (j judge) isSlower(f *Fault, rows []table.Row, controls table.Controls) bool {
	m := f.Measure
	if !j.matters(m) || m.Base.Value == 0 && !j.newCodeFails || m.Change.Verdict == change.Moved || m.Change.Percent <= *j.Slower {
		return false
	}
	changed := slices.ContainsFunc(rows, func(row table.Row) bool { return !j.r.Unchanged(row.Scope) })
	if controls = controls.Without(rows); changed && !controls.SpeakFor(j.r) {
		controls = nil
	}
	drift := controls.Drift().Plausible()
	relative := m.Change.Without(drift)
	if !j.exceeds(*m.Change, 1) {
		f.Relative = &relative
	}
	if changed {
		return j.exceeds(relative, 1)
	}
	// Most of a program is unchanged, and has that many chances to look slower: it gets the benefit of any doubt.
	return f.Relative == nil && j.exceeds(relative, math.Pow(max(1, drift.Ratio()), sensitivity-1))
}

func (j judge) slowerCode(rows []table.Row, controls table.Controls) (faults []Fault) {
	for i, row := range rows {
		if f := (Fault{Condition: Slower, Scope: row.Scope, Measure: row.Cells[0].Own}); j.isSlower(&f, rows[i:i+1], controls) {
			faults = append(faults, f)
		}
	}
	return append(faults, j.slowerNests(rows, faults, controls)...)
}

// slowerNests finds the outer loops and procedures whose loss is spread over rows of which none fails.
func (j judge) slowerNests(rows []table.Row, known []Fault, controls table.Controls) (faults []Fault) {
	r, inside, explained := j.r, map[attribute.ScopeID][]table.Row{}, map[attribute.ScopeID]bool{}
	explain := func(id attribute.ScopeID) {
		for ; id != attribute.NoScope; id = r.Scopes[id].Parent {
			explained[id] = true
		}
	}
	for _, fault := range known {
		explain(fault.Scope)
	}
	for _, row := range rows {
		for id := row.Scope; id != attribute.NoScope; id = r.Scopes[id].Parent {
			if r.Scopes[id].Kind != attribute.KindInline {
				inside[id] = append(inside[id], row)
			}
		}
	}
	nests := slices.DeleteFunc(slices.Sorted(maps.Keys(inside)), func(id attribute.ScopeID) bool { return len(inside[id]) < 2 || explained[id] })
	groups := make([][]table.Row, len(nests))
	for i, id := range nests {
		groups[i] = inside[id]
	}
	for i, m := range slices.Backward(table.Together(r, groups)) { // inner scopes first
		f := Fault{Condition: Slower, Scope: nests[i], WithLoops: true, Measure: m}
		if !explained[nests[i]] && j.isSlower(&f, groups[i], controls) {
			faults = append(faults, f)
			explain(nests[i])
		}
	}
	return faults
}
