package dataflow

import (
	"math"
	"sort"

	"github.com/loopscope/loopscope/internal/profile"
)

// A Point is a procedure stopped at an instruction, with the registers of a sample.
// It finds the number that a Value then has, by solving for it in what the registers and slots hold.
type Point struct {
	*solver
	registers *profile.Registers
}

// A pointKey tells apart the samples that need solvers of their own.
type pointKey struct {
	step  *Step
	known uint32
	slots bool
}

// At returns the point before the instruction that holds an address. For a caller that is the call.
func (p *Procedure) At(addr uint64, registers *profile.Registers) (Point, bool) {
	b, i := p.stepAt(addr)
	if b == nil {
		return Point{}, false
	}
	key := pointKey{&b.steps[i], registers.Known, len(registers.Slots[0].Bytes) > 0}
	if p.solvers[key] == nil {
		p.solvers[key] = p.newSolver(b, i, registers)
	}
	return Point{p.solvers[key], registers}, true
}

func (p *Procedure) stepAt(addr uint64) (*block, int) {
	id, ok := p.graph.BlockAt(addr)
	if !ok || p.blocks[id].rank == 0 {
		return nil, 0
	}
	b := &p.blocks[id]
	return b, sort.Search(len(b.steps), func(i int) bool { return b.steps[i].Addr > addr }) - 1
}

// A reading is a number that a sample gives: a register, a slot, or a function of other readings.
type reading struct {
	kind     symbolKind // unknown for a register
	register int        // by DWARF's number
	bytes    uint8      // of a load
	args     [2]*formula
	less     int64 // is taken from it
}

// An equation says that a sum of symbols equals a sum of readings, which the terms of right number.
type equation struct{ left, right []term }

// A formula gives a Value as a sum of readings, divided and then shifted.
type formula struct {
	readings        []term
	divisor, offset int64
}

// A solver keeps the equations of one point in echelon form.
type solver struct {
	*Procedure
	inRegisters []held // with DWARF's numbers
	readings    []reading
	equations   map[symbolID]equation // by their last symbol
	formulas    map[Value]*formula    // nil for what cannot be solved
}

func (p *Procedure) newSolver(b *block, before int, sample *profile.Registers) *solver {
	now := b.in.clone()
	for i := range before {
		for _, a := range b.steps[i].assignments {
			now.set(a.to, a.cell)
		}
	}
	s := &solver{Procedure: p, equations: map[symbolID]equation{}, formulas: map[Value]*formula{}}
	for number := range sample.Values {
		if r := p.describer.FromDWARF(uint64(number)); r.IsGPR() && sample.Known>>number&1 != 0 {
			s.learn(now.get(location(r)).Value, reading{register: number})
			s.inRegisters = append(s.inRegisters, held{now.get(location(r)).Value, uint64(number)})
		}
	}
	at := Point{s, sample}
	for i, slot := range p.frame.slots {
		address, bytes := slot.access.address.plus(slot.within), uint8(min(slot.fewest, 8))
		v, base := now.get(firstSlot+location(i)).Value, s.solve(Value{form: address.form})
		if v.form == 0 || bytes < 4 || base == nil || v.form > 0 && p.symbols[v.form].kind == calculated && p.symbols[v.form].bytes != 0 {
			continue // it holds no count
		}
		content := reading{kind: loaded, bytes: bytes, args: [2]*formula{{base.readings, base.divisor, base.offset + address.offset}}}
		if _, kept := at.read(&content); kept {
			s.learn(v, content)
		}
	}
	clear(s.formulas) // more may be known now
	return s
}

// learn adds the equation that a reading equals a Value.
func (s *solver) learn(v Value, r reading) {
	v = s.expand(v)
	r.less = v.offset
	e := equation{s.terms(v), []term{{symbolID(len(s.readings)), 1}}}
	for len(e.left) > 0 {
		last := e.left[len(e.left)-1].symbol
		known, ok := s.equations[last]
		if !ok {
			s.readings, s.equations[last] = append(s.readings, r), e
			return
		}
		e, _ = eliminate(e, known)
	}
}

// eliminate removes the last symbol of e by another equation that ends with it. It returns what e was multiplied by.
func eliminate(e, by equation) (equation, int64) {
	have, pivot := e.left[len(e.left)-1].times, by.left[len(by.left)-1].times
	common := gcd(have, pivot)
	combine := func(a, b []term) []term {
		return mergeTerms(nil, mergeTerms(nil, nil, a, pivot/common), b, -have/common)
	}
	return equation{combine(e.left, by.left), combine(e.right, by.right)}, pivot / common
}

// solve returns the formula of a Value, or nil.
func (s *solver) solve(v Value) *formula {
	f, tried := s.formulas[v]
	if tried {
		return f
	}
	s.formulas[v] = nil
	expanded := s.expand(v)
	e, divisor := equation{left: s.terms(expanded)}, int64(1)
	for len(e.left) > 0 {
		last := e.left[len(e.left)-1].symbol
		if _, known := s.equations[last]; !known && !s.derive(last) {
			return nil
		}
		var times int64
		e, times = eliminate(e, s.equations[last])
		if divisor *= times; divisor == 0 {
			return nil
		}
	}
	s.formulas[v] = &formula{e.right, -divisor, expanded.offset}
	return s.formulas[v]
}

// derive tries to work out a symbol that no register holds from its arguments.
func (s *solver) derive(id symbolID) bool {
	symbol := s.symbols[id]
	r := reading{kind: symbol.kind, bytes: symbol.bytes}
	if symbol.kind < loaded || symbol.kind == calculated || symbol.kind == loaded && symbol.bytes < 4 {
		return false
	}
	for i := range r.args {
		if r.args[i] = s.solve(symbol.args[i]); r.args[i] == nil {
			return false
		}
	}
	if _, known := s.equations[id]; !known {
		s.equations[id] = equation{[]term{{id, 1}}, []term{{symbolID(len(s.readings)), 1}}}
		s.readings = append(s.readings, r)
	}
	return true
}

// expand writes each counter that has a constant step as its start and the passes done,
// which ties the counters of a loop to each other.
func (p *Procedure) expand(v Value) Value {
	return p.substitute(v, func(id symbolID) (Value, bool) {
		s := p.symbols[id]
		if s.kind != carried {
			return Value{}, false
		}
		expanded, known := p.expanded[id]
		if !known {
			expanded = id.value()
			if step, ok := p.subtract(s.args[1], expanded).Constant(); ok {
				expanded = p.addTimes(p.expand(s.args[0]), s.loop.passesDone(), step)
			}
			p.expanded[id] = expanded
		}
		return expanded, true
	})
}

// passesDone returns a symbol for the number of passes that have ended since the loop was entered.
func (l *Loop) passesDone() Value {
	if l.done.form == 0 {
		l.done = l.procedure.newSymbol(unknown)
	}
	return l.done
}

func (at Point) value(v Value) (int64, bool) { return at.apply(at.solve(v)) }

func (at Point) apply(f *formula) (int64, bool) {
	if f == nil {
		return 0, false
	}
	total, narrow := int64(0), false
	for _, t := range f.readings {
		r := &at.readings[t.symbol]
		number, ok := at.read(r)
		if !ok {
			return 0, false
		}
		// A 32-bit number may be negative, or the low half of a wider one. Sums of such are right in their low halves.
		narrow = narrow || r.bytes == 4 || number > math.MaxInt32 && number <= math.MaxUint32
		total += t.times * (number - r.less)
	}
	if narrow && abs(total) <= 1<<40 {
		total = int64(int32(total))
	}
	return total/f.divisor + f.offset, total%f.divisor == 0
}

func (at Point) read(r *reading) (int64, bool) {
	if r.kind == unknown {
		number, ok := at.registers.Get(r.register)
		return int64(number), ok
	}
	a, ok := at.apply(r.args[0])
	if r.kind == loaded {
		number, kept := at.registers.Load(uint64(a), int(r.bytes))
		if r.bytes == 4 {
			return int64(int32(number)), ok && kept
		}
		return int64(number), ok && kept
	}
	b, known := at.apply(r.args[1])
	switch ok = ok && known; r.kind {
	case sum:
		return a + b, ok
	case product:
		return a * b, ok
	case masked:
		return a & b, ok
	}
	return a >> (b & 63), ok
}
