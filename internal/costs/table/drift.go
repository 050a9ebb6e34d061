package table

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
	"github.com/loopscope/loopscope/internal/profile"
)

// Controls are the rows whose code is the same in both builds. What they have in
// common comes from the machine's speed or the amount of work, and from no one loop.
type Controls []Row

// ControlsOf picks them among hot spots. Events that do not measure time have none.
func ControlsOf(r *attribute.Result, rows []Row) (controls Controls) {
	const leastSamples = 10
	if e := &r.Events[0]; !e.Unit.IsTime() && !strings.Contains(strings.ToLower(e.Name), "cyc") {
		return nil
	}
	for _, row := range rows {
		c := row.Cells[0].Own.Change
		if IsCode(r, row) && r.Unchanged(row.Scope) && min(c.Now.Samples, c.Base.Samples) >= leastSamples {
			controls = append(controls, row)
		}
	}
	return controls
}

// IsCode reports whether a row is a loop or a procedure, outside the kernel and the runtimes' waits.
func IsCode(r *attribute.Result, row Row) bool {
	scope := &r.Scopes[row.Scope]
	known := scope.Kind == attribute.KindLoop || scope.Kind == attribute.KindProcedure && scope.Reason == ""
	return row.Class == OfScope && known && r.Modules[scope.Module].Kind != profile.Kernel
}

// Without leaves some rows out, so that they do not vouch for themselves.
func (controls Controls) Without(rows []Row) Controls {
	out := map[attribute.ScopeID]bool{}
	for _, row := range rows {
		out[row.Scope] = true
	}
	return slices.DeleteFunc(slices.Clone(controls), func(row Row) bool { return out[row.Scope] })
}

// SpeakFor reports whether the controls are enough of a run to tell how the rest would have fared.
func (controls Controls) SpeakFor(r *attribute.Result) bool {
	const leastPercent = 20
	sum := 0.0
	for _, row := range controls {
		sum += row.Cells[0].Own.Base.Value
	}
	return Percent(sum, r.Base.Events[0].Total.Value) >= leastPercent
}

// Drift says how much each run spent on the controls, against the base's mean.
func (controls Controls) Drift() (drift change.Drift) {
	if len(controls) == 0 {
		return drift
	}
	of := func(side func(*change.Change) change.Cost) (factors []float64) {
		for run := range side(controls[0].Cells[0].Own.Change).Runs() {
			factors = append(factors, controls.median(func(c *change.Change) float64 { return side(c).Runs()[run] / c.Base.Value }))
		}
		return factors
	}
	return change.Drift{Now: of(func(c *change.Change) change.Cost { return c.Now }), Base: of(func(c *change.Change) change.Cost { return c.Base })}
}

// median weighs rows by the root of their samples, so that neither one hot loop nor many cold ones decide it.
func (controls Controls) median(ratio func(*change.Change) float64) float64 {
	type vote struct{ ratio, weight float64 }
	votes, half := make([]vote, len(controls)), 0.0
	for i, row := range controls {
		c := row.Cells[0].Own.Change
		votes[i] = vote{ratio(c), math.Sqrt(c.Now.Samples + c.Base.Samples)}
		half += votes[i].weight / 2
	}
	slices.SortFunc(votes, func(a, b vote) int { return cmp.Compare(a.ratio, b.ratio) })
	for ; half > votes[0].weight && len(votes) > 1; votes = votes[1:] {
		half -= votes[0].weight
	}
	return votes[0].ratio
}

// ClearDrift returns the percentage by which unchanged code as a whole gained or lost, if that is worth a word.
func ClearDrift(r *attribute.Result) (percent float64, isClear bool) {
	const leastControls, notable = 3, 5
	controls := ControlsOf(r, HotSpots(r, Options{}).Rows)
	if len(controls) < leastControls || !controls.SpeakFor(r) {
		return 0, false
	}
	percent = 100 * (controls.Drift().Ratio() - 1)
	together := Together(r, [][]Row{controls})[0].Change
	return percent, together.Clear() && math.Abs(percent) >= notable && percent*together.Percent > 0
}
