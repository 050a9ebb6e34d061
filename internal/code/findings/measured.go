package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
)

// widestFactor returns the iterations in a pass of the source loop's vector body, or 1.
func (s *subject) widestFactor() int {
	factor := 1
	for _, version := range s.copies[s.Number] {
		if l := s.Flow.Loop(version); l != nil && (version.Role == nest.VectorBody || l == s.Loop && !s.isScalar()) {
			factor = max(factor, l.Factor)
		}
	}
	return factor
}

func (s *subject) shortTrip() *Finding {
	// Entering and leaving a loop, with the branch that is then mispredicted, costs about as much as this many instructions.
	const entrySteps, fewTrips = 60, 8
	trips := s.measured().Trips
	if trips == nil {
		return nil
	}
	f, factor := s.blame(ShortTrip, 1.6), s.widestFactor()
	f.Brief, f.Advice = fmt.Sprintf("only %.3g trips", trips.Value), fewTripsAdvice
	switch most := trips.Value + trips.Margin; {
	case factor > 1 && most < 2*float64(factor):
		f.Message = fmt.Sprintf("The loop makes %.3g iterations for each entry, too few to pay for a vector body that does %d at a time.", trips.Value, factor)
	case most <= fewTrips && most*float64(len(s.Body))/float64(s.Factor) <= entrySteps && len(s.steps(isCall)) == 0:
		f.Message = fmt.Sprintf("The loop makes %.3g short iterations for each entry, too few to pay for entering and leaving it.", trips.Value)
	default:
		return nil
	}
	return f
}

// slowestClock is in hertz. It stands in for one that the recorder did not measure, so that cycles are not overstated.
const slowestClock = 2e9

func (s *subject) memoryBound() *Finding {
	const farOver = 2.5 // a thread that shares its core can take twice the bound
	m := s.measured()
	conditional := s.steps(func(step *dataflow.Step) bool { return step.Conditional })
	if m.Iterations == nil || !s.bounded || s.assumed || m.Footprint <= float64(s.model.CacheKiB[2]<<10) || 4*len(conditional) > len(s.Body) {
		return nil
	}
	least := s.perIteration(s.bound.Cycles)
	over := cmp.Or(m.Hertz, slowestClock) / (m.Iterations.Value + m.Iterations.Margin) / least
	if over < farOver {
		return nil
	}
	f := s.blame(MemoryBound, 1.9, stepsOf(slices.DeleteFunc(slices.Clone(s.Streams), func(stream *dataflow.Stream) bool { return stream.Pattern == dataflow.Invariant }))...)
	f.Brief = "waits for memory"
	f.Message = fmt.Sprintf("An iteration takes at least %.1f times its bound of %s, and the loop walks %.0f MiB, more than the caches hold.", over, cycles(least), m.Footprint/(1<<20))
	f.Advice = "Move less data: fuse it with other loops over the same arrays, or work on blocks that fit a cache. Fewer or wider instructions will not help."
	return f
}

func (s *subject) nearBound() *Finding {
	const near = 1.25
	measured, known := s.measured().Cycles()
	// The bound is that of a long run, and says nothing of what entering and leaving cost.
	if !known || !s.bounded || s.assumed || s.shortTrip() != nil {
		return nil
	}
	least := s.perIteration(s.bound.Cycles)
	if measured.Value > near*least || measured.Value < least/near || measured.Margin > (near-1)*least {
		return nil
	}
	f := s.blame(NearBound, 1)
	f.Brief = "near its bound"
	f.Message = fmt.Sprintf("An iteration takes %s, and its instructions allow no fewer than %s (limit: %s).", cycles(measured.Value), cycles(least), s.bound.Limit)
	f.Advice = "There is little to gain without changing its work; better use of the caches will not help."
	if s.isScalar() && s.bound.Limit != processor.Dependences {
		f.Advice += " It is scalar, so see whether it can be vectorized."
	}
	return f
}

func (s *subject) cacheConflict() *Finding {
	// The nearest cache has a set for each line of a page, and about a dozen lines in each.
	const page, ways, leastPower = 4096, 12, 1024
	power := int64(page)
	streams := slices.DeleteFunc(slices.Clone(s.Streams), func(stream *dataflow.Stream) bool {
		stride, known := s.stride(stream)
		if !known || stream.Pattern != dataflow.Strided || stride == 0 || stride%leastPower != 0 || 4*int64(stream.Bytes) > abs(stride) || isRare(stream) {
			return true
		}
		power = min(power, stride&-stride)
		return false
	})
	if len(streams) == 0 || s.isShort(float64(2*ways*page/power)) {
		return nil
	}
	f := s.blame(CacheConflict, 1.5, stepsOf(streams)...)
	f.Brief = "cache conflicts"
	f.Message = fmt.Sprintf("%s with a stride that is a multiple of %d bytes, so the lines compete for 1/%d of the nearest cache.", s.accessed(streams), power, power/cacheLine)
	f.Advice = "Pad the " + s.build.inLanguage("rows", "first dimension") + " by a cache line, 64 bytes."
	return f
}
