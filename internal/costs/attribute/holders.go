package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/match"
)

// This file decides which code is compared with which. Where the two builds
// divide the same source differently among loops and procedures, one scope
// holds the costs of all of it, in both runs.

// Holder returns the loop, or else the frame, in whose own cost a node counts.
func (r *Result) Holder(n NodeID) ScopeID {
	if r.holders != nil {
		return r.holders[n]
	}
	return cmp.Or(r.LoopAround(r.Nodes[n].Scope), r.Frame(r.Nodes[n].Scope))
}

// The two runs, as indices.
const (
	newRun = iota
	baseRun
)

// A regrouper finds the holders of a grafted tree, by the costs of the first event.
type regrouper struct {
	*grafter
	own, inclusive [2][]Amount // by node

	leaders    map[*match.Group]ScopeID
	taken      map[NodeID]ScopeID  // inlined calls and lines that count in another scope than their own
	aliases    map[ScopeID]ScopeID // frames that count in another scope
	regrouped  map[ScopeID]bool    // holders that have more than their own
	neighbours map[ScopeID]ScopeID // holders that share code with another, which blurs the line between them
	remarks    []remark
}

// A remark says what happened to some of the cost of a node's holder.
type remark struct {
	node NodeID
	loop *match.Loop // whose fate is to be told, or else
	text string
	cost float64
}

func newRegrouper(g *grafter) *regrouper {
	r := g.r
	rg := &regrouper{grafter: g, taken: map[NodeID]ScopeID{}, aliases: map[ScopeID]ScopeID{}, regrouped: map[ScopeID]bool{},
		neighbours: map[ScopeID]ScopeID{}}
	for run, event := range []*Event{&r.Events[0], &r.Base.Events[0]} {
		rg.own[run], rg.inclusive[run] = r.Own(event), r.Inclusive(event)
	}
	rg.chooseLeaders()
	rg.joinClones()
	rg.takeStrayLines()
	rg.assign()
	rg.joinInlinedWithoutStacks()
	rg.assign()
	rg.joinTraders()
	rg.joinMismatches()
	rg.joinUnmatched()
	rg.assign()
	return rg
}

func (g *regrouper) scope(n NodeID) *Scope { return &g.r.Scopes[g.r.Nodes[n].Scope] }

// onlyRun returns the one run that has cost under a node.
func (g *regrouper) onlyRun(n NodeID) (run int, only bool) {
	if g.inclusive[newRun][n].Value == 0 {
		run = baseRun
	}
	return run, g.inclusive[1-run][n].Value == 0
}

// byScope sums an amount of the nodes for each of their scopes.
func (g *regrouper) byScope(amounts []Amount) []float64 {
	sums := make([]float64, len(g.r.Scopes))
	for n, node := range g.r.Nodes {
		sums[node.Scope] += amounts[n].Value
	}
	return sums
}

// chooseLeaders names each group of loops for its costliest in the new build, which is an outermost one.
func (g *regrouper) chooseLeaders() {
	g.leaders = map[*match.Group]ScopeID{}
	scopes, now, base := g.r.Scopes, g.byScope(g.inclusive[newRun]), g.byScope(g.inclusive[baseRun])
	for id := range scopes {
		group := g.groupOf(&scopes[id])
		if group == nil || group.Outside {
			continue
		}
		leader := g.leaders[group]
		if leader == NoScope || cmp.Or(cmp.Compare(now[id], now[leader]), cmp.Compare(base[id], base[leader])) > 0 && (!scopes[id].BaseOnly || scopes[leader].BaseOnly) {
			g.leaders[group] = ScopeID(id)
		}
	}
}

// joinClones counts a clone or an OpenMP region that only one run has in its function.
func (g *regrouper) joinClones() {
	type function struct {
		module ModuleID
		name   string
	}
	scopes, now, base := g.r.Scopes, g.byScope(g.inclusive[newRun]), g.byScope(g.inclusive[baseRun])
	families := map[function][]ScopeID{}
	for id, s := range scopes {
		if s.Kind == KindProcedure && g.rebuilt[s.Module] {
			key := function{s.Module, match.Function(s.Name)}
			families[key] = append(families[key], ScopeID(id))
		}
	}
	for key, family := range families {
		plain := slices.DeleteFunc(slices.Clone(family), func(id ScopeID) bool { return scopes[id].Name != key.name })
		if len(plain) > 1 { // overloads
			continue
		}
		first := append(plain, family...)[0]
		for _, id := range family {
			if id != first && (now[id] == 0 || base[id] == 0 || now[first] == 0 || base[first] == 0) {
				g.aliases[id] = first
			}
		}
	}
}

// takeStrayLines gives a loop the code of its lines that lies just outside it,
// if one build spends much more there: in peeled iterations, or in what it hoisted.
func (g *regrouper) takeStrayLines() {
	r := g.r
	const notable = 0.003 // of the total
	least := notable * max(r.Events[0].Total.Value, r.Base.Events[0].Total.Value)
	for n := Root + 1; int(n) < len(r.Nodes); n++ {
		group := g.groupOf(g.scope(n))
		if group == nil || group.Outside || len(group.Now) == 0 || len(group.Base) == 0 || group.SameCode() {
			continue
		}
		parent := r.Nodes[n].Parent
		if max(g.inclusive[newRun][parent].Value-g.inclusive[newRun][n].Value, g.inclusive[baseRun][parent].Value-g.inclusive[baseRun][n].Value) < least {
			continue
		}
		lines := g.linesOf(group)
		var strays []NodeID
		var cost [2]float64
		for sibling := range r.Children(parent) {
			s := g.scope(sibling)
			if (s.Kind == KindLine || s.Kind == KindInline) && !s.BaseOnly && lines[s.positionInParent()] && g.taken[sibling] == NoScope {
				strays = append(strays, sibling)
				cost[newRun], cost[baseRun] = cost[newRun]+g.held(newRun, sibling), cost[baseRun]+g.held(baseRun, sibling)
			}
		}
		if gap := math.Abs(cost[newRun] - cost[baseRun]); gap >= least && 2*gap >= slices.Max(cost[:]) {
			for _, stray := range strays {
				g.taken[stray] = g.leaders[group]
			}
			g.remarks = append(g.remarks, remark{n, nil, "with its peeled or hoisted code", slices.Max(cost[:])})
		}
	}
}

// held sums the cost under a node, without loops and calls.
func (g *regrouper) held(run int, n NodeID) (sum float64) {
	for at, end := n+1, g.r.Nodes[n].End; at < end; at++ {
		if s := g.scope(at); s.Kind == KindLoop || s.Parent == NoScope {
			at = g.r.Nodes[at].End - 1
		} else {
			sum += g.own[run][at].Value
		}
	}
	return sum + g.own[run][n].Value
}

// linesOf returns the lines that a group's loops have in either build, in the new source.
func (g *regrouper) linesOf(group *match.Group) map[Position]bool {
	lines := map[Position]bool{}
	for i, loop := range slices.Concat(group.Now, group.Base) {
		for _, machine := range loop.Copies {
			for _, at := range machine.Nest.Lines(machine.Node) {
				kept := true
				if i >= len(group.Now) {
					at, kept = g.match.Position(at)
				}
				lines[at] = lines[at] || kept
			}
		}
	}
	return lines
}

// assign gives every node its holder, by what is known so far.
func (g *regrouper) assign() {
	r := g.r
	r.holders = make([]ScopeID, len(r.Nodes))
	for n := Root + 1; int(n) < len(r.Nodes); n++ {
		node, s := r.Nodes[n], g.scope(n)
		holder, around := node.Scope, r.holders[node.Parent]
		switch group := g.groupOf(s); {
		case g.taken[n] != NoScope:
			holder = g.taken[n]
		case g.calledNow[n], group != nil && group.Outside:
			holder = around
		case group != nil:
			holder = g.leaders[group]
		case s.Kind != KindLoop && s.Parent != NoScope:
			r.holders[n] = around
			continue
		}
		if r.holders[n] = g.resolve(holder); r.holders[n] != node.Scope {
			g.regrouped[r.holders[n]] = true
		}
	}
}

func (g *regrouper) resolve(holder ScopeID) ScopeID { return follow(g.aliases, holder) }

func follow(links map[ScopeID]ScopeID, id ScopeID) ScopeID {
	for links[id] != NoScope {
		id = links[id]
	}
	return id
}

// link joins the set of one scope to that of another.
func link(links map[ScopeID]ScopeID, from, to ScopeID) {
	if from, to = follow(links, from), follow(links, to); from != to {
		links[from] = to
	}
}

// byHolder returns each run's cost by ScopeID.
func (g *regrouper) byHolder() (held [2][]float64) {
	for run := range held {
		held[run] = make([]float64, len(g.r.Scopes))
		for n, amount := range g.own[run] {
			held[run][g.r.holders[n]] += amount.Value
		}
	}
	return held
}
