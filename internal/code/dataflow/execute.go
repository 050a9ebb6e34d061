package dataflow

import (
	"github.com/loopscope/loopscope/internal/code/isa"
)

// An assignment is one change that an instruction makes to a state.
type assignment struct {
	to location
	cell
}

// A machine runs instructions on Values.
type machine struct {
	*Procedure
	state    *state
	step     *Step
	memory   Value           // what the step loads
	pending  []assignment    // made once the step has read all its sources
	versions map[Value]int32 // by address: how many stores to it have been met
	calls    int32
}

func (m *machine) register(r isa.Reg) Value { return m.state.get(location(r)).Value }

func (m *machine) assign(r isa.Reg, v Value) {
	if r != isa.Zero {
		m.pending = append(m.pending, assignment{location(r), cell{Value: v}})
	}
}

func (m *machine) execute(s *Step) {
	m.step, m.pending = s, m.pending[:0]
	if s.Memory.Accessed() || s.Op == isa.OpAddress {
		s.address = m.address()
	}
	if s.Memory.Load {
		m.memory = m.load(0)
	}
	for i, source := range s.Sources {
		s.sources[i] = m.read(source)
	}
	if s.Flow == isa.Branch && !s.Reads.Has(isa.Flags) { // it tests a register itself
		s.result = s.sources[0]
	} else if s.Flow == isa.Branch {
		s.result = m.register(isa.Flags)
	} else {
		m.write()
	}
	for _, a := range m.pending {
		m.state.set(a.to, a.cell)
	}
	s.assignments = append(s.assignments[:0], m.pending...)
}

func (m *machine) address() Value {
	memory := &m.step.Memory
	address := m.add(m.register(memory.Base), m.read(memory.Index)).plus(memory.Disp)
	if memory.ThreadLocal {
		return m.add(address, m.threadBase)
	}
	return address
}

// load reads the step's memory, or the second half of a pair.
func (m *machine) load(half int) Value {
	s := m.step
	bytes := s.transferBytes()
	if slot := s.slots[half]; slot != 0 {
		c := m.state.get(slot)
		if c.bytes != 0 && c.bytes < bytes {
			return m.newSymbol(calculated, c.Value)
		}
		return c.Value
	}
	address := s.address.plus(int64(half) * int64(bytes))
	if s.Memory.Atomic {
		return m.newSymbol(unknown)
	}
	return m.symbolFor(symbolKey{kind: loaded, a: address, bytes: uint8(min(bytes, 8)), version: m.versions[address] + m.calls})
}

func (m *machine) store(half int, v Value) {
	s := m.step
	bytes := s.transferBytes()
	if s.slots[half] == 0 {
		m.versions[s.address.plus(int64(half)*int64(bytes))]++
		return
	}
	for other := range m.frame.overlapping(s.slots[half], bytes) {
		m.pending = append(m.pending, assignment{other, cell{Value: m.newSymbol(calculated, v)}})
	}
	m.pending = append(m.pending, assignment{s.slots[half], cell{v, bytes}})
}

func (m *machine) read(o isa.Operand) Value {
	var v Value
	switch o.Kind {
	case isa.Immediate:
		return constant(m.step.Imm)
	case isa.InMemory:
		return m.memory
	case isa.InRegister:
		v = m.register(o.Reg)
	}
	if o.High || o.Reg.IsGPR() && o.Bits < 32 && o.Signed {
		v = m.newSymbol(calculated, v)
	} else if o.Reg.IsGPR() && o.Bits < 32 {
		v = m.and(v, constant(1<<o.Bits-1))
	}
	return m.scale(v, 1<<o.Shift)
}

// write gives a Value to all that the step changes.
func (m *machine) write() {
	s := m.step
	if s.Flow.IsCall() {
		m.calls++
		s.result = m.newSymbol(unknown)
		for r := range s.Writes.All() {
			if r.IsGPR() {
				m.assign(r, m.newSymbol(unknown))
			} else {
				m.assign(r, s.result)
			}
		}
		return
	}
	result, exact := m.compute()
	if !exact && (s.Memory.Store || s.Writes != isa.Regs{}) {
		result = m.calculate()
	}
	s.result = result
	if s.Memory.Store {
		if m.store(0, result); s.Second != isa.Zero {
			m.store(1, m.register(s.Second))
		}
	}
	for r := range s.Writes.All() {
		switch memory := &s.Memory; {
		case r == s.Result.Reg, r == isa.Flags:
			m.assign(r, result)
		case r == s.Second:
			m.assign(r, m.load(1))
		case r == memory.Base && (memory.Step != 0 || memory.By != isa.Zero):
			m.assign(r, m.add(m.register(r), m.register(memory.By)).plus(memory.Step))
		default:
			m.assign(r, m.calculate())
		}
	}
}

// calculate makes a symbol for a result of which only the inputs are known.
func (m *machine) calculate() Value {
	s := m.step
	if s.Op == isa.OpUnknown || s.Op == isa.OpOther && !s.Memory.Load && s.Reads == (isa.Regs{}) {
		return m.newSymbol(unknown)
	}
	var args []Value
	for r := range s.Reads.All() {
		args = append(args, m.register(r))
	}
	if s.Memory.Load {
		args = append(args, m.memory)
	}
	v := m.newSymbol(calculated, args...)
	if s.Op >= isa.OpAdd && s.Op <= isa.OpArithmetic && (s.Float || s.Vector != isa.Scalar) {
		m.symbols[v.form].bytes = s.ElementBytes
	}
	return v
}

// compute returns the step's result where that is a copy, or integer arithmetic that we follow.
// The flags hold the number that they compare with zero.
func (m *machine) compute() (result Value, exact bool) {
	s := m.step
	a, b, c := s.sources[0], s.sources[1], s.sources[2]
	switch {
	case s.Op == isa.OpWhile:
		return m.subtract(a, b), true
	case s.Op == isa.OpMove && s.Mask == isa.Zero && !s.Result.Reg.IsGPR():
		return a, true
	case s.Result.Reg.IsGPR() && s.Result.Bits < 32, s.Op != isa.OpMove && (s.Float || s.Vector != isa.Scalar || s.Sources[0].Reg.IsVector()):
		return Value{}, false
	}
	switch s.Op {
	case isa.OpMove, isa.OpPage:
		result = a
	case isa.OpAddress:
		result = s.address
	case isa.OpAdd:
		result = m.add(a, b)
	case isa.OpSub, isa.OpCompare:
		result = m.subtract(a, b)
	case isa.OpMul:
		result = m.multiply(a, b)
	case isa.OpMulAdd:
		result = m.add(c, m.multiply(a, b))
	case isa.OpMulSub:
		result = m.subtract(c, m.multiply(a, b))
	case isa.OpAnd, isa.OpTest:
		result = m.and(a, b)
	case isa.OpOr: // clang adds to the counter of an unrolled loop in this way
		return a.plus(b.offset), b.form == 0 && uint64(b.offset) < maxFactor && a.offset&b.offset == 0 && m.isCounter(a)
	case isa.OpShiftLeft:
		return m.scale(a, 1<<(b.offset&63)), b.form == 0
	case isa.OpShiftRight:
		return m.symbolFor(symbolKey{kind: shifted, a: a, b: b}), true
	default:
		return Value{}, false
	}
	if s.Result.Bits == 32 && result.form == 0 {
		result.offset = int64(int32(result.offset))
	}
	return result, true
}

func (m *machine) isCounter(v Value) bool {
	terms := m.terms(v)
	return len(terms) == 1 && m.symbols[terms[0].symbol].kind == carried && m.symbols[terms[0].symbol].loop == m.at
}
