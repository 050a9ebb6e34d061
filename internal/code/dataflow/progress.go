package dataflow

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/nest"
)

// NotKnown stands for a count that a sample does not show.
const NotKnown = -1

// maxCount is above any count of passes. A greater number is garbage, such as a pointer.
const maxCount = 1 << 40

// Progress is how far one entry to a loop has come, in passes.
type Progress struct {
	Done, Left int64 // before and after the current one
	Passes     int64 // in all
}

func counted(number int64, ok bool) int64 {
	if !ok || number < 0 || number > maxCount {
		return NotKnown
	}
	return number
}

// Progress reads a loop's counters. The point must be in the loop, at any depth.
func (at Point) Progress(l *Loop) Progress {
	p := Progress{counted(at.value(l.passesDone())), NotKnown, NotKnown}
	c := l.Counter
	if c == nil {
		return p
	}
	step, known := at.value(c.step)
	if !known || step == 0 {
		return p
	}
	if moved, ok := at.value(at.subtract(c.test, c.first)); ok && p.Done == NotKnown {
		p.Done = counted(moved/step, moved%step == 0)
	}
	if !c.Sole {
		return p
	}
	if test, ok := at.value(c.test); ok {
		p.Left = counted(c.passesAfter(test, step))
	}
	if first, ok := at.value(c.first); ok {
		p.Passes = counted(c.passes(first, step))
	}
	if p.Passes != NotKnown && p.Done > p.Passes {
		return Progress{NotKnown, NotKnown, NotKnown}
	}
	return p
}

// Stride returns the bytes from one iteration's address to the next's.
func (at Point) Stride(s *Stream) (bytes int64, ok bool) {
	step, ok := at.value(s.step)
	return step / int64(s.loop.Factor), ok && s.Pattern != Indirect && s.Pattern != Unknown && step%int64(s.loop.Factor) == 0
}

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
	least := float64(passes) * factor
	t := Trips{Count: least + (factor-1)/2, Margin: (factor - 1) / 2}
	whole := l.wholeCount()
	first, ok := at.value(whole)
	step, known := at.value(c.step)
	if ok = ok && known && step != 0; ok && whole != at.scale(c.first, fraction) {
		count := math.Round((1 - float64(first)/fraction/float64(step)) * factor)
		if ok = count >= max(1, least) && count < maxCount && (passes == NotKnown || l.Role == nest.Remainder || count <= 2*least+8*factor); ok {
			t = Trips{Count: count}
		}
	} else {
		ok = false
	}
	if !ok && (passes <= 0 || l.Role == nest.Remainder) {
		return Trips{}, false
	}
	if t.Mean = t.Count; c.atTop {
		t.Margin++
	}
	if l.Outer != nil {
		t.Mean += at.drift(l, whole, step)
	}
	return t, t.Mean > 0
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
	if !ok || step == 0 || p.Done == NotKnown || p.Passes == NotKnown {
		return 0
	}
	return -float64(moves) / fraction / float64(step) * float64(l.Factor) * (float64(p.Passes-1)/2 - float64(p.Done))
}

// wholeCount returns the counter's first test, times fraction, as it would be if this version ran all the
// source loop's iterations: with its count not rounded, and from the start rather than where another version stopped.
func (l *Loop) wholeCount() Value {
	whole := l.procedure.scale(l.Counter.first, fraction)
	if len(l.Versions) > 1 || l.Factor > 1 {
		for range 2 { // a count may be rounded after it is joined, or before
			whole = l.unround(l.procedure.substitute(whole, l.startOfEntry))
		}
	}
	return whole
}

// startOfEntry gives, for a start that depends on whether another version ran, the one for when none did.
func (l *Loop) startOfEntry(id symbolID) (Value, bool) {
	p := l.procedure
	s := p.symbols[id]
	if s.kind != joined || s.loop != l.Outer {
		return Value{}, false
	}
	var plain []Value
	for _, arg := range s.args {
		if !slices.ContainsFunc(p.terms(arg), func(t term) bool { return l.isSplit(p.symbols[t.symbol]) }) && !slices.Contains(plain, arg) {
			plain = append(plain, arg)
		}
	}
	if len(plain) != 1 {
		return Value{}, false
	}
	return plain[0], true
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

// Footprint returns the least number of different bytes that the loop touches before it comes back to any,
// given the trips of the loop and of those around it, innermost first.
func (l *Loop) Footprint(trips []float64) (bytes float64) {
	byArray := map[Value]float64{}
	var arrays []Value
	for _, s := range l.Streams {
		if s.Pattern != Unit && s.Pattern != Strided {
			continue
		}
		size, start := float64(s.Bytes)*trips[0], l.first(s.Steps[0].address)
		for outer, level := l.Outer, 1; outer != nil && level < len(trips); outer, level = outer.Outer, level+1 {
			if c := outer.changeOf(start); c.Variation != Linear || c.step.form == 0 && abs(c.step.offset) < int64(s.Bytes) ||
				c.step.form == 0 && s.Pattern == Unit && float64(abs(c.step.offset)) < size/2 {
				break
			}
			size, start = size*trips[level], outer.first(start)
		}
		array := l.procedure.arrayOf(start)
		if _, seen := byArray[array]; !seen {
			arrays = append(arrays, array)
		}
		byArray[array] = max(byArray[array], size)
	}
	for _, array := range arrays {
		bytes += byArray[array]
	}
	return bytes
}

// arrayOf keeps the pointers of an address and drops its subscripts, which are scaled.
func (p *Procedure) arrayOf(address Value) (array Value) {
	const nearBytes = 1 << 18
	for _, t := range p.terms(address) {
		if t.times == 1 {
			array = p.add(array, t.symbol.value())
		}
	}
	if array.form == 0 {
		array.offset = address.offset / nearBytes
	}
	return array
}
