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
	"cmp"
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
	expanded   map[symbolID]Value
}

type block struct {
	id      loops.BlockID
	rank    int // in Procedure.order, from 1; 0 if it is not reached
	loop    *Loop
	steps   []Step
	in, out *state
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
		loops: map[*nest.Loop]*Loop{}, solvers: map[pointKey]*solver{}, expanded: map[symbolID]Value{}}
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
	p.run()
	p.findSlots()
	p.run()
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

// A carry is a location that a cycle through a block may change.
type carry struct {
	at     *block
	where  location
	symbol symbolID
}

// run gives every block its states, with the slots that are known so far.
func (p *Procedure) run() {
	p.algebra = newAlgebra()
	for _, l := range p.loops {
		l.symbols, l.written = nil, nil
	}
	locations := firstSlot + location(len(p.frame.slots))
	entry := newState(int(locations))
	for l := location(1); l < locations; l++ {
		entry.set(l, cell{Value: p.newSymbol(unknown)})
	}
	p.stackBase, p.threadBase = entry.get(location(p.convention.Stack)).Value, p.newSymbol(unknown)
	m := machine{Procedure: p, versions: map[Value]int32{}}
	var carries []carry
	for _, b := range p.order {
		carries = p.enter(b, entry, carries)
		m.state, p.at = b.in.clone(), b.loop
		for i := range b.steps {
			m.execute(&b.steps[i])
		}
		b.out = m.state
	}
	for _, c := range carries {
		p.closeCarry(c)
	}
	p.at = nil
}

// enter works out the state at the start of a block, and appends what its back edges carry.
func (p *Procedure) enter(b *block, entry *state, carries []carry) []carry {
	var states []*state
	var cycles []*Loop
	if b.rank == 1 {
		states = append(states, entry)
	}
	for _, id := range p.graph.Preds(b.id) {
		if from := &p.blocks[id]; from.rank >= b.rank {
			cycles = append(cycles, commonLoop(from.loop, b.loop))
		} else if from.rank != 0 {
			states = append(states, p.along(from, b))
		}
	}
	if p.at = b.loop; b.loop != nil && b.loop.header == b {
		p.at = b.loop.Outer // the ways into a loop meet before it
	}
	b.in, p.at = p.join(states), b.loop
	if len(cycles) == 0 {
		return carries
	}
	outermost := slices.MinFunc(cycles, func(a, b *Loop) int { return cmp.Compare(a.depth(), b.depth()) })
	for _, where := range p.writtenIn(outermost) {
		v := b.in.get(where).Value
		if !b.reopensPass(outermost, where) {
			v = p.newSymbol(carried, v)
			if b.loop == nil || b.loop.header != b {
				p.symbols[v.form].kind = joined
			}
			b.in.set(where, cell{Value: v})
		}
		carries = append(carries, carry{b, where, symbolID(v.form)})
	}
	return carries
}

// reopensPass reports whether b is a further header of a loop, up to which a location is as it was at the
// first. Jump threading makes such headers: a pass that starts there only skips some tests.
func (b *block) reopensPass(l *Loop, where location) bool {
	return l != nil && l == b.loop && l.header != b && l.header.in.get(where) == b.in.get(where) && l.carries(b.in.get(where).Value)
}

func (l *Loop) carries(v Value) bool {
	return v.form > 0 && v.offset == 0 && l.procedure.symbols[v.form].loop == l
}

// closeCarry notes what a pass leaves for the next.
func (p *Procedure) closeCarry(c carry) {
	s := &p.symbols[c.symbol]
	for _, id := range p.graph.Preds(c.at.id) {
		if from := &p.blocks[id]; from.rank >= c.at.rank {
			if v := from.out.get(c.where).Value; !slices.Contains(s.args[1:min(len(s.args), 3)], v) {
				s.args = append(s.args, v)
			}
			if commonLoop(from.loop, c.at.loop) != c.at.loop {
				s.kind = joined
			}
		}
	}
	if len(s.args) != 2 {
		s.kind = joined
	}
}

// along returns the state on an edge. A loop that ends when a counter meets its limit
// leaves the counter at that limit, from which an outer loop often goes on.
func (p *Procedure) along(from, to *block) *state {
	test, cond, ok := p.condition(from, to)
	if !ok || cond != isa.Equal || from.loop == nil || from.loop.holds(to.loop) {
		return from.out
	}
	for _, t := range slices.Backward(p.terms(test)) {
		if s := &p.symbols[t.symbol]; s.kind == carried && s.loop == from.loop && abs(t.times) == 1 {
			p.at = from.loop
			limit, after := p.addTimes(t.symbol.value(), test, -t.times), from.out.clone()
			for r := location(1); r < location(isa.Flags); r++ {
				v := after.get(r).Value
				after.set(r, cell{Value: p.substitute(v, func(s symbolID) (Value, bool) { return limit, s == t.symbol })})
			}
			return after
		}
	}
	return from.out
}

// condition says how a Value compares with zero when a branch goes from one block to another.
func (p *Procedure) condition(from, to *block) (test Value, cond isa.Cond, ok bool) {
	if len(from.steps) == 0 {
		return Value{}, 0, false
	}
	last := &from.steps[len(from.steps)-1]
	return last.result, last.Cond.NotIf(last.Target != p.graph.Blocks[to.id].Start), last.Flow == isa.Branch
}

// writtenIn lists the locations that a loop may change; for nil, all that the procedure may.
// The stack pointer is left out, since each pass leaves it as it was.
func (p *Procedure) writtenIn(l *Loop) []location {
	if l != nil && l.written != nil {
		return l.written
	}
	blocks, written := p.order, []location{}
	if l != nil {
		blocks = l.own
		for _, inner := range l.inner {
			written = append(written, p.writtenIn(inner)...)
		}
	}
	var registers isa.Regs
	for s := range stepsOf(blocks) {
		registers = registers.Union(s.Writes)
		for _, slot := range s.slots {
			if slot != 0 && s.Memory.Store {
				written = slices.AppendSeq(append(written, slot), p.frame.overlapping(slot, s.transferBytes()))
			}
		}
	}
	for r := range registers.All() {
		if r != p.convention.Stack {
			written = append(written, location(r))
		}
	}
	slices.Sort(written)
	if written = slices.Compact(written); l != nil {
		l.written = written
	}
	return written
}
