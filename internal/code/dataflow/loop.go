package dataflow

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A Loop is the data flow of one machine loop.
type Loop struct {
	*nest.Loop
	Outer *Loop // nil for an outermost loop; pass its Loop to [Procedure.Loop] before reading its fields

	// Body has the loop's own instructions, without those of the loops inside, each after all
	// that can precede it in a pass. It lacks the calls that only set errno after a square root,
	// and the 64-bit division that LLVM puts beside a 32-bit one.
	Body []*Step
	// Factor is how many iterations a pass does. For SVE that is with 128-bit vectors.
	Factor  int
	Streams []*Stream // in the order of their first instructions
	Counter *Counter  // nil if no counter ends the loop

	procedure *Procedure
	jam       int    // see Iterations
	narrowest int    // see laneBytes; 0 until it is asked
	beyond    *Trips // see rest
	inner     []*Loop
	header    *block
	own       []*block
	symbols   []symbolID // made in its own blocks
	written   []location
	changes   map[symbolID]change
	always    map[*block]bool // the blocks that every whole pass runs
	done      Value           // see passesDone
}

// A Step is an instruction of a procedure.
type Step struct {
	isa.Instruction
	Addr        uint64
	Conditional bool    // a pass of its loop may skip it
	ToRarePath  bool    // it is a branch that the compiler added, to code that Body lacks
	Leaves      bool    // it is a branch out of its loop
	Stream      *Stream // nil if it accesses no memory, or only the stack frame or a constant

	address     Value
	sources     [3]Value
	result      Value // for a branch, what it compares with zero
	assignments []assignment
	slots       [2]location // of its access, and of the second of a pair; or 0
	inFrame     bool
}

// InFrame reports whether the step accesses a fixed place in the stack frame.
func (s *Step) InFrame() bool { return s.inFrame }

// InSlot reports whether that place is one whose address is never taken: a spilled
// register, an argument on the stack, or a variable of unoptimized code.
func (s *Step) InSlot() bool { return s.slots[0] != 0 }

// Source says how one of a step's Sources changes in the loop. The step may be in an inner loop.
func (l *Loop) Source(s *Step, i int) Variation { return l.changeOf(s.sources[i]).Variation }

// Result says the same of what the step computes, and for a branch of its condition.
func (l *Loop) Result(s *Step) Variation { return l.changeOf(s.result).Variation }

// Address says the same of the address that the step accesses.
func (l *Loop) Address(s *Step) Variation { return l.changeOf(s.address).Variation }

// Inner returns the loops directly inside; pass each one's Loop to [Procedure.Loop] before reading its fields.
func (l *Loop) Inner() []*Loop { return l.inner }

// AlwaysEnters reports whether every pass enters an inner loop.
func (l *Loop) AlwaysEnters(inner *Loop) bool { return l.always[inner.header] }

func (l *Loop) depth() int {
	if l == nil {
		return 0
	}
	return l.Depth
}

// holds reports whether inner, which may be nil, is l or lies inside it.
func (l *Loop) holds(inner *Loop) bool { return inner != nil && l.Contains(inner.Loop) }

func commonLoop(a, b *Loop) *Loop {
	for a != b {
		if a.depth() < b.depth() {
			a, b = b, a
		}
		a = a.Outer
	}
	return a
}

// andInner yields the loop and all inside it.
func (l *Loop) andInner() iter.Seq[*Loop] {
	return func(yield func(*Loop) bool) {
		for queue := []*Loop{l}; len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].inner...)
		}
	}
}

// blocks returns those of the loop and of all inside it, in their order.
func (l *Loop) blocks() (all []*block) {
	for part := range l.andInner() {
		all = append(all, part.own...)
	}
	slices.SortFunc(all, func(a, b *block) int { return cmp.Compare(a.rank, b.rank) })
	return all
}

// describe fills in the exported fields, once.
func (l *Loop) describe() {
	if l.always != nil {
		return
	}
	p := l.procedure
	rare := l.errnoPaths()
	l.addWideDivisions(rare)
	l.findAlways(rare)
	for _, b := range l.own {
		for i := 0; i < len(b.steps) && !rare[b]; i++ {
			s := &b.steps[i]
			s.Conditional, l.Body = !l.always[b], append(l.Body, s)
			s.Leaves = s.Flow == isa.Branch && slices.ContainsFunc(p.successors(b), func(to *block) bool { return !l.holds(to.loop) })
			s.ToRarePath = s.Flow == isa.Branch && slices.ContainsFunc(p.successors(b), func(to *block) bool { return rare[to] })
		}
	}
	l.findCounter()
	accesses := l.accesses()
	l.Factor = l.findFactor(accesses)
	l.jam = max(l.jam, l.findJam(accesses))
	l.findStreams(accesses)
}

func (p *Procedure) successors(b *block) (next []*block) {
	for _, id := range p.graph.Succs(b.id) {
		next = append(next, &p.blocks[id])
	}
	return next
}

// errnoPaths finds the blocks that call sqrt for a negative number, in a loop that has the instruction.
func (l *Loop) errnoPaths() map[*block]bool {
	paths, hasRoot := map[*block]bool{}, false
	for _, b := range l.own {
		for i := range b.steps {
			s := &b.steps[i]
			hasRoot = hasRoot || s.Op == isa.OpSqrt
			if s.Flow.IsCall() && b != l.header && strings.TrimSuffix(l.Nest.Binary.CalleeName(s.Target), "f") == "sqrt" {
				paths[b] = true
			}
		}
	}
	if !hasRoot {
		clear(paths)
	}
	return paths
}

// addWideDivisions adds the blocks that divide in 64 bits where LLVM first tests whether 32 are enough.
func (l *Loop) addWideDivisions(rare map[*block]bool) {
	const mostSteps = 8
	divides := func(b *block, bits uint16) bool {
		return slices.ContainsFunc(b.steps[:min(len(b.steps), mostSteps)], func(s Step) bool { return s.Op == isa.OpDiv && !s.Float && s.Result.Bits == bits })
	}
	for _, b := range l.own {
		if next := l.procedure.successors(b); len(next) == 2 {
			for i, to := range next {
				if to.loop == l && divides(to, 64) && divides(next[1-i], 32) {
					rare[to] = true
				}
			}
		}
	}
}

// findAlways uses that the blocks are in order: every pass runs one that no edge leaps over.
func (l *Loop) findAlways(rare map[*block]bool) {
	l.always = map[*block]bool{}
	farthest := 0
	for _, b := range l.blocks() {
		if rare[b] {
			continue
		}
		l.always[b] = farthest <= b.rank
		for _, to := range l.procedure.successors(b) {
			if to.loop == l && b.opensPass(to) || to == l.header {
				farthest = len(l.procedure.order) + 1
			} else if l.holds(to.loop) && !rare[to] {
				farthest = max(farthest, to.rank)
			}
		}
	}
}

// Work is what one pass does, apart from moving registers to and from the stack frame.
type Work struct{ FLOPs, Bytes int }

// Work returns what every pass does, and what one that took every branch would.
// Each lane of an addition, multiplication, division or root counts, and of an FMA twice.
func (l *Loop) Work() (least, most Work) {
	for _, s := range l.Body {
		var w Work
		switch {
		case !s.IsFloatArithmetic(), s.Op == isa.OpMinMax:
		case s.Op == isa.OpMulAdd, s.Op == isa.OpMulSub:
			w.FLOPs = 2 * s.Lanes()
		default:
			w.FLOPs = s.Lanes()
		}
		if s.Stream != nil {
			if w.Bytes = s.accessBytes(); s.Memory.Load && s.Memory.Store {
				w.Bytes *= 2
			}
		}
		most = Work{most.FLOPs + w.FLOPs, most.Bytes + w.Bytes}
		if !s.Conditional {
			least = Work{least.FLOPs + w.FLOPs, least.Bytes + w.Bytes}
		}
	}
	return least, most
}
