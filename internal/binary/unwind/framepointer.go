package unwind

import "github.com/go-delve/delve/pkg/dwarf/frame"

// A FramePointerUse says what the frame pointer's register holds at some address.
type FramePointerUse uint8

// The uses.
const (
	Kept      FramePointerUse = iota // it points to this frame's record of its caller
	Untouched                        // it is still the caller's
	JustSaved                        // it is all that was pushed: a prologue, or else it is reused
	Reused                           // it may hold anything
)

// FramePointer returns the use that a rule shows.
func (r *Rule) FramePointer(c Convention) FramePointerUse {
	pointer, saved := r.slotOf(c.FP)
	link, _ := r.slotOf(c.Return)
	switch {
	case r.Signal: // the procedure that was interrupted has left no record
		return Untouched
	case r.cfa.Rule == frame.RuleCFA && r.cfa.Reg == uint64(c.FP):
		return Kept
	case !saved || !r.HasLocals(c): // a rule may stand through an epilogue
		return Untouched
	case r.cfa.Rule != frame.RuleCFA || r.cfa.Reg != uint64(c.SP): // a realigned stack
		return Kept
	case !c.pushesReturn && link == pointer+wordSize:
		return Kept
	case c.pushesReturn && r.cfa.Offset == 2*wordSize:
		return JustSaved
	}
	return Reused
}

// HasLocals reports whether the stack holds more of this frame than the call left there.
func (r *Rule) HasLocals(c Convention) bool {
	var pushed int64
	if c.pushesReturn {
		pushed = wordSize
	}
	return r.cfa.Rule != frame.RuleCFA || r.cfa.Reg != uint64(c.SP) || r.cfa.Offset != pushed
}

// IsOutermost reports whether the frame has no caller.
func (r *Rule) IsOutermost() bool { return r.returnRule == frame.RuleUndefined }

func (r *Rule) slotOf(register int) (offset int64, saved bool) {
	for _, s := range r.saved {
		if s.number == register {
			return s.Offset, true
		}
	}
	return 0, false
}
