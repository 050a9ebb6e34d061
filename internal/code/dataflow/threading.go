package dataflow

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Jump threading copies the end of a loop's body into several of its branches. Each copy
// then jumps into the next pass, past the tests whose outcome it knows. Such a loop has several
// headers, and its counters would seem irregular if those jumps were not told from others.

// findThreading marks where the passes of threaded loops end.
func (p *Procedure) findThreading() {
	threaded := map[*Loop]bool{}
	for _, b := range p.order {
		for _, to := range p.successors(b) {
			if l := to.loop; to.rank <= b.rank && l != nil && to != l.header && l.holds(b.loop) {
				threaded[l] = true
			}
		}
	}
	for _, b := range p.order {
		if !threaded[b.loop] {
			continue
		}
		b.begun = b == b.loop.header
		for _, id := range p.graph.Preds(b.id) {
			if from := &p.blocks[id]; from.rank != 0 && from.rank < b.rank {
				b.begun = b.begun || from.loop != b.loop || !from.ended
			}
		}
		b.ended = !b.begun || slices.ContainsFunc(p.successors(b), func(to *block) bool { return !b.loop.holds(to.loop) && !p.isDeadEnd(to) })
	}
}

// opensPass reports whether the edge to a successor starts a new pass of some loop.
func (b *block) opensPass(to *block) bool {
	return b.rank >= to.rank || b.loop == to.loop && b.ended && to.begun
}

// reopensPass reports whether b is a further header of a loop, up to which a location is as it was at the
// first. Jump threading makes such headers: a pass that starts there only skips some tests.
func (b *block) reopensPass(l *Loop, where location) bool {
	return l != nil && l == b.loop && l.header != b && l.header.in.get(where) == b.in.get(where) && l.carries(b.in.get(where).Value)
}

func (l *Loop) carries(v Value) bool {
	return v.form > 0 && v.offset == 0 && l.procedure.symbols[v.form].loop == l
}

// sideEntry adjusts the state on an edge that enters a loop past its header: a
// counter that is at its start there is the same counter, in its first pass.
func (p *Procedure) sideEntry(s *state, from, to *block) *state {
	l := to.loop
	if l == nil || l.header == to || l.holds(from.loop) {
		return s
	}
	s = s.clone()
	for _, where := range p.writtenIn(l) {
		if v := l.header.in.get(where).Value; l.carries(v) && p.symbols[v.form].args[0] == s.get(where).Value {
			s.set(where, cell{Value: v})
		}
	}
	return s
}

// findUnchanged finds the locations that need no symbol of their own at a header: a bound that is loaded
// again on some paths, or a pointer that is worked out from the counters on each. It reports whether there are any.
func (p *Procedure) findUnchanged(carries []carry) (found bool) {
	homes := map[symbolID]location{}
	for _, c := range carries {
		l := c.at.loop
		if l == nil {
			continue
		} else if l.header == c.at {
			homes[c.symbol] = c.where
			// A slot that a pass saves again unchanged matters only to the counters of a loop around.
			if s := p.symbols[c.symbol]; l.Outer != nil && len(s.args) == 2 && s.args[1] == c.symbol.value() && (c.where >= firstSlot || isa.Reg(c.where).IsGPR()) {
				c.at.keeps, found = append(c.at.keeps, c.where), true
			}
		} else if _, reopened := homes[c.symbol]; !reopened && (p.hasOneInput(c.symbol, l) || p.followsCounters(c, homes)) {
			c.at.keeps, found = append(c.at.keeps, c.where), true
		}
	}
	return found
}

// followsCounters reports whether each edge that opens a pass at a further header
// brings the same function of that pass's counters as the way from the first header does.
func (p *Procedure) followsCounters(c carry, homes map[symbolID]location) bool {
	l, follows := c.at.loop, true
	for _, id := range p.graph.Preds(c.at.id) {
		if from := &p.blocks[id]; from.rank != 0 && from.opensPass(c.at) {
			want := Value{offset: p.symbols[c.symbol].args[0].offset}
			for _, t := range p.terms(p.symbols[c.symbol].args[0]) {
				v := t.symbol.value()
				if home, counts := homes[t.symbol]; counts && l.carries(v) && c.at.in.get(home).Value == v {
					v = from.out.get(home).Value
				} else if l.holds(p.symbols[t.symbol].loop) {
					return false
				}
				want = p.addTimes(want, v, t.times)
			}
			follows = follows && want == from.out.get(c.where).Value
		}
	}
	return follows
}

// hasOneInput reports whether all paths into a symbol that is joined in a loop bring the same Value from outside it.
func (p *Procedure) hasOneInput(id symbolID, l *Loop) bool {
	const mostJoins = 32
	var inputs []Value
	for joins, i := []Value{id.value()}, 0; i < len(joins); i++ {
		for _, arg := range p.symbols[joins[i].form].args {
			switch {
			case slices.Contains(joins, arg), slices.Contains(inputs, arg):
			case !slices.ContainsFunc(p.terms(arg), func(t term) bool { return l.holds(p.symbols[t.symbol].loop) }):
				inputs = append(inputs, arg)
			case l.carries(arg) && p.symbols[arg.form].kind == joined && len(joins) < mostJoins:
				joins = append(joins, arg)
			default:
				return false
			}
		}
	}
	return len(inputs) == 1
}
