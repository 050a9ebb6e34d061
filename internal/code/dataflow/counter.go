package dataflow

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A Counter is the test that ends a loop after a number of passes that is fixed when the loop is entered.
type Counter struct {
	Branch *Step
	// Sole says that the loop ends in no other way, but for an error or an exception.
	Sole bool

	test, first, step Value    // the branch compares test with zero; it is first in the first pass
	goesOn            isa.Cond // while this holds
	atTop             bool     // the pass that fails the test does none of the work
}

func (l *Loop) findCounter() {
	p := l.procedure
	exits, after := 0, len(l.Body)
	for _, b := range l.blocks() {
		if b.loop == l {
			after -= len(b.steps)
		}
		for _, to := range p.successors(b) {
			test, cond, branches := p.condition(b, to)
			if l.holds(to.loop) || !branches && b.endsInCall() || p.isDeadEnd(to) {
				continue
			}
			exits++
			if c := l.changeOf(test); branches && b.loop == l && c.Variation == Linear && (c.step != Value{}) {
				counter := &Counter{Branch: &b.steps[len(b.steps)-1], test: test, first: l.first(test), step: c.step,
					goesOn: counterCondition(b, cond.Not()), atTop: b == l.header && (2*after > len(l.Body) || len(l.inner) > 0)}
				if l.Counter != nil && (b.ended || l.Counter.test == test) && l.Counter.goesOn == counter.goesOn {
					exits-- // the compiler gave each branch of the body its own copy of the test
				} else if counter.goesOn != isa.OtherCond {
					l.Counter = counter
				}
			}
		}
	}
	if c := l.Counter; c != nil {
		if c.Sole = exits == 1; p.expand(c.first).form == 0 { // its start and its end move together
			c.first = p.expand(c.first)
		}
	}
}

// counterCondition corrects the condition of a branch that follows SVE's while, or a sum that sets the flags.
func counterCondition(b *block, cond isa.Cond) isa.Cond {
	for i := range slices.Backward(b.steps) {
		if s := &b.steps[i]; s.Op == isa.OpWhile {
			return s.Cond
		} else if s.Writes.Has(isa.Flags) {
			break
		}
	}
	switch cond {
	case isa.Negative:
		return isa.Less
	case isa.NotNegative:
		return isa.GreaterOrEqual
	case isa.Equal:
		return isa.OtherCond
	}
	return cond
}

func (b *block) endsInCall() bool { return len(b.steps) > 0 && b.steps[len(b.steps)-1].Flow.IsCall() }

// isDeadEnd reports whether a block leads straight to a trap, or to a call that never returns.
func (p *Procedure) isDeadEnd(b *block) bool {
	const hops = 4
	for range hops {
		next := p.successors(b)
		if flow := p.graph.Blocks[b.id].Flow; len(next) != 1 {
			return len(next) == 0 && (flow == isa.Trap || flow.IsCall())
		}
		b = next[0]
	}
	return false
}

// passesAfter returns how many more passes start after one in which the test has a value.
func (c *Counter) passesAfter(test, step int64) (passes int64, ok bool) {
	goesOn := c.goesOn
	if step < 0 {
		if test, step = -test, -step; goesOn.Orders() {
			goesOn = goesOn.Swapped()
		}
	}
	switch {
	case step == 0:
		return 0, false
	case goesOn == isa.NotEqual:
		return -test / step, test%step == 0 && test <= 0
	case goesOn == isa.Less:
		return (step - 1 - test) / step, test < step
	}
	return (step - test) / step, goesOn == isa.LessOrEqual && test <= step
}

// passes returns how many passes do the loop's work, given the test's first value.
func (c *Counter) passes(first, step int64) (int64, bool) {
	passes, ok := c.passesAfter(first, step)
	if !c.atTop {
		passes++
	}
	return passes, ok
}

// Passes returns the passes for each entry to the loop, if the code has their number.
func (l *Loop) Passes() (int64, bool) {
	c := l.Counter
	if c == nil || !c.Sole || c.first.form != 0 || c.step.form != 0 {
		return 0, false
	}
	return c.passes(c.first.offset, c.step.offset)
}
