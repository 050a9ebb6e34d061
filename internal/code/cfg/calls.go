package cfg

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/cfg/slicer"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// A callJudge decides which of a procedure's calls never return.
type callJudge struct {
	*jumpTargets
	resumes map[uint64]bool // by callee: the answer of everResumes
	effects []isa.Effect
}

// markStops sets stops on each call, in address order.
func (c *callJudge) markStops(j *jumpTargets) {
	c.jumpTargets = j
	clear(c.resumes)
	for i := range c.transfers {
		if t := &c.transfers[i]; t.flow.IsCall() {
			t.stops = c.callStops(i)
		}
	}
}

// callStops reports whether control never comes back from transfer i, a call.
//
// After a call that it knows not to return, a compiler goes on with unrelated
// code, which some other edge must reach. So a call that is followed by code
// that nothing else reaches does return, and few callees need a look.
func (c *callJudge) callStops(i int) bool {
	t := &c.transfers[i]
	next := c.pastPadding(t.end())
	switch {
	case t.predicated:
		return false
	case c.pads.has(next) || next >= c.partOf(t.at).end():
		return true
	case c.isTransfer(i+1, next, isa.Invalid) && !c.transfers[i+1].unknown():
		return true
	case t.target == 0 && t.flow == isa.IndirectCall:
		return false
	case !c.targets.has(next) && !c.isTransfer(i+1, next, isa.Jump):
		// A cold part that stands alone is entered at places that it does not show.
		alone := c.proc.Name == "" && (!c.returns || c.leaks)
		return alone && c.verdictOn(t.target) == neverReturns
	}
	switch c.verdictOn(t.target) {
	case neverReturns:
		return true
	case undecided:
		return c.declaredNeverToReturn(t.target)
	case likelyNeverReturns:
		return c.declaredNeverToReturn(t.target) || !c.everResumes(t.target)
	case exitsOnStatus:
		return c.lifter != nil && c.passesStatus(t.at, maxStatusSteps)
	}
	return false
}

func (c *callJudge) declaredNeverToReturn(target uint64) bool {
	return c.proc.Declarations != nil && c.proc.Declarations.NeverReturns(c.program.Callee(target).Name)
}

func (c *callJudge) isTransfer(i int, at pos, flow isa.Flow) bool {
	return i < len(c.transfers) && c.transfers[i].at == at && c.transfers[i].flow == flow
}

// everResumes reports whether some call to target in this procedure is followed by its own continuation.
func (c *callJudge) everResumes(target uint64) bool {
	resumes, known := c.resumes[target]
	if !known {
		c.budget -= len(c.transfers) / 8
		resumes = c.budget < 0 || slices.ContainsFunc(c.transfers, func(t transfer) bool {
			return t.target == target && t.flow.IsCall() && !c.targets.has(c.pastPadding(t.end()))
		})
		if c.resumes == nil {
			c.resumes = map[uint64]bool{}
		}
		c.resumes[target] = resumes
	}
	return resumes
}

// maxStatusSteps is how far back to look for a status: at -Os, several failures share one call.
const maxStatusSteps = 24

// passesStatus reports whether every way to the instruction at a position sets
// the first argument to an exit status other than zero, as opposed to a pointer.
func (c *callJudge) passesStatus(at pos, steps int) bool {
	argument := c.lifter.Convention().FirstArgument
	for ; steps > 0 && at != c.entry && c.budget >= 0; steps-- {
		if c.targets.has(at) && !c.jumpsPassStatus(at, steps-1) {
			return false
		}
		if !c.fallsInto(at) {
			return true
		}
		end := at
		at = c.starts.before(at)
		c.effects = c.lift(c.effects[:0], at, end)
		if slices.ContainsFunc(c.effects, func(e isa.Effect) bool { return e.Writes()&argument.Set() != 0 }) {
			status, known := slicer.ConstantAfter(c.effects, argument)
			return known && status != 0 && status >= -1 && status <= math.MaxUint8
		}
	}
	return false
}

func (c *callJudge) jumpsPassStatus(to pos, steps int) bool {
	c.budget -= 1 + len(c.transfers)/8
	return !slices.ContainsFunc(c.transfers, func(t transfer) bool { return t.to == to && !c.passesStatus(t.at, steps) })
}

// fallsInto reports whether the instruction before a position can lead to it.
// It serves while calls are being judged, which goes in address order.
func (c *callJudge) fallsInto(at pos) bool {
	if at == c.partOf(at).base {
		return false
	}
	previous := c.starts.before(at)
	rest := c.transfersFrom(previous)
	return len(rest) == 0 || rest[0].at != previous || rest[0].fallsThrough()
}
