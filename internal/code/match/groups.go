package match

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A destination is where the other build has most of a loop's statements.
type destination struct {
	loop   *Loop   // nil for outside any loop
	found  bool    // it has at least half of them, somewhere
	others []*Loop // all that have a quarter of them or more, the most first
	empty  bool    // the loop has no statements but those of loops inside it
}

// destinationOf weighs statements by their bytes. The loop's own line counts
// only if there is no other: interchanged loops swap those, and keep their bodies.
func (s *side) destinationOf(loop *Loop, other *side) destination {
	own := slices.DeleteFunc(slices.Clone(loop.statements), func(st statement) bool {
		homes := s.homesIn(s, st, loop)
		return len(homes) > 0 && !slices.ContainsFunc(homes, func(h home) bool { return h.loop == loop })
	})
	line := s.lineKey(loop.Position)
	if body := slices.DeleteFunc(slices.Clone(own), func(st statement) bool { return st.line == line }); len(body) > 0 || !loop.Innermost {
		own = body
	}
	var order []*Loop
	var total, found float64
	weights := map[*Loop]float64{}
	for _, st := range own {
		homes, sum := s.homesIn(other, st, loop), 0.0
		for _, h := range homes {
			sum += float64(h.bytes)
		}
		for _, h := range homes {
			if _, known := weights[h.loop]; !known {
				order = append(order, h.loop)
			}
			weights[h.loop] += float64(st.bytes) * float64(h.bytes) / sum
		}
		if total += float64(st.bytes); sum > 0 {
			found += float64(st.bytes)
		}
	}
	if len(order) == 0 {
		return destination{empty: total == 0}
	}
	slices.SortStableFunc(order, func(x, y *Loop) int { return cmp.Compare(weights[y], weights[x]) })
	to := destination{loop: order[0], found: 2*found >= total}
	to.others = slices.DeleteFunc(order, func(l *Loop) bool { return l == nil || 4*weights[l] < total })
	return to
}

// namesake returns the other side's loop at the same position, or nil if there is none or it is not clear which.
func (s *side) namesake(loop *Loop, other *side) *Loop {
	if loop.Position.Line == 0 {
		return nil
	}
	var homes []home
	for _, l := range other.positions[loop.at] {
		if len(homes) <= maxHomes || l.Nest.Proc.LinkName == loop.Nest.Proc.LinkName {
			homes = append(homes, home{loop: l, nest: l.Nest})
		}
	}
	homes = s.likeliest(homes, other, loop)
	if len(homes) == 0 || slices.ContainsFunc(homes, func(h home) bool { return h.nest != homes[0].nest }) {
		return nil
	}
	return homes[0].loop
}

// A grouper has the evidence for the loops of both sides.
type grouper struct {
	*Match
	all          []*Loop
	destinations map[*Loop]destination
	namesakes    map[*Loop]*Loop
}

func (m *Match) group(now, base *side) {
	g := grouper{m, slices.Concat(now.all, base.all), map[*Loop]destination{}, map[*Loop]*Loop{}}
	for _, sides := range [][2]*side{{now, base}, {base, now}} {
		for _, loop := range sides[0].all {
			g.destinations[loop], g.namesakes[loop] = sides[0].destinationOf(loop, sides[1]), sides[0].namesake(loop, sides[1])
		}
	}
	g.pair()
	uncross(now.all)
	pairWithoutLines(now.all, base.all)
	g.joinTheRest()
	for _, loop := range g.all {
		if len(loop.Group.Now)+len(loop.Group.Base) == 0 {
			m.Groups = append(m.Groups, loop.Group)
		}
		if loop.inBase {
			loop.Group.Base = append(loop.Group.Base, loop)
		} else {
			loop.Group.Now = append(loop.Group.Now, loop)
		}
	}
}

func pairUp(x, y *Loop) {
	if x != nil && y != nil && x.partner == nil && y.partner == nil {
		x.partner, y.partner, x.Group = y, x, new(Group)
		y.Group = x.Group
	}
}

// pair makes groups of one loop from each side, by the best evidence first.
func (g *grouper) pair() {
	for _, x := range g.all {
		if y := g.namesakes[x]; y != nil && g.namesakes[y] == x && x.Innermost == y.Innermost && sameStatements(x, y) {
			pairUp(x, y)
		}
	}
	for _, x := range g.all {
		to := g.destinations[x]
		if back := g.destinations[to.loop]; back.loop == x && (to.found || back.found) {
			pairUp(x, to.loop)
		}
	}
	// A loop whose body is another loop's now is no longer the loop of its line.
	emptied := func(l *Loop) bool {
		to := g.destinations[l]
		return l.Innermost && to.found && to.loop != g.namesakes[l]
	}
	for _, x := range g.all {
		if y := g.namesakes[x]; y != nil && g.namesakes[y] == x && x.sharers == y.sharers && (!emptied(x) || !emptied(y)) {
			pairUp(x, y)
		}
	}
	for _, x := range g.all {
		for _, y := range g.destinations[x].others {
			if x.Innermost == y.Innermost {
				pairUp(x, y)
			}
		}
	}
	for _, x := range slices.Backward(g.all) {
		if x.partner != nil && x.Around != nil && x.partner.Around != nil && framesBetween(x) == framesBetween(x.partner) {
			pairUp(x.Around, x.partner.Around)
		}
	}
}

// uncross mends two neighbours of which each does the kind of work of the other's partner, and not of its own.
// They changed places in an edit that their lines could not show, as the compiler or its options changed too.
func uncross(loops []*Loop) {
	type crossing struct {
		nest          *nest.Nest
		around        *Loop
		own, partners facts.KindOfWork
	}
	isPlain := func(l *Loop) bool { return l != nil && l.Innermost && l.Facts != nil && len(l.Facts.Calls) == 0 } // inlining changes any kind
	waiting := map[crossing]*Loop{}
	for _, x := range loops {
		if !isPlain(x) || !isPlain(x.partner) || x.Facts.KindOfWork() == x.partner.Facts.KindOfWork() {
			continue
		}
		own, partners := x.Facts.KindOfWork(), x.partner.Facts.KindOfWork()
		reverse := crossing{x.Nest, x.Around, partners, own}
		y := waiting[reverse]
		if y == nil {
			waiting[crossing{x.Nest, x.Around, own, partners}] = x
			continue
		}
		delete(waiting, reverse)
		x.partner, y.partner = y.partner, x.partner
		x.partner.partner, x.partner.Group = x, x.Group
		y.partner.partner, y.partner.Group = y, y.Group
	}
}

func sameStatements(x, y *Loop) bool {
	return slices.EqualFunc(x.statements, y.statements, func(a, b statement) bool { return a.line == b.line && a.bytes == b.bytes })
}

// framesBetween counts the inlined calls between a loop and the one around it.
func framesBetween(l *Loop) (count int) {
	tree := &l.Nest.Proc.Tree
	for node := tree.Parent(l.Node); node != l.Parent.Node; node = tree.Parent(node) {
		count++
	}
	return count
}

// pairWithoutLines serves code that has no debug info. It pairs the loops of a procedure that have
// counts like no other's, or all of them in order if the nests have the same shape.
func pairWithoutLines(now, base []*Loop) {
	var order []string
	procedures := map[string][2][]*Loop{}
	for side, loops := range [][]*Loop{now, base} {
		for _, loop := range loops {
			if name := loop.Nest.Proc.LinkName; loop.Position.Line == 0 && loop.partner == nil && name != "" {
				both, known := procedures[name]
				if both[side] = append(both[side], loop); !known {
					order = append(order, name)
				}
				procedures[name] = both
			}
		}
	}
	for _, name := range order {
		both, alike := procedures[name], map[string][2][]*Loop{}
		for side, loops := range both {
			for _, loop := range loops {
				if loop.Facts != nil {
					key := loop.Facts.Summary()
					same := alike[key]
					same[side] = append(same[side], loop)
					alike[key] = same
				}
			}
		}
		for _, same := range alike {
			if len(same[0]) == 1 && len(same[1]) == 1 {
				pairUp(same[0][0], same[1][0])
			}
		}
		if slices.EqualFunc(both[0], both[1], func(x, y *Loop) bool { return x.Number == y.Number && (x.partner == nil || x.partner == y) }) {
			for i := range both[0] {
				pairUp(both[0][i], both[1][i])
			}
		}
	}
}

// unedited reports whether both versions of the source have a loop's line and the lines of its body.
func (g *grouper) unedited(loop *Loop) bool {
	lines := append([]inline.Position{loop.Position}, loop.Nest.Lines(loop.Node)...)
	return loop.Position.Line != 0 && !slices.ContainsFunc(lines, func(at inline.Position) bool {
		if loop.inBase {
			_, isKept := g.Position(at)
			return !isKept
		}
		return g.isNew(at)
	})
}

// joinTheRest puts each loop that has no partner with the loop that has its statements or its line.
func (g *grouper) joinTheRest() {
	inner := map[*Loop]*Loop{} // the first loop inside each
	for _, loop := range slices.Backward(g.all) {
		inner[loop.Around] = loop
	}
	next := func(loop *Loop) *Loop {
		to := g.destinations[loop]
		switch {
		case to.found && (loop.Innermost || g.namesakes[loop] == nil):
			return to.loop
		case g.namesakes[loop] != nil:
			return g.namesakes[loop]
		case to.empty && inner[loop] != nil: // as the loop over an OpenMP thread's chunks
			return inner[loop]
		case loop.Around != nil && g.unedited(loop): // the compiler gave its statements other lines
			return loop.Around
		}
		return nil
	}
	for _, loop := range g.all {
		var chain []*Loop
		group := new(Group)
		for ; loop != nil && loop.Group == nil; loop = next(loop) {
			chain, loop.Group = append(chain, loop), group
		}
		if loop == nil {
			group.Outside = g.destinations[chain[len(chain)-1]].found
			continue
		}
		for _, link := range chain {
			link.Group = loop.Group
		}
	}
}
