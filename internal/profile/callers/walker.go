package callers

import (
	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// maxFrames is more than the kernel's largest dump, of 64 KiB, can hold.
const maxFrames = 1 << 13

// A Walker walks the stacks of one sample after another.
type Walker struct {
	*Processor
	stepper  unwind.Stepper
	stack    profile.Memory
	frameEnd uint64 // of the innermost frame, or 0 if unknown
}

// NewWalker returns a Walker.
func NewWalker(p *Processor) *Walker {
	return &Walker{Processor: p, stepper: unwind.Stepper{Convention: p.Convention}}
}

// Start takes a sample's registers and stack, and returns where the thread was in its own code.
func (w *Walker) Start(s *perfdata.Sample) (pc uint64, ok bool) {
	pc, hasPC := s.Register(w.PerfPC)
	sp, hasSP := s.Register(w.PerfSP)
	w.stepper.Start(pc, sp, s.Stack)
	for number, value := range w.registers(s) {
		w.stepper.Set(number, value)
	}
	w.stack, w.frameEnd = profile.Memory{Start: sp, Bytes: s.Stack}, 0
	return pc, hasPC && hasSP && s.ABI&perfdata.ABI64 != 0
}

// Walk takes the step of the innermost frame, and then calls enter for each caller: with a
// return address, or with the address at which a signal interrupted it. enter returns the
// step for that frame, or nil if there is no code. Walk reports whether it reached the outermost.
func (w *Walker) Walk(step *Step, enter func(pc uint64, interrupted bool) *Step) (whole bool) {
	interrupted := true
	for depth := 0; depth < maxFrames && step != nil; depth++ {
		if outcome := step.take(&w.stepper, interrupted); outcome != unwind.Stepped {
			return outcome == unwind.Outermost
		}
		if depth == 0 {
			w.frameEnd = w.stepper.StackPointer()
		}
		interrupted = step.IsSignal()
		step = enter(w.stepper.PC, interrupted)
	}
	return false
}

// Slots returns the two ends of the innermost frame of the last walk. Spilled values lie
// near the stack pointer or, below arrays of variable size, near the frame's other end.
func (w *Walker) Slots() (slots [2]profile.Memory) {
	const nearPointer, nearEnd, arguments = 1024, 512, 64
	size, available := uint64(nearPointer), uint64(len(w.stack.Bytes))
	if w.frameEnd != 0 {
		size = w.frameEnd - w.stack.Start + arguments
	}
	part := func(from, to uint64) profile.Memory {
		return profile.Memory{Start: w.stack.Start + from, Bytes: w.stack.Bytes[min(from, available):min(to, available)]}
	}
	if size <= nearPointer+nearEnd {
		return [2]profile.Memory{part(0, size)}
	}
	return [2]profile.Memory{part(0, nearPointer), part(size-nearEnd, size)}
}

// General returns the general registers of a sample, without stack slots.
func (p *Processor) General(s *perfdata.Sample) (r profile.Registers) {
	r.PC, _ = s.Register(p.PerfPC)
	for number, value := range p.registers(s) {
		if number < len(r.Values) {
			r.Values[number] = value
			r.Known |= 1 << number
		}
	}
	return r
}
