package dataflow

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
)

// A Pattern says how a stream walks memory.
type Pattern string

// The patterns.
const (
	Invariant Pattern = "invariant" // the same bytes in each iteration
	Unit      Pattern = "unit"      // every byte in turn, up or down
	Strided   Pattern = "strided"   // by a fixed step that leaves gaps, or that only a register holds
	Indirect  Pattern = "indirect"  // at addresses that come from its data
	Unknown   Pattern = "unknown"
)

// A Stream is the loads or the stores of a loop that walk one part of memory together:
// the unrolled copies of an access, and its near neighbours.
type Stream struct {
	Store   bool
	Pattern Pattern
	Bytes   int     // that an iteration accesses, each counted once if the pattern is Unit or Invariant
	Steps   []*Step // in the order of the body

	loop *Loop
	step Value // for each pass
}

// Stride returns the bytes from one iteration's address to the next's, if the code has that number.
func (s *Stream) Stride() (bytes int64, ok bool) {
	step, ok := s.step.Constant()
	return step / int64(s.loop.Factor), ok && (step != 0 || s.Pattern == Invariant) && step%int64(s.loop.Factor) == 0
}

// StrideIn says how the stream's start changes from one pass of an outer loop to
// the next. For Linear it gives the bytes if the code has that number, and otherwise 0.
func (s *Stream) StrideIn(outer *Loop) (v Variation, bytes int64) {
	c := outer.changeOf(s.loop.first(s.Steps[0].address))
	if c.Variation != Linear || c.step.form != 0 {
		return c.Variation, 0
	} else if c.step.offset == 0 {
		return Fixed, 0
	}
	return Linear, c.step.offset
}

// An access is the load or the store of one step.
type access struct {
	*Step
	change
	store bool
	start Value // its address in the first pass; if that is not Linear, the part that is fixed
	order int
}

func (s *Step) accessBytes() int {
	if s.Memory.Gathers() {
		return s.Lanes() * int(max(s.ElementBytes, 1))
	}
	return int(s.Memory.Bytes)
}

// laneSize gives the least that the elements of an access can measure.
func (s *Step) laneSize() int {
	if s.Memory.Gathers() || s.Memory.Whole && s.IsFloatArithmetic() {
		return int(s.ElementBytes)
	} else if s.Memory.Whole {
		return 1
	}
	return int(s.transferBytes())
}

// accesses lists those of the body that lie outside the stack frame and the constants.
func (l *Loop) accesses() (all []access) {
	p := l.procedure
	for _, s := range l.Body {
		if !s.Memory.Accessed() || s.inFrame || s.Memory.Base == p.convention.Stack && s.Memory.Step != 0 || p.isConstantData(s.address) {
			continue
		}
		a := access{Step: s, change: l.changeOf(s.address)}
		if a.Variation == Linear && l.dependsOnInner(s.address) {
			a.Variation = Irregular
		}
		if a.Variation <= Linear {
			a.start = l.first(s.address)
		} else {
			a.step = Value{}
			a.start = p.substitute(s.address, func(id symbolID) (Value, bool) { return Value{}, l.changes[id].Variation != Fixed })
		}
		for _, a.store = range []bool{false, true} {
			if a.order = len(all); a.store && s.Memory.Store || !a.store && s.Memory.Load {
				all = append(all, a)
			}
		}
	}
	return all
}

// dependsOnInner reports whether a Value has in it where an inner loop stopped.
func (l *Loop) dependsOnInner(v Value) bool {
	return slices.ContainsFunc(l.procedure.terms(v), func(t term) bool {
		s := &l.procedure.symbols[t.symbol]
		return s.kind == carried && s.loop != l && l.holds(s.loop)
	})
}

func (p *Procedure) isConstantData(address Value) bool {
	return address.form == 0 && slices.ContainsFunc(p.nest.Binary.Sections(), func(s banal.Section) bool {
		return (s.Code || strings.HasPrefix(s.Name, ".rodata") || s.Name == ".got") && uint64(address.offset)-s.Addr < s.Size
	})
}

// neighbourBytes is how far apart two accesses of one stream may lie: a cache line.
const neighbourBytes = 64

func (l *Loop) findStreams(accesses []access) {
	for i := range accesses {
		accesses[i].start = l.firstCopy(accesses[i])
	}
	family := func(a, b access) int {
		return cmp.Or(cmp.Compare(a.Variation, b.Variation), compareAddresses(a.step, b.step), cmp.Compare(a.start.form, b.start.form),
			cmp.Compare(a.kind(), b.kind()))
	}
	slices.SortStableFunc(accesses, func(a, b access) int { return cmp.Or(family(a, b), cmp.Compare(a.start.offset, b.start.offset)) })
	var groups [][]access
	for i, a := range accesses {
		if i == 0 || family(accesses[i-1], a) != 0 || a.start.offset-accesses[i-1].start.offset > l.reach(accesses[i-1]) {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], a)
	}
	streams := map[int]*Stream{}
	for _, group := range groups {
		stream := l.newStream(group)
		slices.SortFunc(group, func(a, b access) int { return cmp.Compare(a.order, b.order) })
		for _, a := range group {
			a.Stream, stream.Steps = stream, append(stream.Steps, a.Step)
		}
		streams[group[0].order] = stream
	}
	for order := range accesses {
		if stream := streams[order]; stream != nil {
			l.Streams = append(l.Streams, stream)
		}
	}
}

func (a *access) kind() int {
	if a.store {
		return 1
	}
	return 0
}

// reach is how far beyond an access the next one of its stream may start.
func (l *Loop) reach(a access) int64 {
	if a.Memory.Gathers() {
		return math.MaxInt64
	} else if a.step.form != 0 {
		return neighbourBytes
	}
	return max(neighbourBytes, abs(a.step.offset), int64(a.accessBytes()))
}

// firstCopy brings the unrolled copies of an access to one start, where their stride is in a register.
func (l *Loop) firstCopy(a access) Value {
	p := l.procedure
	stride, whole := p.divide(a.step, int64(l.Factor))
	if a.step.form == 0 || !whole || l.Factor == 1 {
		return a.start
	}
	lead := p.terms(stride)[0]
	return p.addTimes(a.start, stride, -(p.timesOf(a.start, lead.symbol) / lead.times))
}

// newStream describes accesses that are in order of address.
func (l *Loop) newStream(group []access) *Stream {
	first := group[0]
	s := &Stream{Store: first.store, loop: l, step: first.step}
	total := 0
	for _, a := range group {
		total += a.accessBytes()
	}
	switch span := abs(first.step.offset); {
	case first.Variation == FromData:
		s.Pattern = Indirect
	case first.Variation == Irregular && first.Memory.Gathers(): // a vector of counters
		s.Pattern = Strided
	case first.Variation == Irregular:
		s.Pattern = Unknown
	case first.step.form != 0 && l.assumesUnitStride(first, total):
		s.Pattern, s.step = Unit, constant(int64(total))
	case first.step.form != 0:
		s.Pattern = Strided
	case span == 0:
		s.Pattern, total = Invariant, int(covered(group, 0))*l.Factor
	case covered(group, span) >= span, span <= int64(l.Factor*first.laneSize()): // some elements may be kept from the last pass
		s.Pattern, total = Unit, int(span)
	default:
		s.Pattern, total = Strided, int(covered(group, span))
	}
	s.Bytes = max((total+l.Factor-1)/l.Factor, first.laneSize())
	return s
}

// assumesUnitStride tells whole vectors of consecutive iterations, in a version that
// runs only if a variable stride is 1. LLVM still multiplies by the variable.
func (l *Loop) assumesUnitStride(a access, bytes int) bool {
	_, whole := l.procedure.divide(a.step, int64(max(bytes, 1)))
	return a.Memory.Whole && whole && l.Factor > 1 && bytes <= 8*l.Factor
}

// covered counts the different bytes that accesses touch, taking those that are a whole number of steps apart as one.
func covered(group []access, step int64) (bytes int64) {
	spans := make([][2]int64, len(group))
	for i, a := range group {
		start := a.start.offset - group[0].start.offset
		if step != 0 {
			start %= step
		}
		spans[i] = [2]int64{start, start + int64(a.accessBytes())}
	}
	slices.SortFunc(spans, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	var end int64
	for _, span := range spans {
		bytes, end = bytes+max(0, span[1]-max(span[0], end)), max(end, span[1])
	}
	return bytes
}
