package dataflow

import "slices"

// A Variation says how a value changes from one pass of a loop to the next.
type Variation uint8

// The variations. What is made from several has at least the greatest of theirs.
const (
	Fixed     Variation = iota // it does not
	Linear                     // by the same step each time
	Irregular                  // in another way that follows from counters alone
	FromData                   // with what the loop loads, or with what a call returns
)

// A change is a Variation with its step. Inside an inner loop it compares passes of the same number.
type change struct {
	Variation
	step Value // if Linear
}

// rounds is how often a loop's symbols are gone through. Each round lets
// what is known of the carried ones reach one pass further.
const rounds = 3

// changeOf says how a Value changes in the loop.
func (l *Loop) changeOf(v Value) (c change) {
	if l.changes == nil {
		l.findChanges()
	}
	for _, t := range l.procedure.terms(v) {
		part := l.changes[t.symbol]
		c.Variation, c.step = max(c.Variation, part.Variation), l.procedure.addTimes(c.step, part.step, t.times)
	}
	return c
}

func (l *Loop) findChanges() {
	p := l.procedure
	var symbols []symbolID
	stored, calls := map[Value]bool{}, false
	for part := range l.andInner() {
		symbols = append(symbols, part.symbols...)
		for s := range stepsOf(part.own) {
			for _, address := range s.halves() {
				stored[address] = stored[address] || s.Memory.Store
			}
			calls = calls || s.Flow.IsCall()
		}
	}
	slices.Sort(symbols)
	l.changes = make(map[symbolID]change, len(symbols))
	for _, id := range symbols {
		l.changes[id] = change{Variation: Irregular}
	}
	for range rounds {
		for _, id := range symbols {
			s := p.symbols[id]
			if s.kind == loaded && (stored[s.args[0]] || calls && s.args[0].form == p.stackBase.form) {
				l.changes[id] = change{Variation: FromData}
			} else {
				l.changes[id] = l.changeOfSymbol(id, s)
			}
		}
	}
}

func (l *Loop) changeOfSymbol(id symbolID, s symbol) change {
	p := l.procedure
	most := Fixed
	for _, arg := range s.args {
		most = max(most, l.changeOf(arg).Variation)
	}
	switch {
	case s.kind == unknown:
		return change{Variation: FromData}
	case s.kind == carried:
		return l.changeOfCarried(id, s, most)
	case s.kind == joined:
		return change{Variation: max(most, Irregular)}
	case most == Fixed:
		return change{}
	case s.kind == loaded:
		return change{Variation: FromData}
	case most == Linear && s.kind == sum:
		return change{Linear, p.add(l.changeOf(s.args[0]).step, l.changeOf(s.args[1]).step)}
	case most == Linear && s.kind == product:
		for i, factor := range s.args {
			if l.changeOf(factor).Variation == Fixed {
				return change{Linear, p.multiply(factor, l.changeOf(s.args[1-i]).step)}
			}
		}
	}
	return change{Variation: max(most, Irregular)}
}

func (l *Loop) changeOfCarried(id symbolID, s symbol, most Variation) change {
	start, next := s.args[0], s.args[1]
	step := l.procedure.subtract(next, id.value())
	switch {
	case s.loop == l && (step == Value{} || l.changeOf(next).Variation == Fixed): // a value that is loaded again in each pass
		return change{}
	case s.loop == l && l.procedure.timesOf(next, id) == 0 && l.changeOf(next).Variation == Linear: // it trails a counter
		return l.changeOf(next)
	case l.changeOf(step).Variation != Fixed:
		return change{Variation: max(most, Irregular)}
	case s.loop == l:
		return change{Linear, step}
	}
	c := l.changeOf(start)
	if (step != Value{}) {
		c.Variation = max(c.Variation, Linear)
	}
	return c
}

// first returns what a Value that is Fixed or Linear is in the loop's first pass.
func (l *Loop) first(v Value) Value {
	p := l.procedure
	return p.substitute(v, func(id symbolID) (Value, bool) {
		switch s := p.symbols[id]; {
		case s.kind == carried && s.loop == l:
			return s.args[0], true
		case l.changeOf(id.value()).Variation != Linear:
			return Value{}, false
		case s.kind == product:
			return p.multiply(l.first(s.args[0]), l.first(s.args[1])), true
		case s.kind == sum:
			return p.add(l.first(s.args[0]), l.first(s.args[1])), true
		}
		return Value{}, false
	})
}
