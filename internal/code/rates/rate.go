package rates

import (
	"math"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
)

const (
	// leastMargin covers what the samples cannot show, such as the time that the kernel takes from a thread.
	leastMargin = 0.04
	// widestRate is the greatest relative margin of a rate that is worth showing.
	widestRate = 0.25
	// fastestPass is a time, in seconds, that no pass of a machine loop beats: one cycle at 6 GHz.
	fastestPass = 1 / 6e9
)

// A climb looks for a clock, from the measured loop outwards through the loops and calls around it.
type climb struct {
	*Run
	fastestIteration float64 // seconds
	obstacle         string  // the first thing that stopped it
}

// A level is some of the measured loop's samples, as visits to one loop at or around it.
type level []visit

// A scale says what an iteration of a loop does of the measured one, which is that loop or inside it.
type scale struct {
	iterations Estimate
	outer      bool // the loop is not the measured one
	frequency  dataflow.Frequency
}

// rate estimates a source loop's iterations for each second, or says why it cannot.
func (r *Run) rate(visits []visit, main *dataflow.Loop) (*Estimate, string) {
	c := climb{Run: r, fastestIteration: fastestPass * max(1, float64(len(main.Body))/8) / float64(main.Iterations())}
	if !main.Innermost {
		c.fastestIteration = fastestPass
	}
	rate := c.best(visits, scale{iterations: Estimate{1, 0}}).widened(leastMargin)
	switch {
	case rate.Value > 0 && rate.relative() <= widestRate:
		return &rate, ""
	case rate.Value > 0:
		return nil, "it has too few samples for a rate; record a longer run"
	case c.obstacle != "":
		return nil, "it is over before the next sample, and " + c.obstacle
	}
	return nil, "it is over before the next sample, as are the loops around it"
}

// best returns the surest rate from the versions of one source loop as a clock, or from those around it.
func (c *climb) best(visits level, s scale) Estimate {
	here := combine(visits, func(v visit) *nest.Loop { return v.loop }, func(part level) Estimate { return c.asClock(part, s) })
	const goodEnough = 0.03
	if here.Value > 0 && here.relative() < goodEnough {
		return here
	}
	type way struct {
		loop  *nest.Loop
		calls uint64
	}
	around := combine(visits, func(v visit) way {
		if v.loop.Parent != nil {
			return way{loop: v.loop.Parent}
		}
		return way{calls: c.callPath(v)}
	}, func(part level) Estimate { return c.outwards(part, s) })
	if around.Value > 0 && (here.Value == 0 || around.relative() < here.relative()) {
		return around
	}
	return here
}

// asClock gives the rate from how fast a loop's own counter moves, and how much of its time the measured loop has.
func (c *climb) asClock(visits level, s scale) Estimate {
	version := visits[0].loop
	loop, all, stretches, missed := c.loopOf(visits[0], version), c.visits[version], c.stretches(version), 0.0
	share := float64(len(visits)) / float64(len(all))
	if s.frequency == dataflow.OnceOrNever {
		stretches, all, share, missed = c.sharedEntries(version, visits)
	}
	clock := clockOf(stretches)
	if loop == nil || clock.passes.Value == 0 {
		return Estimate{}
	}
	perPass := s.perPass(loop)
	if clock.steady && clock.longest*perPass.Value*c.fastestIteration < clock.gap {
		c.stop("the samples come at fixed intervals, which a loop can keep step with; loopscope record varies them")
		return Estimate{}
	}
	return clock.passes.times(perPass).scaled(1 / share).widened(sigmas*math.Sqrt((1-share)/share/c.independent(all)) + 2*missed)
}

// perPass gives the measured loop's iterations in a pass. Where copies of an inner loop are jammed, they count as its own.
func (s scale) perPass(loop *dataflow.Loop) Estimate {
	if s.outer {
		return s.iterations
	}
	return s.iterations.scaled(float64(loop.Iterations()))
}

// outwards goes on to the next loop around some visits, which all get there the same way.
func (c *climb) outwards(visits level, s scale) Estimate {
	version, name := visits[0].loop, "the loop"
	if s.outer {
		name += " at " + nest.Where(version.Position, false)
	}
	loop, trips := c.loopOf(visits[0], version), c.trips(visits)
	if loop == nil || trips == nil {
		c.stop("the trips of " + name + " are not known")
		return Estimate{}
	}
	s = scale{s.perPass(loop).times(trips.scaled(1 / float64(loop.Factor))), true, max(s.frequency, loop.Entered())}
	if s.frequency == dataflow.Varying {
		c.stop("a branch decides whether " + name + " runs")
		return Estimate{}
	}
	outer := make(level, 0, len(visits))
	for _, v := range visits {
		if v.loop = v.loop.Parent; v.loop == nil {
			v = c.caller(v)
		}
		if v.loop != nil {
			outer = append(outer, v)
		}
	}
	if len(outer) < len(visits) {
		return Estimate{}
	}
	frames := c.samples[outer[0].sample].frames[visits[0].frame : outer[0].frame+1]
	for i := 1; i < len(frames); i++ {
		callee, caller := c.program.Flow(frames[i-1].id), c.program.Flow(frames[i].id)
		if caller == nil {
			return Estimate{}
		} else if s.frequency = max(s.frequency, caller.Calls(frames[i].address, callee)); s.frequency == dataflow.Varying {
			c.stop("a branch or a pointer decides whether " + callee.Name() + " is called")
			return Estimate{}
		}
	}
	return c.best(outer, s)
}

// callPath hashes the calls that lead from the nearest loop among its callers to a visit's procedure.
func (c *climb) callPath(v visit) (hash uint64) {
	for _, f := range c.samples[v.sample].frames[v.frame+1:] {
		if hash = hash*1_000_003 + uint64(f.id) + 1; f.loop != nil || f.registers == nil {
			break
		}
	}
	return hash
}

// caller moves a visit to the nearest loop among its callers. It has no loop if there is none with registers.
func (c *climb) caller(v visit) visit {
	frames := c.samples[v.sample].frames
	for v.loop == nil && v.frame+1 < len(frames) && frames[v.frame+1].registers != nil {
		v.frame++
		v.loop = frames[v.frame].loop
	}
	return v
}

func (c *climb) stop(obstacle string) {
	if c.obstacle == "" {
		c.obstacle = obstacle
	}
}

// combine divides visits by a key, and weighs the rates of the parts by their samples. The parts
// that have no rate widen the margin, and if they are too many there is none.
func combine[Key comparable](visits level, key func(visit) Key, rate func(level) Estimate) (total Estimate) {
	const leastCovered, otherParts = 0.75, 0.5 // the latter is how far their rates may differ
	covered := 0.0
	for _, part := range divide(visits, key) {
		if len(part) < fewestSamples {
			continue
		}
		if e, share := rate(part), float64(len(part))/float64(len(visits)); e.Value > 0 {
			total, covered = Estimate{total.Value + share*e.Value, total.Margin + share*e.Margin}, covered+share
		}
	}
	if covered < leastCovered {
		return Estimate{}
	}
	total = total.scaled(1 / covered)
	total.Margin += otherParts * max(0, 1-covered) * total.Value
	return total
}
