package dataflow

import (
	"iter"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Origins traces addresses back to the pointers that they are counted from, so that they can be
// compared with variables. The Values that it returns have each counter at its start.
type Origins struct {
	p      *Procedure
	starts map[symbolID]Value
	slots  map[Value]location
}

// Origins starts a trace.
func (p *Procedure) Origins() *Origins {
	o := &Origins{p: p, starts: map[symbolID]Value{}, slots: map[Value]location{}}
	for i, s := range p.frame.slots {
		o.slots[o.atStart(s.access.address).plus(s.within)] = firstSlot + location(i)
	}
	return o
}

func (o *Origins) atStart(v Value) Value {
	start := constant(v.offset)
	for _, t := range o.p.terms(v) {
		if _, known := o.starts[t.symbol]; !known {
			o.starts[t.symbol] = t.symbol.value() // ends a cycle
			o.starts[t.symbol] = o.symbolAtStart(t.symbol)
		}
		start = o.p.addTimes(start, o.starts[t.symbol], t.times)
	}
	return start
}

func (o *Origins) symbolAtStart(id symbolID) Value {
	p := o.p
	switch s := p.symbols[id]; {
	case s.kind == carried && (s.loop.changeOf(id.value()).Variation <= Linear || p.timesOf(o.atStart(s.args[1]), id) == 1):
		return o.atStart(s.args[0])
	case s.kind == sum:
		return p.add(o.atStart(s.args[0]), o.atStart(s.args[1]))
	case s.kind == loaded && s.bytes == 8:
		return o.word(o.atStart(s.args[0]))
	case s.kind == joined: // what all paths have in common, and id for the rest
		first, same := o.atStart(s.args[0]), true
		common := slices.Clone(p.terms(first))
		for _, arg := range s.args[1:] {
			if other := o.atStart(arg); p.timesOf(other, id) != 1 {
				common = slices.DeleteFunc(common, func(t term) bool { return p.timesOf(other, t.symbol) != t.times })
				same = same && other == first
			}
		}
		if same {
			return first
		}
		return p.add(Value{first.offset, p.formOf(common)}, id.value())
	}
	return id.value()
}

// word gives all loads of the eight bytes at an address one symbol.
func (o *Origins) word(address Value) Value {
	return o.p.symbolFor(symbolKey{kind: loaded, a: address, bytes: 8, version: -1})
}

// Start returns the first address of a stream.
func (o *Origins) Start(s *Stream) Value { return o.atStart(s.Steps[0].address) }

func (o *Origins) stateAt(l *Loop) *state {
	if l == nil {
		return o.p.order[0].in
	}
	return l.header.in
}

// Register returns a register plus an offset at a loop's header, or for nil at the procedure's entry.
func (o *Origins) Register(at *Loop, r isa.Reg, offset int64) Value {
	return o.atStart(o.stateAt(at).get(location(r)).Value).plus(offset)
}

// Stored returns the pointer that is stored at an address at the same point.
func (o *Origins) Stored(at *Loop, address Value) Value {
	if slot, ok := o.slots[address]; ok {
		return o.atStart(o.stateAt(at).get(slot).Value)
	}
	return o.word(address)
}

// An Offset is how far an address lies beyond a pointer.
type Offset struct {
	Bytes   int64 // the part that is constant
	Indexes int   // how many other terms it has
}

// Beyond reports whether an address is counted from base, and how. With the zero Value for base it splits the address itself.
func (o *Origins) Beyond(address, base Value) (Offset, bool) {
	p, terms := o.p, o.p.terms(base)
	return Offset{address.offset - base.offset, len(p.terms(address)) - len(terms)},
		slices.ContainsFunc(terms, func(t term) bool { return t.times == 1 }) &&
			!slices.ContainsFunc(terms, func(t term) bool { return p.timesOf(address, t.symbol) != t.times })
}

// Pointers yields the addresses of the words that an address may be counted from.
func (o *Origins) Pointers(address Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for _, t := range o.p.terms(address) {
			if s := o.p.symbols[t.symbol]; t.times == 1 && s.kind == loaded && s.bytes == 8 && !yield(s.args[0]) {
				return
			}
		}
	}
}

func (s *Stream) stepIn(l *Loop) Value {
	if l == s.loop {
		return s.step
	}
	return l.changeOf(s.loop.first(s.Steps[0].address)).step
}

// StridesIn returns by how many of its own strides a pass of an outer loop moves a stream, or 0 if by no whole number.
func (s *Stream) StridesIn(outer *Loop) int64 {
	p := s.loop.procedure
	moved := p.scale(s.stepIn(outer), int64(s.loop.Factor))
	times, own := moved.offset, s.step.offset
	if terms := p.terms(s.step); len(terms) > 0 {
		times, own = p.timesOf(moved, terms[0].symbol), terms[0].times
	}
	if own == 0 || p.scale(s.step, times/own) != moved {
		return 0
	}
	return abs(times / own)
}

// StrideWord returns the address of the eight bytes from which a stream's stride in its own
// loop or an outer one is worked out, as in the descriptor of a Fortran array.
func (o *Origins) StrideWord(s *Stream, in *Loop) (address Value, ok bool) {
	const mostSymbols = 32
	for queue, seen := []Value{s.stepIn(in)}, 0; len(queue) > 0 && seen < mostSymbols; queue = queue[1:] {
		for _, t := range o.p.terms(queue[0]) {
			if symbol := o.p.symbols[t.symbol]; symbol.kind != loaded {
				queue, seen = append(queue, symbol.args...), seen+1
			} else if symbol.bytes == 8 {
				return o.atStart(symbol.args[0]), true
			}
		}
	}
	return Value{}, false
}

// HasPointer reports whether an address has a term that may be a pointer, and not just indexes.
func (o *Origins) HasPointer(address Value) bool {
	return slices.ContainsFunc(o.p.terms(address), func(t term) bool {
		s := o.p.symbols[t.symbol]
		return t.times == 1 && (s.kind != loaded || s.bytes == 8)
	})
}

// SteadyStrideIn is StrideIn without what moves irregularly, such as the iteration at which a remainder starts.
func (s *Stream) SteadyStrideIn(outer *Loop) (v Variation, bytes int64) {
	c := outer.changeOf(s.loop.procedure.substitute(s.loop.first(s.Steps[0].address), func(id symbolID) (Value, bool) {
		return Value{}, outer.changeOf(id.value()).Variation == Irregular
	}))
	if bytes, constant := c.step.Constant(); c.Variation == Linear && constant {
		return Linear, bytes
	}
	return c.Variation, 0
}
