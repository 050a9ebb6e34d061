// Package dataflow follows the values in a procedure's machine code, on x86-64 and
// AArch64, to say how each loop walks memory, what it carries from one iteration to
// the next, and when it ends.
//
// Each register and stack slot holds a [Value]: a linear sum of symbols. The blocks are
// run once, in an order in which each follows those that lead to it. At a loop's header
// all that the loop changes gets a new symbol, and the end of the body shows which of
// those advance by a fixed step. Stores through pointers are taken not to change what is
// loaded from other addresses. Time is linear in the instructions, for each level of a nest.
//
// A pass is one run through a machine loop. An iteration is one of the source's loop; a
// pass of a vectorized or unrolled loop does several.
//
// A Procedure is for one goroutine at a time.
package dataflow

import (
	"iter"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/loops"
)

// A Procedure is the data flow of one procedure.
type Procedure struct {
	algebra
	nest       *nest.Nest
	graph      *banal.Graph
	describer  isa.Describer
	convention isa.Convention
	blocks     []block  // by BlockID
	order      []*block // those that the entry reaches, in reverse postorder
	loops      map[*nest.Loop]*Loop
	frame      frame
	stackBase  Value // the stack pointer at the entry
	threadBase Value
	solvers    map[pointKey]*solver
	callees    map[uint64]isa.RegSet // see writtenBy
	expanded   map[symbolID]Value
}

type block struct {
	id      loops.BlockID
	rank    int // in Procedure.order, from 1; 0 if it is not reached
	loop    *Loop
	steps   []Step
	in, out *state
	// In a threaded loop: some path reaches it within a pass; all have ended their pass by its end.
	begun, ended bool
	keeps        []location // which a cycle through it writes, but with what they held
}

// Supports reports whether the data flow of a binary's code can be analysed. The binary may be nil.
func Supports(b *banal.Binary) bool {
	if b == nil || !b.HasLoops() {
		return false
	}
	_, ok := b.Decoder().(isa.Describer)
	return ok
}

// Analyze follows the values of a procedure, whose binary [Supports] must accept.
func Analyze(n *nest.Nest) (*Procedure, error) {
	graph, err := n.Graph()
	if err != nil {
		return nil, err
	}
	p := &Procedure{nest: n, graph: graph, describer: n.Binary.Decoder().(isa.Describer),
		loops: map[*nest.Loop]*Loop{}, solvers: map[pointKey]*solver{}, expanded: map[symbolID]Value{}, callees: map[uint64]isa.RegSet{}}
	p.convention = p.describer.Convention()
	for _, source := range n.Loops {
		l := &Loop{Loop: source, Outer: p.loops[source.Parent], procedure: p}
		if p.loops[source] = l; l.Outer != nil {
			l.Outer.inner = append(l.Outer.inner, l)
		}
	}
	if err := p.decode(); err != nil || len(p.order) == 0 {
		return p, err
	}
	p.findThreading()
	p.run()
	p.findSlots()
	const mostRuns = 3
	for runs, carries := 1, p.run(); runs < mostRuns && p.findUnchanged(carries); runs++ {
		carries = p.run()
	}
	return p, nil
}

// Name returns the procedure's readable name.
func (p *Procedure) Name() string { return p.nest.Proc.Name }

// Loop returns the data flow of one of the nest's loops, or nil if the entry does not lead to it.
func (p *Procedure) Loop(source *nest.Loop) *Loop {
	l := p.loops[source]
	if l == nil || l.header == nil {
		return nil
	}
	l.describe()
	return l
}

// decode orders the blocks and reads their instructions.
func (p *Procedure) decode() error {
	p.blocks = make([]block, len(p.graph.Blocks))
	if len(p.blocks) == 0 {
		return nil
	}
	p.sortBlocks()
	for _, b := range p.order {
		span := p.graph.Blocks[b.id]
		code, err := p.nest.Binary.Code(inline.Range{Start: span.Start, End: span.End})
		if err != nil {
			return err
		}
		for addr := span.Start; len(code) > 0; {
			b.steps = append(b.steps, Step{Addr: addr})
			s := &b.steps[len(b.steps)-1]
			p.describer.Describe(&s.Instruction, code, addr)
			if s.Flow == isa.Call && p.nest.LoopOf(b.id) != nil {
				s.Writes.Integer &= p.writtenBy(s.Target) | isa.Flags.Set() | isa.GPR(linkRegister).Set()
			}
			addr, code = addr+uint64(s.Len), code[s.Len:]
		}
		if b.loop = p.loops[p.nest.LoopOf(b.id)]; b.loop != nil {
			b.loop.own = append(b.loop.own, b)
		}
		for l := b.loop; l != nil && l.header == nil; l = l.Outer {
			l.header = b
		}
	}
	return nil
}

func (p *Procedure) sortBlocks() {
	type visit struct {
		id   loops.BlockID
		next int
	}
	seen := make([]bool, len(p.blocks))
	seen[p.graph.Entry] = true
	for stack := []visit{{id: p.graph.Entry}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		succs := p.graph.Succs(top.id)
		if top.next == len(succs) {
			p.blocks[top.id].id = top.id
			p.order, stack = append(p.order, &p.blocks[top.id]), stack[:len(stack)-1]
			continue
		}
		top.next++
		if to := succs[len(succs)-top.next]; !seen[to] {
			seen[to], stack = true, append(stack, visit{id: to})
		}
	}
	slices.Reverse(p.order)
	for i, b := range p.order {
		b.rank = i + 1
	}
}

func (p *Procedure) steps() iter.Seq[*Step] { return stepsOf(p.order) }

func stepsOf(blocks []*block) iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, b := range blocks {
			for i := range b.steps {
				if !yield(&b.steps[i]) {
					return
				}
			}
		}
	}
}
