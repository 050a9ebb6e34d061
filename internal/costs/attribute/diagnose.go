package attribute

import (
	"cmp"
	"context"
	"slices"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// Diagnose gives a Diagnosis to those of some scopes that are loops of this run, and whose code can be followed.
func (r *Result) Diagnose(ctx context.Context, jobs int, d *findings.Diagnoser, scopes []ScopeID) error {
	var nests []*nest.Nest
	byNest, seen := map[*nest.Nest][]ScopeID{}, map[ScopeID]bool{}
	for _, id := range scopes {
		if scope := &r.Scopes[id]; scope.MainVersion().Facts != nil && !scope.BaseOnly && scope.Diagnosis == nil && !seen[id] {
			n := scope.Versions[0].Nest
			if byNest[n] == nil {
				nests = append(nests, n)
			}
			byNest[n], seen[id] = append(byNest[n], id), true
		}
	}
	runs := r.loopRuns(seen)
	return parallel.For(ctx, jobs, len(nests), func(i int) error {
		loops := byNest[nests[i]]
		flow, err := r.Flow(loops[0])
		if flow == nil || err != nil {
			return err
		}
		procedure := d.Procedure(nests[i], flow)
		for _, id := range loops {
			if r.Scopes[id].Diagnosis, err = procedure.Diagnose(r.Scopes[id].Versions[0].Loop, runs[id]); err != nil {
				return err
			}
		}
		return nil
	})
}

// loopRuns says how the cost of some loops is divided. One that has none of its own has no entry.
func (r *Result) loopRuns(wanted map[ScopeID]bool) map[ScopeID]*findings.Run {
	runs := map[ScopeID]*findings.Run{}
	var first map[ScopeID]Amount // the own costs in the first event
	for _, e := range r.Events {
		own, inner := map[ScopeID]Amount{}, map[ScopeID]float64{}
		if first == nil {
			first = own
		}
		for _, instruction := range e.Code {
			if loop := r.LoopAround(instruction.Scope); loop != NoScope {
				amount := own[loop]
				amount.Add(instruction.Amount)
				own[loop] = amount
				for outer := r.LoopAround(r.Scopes[loop].Parent); outer != NoScope; outer = r.LoopAround(r.Scopes[outer].Parent) {
					inner[outer] += instruction.Value
				}
			}
		}
		for id, amount := range own {
			if wanted[id] && runs[id] == nil && amount.Value > 0 {
				runs[id] = &findings.Run{Shares: map[*nest.Loop]float64{}, Samples: amount.Samples, Inner: inner[id] / amount.Value, Measured: r.Scopes[id].Measured}
				for _, version := range r.Scopes[id].Versions {
					runs[id].Shares[version.Loop] = version.Share
				}
			}
		}
	}
	for _, b := range r.bypasses {
		run := cmp.Or(runs[b.Loop], &findings.Run{})
		run.Beside, run.Samples, runs[b.Loop] = b.Value/(b.Value+first[b.Loop].Value), run.Samples+b.Samples, run
	}
	return runs
}

// Loops returns the scopes that are loops.
func (r *Result) Loops() (loops []ScopeID) {
	for id := range r.Scopes {
		if r.Scopes[id].Kind == KindLoop {
			loops = append(loops, ScopeID(id))
		}
	}
	return loops
}

// DiagnosedShare is the percentage of an event that a loop must have as its own for a view of all loops to diagnose
// it. The thousands below it, in a large program, would take longer than the rest of the report.
const DiagnosedShare = 0.1

// CostlyLoops returns the loops that have DiagnosedShare.
func (r *Result) CostlyLoops() []ScopeID {
	costly := make([]bool, len(r.Scopes))
	for _, e := range r.Events {
		own := make([]float64, len(r.Scopes))
		for _, instruction := range e.Code {
			loop := r.LoopAround(instruction.Scope)
			own[loop] += instruction.Value
			costly[loop] = costly[loop] || 100*own[loop] >= DiagnosedShare*e.Whole()
		}
	}
	return slices.DeleteFunc(r.Loops(), func(id ScopeID) bool { return !costly[id] })
}
