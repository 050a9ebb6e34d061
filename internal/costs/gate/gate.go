// Package gate decides whether a comparison should fail a build.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/change"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/profile"
)

// The conditions of --fail-if.
const (
	Slower       = "slower"
	Devectorized = "devectorized"
)

// Conditions say what fails. The zero value is no gate.
type Conditions struct {
	Slower       *float64 // percent
	Devectorized bool
}

// Parse reads the words of --fail-if, such as "slower=10" and "devectorized".
func Parse(words []string) (c Conditions, err error) {
	for _, word := range words {
		name, value, hasValue := strings.Cut(strings.ToLower(word), "=")
		switch name = strings.TrimSpace(name); {
		case name == Devectorized && !hasValue:
			c.Devectorized = true
		case name == Slower:
			percent, err := strconv.ParseFloat(strings.TrimSuffix(strings.TrimSpace(value), "%"), 64)
			if inRange := percent >= 0 && !math.IsInf(percent, 0); err != nil || !inRange {
				return c, fmt.Errorf("--fail-if %s: give a percentage, as in slower=10", word)
			}
			c.Slower = &percent
		default:
			return c, fmt.Errorf("--fail-if %q: the conditions are slower=PERCENT and devectorized", word)
		}
	}
	if c == (Conditions{}) {
		return c, errors.New("--fail-if needs a condition: slower=PERCENT or devectorized")
	}
	return c, nil
}

func (c Conditions) String() string {
	var words []string
	if c.Slower != nil {
		words = append(words, Slower+"="+strconv.FormatFloat(*c.Slower, 'f', -1, 64))
	}
	if c.Devectorized {
		words = append(words, Devectorized)
	}
	return strings.Join(words, ",")
}

// A Verdict is the outcome of a gate, which passed if there are no faults.
type Verdict struct {
	Conditions
	Faults []Fault // the largest loss first, and the total last
	// Excused are over the limit, by no more than the machine's speed explains.
	Excused []Fault
	Drift   float64 // the percentage by which unchanged code got slower throughout
	// Reach is the percentage by which a loop with a tenth of the base's samples must get slower to fail. It is 0 if unknown.
	Reach float64
	// TotalReach is the same for the total, given how much the repeats differ. It is 0 without repeats.
	TotalReach float64
}

// A Fault is one thing that fails the gate.
type Fault struct {
	Condition string
	Scope     attribute.ScopeID // a loop or a procedure; NoScope for the total
	WithLoops bool              // the measure includes the loops inside the scope
	Measure   table.Measure     // of the first event
	// Relative is the change against the code that is unchanged, if only that is clearly over the limit.
	Relative *change.Change
}

func byLoss(a, b Fault) int {
	loss := func(f Fault) float64 {
		if f.Scope == attribute.NoScope {
			return math.Inf(-1)
		}
		return f.Measure.Value - f.Measure.Base.Value
	}
	return cmp.Compare(loss(b), loss(a))
}

const (
	matters      = 2  // percent of either run
	leastSamples = 20 // that it takes to say which version of a loop runs
	maxUnseen    = 10 // percent of a run that may lie in binaries which are not at hand
)

// Check judges the first event of a result that has a base. It is an error if
// nothing fails and the profiles could not have shown a failure.
func Check(r *attribute.Result, c Conditions) (*Verdict, error) {
	v, spots := &Verdict{Conditions: c}, table.HotSpots(r, table.Options{})
	total := table.Measure{Amount: r.Events[0].Total, Base: r.Base.Events[0].Total, Change: new(table.TotalChange(r, 0))}
	j := judge{r: r, Conditions: c, total: total}
	// What the kernel and the runtimes take varies with the machine's state, so it counts in the total only.
	rows := slices.DeleteFunc(slices.Clone(spots.Rows), func(row table.Row) bool { return !table.IsCode(r, row) })
	if c.Slower != nil {
		v.Faults, v.Excused = j.slower(rows)
		v.Drift = 100 * (table.ControlsOf(r, rows).Drift().Ratio() - 1)
		if samples := total.Change.Base.Samples; samples > 0 {
			v.Reach = (100+*c.Slower)*change.Resolution(samples/10) - 100
		}
		if t := total.Change; len(t.Now.Repeats)+len(t.Base.Repeats) > 0 && t.Low > -100 {
			v.TotalReach = (100+*c.Slower)*(100+t.Percent)/(100+t.Low) - 100
		}
	}
	for _, row := range rows {
		m := row.Cells[0].Own
		if c.Devectorized && r.Matches[row.Scope].Devectorized && j.matters(m) && (!r.Events[0].Sampled || m.Samples+m.Base.Samples >= leastSamples) {
			v.Faults = append(v.Faults, Fault{Condition: Devectorized, Scope: row.Scope, Measure: m})
		}
	}
	slices.SortStableFunc(v.Faults, byLoss)
	slices.SortStableFunc(v.Excused, byLoss)
	if len(v.Faults) > 0 {
		return v, nil
	}
	return v, j.checkEvidence(spots.Rows)
}

type judge struct {
	r *attribute.Result
	Conditions
	total        table.Measure
	newCodeFails bool
}

func (j judge) matters(m table.Measure) bool {
	return max(table.Percent(m.Value, j.total.Value), table.Percent(m.Base.Value, j.total.Base.Value)) >= matters
}

func (j judge) checkEvidence(rows []table.Row) error {
	r := j.r
	var unseen, uncounted table.Measure
	for _, row := range rows {
		m, scope := row.Cells[0].Own, &r.Scopes[row.Scope]
		module := &r.Modules[scope.Module]
		if row.Class != table.OfScope || scope.Module == attribute.NoModule || module.Kind != profile.Native || module.IsSystem() {
			continue
		}
		if scope.Kind == attribute.KindUnknown && scope.Reason != profile.NoSymbol {
			unseen.Value, unseen.Base.Value = unseen.Value+m.Value, unseen.Base.Value+m.Base.Value
		} else if module.Binary == nil || !nest.HasFacts(module.Binary) {
			uncounted.Value, uncounted.Base.Value = uncounted.Value+m.Value, uncounted.Base.Value+m.Base.Value
		}
	}
	share := func(m table.Measure) float64 {
		return max(table.Percent(m.Value, j.total.Value), table.Percent(m.Base.Value, j.total.Base.Value))
	}
	switch {
	case j.total.Value == 0 || j.total.Base.Value == 0:
		return errors.New("--fail-if cannot judge a run with no samples")
	case share(unseen) > maxUnseen:
		return fmt.Errorf("--fail-if cannot judge: %.0f%% of a run lies in binaries that are not at hand; keep each build with its profile", share(unseen))
	case j.Slower != nil && j.total.Change.Verdict == change.Unknown:
		return fmt.Errorf("--fail-if slower cannot judge: %s has no sample counts; give --repeats", r.Events[0].Name)
	case j.Devectorized && share(uncounted) > maxUnseen:
		return errors.New("--fail-if devectorized cannot judge: it needs the x86-64 or AArch64 binaries of both runs")
	}
	return nil
}
