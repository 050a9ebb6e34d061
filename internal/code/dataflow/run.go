package dataflow

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A carry is a location that a cycle through a block may change.
type carry struct {
	at     *block
	where  location
	symbol symbolID
}

// run gives every block its states, with the slots that are known so far.
func (p *Procedure) run() (carries []carry) {
	p.algebra = newAlgebra()
	for _, l := range p.loops {
		l.symbols, l.written = nil, nil
	}
	locations := firstSlot + location(len(p.frame.slots))
	entry := newState(int(locations))
	for l := location(1); l < locations; l++ {
		entry.set(l, cell{Value: p.newSymbol(unknown)})
	}
	p.stackBase, p.threadBase = entry.get(location(p.convention.Stack)).Value, p.newSymbol(unknown)
	m := machine{Procedure: p, versions: map[Value]int32{}}
	for _, b := range p.order {
		carries = p.enter(b, entry, carries)
		m.state, p.at = b.in.clone(), b.loop
		for i := range b.steps {
			m.execute(&b.steps[i])
		}
		b.out = m.state
	}
	for _, c := range carries {
		p.closeCarry(c)
	}
	p.at = nil
	return carries
}

// enter works out the state at the start of a block, and appends what its back edges carry.
func (p *Procedure) enter(b *block, entry *state, carries []carry) []carry {
	var states []*state
	var cycles []*Loop
	if b.rank == 1 {
		states = append(states, entry)
	}
	for _, id := range p.graph.Preds(b.id) {
		if from := &p.blocks[id]; from.opensPass(b) {
			cycles = append(cycles, commonLoop(from.loop, b.loop))
		} else if from.rank != 0 {
			states = append(states, p.sideEntry(p.along(from, b), from, b))
		}
	}
	if p.at = b.loop; b.loop != nil && b.loop.header == b {
		p.at = b.loop.Outer // the ways into a loop meet before it
	}
	b.in, p.at = p.join(states), b.loop
	if len(cycles) == 0 {
		return carries
	}
	outermost := slices.MinFunc(cycles, func(a, b *Loop) int { return cmp.Compare(a.depth(), b.depth()) })
	for _, where := range p.writtenIn(outermost) {
		v := b.in.get(where).Value
		if slices.Contains(b.keeps, where) {
			continue
		}
		if !b.reopensPass(outermost, where) {
			v = p.newSymbol(carried, v)
			if b.loop == nil || b.loop.header != b {
				p.symbols[v.form].kind = joined
			}
			b.in.set(where, cell{Value: v})
		}
		carries = append(carries, carry{b, where, symbolID(v.form)})
	}
	return carries
}

// closeCarry notes what a pass leaves for the next.
func (p *Procedure) closeCarry(c carry) {
	s := &p.symbols[c.symbol]
	for _, id := range p.graph.Preds(c.at.id) {
		if from := &p.blocks[id]; from.opensPass(c.at) {
			v := from.out.get(c.where).Value
			samePass := v == c.symbol.value() && s.kind == carried && c.at != s.loop.header && !from.ended
			if !samePass && !slices.Contains(s.args[1:min(len(s.args), 3)], v) {
				s.args = append(s.args, v)
			}
			if commonLoop(from.loop, c.at.loop) != c.at.loop {
				s.kind = joined
			}
		}
	}
	if len(s.args) != 2 {
		s.kind = joined
	}
}

// along returns the state on an edge. A loop that ends when a counter meets its limit
// leaves the counter at that limit, from which an outer loop often goes on.
func (p *Procedure) along(from, to *block) *state {
	test, cond, ok := p.condition(from, to)
	if !ok || cond != isa.Equal || from.loop == nil || from.loop.holds(to.loop) {
		return from.out
	}
	for _, t := range slices.Backward(p.terms(test)) {
		if s := &p.symbols[t.symbol]; s.kind == carried && s.loop == from.loop && abs(t.times) == 1 {
			p.at = from.loop
			limit, after := p.addTimes(t.symbol.value(), test, -t.times), from.out.clone()
			for r := location(1); r < location(isa.Flags); r++ {
				v := after.get(r).Value
				after.set(r, cell{Value: p.substitute(v, func(s symbolID) (Value, bool) { return limit, s == t.symbol })})
			}
			return after
		}
	}
	return from.out
}

// condition says how a Value compares with zero when a branch goes from one block to another.
func (p *Procedure) condition(from, to *block) (test Value, cond isa.Cond, ok bool) {
	if len(from.steps) == 0 {
		return Value{}, 0, false
	}
	last := &from.steps[len(from.steps)-1]
	return last.result, last.Cond.NotIf(last.Target != p.graph.Blocks[to.id].Start), last.Flow == isa.Branch
}

// writtenIn lists the locations that a loop may change; for nil, all that the procedure may.
// The stack pointer is left out, since each pass leaves it as it was.
func (p *Procedure) writtenIn(l *Loop) []location {
	if l != nil && l.written != nil {
		return l.written
	}
	blocks, written := p.order, []location{}
	if l != nil {
		blocks = l.own
		for _, inner := range l.inner {
			written = append(written, p.writtenIn(inner)...)
		}
	}
	var registers isa.Regs
	for s := range stepsOf(blocks) {
		registers = registers.Union(s.Writes)
		for _, slot := range s.slots {
			if slot != 0 && s.Memory.Store {
				written = slices.AppendSeq(append(written, slot), p.frame.overlapping(slot, s.transferBytes()))
			}
		}
	}
	for r := range registers.All() {
		if r != p.convention.Stack {
			written = append(written, location(r))
		}
	}
	slices.Sort(written)
	if written = slices.Compact(written); l != nil {
		l.written = written
	}
	return written
}
