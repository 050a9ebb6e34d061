package callers

import (
	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// maxFrames is as many as a record can list.
const maxFrames = 7000

// A Walker walks the stacks of one sample after another.
type Walker struct {
	*Processor
	KeepRegisters bool // of the innermost frames; see Registers
	// VectorLength stands in for ARM64VectorLength where a sample lacks that register. It counts 64-bit words; 0 is unknown.
	VectorLength uint64

	stepper unwind.Stepper
	stack   profile.Memory
	frames  profile.Frames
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
	if w.VectorLength != 0 {
		w.stepper.Set(ARM64VectorLength, w.VectorLength)
	}
	for number, value := range w.registers(s) {
		w.stepper.Set(number, value)
	}
	if w.stack = (profile.Memory{Start: sp, Bytes: s.Stack}); w.KeepRegisters {
		w.frames[0] = w.General(s)
		w.frames[0].Slots = w.slots(sp, 0)
	}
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
		interrupted = step.IsSignal()
		if step = enter(w.stepper.PC, interrupted); w.KeepRegisters && depth < len(w.frames) {
			w.keepFrame(depth, step != nil)
		}
	}
	return false
}

// RanOut reports whether the last walk wanted more of the stack than its sample has.
func (w *Walker) RanOut() bool { return w.stepper.RanOut }

// Registers returns those of the innermost frames of the last walk. They point into its sample.
func (w *Walker) Registers() *profile.Registers { return &w.frames[0] }

// keepFrame completes a frame whose end was just found, and starts on its caller's.
func (w *Walker) keepFrame(depth int, hasCaller bool) {
	frame := &w.frames[depth]
	end, _ := w.stepper.Get(w.SP)
	frame.Slots = w.slots(frame.Values[w.SP], end)
	if !hasCaller || depth+1 == len(w.frames) {
		return
	}
	frame.Caller = &w.frames[depth+1]
	*frame.Caller = profile.Registers{PC: w.stepper.PC, Slots: w.slots(end, 0)}
	for _, number := range w.preserved {
		if value, known := w.stepper.Get(number); known {
			frame.Caller.Set(number, value)
		}
	}
}

// slots returns the two ends of a frame; end is 0 if unknown. Spilled values lie near
// the stack pointer or, below arrays of variable size, near the frame's other end.
func (w *Walker) slots(sp, end uint64) [2]profile.Memory {
	const nearPointer, nearEnd, arguments = 1024, 512, 64
	size, available := uint64(nearPointer), uint64(len(w.stack.Bytes))
	if end != 0 {
		size = end - sp + arguments
	}
	part := func(start, size uint64) profile.Memory {
		from := min(start-w.stack.Start, available)
		return profile.Memory{Start: start, Bytes: w.stack.Bytes[from:min(from+size, available)]}
	}
	if size <= nearPointer+nearEnd {
		return [2]profile.Memory{part(sp, size)}
	}
	return [2]profile.Memory{part(sp, nearPointer), part(sp+size-nearEnd, nearEnd)}
}

// General returns the general registers of a sample, without stack slots.
func (p *Processor) General(s *perfdata.Sample) (r profile.Registers) {
	r.PC, _ = s.Register(p.PerfPC)
	for number, value := range p.registers(s) {
		if number < len(r.Values) {
			r.Set(number, value)
		}
	}
	return r
}
