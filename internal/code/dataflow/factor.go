package dataflow

import (
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// findFactor works out how many iterations a pass does. Whatever an iteration does, a
// pass does a multiple of that number of times, so each count gives a multiple of it.
func (l *Loop) findFactor(accesses []access) int {
	if len(l.inner) > 0 {
		factor := 1
		for _, inner := range l.inner {
			if inner.header != nil && len(inner.inner) == 0 {
				inner.describe()
				factor = max(factor, inner.jam)
			}
		}
		return factor
	}
	multiple := l.countsDivisor(accesses)
	if multiple <= 1 {
		return 1
	}
	if l.runsEveryIteration() {
		return 1
	}
	return int(max(l.repeatedInSource(multiple), gcd(multiple, l.lanes())))
}

// lanes returns the most that the loop's packed arithmetic has.
func (l *Loop) lanes() int64 {
	lanes := 1
	for _, s := range l.Body {
		if s.IsFloatArithmetic() {
			lanes = max(lanes, s.Lanes())
		}
	}
	return int64(lanes)
}

// countsDivisor returns the greatest common divisor of the strides, the bytes stored and the operations.
func (l *Loop) countsDivisor(accesses []access) (divisor int64) {
	type class struct {
		op    isa.Operation
		step  Value
		store bool
	}
	counts := map[class]int64{}
	for _, a := range accesses {
		switch {
		case a.Variation == Linear && a.step.form == 0:
			if divisor = gcd(divisor, a.step.offset/gcd(a.step.offset, int64(elementBytes(a.Step)))); a.store {
				counts[class{step: a.step, store: true}] += int64(elements(a.Step))
			}
		case a.Variation == Linear, a.Variation == FromData && a.store:
			counts[class{step: a.step, store: a.store}] += int64(elements(a.Step))
		}
	}
	for _, s := range l.Body {
		switch {
		case s.Flow.IsCall():
			counts[class{op: isa.OpNone}] += int64(l.callLanes(s))
		case s.IsFloatArithmetic() && l.Result(s) != Fixed && s.Op != isa.OpArithmetic:
			counts[class{op: operationClass(s.Op)}] += int64(s.Lanes())
		}
	}
	for _, count := range counts {
		divisor = gcd(divisor, count)
	}
	return divisor
}

// callLanes reads the lanes of a vector function from its name, such as _ZGVdN4v_exp.
func (l *Loop) callLanes(s *Step) (lanes int) {
	var set, mask rune
	if _, err := fmt.Sscanf(l.Nest.Binary.CalleeName(s.Target), "_ZGV%c%c%d", &set, &mask, &lanes); err != nil {
		return 1
	}
	return lanes
}

// operationClass joins the operations that a compiler may exchange in some copies of a body.
func operationClass(op isa.Operation) isa.Operation {
	if op == isa.OpSub || op == isa.OpOrderedSum || op == isa.OpMulAdd || op == isa.OpMulSub {
		return isa.OpAdd
	}
	return op
}

// elementBytes gives the size of the elements that a step accesses, or 1 if it moves whole vectors of any type.
func elementBytes(s *Step) int {
	if s.Memory.Whole || s.Vector != isa.Scalar && s.Op != isa.OpBroadcast && s.Op != isa.OpShuffle {
		return 1
	}
	if s.Op == isa.OpMove && s.transferBytes() == 8 && (s.Result.Reg.IsVector() || s.Sources[0].Reg.IsVector()) {
		return 4 // it may be half a vector
	}
	return max(1, int(s.transferBytes()))
}

// elements returns a multiple of the number of elements that a step accesses.
func elements(s *Step) int { return s.accessBytes() / elementBytes(s) }

// runsEveryIteration tells a loop that leaves nothing to a remainder, and whose number of passes is not rounded.
func (l *Loop) runsEveryIteration() bool {
	p, c := l.procedure, l.Counter
	return c != nil && c.first.form != 0 && len(l.Versions) == 1 &&
		!slices.ContainsFunc(l.Body, func(s *Step) bool { return s.Mask != isa.Zero }) &&
		!slices.ContainsFunc(p.terms(c.first), func(t term) bool { return !p.isPlain(&p.symbols[t.symbol], 3) })
}

// isPlain reports whether a symbol is an input, or made from inputs with no rounding, as far down as depth.
func (p *Procedure) isPlain(s *symbol, depth int) bool {
	if s.kind == unknown || s.kind == loaded {
		return true
	}
	return depth > 0 && (s.kind == product || s.kind == sum || s.kind == carried) && !slices.ContainsFunc(s.args, func(arg Value) bool {
		return slices.ContainsFunc(p.terms(arg), func(t term) bool {
			part := &p.symbols[t.symbol]
			return part != s && !p.isPlain(part, depth-1)
		})
	})
}

// repeatedInSource returns the greatest divisor of multiple by which most places in the source are repeated.
// It tells four copies of one statement from four statements that are alike.
func (l *Loop) repeatedInSource(multiple int64) int64 {
	type place struct {
		chain string
		op    isa.Operation
	}
	counts, total := map[place]int64{}, int64(0)
	for _, s := range l.Body {
		var count int64
		op := operationClass(s.Op)
		switch {
		case multiple == 1:
			return 1
		case s.IsFloatArithmetic() && l.Result(s) != Fixed:
			count = int64(s.Lanes())
		case s.Memory.Accessed() && !s.inFrame && l.Address(s) != Fixed && (s.Memory.Store || l.Facts != nil && l.Facts.ScalarFP+l.Facts.PackedFP == 0):
			count, op = int64(l.typedElements(s)), isa.OpMove
		default:
			continue
		}
		frames, _ := l.Nest.Binary.Lookup(s.Addr) // without lines, all is one place
		counts[place{fmt.Sprint(frames), op}] += count
		total += count
	}
	for divisor := min(multiple, maxFactor); divisor > 1; divisor-- {
		var repeated int64
		for _, count := range counts {
			if count%divisor == 0 {
				repeated += count
			}
		}
		if multiple%divisor == 0 && 2*repeated > total {
			return divisor
		}
	}
	return 1
}

// maxFactor is that of eight 512-bit vectors of bytes.
const maxFactor = 512

// typedElements counts the elements that a step accesses. A move does not say their size, so that of the loop's arithmetic is taken.
func (l *Loop) typedElements(s *Step) int {
	if s.Vector == isa.Scalar {
		return s.accessBytes() / max(1, int(s.transferBytes()))
	}
	return max(1, s.accessBytes()/l.laneBytes(s))
}

func (l *Loop) laneBytes(move *Step) int {
	for _, s := range l.Body {
		if s.Vector != isa.Scalar && s.Op >= isa.OpAdd && s.ElementBytes != 0 {
			return int(s.ElementBytes)
		}
	}
	return max(int(move.ElementBytes), 4)
}

// Iterations returns how many of the source loop's iterations a pass does. That is more than
// Factor where the compiler unrolled the loop around this one and jammed the copies of this one together.
func (l *Loop) Iterations() int { return l.Factor * l.jam }

// findJam returns the number of copies that were jammed together. It takes three signs, since a source can have each
// by itself: all arithmetic is repeated, a counter of the outer loop goes up by as much, and a copy does the rest.
func (l *Loop) findJam() int {
	if l.Outer == nil || len(l.inner) > 0 || !slices.ContainsFunc(l.Nest.Loops, func(other *nest.Loop) bool {
		return other.Position == l.Position && other.Parent == l.Outer.Parent && other != l.Outer.Loop
	}) {
		return 1
	}
	p, times := l.procedure, int64(0)
	for _, s := range l.Body {
		if s.IsFloatArithmetic() {
			times += int64(s.Lanes())
		}
	}
	for _, id := range l.Outer.symbols {
		if s := p.symbols[id]; s.kind == carried {
			step, ok := p.subtract(s.args[1], id.value()).Constant()
			if copies := step * int64(l.Factor); ok && (step == 2 || step == 4) && times > 0 && l.repeatedInSource(copies) == copies {
				return int(step)
			}
		}
	}
	return 1
}
