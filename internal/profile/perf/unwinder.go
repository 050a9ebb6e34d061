package perf

import (
	"bytes"
	"debug/elf"
	"math/bits"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/regnum"

	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/profile"
)

// maxUnwoundFrames is more than perf's largest dump, of 64 KiB, can hold.
const maxUnwoundFrames = 1 << 13

// A processor says what perf's register numbers mean.
type processor struct {
	machine   elf.Machine
	pc, sp    int
	sigreturn []byte // the instructions that end a signal handler
	dwarf     []int  // by perf's number; -1 for one that no rule reads
}

func amd64() *processor {
	return &processor{elf.EM_X86_64, 8, 7, []byte{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}, []int{
		regnum.AMD64_Rax, regnum.AMD64_Rbx, regnum.AMD64_Rcx, regnum.AMD64_Rdx,
		regnum.AMD64_Rsi, regnum.AMD64_Rdi, regnum.AMD64_Rbp, regnum.AMD64_Rsp,
		-1, -1, -1, -1, -1, -1, -1, -1, // the program counter, flags and segments
		regnum.AMD64_R8, regnum.AMD64_R9, regnum.AMD64_R10, regnum.AMD64_R11,
		regnum.AMD64_R12, regnum.AMD64_R13, regnum.AMD64_R14, regnum.AMD64_R15,
	}}
}

func arm64() *processor {
	const vectorLength = 46
	p := &processor{elf.EM_AARCH64, regnum.ARM64_PC, regnum.ARM64_SP, []byte{0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4}, nil}
	for number := range vectorLength + 1 { // perf's numbers are DWARF's
		p.dwarf = append(p.dwarf, number)
	}
	return p
}

type unwinder struct {
	processor *processor // nil if its stack dumps cannot be unwound
	isPOWER   bool
	stepper   unwind.Stepper
}

func (s *session) startUnwinder() {
	// A file that has lost its header still shows the registers that perf asked for.
	const amd64Registers, arm64Registers = 0xff0fff, 1<<33 - 1
	var asked uint64
	for _, a := range s.attrs {
		asked |= a.userRegs
	}
	switch {
	case s.arch == "x86_64", s.arch == "" && asked == amd64Registers:
		s.processor = amd64()
	case s.arch == "aarch64", s.arch == "arm64", s.arch == "" && asked&^(1<<46) == arm64Registers:
		s.processor = arm64()
	default:
		s.isPOWER = strings.HasPrefix(s.arch, "ppc64")
		return
	}
	s.stepper.Convention, _ = unwind.ConventionOf(s.processor.machine)
}

// addUnwoundCallers walks a sample's copy of its stack.
func (s *session) addUnwoundCallers(sm *sample, in *image) (whole bool) {
	if !s.startStepper(sm) {
		return false
	}
	p, interrupted := s.place(in, sm.time, s.stepper.PC), true
	for range maxUnwoundFrames {
		step := s.stepAt(p)
		if outcome := step.take(&s.stepper, interrupted); outcome != unwind.Stepped {
			return outcome == unwind.Outermost
		}
		if interrupted = step.isSignal(); interrupted {
			p = s.place(in, sm.time, s.stepper.PC)
		} else {
			p = s.caller(in, sm.time, s.stepper.PC)
		}
		if p.file == nil {
			return false
		}
		s.frames = append(s.frames, p.frame)
	}
	return false
}

func (s *session) startStepper(sm *sample) bool {
	if sm.abi == 0 {
		return false
	}
	if s.processor == nil || sm.abi&abi64 == 0 {
		if !s.tally.foreignDump {
			s.tally.foreignDump = true
			s.b.Warn("only the stack dumps of x86-64 and AArch64 can be unwound: record with --call-graph fp")
		}
		return false
	}
	pc, hasPC := sm.register(s.processor.pc)
	sp, hasSP := sm.register(s.processor.sp)
	s.stepper.Start(pc, sp, sm.stack)
	for i, present := 0, sm.attr.userRegs; present != 0; i, present = i+1, present&(present-1) {
		if number := bits.TrailingZeros64(present); number < len(s.processor.dwarf) && s.processor.dwarf[number] >= 0 {
			s.stepper.Set(s.processor.dwarf[number], sm.regs.at(i))
		}
	}
	return hasPC && hasSP
}

func (s *session) stepAt(p *place) *step {
	if p.step == nil {
		p.step = s.findStep(p.mapping, p.addr)
	}
	return p.step
}

func (s *session) findStep(m mapping, addr uint64) *step {
	switch {
	case m.file == nil:
		return &step{way: noWay}
	case m.file.module.Kind == profile.Generated:
		return &step{way: byFramePointer}
	case s.object(m.file) == nil:
		return &step{way: noWay}
	case m.file.table == nil:
		m.file.table = s.unwindTable(m.file.object)
	}
	return m.file.table.stepAt(addr - m.Bias)
}

// endsSignal reports whether the code at an address is the system call that ends a signal handler.
func (s *session) endsSignal(m mapping, addr uint64) bool {
	if m.file == nil || s.processor == nil || s.object(m.file) == nil {
		return false
	}
	image, offset := m.file.object.Bytes(), addr-m.Bias
	return offset < uint64(len(image)) && bytes.HasPrefix(image[offset:], s.processor.sigreturn)
}

// addChainCallers adds the return addresses that frame pointers led to. Where
// calls leave the return address in a register, a procedure need not store
// it, and only its unwind rule tells whether it has.
func (s *session) addChainCallers(sm *sample, in *image, pc uint64, returns words) {
	switch {
	case s.isPOWER && returns.len() > 1:
		// The kernel lists the link register, and then what the callers' frames hold.
		switch rule := s.stepAt(s.place(in, sm.time, pc)).rule; {
		case rule == nil || !rule.HasFrame():
		case rule.SavesReturn():
			returns = returns.from(1)
		default: // the first slot is not written yet
			s.addCallers(in, sm.time, returns.before(1))
			returns = returns.from(2)
		}
	case s.processor != nil && s.processor.machine == elf.EM_AARCH64:
		link, recorded := sm.register(regnum.ARM64_LR)
		if link = s.stepper.Address(link); !recorded || returns.len() > 0 && returns.at(0) == link {
			break
		}
		if step := s.stepAt(s.place(in, sm.time, pc)); step.way == asStub || step.rule != nil && step.rule.ReturnsByRegister() {
			s.frames = append(s.frames, s.caller(in, sm.time, link).frame)
		}
	}
	s.addCallers(in, sm.time, returns)
}
