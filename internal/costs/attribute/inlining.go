package attribute

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/code/nest"
)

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
		if s := g.scope(n); s.Kind == KindInline && g.rebuilt[s.Module] && s.Name != r.Scopes[r.Frame(r.Nodes[n].Scope)].Name { // not an overload in its wrapper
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
