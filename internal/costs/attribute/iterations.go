package attribute

import "github.com/loopscope/loopscope/internal/code/rates"

// compareIterations tells more iterations from slower ones, where one innermost loop has nearly all of a holder's cost in each run.
func (g *regrouper) compareIterations(trees [2]runTree) {
	const nearlyAll = 0.9
	type use struct {
		total  float64
		byLoop map[*Scope]float64
	}
	uses := map[ScopeID]*[2]use{}
	for run, tree := range trees {
		tree.loopCosts(func(loop *Scope, n NodeID, cost float64) {
			holder := g.r.holders[n]
			if uses[holder] == nil {
				uses[holder] = &[2]use{{byLoop: map[*Scope]float64{}}, {byLoop: map[*Scope]float64{}}}
			}
			uses[holder][run].total += cost
			uses[holder][run].byLoop[loop] += cost
		})
	}
	for holder, use := range uses {
		var sides [2]rates.Side
		for run, tree := range trees {
			total := tree.Events[0].Total
			for loop, cost := range use[run].byLoop {
				if cost >= nearlyAll*use[run].total && loop.Measured != nil && loop.MainVersion().Innermost {
					sides[run] = rates.Side{Measured: loop.Measured, Cost: cost, Samples: cost / total.Value * float64(total.Samples)}
				}
			}
		}
		if change := rates.Compare(sides[newRun], sides[baseRun]); change != nil && g.r.Scopes[holder].Kind == KindLoop {
			m := g.r.Matches[holder]
			m.Work = change
			g.r.Matches[holder] = m
		}
	}
}
