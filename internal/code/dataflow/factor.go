package dataflow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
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
	if l.isOuterVectorized(accesses) {
		l.jam = int(l.lanes())
		return 1
	}
	multiple := l.countsDivisor(accesses)
	rounding := l.rounding()
	if multiple = gcd(multiple, rounding); rounding != 0 && (len(l.Versions) > 1 || len(l.epilogue()) > 0) {
		return int(min(multiple, maxFactor)) // the compiler made code for the iterations that the rounding leaves
	}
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
		step  Value
		store bool
	}
	counts := map[class]int64{}
	for _, a := range accesses {
		switch {
		case a.Variation == Linear && a.step.form == 0:
			divisor = gcd(divisor, a.step.offset/gcd(a.step.offset, int64(l.elementBytes(a.Step))))
			if a.store || !a.Memory.Whole && abs(a.step.offset) > maxFactor { // neighbouring iterations may share a load
				counts[class{step: a.step, store: a.store}] += int64(a.accessBytes() / l.elementBytes(a.Step))
			}
		case a.Variation == Linear, a.Variation == FromData && a.store:
			counts[class{step: a.step, store: a.store}] += int64(a.accessBytes() / l.elementBytes(a.Step))
		}
	}
	for _, count := range counts {
		divisor = gcd(divisor, count)
	}
	return gcd(divisor, l.operationsDivisor())
}

// operationsDivisor returns the greatest common divisor of the calls and of each kind of floating-point operation.
func (l *Loop) operationsDivisor() (divisor int64) {
	counts := map[isa.Operation]int64{}
	for _, s := range l.Body {
		switch {
		case s.Flow.IsCall():
			counts[isa.OpNone] += int64(l.callLanes(s))
		case s.IsFloatArithmetic() && l.Result(s) != Fixed && s.Op != isa.OpArithmetic:
			counts[operationClass(s.Op)] += int64(s.Lanes())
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

// elementBytes gives a divisor of the size of the elements that a step accesses. Moves of whole vectors do not
// say that size: a store takes it from the arithmetic that made its data, and otherwise it is 1.
func (l *Loop) elementBytes(s *Step) int {
	bytes := max(1, int(s.transferBytes()))
	switch {
	case s.Memory.Gathers():
		return max(1, int(s.ElementBytes))
	case s.Memory.Whole && s.IsFloatArithmetic():
		return int(s.ElementBytes)
	case s.Memory.Whole && s.Memory.Store && s.result.form > 0 && l.procedure.symbols[s.result.form].kind == calculated:
		return max(1, int(l.procedure.symbols[s.result.form].bytes))
	case s.Memory.Whole:
		return 1
	case s.Vector != isa.Scalar || s.Op == isa.OpMove && (s.Result.Reg.IsVector() || s.Sources[0].Reg.IsVector()):
		return min(bytes, l.laneBytes(bytes)) // it may be part of a vector
	}
	return bytes
}

// rounding reads a multiple of the factor from how the number of passes is worked out: 4 from n>>2 or n&^3. Otherwise it is 0.
func (l *Loop) rounding() (multiple int64) {
	p, c := l.procedure, l.Counter
	if c == nil || c.step.form != 0 {
		return 0
	}
	for _, t := range p.terms(c.first) {
		switch s := p.symbols[t.symbol]; {
		case s.kind == joined && multiple != 0: // where some peeled passes stopped
		case multiple != 0:
			return 0
		case s.kind == shifted && s.args[1].form == 0 && c.step.offset%t.times == 0 && uint64(s.args[1].offset) < 32:
			multiple = abs(c.step.offset/t.times) << s.args[1].offset
		case s.kind == masked && s.args[1].form == 0 && s.args[1].offset&1 == 0:
			multiple = s.args[1].offset & -s.args[1].offset
		default:
			return 0
		}
	}
	return multiple
}

// runsEveryIteration tells a loop that leaves nothing to a remainder, and whose number of passes is not rounded.
func (l *Loop) runsEveryIteration() bool {
	p, c := l.procedure, l.Counter
	if c != nil && l.Outer != nil && l.Outer.changeOf(c.first).step == (Value{}) && l.Outer.first(c.first).form == 0 {
		return false // its start and its end move together, so the trips are a constant
	}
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
		case (s.IsFloatArithmetic() || s.Op == isa.OpConvert && !s.Float && s.Lanes() > 1) && l.Result(s) != Fixed:
			count = int64(s.Lanes())
		case s.Memory.Accessed() && !s.inFrame && l.Address(s) != Fixed && (s.Memory.Store || l.Facts != nil && l.Facts.ScalarFP+l.Facts.PackedFP == 0):
			count, op = int64(l.typedElements(s)), isa.OpMove
		default:
			continue
		}
		frames, _ := l.Nest.Binary.Lookup(s.Addr) // without lines, all is one place
		if len(frames) > 0 {
			frames[len(frames)-1].Discriminator = 0 // each copy may have its own
		}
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
		if multiple%divisor == 0 && 2*repeated >= max(total, 1) {
			return divisor
		}
	}
	return 1
}

// maxFactor is that of eight 512-bit vectors of bytes.
const maxFactor = 512

// typedElements counts the elements that a step accesses. A move of a vector does not say their size, so
// that of the loop's arithmetic is taken, or else that of the pieces that the loop puts vectors together from.
func (l *Loop) typedElements(s *Step) int {
	if !s.Memory.Whole {
		return s.accessBytes() / l.elementBytes(s)
	}
	return max(1, s.accessBytes()/l.laneBytes(cmp.Or(l.pieceBytes(), max(int(s.ElementBytes), 4))))
}

func (l *Loop) pieceBytes() int {
	for _, s := range l.Body[:min(len(l.Body), maxFactor)] {
		if s.Memory.Accessed() && s.Op == isa.OpShuffle && !s.Memory.Whole {
			return s.accessBytes()
		}
	}
	return 0
}

// laneBytes returns the smallest lanes that the loop's packed work has.
func (l *Loop) laneBytes(otherwise int) int {
	if l.narrowest == 0 {
		l.narrowest = -1
		for _, s := range l.Body {
			if s.Vector != isa.Scalar && s.Op >= isa.OpAdd && s.ElementBytes != 0 && (l.narrowest < 0 || int(s.ElementBytes) < l.narrowest) {
				l.narrowest = int(s.ElementBytes)
			}
		}
		// A copy has no such work, but one that packs scattered elements shows their size.
		if i := slices.IndexFunc(l.Body, func(s *Step) bool {
			return s.Vector == isa.Scalar && s.Memory.Load && s.Result.Reg.IsVector() && !s.inFrame && l.Address(s) != Fixed
		}); l.narrowest < 0 && i >= 0 {
			l.narrowest = max(1, int(l.Body[i].transferBytes()))
		}
	}
	if l.narrowest < 0 {
		return otherwise
	}
	return l.narrowest
}
