package attribute

import (
	"math"
	"slices"
)

// This file joins holders whose costs show that code passed between them, where their lines do not.

// clearGain gives what a holder gained or lost, or 0 if sampling can explain that.
func (g *regrouper) clearGain(held [2][]float64) func(ScopeID) float64 {
	periods := [2]float64{g.r.Events[0].Period(), g.r.Base.Events[0].Period()}
	return func(id ScopeID) float64 {
		now, base := held[newRun][id], held[baseRun][id]
		if deviation := math.Sqrt(now*periods[newRun] + base*periods[baseRun]); math.Abs(now-base) < 1.9*deviation {
			return 0
		}
		return now - base
	}
}

// offset reports whether a gain and a loss cancel a third or more of each other.
func offset(x, y float64) bool {
	return x*y < 0 && 3*min(math.Abs(x), math.Abs(y)) >= max(math.Abs(x), math.Abs(y))
}

// joinTraders joins a recompiled loop and the code around it if one clearly lost much of what the other
// gained. Code that moves out of a loop often has no line any more, so nothing else shows where it went.
func (g *regrouper) joinTraders() {
	r, held := g.r, g.byHolder()
	gain := g.clearGain(held)
	for n := NodeID(len(r.Nodes) - 1); n > Root; n-- {
		group := g.groupOf(g.scope(n))
		inner, outer := g.resolve(r.holders[n]), g.resolve(r.holders[r.Nodes[n].Parent])
		if group == nil || inner == outer || group.SameCode() {
			continue
		}
		if around := g.groupOf(&r.Scopes[outer]); around != nil && around.SameCode() {
			continue
		}
		x, y := gain(inner), gain(outer)
		if !offset(x, y) {
			if x*y < 0 { // the smaller change may be a part of the larger
				link(g.neighbours, inner, outer)
				g.regrouped[inner], g.regrouped[outer] = true, true
			}
			continue
		}
		from, to, text := inner, outer, "with the loop at "+r.Where(inner)+", which traded code with it"
		if r.Scopes[outer].Kind != KindLoop {
			from, to, text = outer, inner, "with the code around it, which traded code with it"
		}
		g.aliases[from], g.remarks = to, append(g.remarks, remark{n, nil, text, math.Abs(x) + math.Abs(y)})
		held[newRun][to], held[baseRun][to] = held[newRun][to]+held[newRun][from], held[baseRun][to]+held[baseRun][from]
	}
}

// joinMismatches joins two neighbouring loops that both builds have, if each is hot in only one of
// the runs. Recompiling does not change which statements run, so one has the other's lines in error.
func (g *regrouper) joinMismatches() {
	g.assign()
	r, held := g.r, g.byHolder()
	const hot, cold = 0.01, 0.05        // of the run, and of its cost in the other run
	hottest := map[ScopeID]*[2]NodeID{} // by the holder around them, and the run
	var order []ScopeID
	for n := Root + 1; int(n) < len(r.Nodes); n++ {
		group, id := g.groupOf(g.scope(n)), r.holders[n]
		if group == nil || id != g.leaders[group] || len(group.Now) == 0 || len(group.Base) == 0 || group.SameCode() {
			continue
		}
		for run, event := range []*Event{&r.Events[0], &r.Base.Events[0]} {
			if held[run][id] < hot*event.Total.Value || held[1-run][id] > cold*held[run][id] {
				continue
			}
			around := r.holders[r.Nodes[n].Parent]
			if hottest[around] == nil {
				hottest[around], order = new([2]NodeID), append(order, around)
			}
			if best := hottest[around][run]; best == Root || held[run][id] > held[run][r.holders[best]] {
				hottest[around][run] = n
			}
		}
	}
	for _, around := range order {
		if now, base := hottest[around][newRun], hottest[around][baseRun]; now != Root && base != Root {
			link(g.aliases, r.holders[base], r.holders[now])
			g.remarks = append(g.remarks, remark{now, nil, "with the loop at " + r.Where(r.holders[base]) + ", which ran in its place", held[baseRun][r.holders[base]]})
		}
	}
}

// joinUnmatched joins a loop that only one build has to a recompiled neighbour that took its
// cost or gave it. Loops that were fused or split by an edit can leave no other trace.
func (g *regrouper) joinUnmatched() {
	g.assign()
	r := g.r
	gain := g.clearGain(g.byHolder())
	var unmatched []NodeID
	recompiled := map[ScopeID][]NodeID{} // by the holder around them
	for n := Root + 1; int(n) < len(r.Nodes); n++ {
		switch group, around := g.groupOf(g.scope(n)), r.holders[r.Nodes[n].Parent]; {
		case group == nil || r.holders[n] != g.leaders[group] || gain(r.holders[n]) == 0 || group.SameCode():
		case len(group.Now) == 0 || len(group.Base) == 0:
			unmatched = append(unmatched, n)
		default:
			recompiled[around] = append(recompiled[around], n)
		}
	}
	for _, n := range unmatched {
		id, neighbours := r.holders[n], recompiled[r.holders[r.Nodes[n].Parent]]
		i := slices.IndexFunc(neighbours, func(other NodeID) bool { return offset(gain(id), gain(r.holders[other])) })
		if i < 0 || g.resolve(id) != id {
			continue
		}
		text := "with the new loop at " + r.Where(id) + ", which took over work from it"
		if gain(id) < 0 {
			text = "with the base's loop at " + r.Where(id) + ", whose work it took over"
		}
		link(g.aliases, id, r.holders[neighbours[i]])
		g.remarks = append(g.remarks, remark{neighbours[i], nil, text, math.Abs(gain(id))})
	}
}
