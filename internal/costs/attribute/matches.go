package attribute

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/rates"
)

// A Match says how the code that a holder has in the two runs differs.
type Match struct {
	// Note says what was unrolled, fused, split or inlined in only one of the builds.
	Note string
	// Vector and BaseVector are the widths of a loop's costliest version in each run, or "" if unknown.
	Vector, BaseVector string
	// Counts says how that version's static counts differ, if nothing above makes them incomparable.
	Counts string
	// Devectorized says that the time went to vector code in the base, and no longer does.
	Devectorized bool
	// Work says whether a loop does more iterations or slower ones. It is nil if the samples' registers do not tell.
	Work *rates.Change
}

// VectorChange gives "AVX2 256-bit, was scalar", or "" if the width is the same.
func (m Match) VectorChange() string {
	if m.Vector == "" || m.BaseVector == "" || m.Vector == m.BaseVector {
		return ""
	}
	return m.Vector + ", was " + m.BaseVector
}

// Text words all that differs.
func (m Match) Text() string {
	return joinPhrases([]string{m.VectorChange(), m.Work.String(), m.Note, m.Counts})
}

// A runTree is a run's own tree as it was before grafting, and where its nodes went.
type runTree struct {
	*Result
	own    []Amount
	nodeOf []NodeID // nil if they are the same
}

// loopCosts visits the own cost of each loop, in parts, with the node that has it now.
func (t runTree) loopCosts(visit func(loop *Scope, n NodeID, cost float64)) {
	for n, amount := range t.own {
		if loop := t.LoopAround(t.Nodes[n].Scope); amount.Value > 0 && loop != NoScope {
			if t.nodeOf != nil {
				n = int(t.nodeOf[n])
			}
			visit(&t.Scopes[loop], NodeID(n), amount.Value)
		}
	}
}

// describe fills the result's Matches, and each event's Moved.
func (g *regrouper) describe(baseOwn []Amount) {
	r := g.r
	trees := [2]runTree{{r, g.own[newRun], nil}, {g.other, baseOwn, g.nodeOf}}
	r.Matches = map[ScopeID]Match{}
	g.compareVectors(trees)
	g.compareIterations(trees)
	movesMemory := make([]bool, len(r.Nodes))
	for _, tree := range trees {
		tree.loopCosts(func(s *Scope, n NodeID, cost float64) {
			loop, holder := g.loopOf(s), r.holders[n]
			if loop == nil {
				return
			}
			g.regrouped[holder] = g.regrouped[holder] || !loop.Group.SameCode()
			if loop.Group.Outside || g.resolve(g.leaders[loop.Group]) == holder {
				g.remarks = append(g.remarks, remark{node: n, loop: loop, cost: cost})
			}
			movesMemory[n] = !loop.Group.OneToOne() && loop.OnlyMoves()
		})
	}
	for inlinedIn, nodes := range []map[NodeID]bool{g.inlinedNow, g.calledNow} {
		for _, n := range slices.Sorted(maps.Keys(nodes)) {
			g.remarks = append(g.remarks, remark{n, nil, inliningText(match.Function(g.scope(n).Name), inlinedIn), max(g.held(newRun, n), g.held(baseRun, n))})
			g.regrouped[r.holders[n]] = true
		}
	}
	g.writeNotes()
	g.markChanged()
	pools := g.pools(movesMemory)
	for e := range r.Events {
		r.Events[e].Moved = movedCosts(pools, r.Own(&r.Events[e]), r.Own(&r.Base.Events[e]))
	}
}

// Unchanged reports whether a holder has the same machine code in both builds, as have the loops around it.
func (r *Result) Unchanged(holder ScopeID) bool { return !r.changed[holder] }

func (g *regrouper) markChanged() {
	r, baseFrames := g.r, map[ScopeID]*Scope{}
	for id, to := range g.scopeOf {
		if s := &g.other.Scopes[id]; s.Parent == NoScope {
			baseFrames[to] = s
		}
	}
	r.changed = maps.Clone(g.regrouped)
	for id := range r.Scopes {
		s, id := &r.Scopes[id], ScopeID(id)
		switch base := baseFrames[id]; {
		case !g.rebuilt[s.Module]:
		case s.Kind == KindLoop:
			group := g.groupOf(s)
			around := r.LoopAround(s.Parent)
			r.changed[id] = r.changed[id] || group == nil || !group.SameCode() || r.changed[around]
		case s.Parent == NoScope:
			r.changed[id] = r.changed[id] || base == nil || s.Nest == nil || base.Nest == nil || codeSize(s.Nest) != codeSize(base.Nest)
		}
	}
}

func codeSize(n *nest.Nest) (size uint64) {
	for _, stmt := range n.Proc.Tree.Stmts() {
		size += stmt.Len()
	}
	return size
}

// writeNotes keeps the remarks that concern a notable part of their holder, the costliest first.
func (g *regrouper) writeNotes() {
	const notable = 0.05
	r, held := g.r, g.byHolder()
	type topic struct {
		holder ScopeID
		text   string
		loop   *match.Loop
	}
	var topics []topic
	costs := map[topic]float64{}
	for _, remark := range g.remarks {
		t := topic{r.holders[remark.node], remark.text, remark.loop}
		if _, known := costs[t]; !known {
			topics = append(topics, t)
		}
		costs[t] += remark.cost
	}
	slices.SortStableFunc(topics, func(x, y topic) int { return cmp.Compare(costs[y], costs[x]) })
	texts, loops := map[ScopeID][]string{}, map[ScopeID][]*match.Loop{}
	for _, t := range topics {
		switch {
		case costs[t] < notable*max(held[newRun][t.holder], held[baseRun][t.holder]):
		case t.loop != nil:
			loops[t.holder] = append(loops[t.holder], t.loop)
		default:
			texts[t.holder] = append(texts[t.holder], t.text)
		}
	}
	for _, t := range topics {
		holder := t.holder
		m := r.Matches[holder]
		if m.Note = joinPhrases(append([]string{g.match.Note(loops[holder])}, texts[holder]...)); m.Note != "" {
			m.Counts = ""
			r.Matches[holder] = m
		}
	}
}

func joinPhrases(phrases []string) string {
	return strings.Join(slices.DeleteFunc(phrases, func(s string) bool { return s == "" }), "; ")
}

// vectorUse is where a holder's cost in loops lies in one run.
type vectorUse struct {
	total     float64
	byDegree  [facts.Vectorized + 1]float64 // in code that is at least so far vectorized
	byVersion map[*nest.Loop]float64
}

// mainVersion returns the costliest machine loop of the costliest width.
func (u *vectorUse) mainVersion() *nest.Loop {
	versions := slices.SortedFunc(maps.Keys(u.byVersion), func(x, y *nest.Loop) int { return cmp.Compare(x.Header, y.Header) })
	byWidth := map[facts.Vector]float64{}
	for _, v := range versions {
		byWidth[v.Facts.Vector] += u.byVersion[v]
	}
	return slices.MaxFunc(versions, func(x, y *nest.Loop) int {
		return cmp.Or(cmp.Compare(byWidth[x.Facts.Vector], byWidth[y.Facts.Vector]), cmp.Compare(u.byVersion[x], u.byVersion[y]))
	})
}

func (g *regrouper) compareVectors(trees [2]runTree) {
	r, uses := g.r, map[ScopeID]*[2]vectorUse{}
	for run, tree := range trees {
		tree.loopCosts(func(loop *Scope, n NodeID, cost float64) {
			holder := r.holders[n]
			if uses[holder] == nil {
				uses[holder] = &[2]vectorUse{{byVersion: map[*nest.Loop]float64{}}, {byVersion: map[*nest.Loop]float64{}}}
			}
			use := &uses[holder][run]
			for _, v := range loop.Versions {
				if v.Facts == nil || v.Share == 0 {
					continue
				}
				use.total += cost * v.Share
				use.byVersion[v.Loop] += cost * v.Share
				// An outer loop's packed code is no loss if it goes, but may be an inner loop's if it stays.
				for degree := v.Facts.Vector.Degree(); degree > facts.Unvectorized && (v.Innermost || run == newRun); degree-- {
					use.byDegree[degree] += cost * v.Share
				}
			}
		})
	}
	for holder, use := range uses {
		now, base := &use[newRun], &use[baseRun]
		if r.Scopes[holder].Kind != KindLoop || now.total == 0 || base.total == 0 {
			continue
		}
		main, baseMain := now.mainVersion(), base.mainVersion()
		m := Match{Vector: main.Vector(), BaseVector: baseMain.Vector()}
		if loop := g.match.Loop(main); loop != nil && loop.Group.OneToOne() && !loop.Group.SameCode() && m.Vector == m.BaseVector {
			m.Counts = strings.Join(main.Facts.Differences(baseMain.Facts), "; ")
		}
		// The margin between the two shares is more than sampling can move time between versions.
		const much, little = 0.3, 0.03
		for degree := range base.byDegree {
			m.Devectorized = m.Devectorized || base.byDegree[degree] >= much*base.total && now.byDegree[degree] <= little*now.total
		}
		// A small vector loop that was unrolled into a scalar one leaves that partly vectorized, which is no loss.
		m.Devectorized = m.Devectorized && main.Facts.Vector.Degree() <= baseMain.Facts.Vector.Degree()
		r.Matches[holder] = m
	}
}

// pools gives the nodes among which a rebuild can move cost one number each, and the others 0.
func (g *regrouper) pools(movesMemory []bool) []int {
	r := g.r
	pools, ofMemory := make([]int, len(r.Nodes)), len(r.Scopes)
	anyMoves := slices.Contains(movesMemory, true)
	for n, holder := range r.holders {
		if movesMemory[n] || anyMoves && match.IsMemoryRoutine(r.Scopes[r.Frame(holder)].Name) {
			pools[n] = ofMemory
		} else if g.regrouped[holder] {
			pools[n] = int(follow(g.neighbours, holder))
		}
	}
	return pools
}

// movedCosts takes a node's gain to come from the losses in its pool as far as those reach, and the reverse.
func movedCosts(pools []int, now, base []Amount) []float64 {
	gains, losses := map[int]float64{}, map[int]float64{}
	for n, pool := range pools {
		if delta := now[n].Value - base[n].Value; pool != 0 {
			gains[pool], losses[pool] = gains[pool]+max(delta, 0), losses[pool]+max(-delta, 0)
		}
	}
	if len(gains) == 0 {
		return nil
	}
	moved := make([]float64, len(pools))
	for n, pool := range pools {
		if delta := now[n].Value - base[n].Value; pool != 0 && delta > 0 {
			moved[n] = delta * min(1, losses[pool]/gains[pool])
		} else if pool != 0 && delta < 0 {
			moved[n] = delta * min(1, gains[pool]/losses[pool])
		}
	}
	return moved
}
