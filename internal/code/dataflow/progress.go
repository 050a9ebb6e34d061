package dataflow

import "slices"

// NotKnown stands for a count that a sample does not show.
const NotKnown = -1

// maxCount is above any count of passes. A greater number is garbage, such as a pointer.
const maxCount = 1 << 40

// Progress is how far one entry to a loop has come, in passes.
type Progress struct {
	Done, Left int64 // before and after the current one
	Passes     int64 // in all

	outside []held // what registers hold from before the loop
}

// held pairs a Value with a number.
type held struct {
	Value
	number uint64
}

// MayShareEntry reports whether two readings of one loop agree in all that is settled when it is entered.
func (p Progress) MayShareEntry(q Progress) bool {
	for _, a := range p.outside {
		if slices.ContainsFunc(q.outside, func(b held) bool { return a.Value == b.Value && uint32(a.number) != uint32(b.number) }) {
			return false
		}
	}
	return p.Passes == q.Passes || p.Passes == NotKnown || q.Passes == NotKnown
}

// fromOutside reads the registers whose Values were made before a loop.
func (at Point) fromOutside(l *Loop) (values []held) {
	for _, r := range at.inRegisters {
		if !slices.ContainsFunc(at.terms(r.Value), func(t term) bool { return l.holds(at.symbols[t.symbol].loop) }) {
			values = append(values, held{r.Value, at.registers.Values[r.number]})
		}
	}
	return values
}

func counted(number int64, ok bool) int64 {
	if !ok || number < 0 || number > maxCount {
		return NotKnown
	}
	return number
}

// Progress reads a loop's counters. The point must be in the loop, at any depth.
func (at Point) Progress(l *Loop) Progress {
	p := Progress{counted(at.value(l.passesDone())), NotKnown, NotKnown, at.fromOutside(l)}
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
		return Progress{NotKnown, NotKnown, NotKnown, nil}
	}
	return p
}

// Limit returns what a loop's counter is compared with, if that could differ between entries with their trips.
func (at Point) Limit(l *Loop) (int64, bool) {
	c := l.Counter
	if c == nil {
		return 0, false
	}
	if l.Outer != nil {
		if start := l.Outer.changeOf(c.first); start.step == (Value{}) && start.Variation <= Linear {
			return 0, false
		}
	}
	return at.value(at.substitute(c.test, func(id symbolID) (Value, bool) { return Value{}, l.changeOf(id.value()).Variation != Fixed }))
}

// Stride returns the bytes from one iteration's address to the next's.
func (at Point) Stride(s *Stream) (bytes int64, ok bool) {
	step, ok := at.value(s.step)
	return step / int64(s.loop.Factor), ok && (step != 0 || s.step.form != 0) && step%int64(s.loop.Factor) == 0
}
