package unwind

import (
	"debug/elf"
	"encoding/binary"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/regnum"
)

// A Convention is what stepping needs to know of a processor. All are 64-bit and little-endian.
type Convention struct {
	SP, FP, Return int    // DWARF numbers
	pushesReturn   bool   // otherwise a call leaves it in register Return
	addressMask    uint64 // clears a pointer's signature
}

// ConventionOf returns a processor's convention, if its stacks can be stepped.
func ConventionOf(machine elf.Machine) (Convention, bool) {
	switch machine {
	case elf.EM_X86_64:
		return Convention{regnum.AMD64_Rsp, regnum.AMD64_Rbp, regnum.AMD64_Rip, true, 1<<64 - 1}, true
	case elf.EM_AARCH64:
		return Convention{regnum.ARM64_SP, regnum.ARM64_BP, regnum.ARM64_LR, false, 1<<48 - 1}, true
	}
	return Convention{}, false
}

// Address returns a code pointer without the signature that it may carry.
func (c Convention) Address(pointer uint64) uint64 { return pointer & c.addressMask }

// An Outcome is how a step ended.
type Outcome uint8

// The outcomes.
const (
	Stepped   Outcome = iota // to the caller
	Outermost                // there is no caller
	Lost                     // the caller cannot be found
)

const wordSize = 8

// A register's value may be unknown.
type register struct {
	value uint64
	known bool
}

// A Stepper walks from callee to caller over a copy of a thread's stack.
type Stepper struct {
	Convention
	PC uint64

	registers [registerCount]register
	next      [registerCount]register // by place in Rule.saved
	stack     []byte
	base      uint64 // the address of stack
	RanOut    bool   // the walk wanted more of the stack than there is
}

// Start begins a walk at pc, with the stack from sp upward and no other register known.
func (s *Stepper) Start(pc, sp uint64, stack []byte) {
	s.PC, s.base, s.stack, s.RanOut = pc, sp, stack, false
	clear(s.registers[:])
	s.Set(s.SP, sp)
}

// Set gives a register, by its DWARF number, a value.
func (s *Stepper) Set(number int, value uint64) { s.registers[number] = register{value, true} }

func (s *Stepper) load(addr uint64) register {
	if offset := addr - s.base; offset < uint64(len(s.stack)) && uint64(len(s.stack))-offset >= wordSize {
		return register{binary.LittleEndian.Uint64(s.stack[offset:]), true}
	}
	s.RanOut = s.RanOut || addr > s.base
	return register{}
}

func (s *Stepper) get(number uint64) register {
	if number < registerCount {
		return s.registers[number]
	}
	return register{}
}

// Step moves to the caller by the rule for the current frame.
func (s *Stepper) Step(rule *Rule) Outcome {
	if rule.returnRule == frame.RuleUndefined {
		return Outermost
	}
	cfa := s.frameAddress(rule)
	if !cfa.known {
		return Lost
	}
	for i := range rule.saved {
		s.next[i] = s.restored(&rule.saved[i], cfa.value)
	}
	sp := s.registers[s.SP].value
	s.registers[s.SP] = cfa
	for i := range rule.saved {
		s.registers[rule.saved[i].number] = s.next[i]
	}
	return s.arrive(rule.returnRegister, sp, rule.Signal)
}

// arrive takes the program counter from a register. Frames only go up the stack, so a walk ends.
func (s *Stepper) arrive(returnRegister int, calleeSP uint64, interrupted bool) Outcome {
	pc, sp := s.registers[returnRegister], s.registers[s.SP]
	pc.value = s.Address(pc.value)
	switch {
	case pc.known && pc.value == 0:
		return Outermost
	case !pc.known || !sp.known || sp.value < calleeSP || sp.value == calleeSP && pc.value == s.PC:
		return Lost
	}
	s.PC = pc.value
	if !interrupted {
		s.registers[returnRegister].known = false // the call overwrote the caller's own
	}
	return Stepped
}

func (s *Stepper) frameAddress(rule *Rule) (cfa register) {
	switch rule.cfa.Rule {
	case frame.RuleCFA:
		cfa = s.get(rule.cfa.Reg)
		cfa.value += uint64(rule.cfa.Offset)
	case frame.RuleExpression:
		cfa = s.evaluate(rule.cfa.Expression, register{})
	}
	return cfa
}

func (s *Stepper) restored(r *savedRegister, cfa uint64) register {
	switch r.Rule {
	case frame.RuleOffset:
		return s.loadSaved(r.number, cfa+uint64(r.Offset))
	case frame.RuleValOffset:
		return register{cfa + uint64(r.Offset), true}
	case frame.RuleRegister:
		return s.get(r.Reg)
	case frame.RuleExpression, frame.RuleValExpression:
		result := s.evaluate(r.Expression, register{cfa, true})
		if r.Rule == frame.RuleExpression && result.known {
			return s.loadSaved(r.number, result.value)
		}
		return result
	}
	return register{}
}

// loadSaved reads a register's slot. Compilers leave the rule standing through
// an epilogue, so a slot below the stack pointer is one that was popped already.
func (s *Stepper) loadSaved(number int, addr uint64) register {
	if addr < s.base && number != s.Return {
		return s.registers[number]
	}
	return s.load(addr)
}

// StepStub moves to the caller from code that has not touched the stack, such as a PLT stub.
func (s *Stepper) StepStub() Outcome {
	sp := s.registers[s.SP].value
	if s.pushesReturn {
		s.registers[s.Return] = s.load(sp)
		s.Set(s.SP, sp+wordSize)
	}
	return s.arrive(s.Return, sp, false)
}

// StepFramePointer moves to the caller from code that has no rules, trusting it to keep a frame pointer.
func (s *Stepper) StepFramePointer() Outcome {
	sp, fp := s.registers[s.SP].value, s.registers[s.FP]
	returnAddress := s.load(fp.value + wordSize)
	if !fp.known || fp.value < sp || fp.value%wordSize != 0 || returnAddress.value == 0 {
		return Lost
	}
	clear(s.registers[:])
	s.registers[s.FP], s.registers[s.Return] = s.load(fp.value), returnAddress
	s.Set(s.SP, fp.value+2*wordSize)
	return s.arrive(s.Return, sp, false)
}

// Get returns a register of the current frame, by its DWARF number.
func (s *Stepper) Get(number int) (value uint64, known bool) {
	return s.registers[number].value, s.registers[number].known
}
