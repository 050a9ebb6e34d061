package perf

import (
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/callers"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

func (s *session) startWalker() {
	arch := s.Arch
	if arch == "" { // a file that has lost its header still shows the registers that perf asked for
		var asked uint64
		for _, a := range s.Attrs {
			asked |= a.UserRegs
		}
		switch asked &^ (1 << callers.ARM64VectorLength) {
		case callers.AMD64Registers:
			arch = "x86_64"
		case callers.ARM64Registers:
			arch = "aarch64"
		}
	}
	if processor := callers.ProcessorNamed(arch); processor != nil {
		s.walker = callers.NewWalker(processor)
		s.walker.KeepRegisters = s.options.Registers
	}
}

// addUnwoundCallers walks a sample's copy of its stack.
func (s *session) addUnwoundCallers(sm *perfdata.Sample, in *image) (whole bool) {
	if sm.ABI == 0 {
		return false
	}
	if s.walker == nil || sm.ABI&perfdata.ABI64 == 0 {
		if !s.tally.foreignDump {
			s.tally.foreignDump = true
			s.b.Warn("only the stack dumps of x86-64 and AArch64 can be unwound: record with --call-graph fp")
		}
		return false
	}
	pc, ok := s.walker.Start(sm)
	s.walked = s.position
	return ok && s.walker.Walk(s.stepAt(s.resolve(in, sm.Time, pc)), func(pc uint64, interrupted bool) *callers.Step {
		var p *resolvedAddress
		if interrupted {
			p = s.resolve(in, sm.Time, pc)
		} else {
			p = s.caller(in, sm.Time, pc)
		}
		if p.file == nil {
			return nil
		}
		s.frames = append(s.frames, p.frame)
		return s.stepAt(p)
	})
}

func (s *session) stepAt(p *resolvedAddress) *callers.Step {
	if p.step == nil {
		p.step = s.findStep(p.mapping, p.addr)
	}
	return p.step
}

func (s *session) findStep(m mapping, addr uint64) *callers.Step {
	switch {
	case m.file != nil && m.file.module.Kind == profile.Generated:
		return callers.Generated()
	case m.file == nil || s.object(m.file) == nil:
		return callers.Unknown()
	case m.file.table == nil:
		m.file.table = s.tables.Value(m.file.object, func() *callers.Table { return callers.NewTable(m.file.object) })
	}
	return m.file.table.StepAt(addr - m.Bias)
}

// endsSignal reports whether the code at an address is the system call that ends a signal handler.
func (s *session) endsSignal(m mapping, addr uint64) bool {
	return m.file != nil && s.walker != nil && s.object(m.file) != nil && s.walker.EndsSignal(m.file.object, addr-m.Bias)
}

// userRegisters returns those of the sample at hand, whose frames were just found, if a consumer wants them.
func (s *session) userRegisters(sm *perfdata.Sample) *profile.Registers {
	if !s.options.Registers || s.walker == nil || sm.ABI&perfdata.ABI64 == 0 {
		return nil
	}
	if s.walked == s.position {
		return s.walker.Registers()
	}
	if s.registers[0] = s.walker.General(sm); s.isOurs() {
		sm.ReadFrames(&s.registers)
	}
	return &s.registers[0]
}
