package dataflow

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// Trips is the iterations of a source loop in one entry, with all its versions together.
type Trips struct {
	Count  float64
	Margin float64 // it may be off by so many
	// Mean is over all passes of the loop around, where the count moves with that loop's counter. Otherwise it is Count.
	Mean float64
}

// fraction is the scale at which counts are divided without rounding.
const fraction = 1 << 10

// Trips works out the iterations of the current entry to a loop.
func (at Point) Trips(l *Loop) (Trips, bool) {
	c, passes, factor := l.Counter, at.Progress(l).Passes, float64(l.Factor)
	if c == nil || !c.Sole {
		return Trips{}, false
	}
	least, whole := float64(passes)*factor, l.wholeCount()
	first, solved := at.value(whole)
	step, _ := at.value(c.step)
	count := math.Round((1 - float64(first)/fraction/float64(step)) * factor)
	var t Trips
	switch rest := l.rest(); {
	case solved && whole != at.scale(c.first, fraction) && count >= max(1, least) && count < maxCount &&
		(passes == NotKnown || l.Role == nest.Remainder || count <= 2*least+8*factor):
		t.Count = count
	case passes <= 0 || l.Role == nest.Remainder:
		return Trips{}, false
	default:
		t = Trips{Count: least + rest.Count, Margin: rest.Margin}
	}
	if t.Mean = t.Count; c.atTop {
		t.Margin++
	}
	if l.Outer != nil {
		t.Mean += at.drift(l, whole, step)
	}
	return t, t.Mean > 0
}

// Row serves a loop that goes from start[row] to start[row+1], as those over a sparse matrix do, and whose
// start no register holds. Between two readings, the mean trips are the difference in end over that in row.
func (at Point) Row(l *Loop) (row, end float64, ok bool) {
	if l.Counter == nil || !l.Counter.Sole || l.Outer == nil {
		return 0, 0, false
	}
	terms := at.terms(l.wholeCount())
	step, constant := l.Counter.step.Constant()
	if len(terms) != 2 || terms[0].times != -terms[1].times || !constant {
		return 0, 0, false
	}
	for i, t := range terms {
		limit, start := at.symbols[t.symbol], at.symbols[terms[1-i].symbol]
		if limit.kind != loaded {
			continue
		}
		c := l.Outer.changeOf(limit.args[0])
		if c.Variation == Linear && c.step.form == 0 && c.step.offset != 0 &&
			(start.kind == loaded && start.args[0].plus(c.step.offset) == limit.args[0] || start.kind == carried && start.args[1] == t.symbol.value()) {
			address, located := at.value(limit.args[0])
			value, read := at.value(t.symbol.value())
			return float64(address) / float64(c.step.offset), -float64(value*t.times) / fraction / float64(step) * float64(l.Factor), located && read
		}
	}
	return 0, 0, false
}

// rest says how many iterations an entry does beyond those of this version's passes.
func (l *Loop) rest() Trips {
	if l.beyond == nil {
		half := float64(l.Factor-1) / 2
		l.beyond = &Trips{Count: half, Margin: half}
		if _, constant := l.Passes(); constant && l.Factor > 1 {
			if iterations, ok := l.leftOver(); ok {
				l.beyond = &Trips{Count: float64(iterations), Margin: 1} // the compiler may have folded one away
			}
		}
	}
	return *l.beyond
}

// drift returns how far a loop's trips will have moved when the loop around it is halfway.
func (at Point) drift(l *Loop, whole Value, step int64) float64 {
	outer := at.Loop(l.Outer.Loop)
	c := outer.changeOf(whole)
	if c.Variation != Linear {
		return 0
	}
	moves, ok := at.value(c.step)
	p := at.Progress(outer)
	all, known := at.Trips(outer)
	passes, done := all.Count/float64(outer.Factor), float64(p.Done)
	if p.Left != NotKnown {
		done = passes - 1 - float64(p.Left)
	}
	if !ok || !known || step == 0 || done < 0 {
		return 0
	}
	return -float64(moves) / fraction / float64(step) * float64(l.Factor) * ((passes-1)/2 - done)
}

// wholeCount returns the counter's first test, times fraction, as it would be if this version ran all the
// source loop's iterations: with its count not rounded, and from the start rather than where another version stopped.
func (l *Loop) wholeCount() Value {
	whole := l.procedure.scale(l.Counter.first, fraction)
	if len(l.Versions) > 1 || l.Factor > 1 {
		whole = l.unround(l.fromStart(whole, joinDepth))
	}
	return whole
}

const joinDepth = 3

// fromStart replaces each start that depends on whether another version ran by the one for when none did.
func (l *Loop) fromStart(v Value, depth int) Value {
	p := l.procedure
	return p.substitute(v, func(id symbolID) (Value, bool) {
		s := p.symbols[id]
		if s.kind == carried && s.loop != l && s.loop.Versions[0] == l.Versions[0] && depth == joinDepth {
			return l.fromStart(s.args[0], depth-1), true
		} else if s.kind != joined || s.loop != l.Outer || depth == 0 {
			return Value{}, false
		}
		var plain []Value
		for _, arg := range s.args {
			arg = l.fromStart(arg, depth-1)
			if !slices.ContainsFunc(p.terms(arg), func(t term) bool { return l.isSplit(p.symbols[t.symbol]) }) && !slices.Contains(plain, arg) {
				plain = append(plain, arg)
			}
		}
		if len(plain) != 1 {
			return Value{}, false
		}
		return plain[0], true
	})
}

// isSplit reports whether a symbol may tell where one version of the loop hands over to another.
func (l *Loop) isSplit(s symbol) bool {
	return s.kind == masked || s.kind == shifted || s.kind == joined && s.loop == l.Outer || s.kind == carried && !s.loop.holds(l)
}

// unround undoes n>>2 and n&^3 in a loop that does several iterations a pass, and n&3 in one that does the rest.
func (l *Loop) unround(v Value) Value {
	p := l.procedure
	for _, t := range p.terms(v) {
		s := p.symbols[t.symbol]
		if s.kind != masked && s.kind != shifted || s.args[1].form != 0 {
			continue
		}
		without, by := p.addTimes(v, t.symbol.value(), -t.times), s.args[1].offset
		lowBits := s.kind == masked && by&(by+1) == 0 && by < maxFactor
		switch factor := int64(l.Factor); {
		case s.kind == shifted && factor > 1 && 1<<(by&63) == factor && t.times%factor == 0:
			v = p.addTimes(without, s.args[0], t.times/factor)
		case s.kind == masked && !lowBits && factor > 1 && by&-by == factor, lowBits && factor == 1 && l.Role == nest.Remainder:
			v = p.addTimes(without, s.args[0], t.times)
		case lowBits && by+1 == factor:
			v = without
		}
	}
	return v
}

// arithmetic counts the floating-point lanes of a step that belong to an iteration, and not to joining the lanes.
func (s *Step) arithmetic() int64 {
	if s.IsFloatArithmetic() && s.Op != isa.OpArithmetic {
		return int64(s.Lanes())
	}
	return 0
}

// epilogue finds the arithmetic and the accesses that the loop's source lines have in the code after it.
func (l *Loop) epilogue() (steps []*Step) {
	const nearBlocks = 24
	lineOf := func(s *Step) inline.Position {
		stmt, _ := l.Nest.Proc.Tree.Find(s.Addr)
		return l.Nest.Proc.Position(stmt.File, stmt.Line)
	}
	works := func(s *Step) bool { return s.arithmetic() > 0 || s.Memory.Accessed() && !s.inFrame }
	lines := map[inline.Position]bool{}
	for _, s := range l.Body {
		if works(s) {
			lines[lineOf(s)] = true
		}
	}
	near := slices.Clone(l.own)
	for i := 0; i < len(near) && len(near) < len(l.own)+nearBlocks; i++ {
		for _, to := range l.procedure.successors(near[i]) {
			if to.loop == l.Outer && !near[i].opensPass(to) && !slices.Contains(near[len(l.own):], to) {
				near = append(near, to)
			}
		}
	}
	for s := range stepsOf(near[len(l.own):]) {
		if works(s) && lines[lineOf(s)] {
			steps = append(steps, s)
		}
	}
	return steps
}

// leftOver returns the iterations that other code does for a loop with constant passes, if that is a whole number.
func (l *Loop) leftOver() (iterations int64, ok bool) {
	p, inside, outside := l.procedure, int64(0), int64(0)
	for _, s := range l.epilogue() {
		outside += s.arithmetic() * int64(l.Factor)
	}
	for _, s := range l.Body {
		inside += s.arithmetic()
	}
	for _, version := range l.Versions {
		if other := p.Loop(version); other != nil && other != l {
			passes, constant := other.Passes()
			if !constant {
				return 0, false
			} else if passes*int64(other.Factor) < int64(l.Factor) {
				outside += passes * int64(other.Factor) * inside
			}
		}
	}
	if inside == 0 || outside == 0 {
		return 0, inside > 0
	}
	return outside / inside, outside%inside == 0 && outside/inside < int64(l.Factor)
}
