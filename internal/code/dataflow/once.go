package dataflow

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A Frequency says how often each pass of a loop, or each call of a procedure, runs some code.
type Frequency uint8

// The frequencies. What is reached in several steps has the greatest of theirs.
const (
	Once        Frequency = iota
	OnceOrNever           // which of the two is settled before the outermost loop starts
	Varying
)

// Entered says how often a pass of the loop around this one, or a call of the procedure if
// there is none, runs the source loop. A test that skips it for having no trips does not count.
func (l *Loop) Entered() Frequency {
	var entries []*block
	for _, version := range l.Versions {
		if v := l.procedure.loops[version]; v.header != nil {
			entries = append(entries, v.header)
		}
	}
	return l.procedure.reached(entries, l.Outer, l.countInputs())
}

// Calls says how often a pass of the loop around a call, or a call of the procedure if there is none, so reaches callee.
func (p *Procedure) Calls(addr uint64, callee *Procedure) Frequency {
	b, i := p.stepAt(addr)
	if b == nil || !b.steps[i].Flow.IsCall() {
		return Varying
	}
	call, f := &b.steps[i], p.reached([]*block{b}, b.loop, nil)
	switch name := p.nest.Binary.CalleeName(call.Target); {
	case call.Target == callee.nest.Proc.Entry || name != "" && name == callee.nest.Proc.LinkName:
		return f
	case call.Flow == isa.Call || name != "": // it went through a tail call
		return Varying
	case b.loop != nil && b.loop.outermost().Source(call, 0) == Fixed:
		return max(f, OnceOrNever)
	case b.loop == nil && call.sources[0].form > 0 && call.sources[0].form < p.threadBase.form: // an argument, as in GOMP_parallel
		return max(f, OnceOrNever)
	}
	return Varying
}

func (l *Loop) outermost() *Loop {
	for l.Outer != nil {
		l = l.Outer
	}
	return l
}

// reached says how often a pass of around, which may be nil, reaches one of some blocks, whatever the branches on counts do.
func (p *Procedure) reached(targets []*block, around *Loop, counts map[Value]bool) (f Frequency) {
	leads := map[*block]bool{}
	for _, b := range targets {
		leads[b] = true
	}
	before := slices.Clone(targets)
	for i := 0; i < len(before); i++ {
		for _, id := range p.graph.Preds(before[i].id) {
			if from := &p.blocks[id]; from.rank != 0 && !from.opensPass(before[i]) && !leads[from] && (around == nil || around.holds(from.loop)) {
				leads[from], before = true, append(before, from)
			}
		}
	}
	for _, b := range before[len(targets):] {
		for _, to := range p.successors(b) {
			test, _, branches := p.condition(b, to)
			switch {
			case b.loop != around && slices.ContainsFunc(targets, func(t *block) bool { return t.loop != around && t.loop.holds(b.loop) }):
			case !b.opensPass(to) && leads[to], to.rank <= b.rank && commonLoop(b.loop, to.loop) != around:
			case around != nil && !around.holds(to.loop), !branches && b.endsInCall(), p.isDeadEnd(to):
			case branches && p.usesAny(test, counts):
			case branches && around != nil && around.outermost().changeOf(test).Variation == Fixed:
				f = OnceOrNever
			default:
				return Varying
			}
		}
	}
	return f
}

// countInputs returns what the counts of a loop and of those inside it are worked out from.
func (l *Loop) countInputs() map[Value]bool {
	inputs := map[Value]bool{}
	for _, version := range l.Versions {
		for part := range l.procedure.loops[version].andInner() {
			if part = l.procedure.Loop(part.Loop); part != nil && part.Counter != nil {
				l.procedure.addInputs(inputs, part.Counter.first, inputDepth)
			}
		}
	}
	return inputs
}

func (p *Procedure) usesAny(v Value, inputs map[Value]bool) bool {
	used := map[Value]bool{}
	p.addInputs(used, v, inputDepth)
	for input := range used {
		if inputs[input] {
			return true
		}
	}
	return false
}

const inputDepth = 4

// addInputs adds the symbols that a Value is made from. A load stands for all loads of its address.
func (p *Procedure) addInputs(inputs map[Value]bool, v Value, depth int) {
	for _, t := range p.terms(v) {
		s := p.symbols[t.symbol]
		if inputs[t.symbol.value()] = true; s.kind == loaded {
			inputs[s.args[0].plus(1<<62)] = true
		} else if depth > 0 {
			for _, arg := range s.args[:min(len(s.args), 3)] {
				p.addInputs(inputs, arg, depth-1)
			}
		}
	}
}
