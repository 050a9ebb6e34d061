package dataflow

import "slices"

// Iterations returns how many of the source loop's iterations a pass does. That is more than
// Factor where the compiler vectorized the loop around this one, or unrolled it and jammed this one's copies together.
func (l *Loop) Iterations() int { return l.Factor * l.jam }

// findJam returns the number of copies that were jammed together. Then all arithmetic
// is repeated, and the copies of a load divide the outer loop's step evenly.
func (l *Loop) findJam(accesses []access) int {
	if l.Outer == nil || len(l.inner) > 0 {
		return 1
	}
	p, starts := l.procedure, map[Value]bool{}
	for _, a := range accesses {
		starts[l.Outer.first(a.start)] = true
	}
	for _, copies := range []int64{4, 2} {
		lanes := copies * int64(l.Factor)
		if slices.ContainsFunc(accesses, func(a access) bool {
			c := l.Outer.changeOf(p.substitute(a.start, func(id symbolID) (Value, bool) { return Value{}, p.symbols[id].kind == joined }))
			apart, even := p.divide(c.step, copies)
			return a.Variation == Linear && c.Variation == Linear && even && apart != Value{} && starts[p.add(l.Outer.first(a.start), apart)]
		}) && l.operationsDivisor()%lanes == 0 && l.operationsDivisor() > 0 && l.repeatedInSource(lanes) == lanes {
			return int(copies)
		}
	}
	return 1
}

// isOuterVectorized tells a loop whose lanes belong to different iterations of the loop around it.
func (l *Loop) isOuterVectorized(accesses []access) bool {
	const widestUnrolled = 8
	return l.Outer != nil && l.lanes() > 1 && slices.ContainsFunc(accesses, func(a access) bool {
		width := int64(a.accessBytes())
		return a.Memory.Whole && a.Variation == Linear && (a.step.form != 0 || abs(a.step.offset) > widestUnrolled*width) &&
			l.Outer.changeOf(a.start) == change{Linear, constant(width)}
	})
}
