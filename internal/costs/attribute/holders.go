package attribute

import (
	"cmp"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/code/nest"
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
	neighbours map[ScopeID]ScopeID // holders that share inlined code with another, which blurs the line between them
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

// joinTraders joins a recompiled loop and the code around it if one clearly lost much of what the other
// gained. Code that moves out of a loop often has no line any more, so nothing else shows where it went.
func (g *regrouper) joinTraders() {
	r, held := g.r, g.byHolder()
	periods := [2]float64{r.Events[0].Period(), r.Base.Events[0].Period()}
	gain := func(id ScopeID) float64 {
		now, base := held[newRun][id], held[baseRun][id]
		if deviation := math.Sqrt(now*periods[newRun] + base*periods[baseRun]); math.Abs(now-base) < 2.5*deviation {
			return 0
		}
		return now - base
	}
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
		if x*y >= 0 || 3*min(math.Abs(x), math.Abs(y)) < max(math.Abs(x), math.Abs(y)) {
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

// A function may be called in one run and inlined in the other.
type function struct {
	frames  []NodeID
	called  [2]float64  // the cost that its frames hold
	inlined [2][]NodeID // the nodes that only that run has cost in
}

// joinInlinedWithoutStacks does for profiles whose stacks are missing or broken what grafting does for
// the others. A function that was inlined in one place counts there. One that was inlined in several
// cannot be shared out, so its inlined code counts in the function.
func (g *regrouper) joinInlinedWithoutStacks() {
	r, functions := g.r, map[string]*function{}
	var order []string
	held := g.byHolder()
	counted := map[ScopeID]bool{}
	for n, node := range r.Nodes {
		if s := &r.Scopes[node.Scope]; s.Kind == KindProcedure && g.rebuilt[s.Module] && r.holders[n] == node.Scope && !counted[node.Scope] {
			name := match.Function(s.Name)
			if functions[name] == nil {
				functions[name], order = new(function), append(order, name)
			}
			f := functions[name]
			f.frames, counted[node.Scope] = append(f.frames, NodeID(n)), true
			f.called[newRun], f.called[baseRun] = f.called[newRun]+held[newRun][node.Scope], f.called[baseRun]+held[baseRun][node.Scope]
		}
	}
	for n := Root + 1; int(n) < len(r.Nodes); n++ {
		if s := g.scope(n); s.Kind == KindInline && g.rebuilt[s.Module] {
			if run, only := g.onlyRun(n); only && functions[match.Function(s.Name)] != nil {
				f := functions[match.Function(s.Name)]
				f.inlined[run] = append(f.inlined[run], n)
			}
		}
	}
	for _, name := range order {
		g.joinFunction(name, functions[name])
	}
}

func (g *regrouper) joinFunction(name string, f *function) {
	r, inlinedIn := g.r, newRun
	if f.called[newRun] > f.called[baseRun] {
		inlinedIn = baseRun
	}
	called, nodes := f.called[1-inlinedIn], f.inlined[inlinedIn]
	if called == 0 || len(nodes) == 0 {
		return
	}
	total, byHolder := 0.0, map[ScopeID]float64{}
	for _, n := range nodes {
		total += g.held(inlinedIn, n)
		byHolder[r.holders[n]] += g.held(inlinedIn, n)
	}
	main := slices.MaxFunc(nodes, func(x, y NodeID) int { return cmp.Compare(byHolder[r.holders[x]], byHolder[r.holders[y]]) })
	const nearlyAll = 0.9
	if byHolder[r.holders[main]] >= nearlyAll*total && f.called[inlinedIn] <= (1-nearlyAll)*called {
		for _, frame := range f.frames {
			link(g.aliases, r.Nodes[frame].Scope, r.holders[main])
		}
		g.remarks = append(g.remarks, remark{main, nil, inliningText(name, inlinedIn), max(called, total)})
		return
	}
	frame := r.Nodes[f.frames[0]].Scope
	for _, n := range slices.Concat(f.inlined[:]...) {
		g.taken[n], g.regrouped[r.holders[n]] = frame, true
		link(g.neighbours, r.holders[n], frame)
	}
	if s := &r.Scopes[frame]; s.BaseOnly && inlinedIn == newRun {
		s.BaseOnly, s.Position, s.Address, s.Nest = false, g.scope(main).Position, 0, nil
	}
	g.remarks = append(g.remarks, remark{f.frames[0], nil, [...]string{"with its new inlined copies", "with the base's inlined copies"}[inlinedIn], total})
}

func inliningText(function string, inlinedIn int) string {
	return nest.Brief(function) + [...]string{" is now inlined", " was inlined"}[inlinedIn]
}
