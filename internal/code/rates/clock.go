package rates

import (
	"cmp"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A clock is a loop whose counter can be followed from one sample to the next.
type clock struct {
	passes Estimate // for each second of a thread's time in the loop; 0 if it is no clock
	// steady says that the gaps between samples were all alike. A loop that is entered
	// anew in about that time would then seem to creep forward, like a wheel under a strobe.
	steady  bool
	gap     float64 // the usual one, in seconds
	longest float64 // the most passes that an entry was seen to have
}

// A stretch is the time from one reading of a loop's counter to the thread's next.
type stretch struct {
	from        dataflow.Progress
	passes      float64 // negative if the thread left the loop, or entered it anew
	wall        float64 // seconds
	cpu         float64 // the seconds that its samples stand for
	period      float64 // and the most that one of them does
	first, last int     // the visits that it lies between
}

const (
	// interruption is about what a sample takes from the thread, and also how far that may be off:
	// a few microseconds on a processor of its own, and some twenty in a virtual machine.
	interruption = 12e-6
	// undisturbed is a gap so short that the thread hardly ever loses its CPU within it.
	undisturbed = 1e-3
	// blockStretches is how many adjacent stretches are summed before their errors are taken to be independent.
	blockStretches  = 16
	fewestStretches = 12
)

// clockOf finds the surest way to follow a counter over some stretches.
func clockOf(stretches []stretch) (c clock) {
	for _, longestGap := range []float64{math.Inf(1), 2e-3, 700e-6, 250e-6, 100e-6} {
		tried := follow(stretches, longestGap)
		if tried.passes.Value > 0 && (c.passes.Value == 0 || tried.passes.relative() < c.passes.relative()) {
			c = tried
		}
	}
	return c
}

// stretches pairs each reading of a loop's counter with the next, across the samples in the loop that give none.
func (r *Run) stretches(loop *nest.Loop) []stretch {
	all, known := r.stretchesOf[loop]
	if known {
		return all
	}
	visits := r.visits[loop]
	var open stretch
	reading := false // open has its start
	for i, v := range visits {
		if reading {
			open.extend(r.samples[v.sample-1], r.samples[v.sample])
		}
		if at, ok := r.point(v); ok {
			if now := at.Progress(r.loopOf(v, loop)); now.Done != dataflow.NotKnown || now.Left != dataflow.NotKnown {
				if passes, known := passesBetween(open.from, now); reading && known {
					open.passes, open.last = passes, i
					all = append(all, open)
				}
				open, reading = stretch{from: now, first: i}, true
			}
		}
		if next := v.sample + 1; next == len(r.samples) || !r.samples[next].Follows {
			reading = false
		} else if reading && (i+1 == len(visits) || visits[i+1].sample != next) {
			open.extend(r.samples[v.sample], r.samples[next])
			open.passes, open.last, reading = -1, i, false
			all = append(all, open)
		}
	}
	r.stretchesOf[loop] = all
	return all
}

// sharedEntries keeps those of a loop's stretches that lie in an entry with one of some visits. It returns
// the share that those visits have there, and the chance that an entry was left out although it ran their code.
func (r *Run) sharedEntries(loop *nest.Loop, some []visit) (kept []stretch, visits []visit, share, missed float64) {
	all, wanted := r.visits[loop], map[int]bool{}
	for _, v := range some {
		wanted[v.sample] = true
	}
	var lengths []float64
	for rest := r.stretches(loop); len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end-1].passes >= 0 && rest[end].first == rest[end-1].last {
			end++
		}
		entry := all[rest[0].first : rest[end-1].last+1]
		if rest[end-1].passes < 0 {
			entry = all[rest[0].first : rest[end-1].first+1]
		}
		if found := slices.DeleteFunc(slices.Clone(entry), func(v visit) bool { return !wanted[v.sample] }); len(found) > 0 {
			kept, visits, lengths = append(kept, rest[:end]...), append(visits, entry...), append(lengths, float64(len(entry)))
			share += float64(len(found))
		}
		rest = rest[end:]
	}
	share /= float64(len(visits))
	for _, length := range lengths {
		missed += length / float64(len(visits)) * math.Pow(1-share, length)
	}
	return kept, visits, share, missed
}

func (s *stretch) extend(from, to sample) {
	const second = 1e9
	s.wall += float64(to.Time-from.Time) / second
	s.cpu += float64(to.CPUTime) / second
	s.period = max(s.period, float64(from.CPUTime)/second, float64(to.CPUTime)/second)
}

func passesBetween(from, to dataflow.Progress) (passes float64, known bool) {
	switch {
	case !from.MayShareEntry(to):
		return -1, true
	case from.Done != dataflow.NotKnown && to.Done != dataflow.NotKnown:
		return float64(to.Done - from.Done), true
	}
	return float64(from.Left - to.Left), from.Left != dataflow.NotKnown && to.Left != dataflow.NotKnown
}

// follow tries a counter as a clock over the gaps up to a length. It guesses a speed, and picks the stretches in
// which the loop should then not have ended. It picks by their start alone, so that the speed is not biased.
// Nearly all of those must have gone as guessed, which a counter that wraps around in between would not do.
func follow(stretches []stretch, longestGap float64) (c clock) {
	const headroom, agreement = 1.5, 0.9
	var passes, seconds float64
	for _, s := range stretches {
		c.longest = max(c.longest, float64(s.from.Passes), float64(s.from.Done), float64(s.from.Left))
		if s.wall <= longestGap && s.passes >= 0 {
			passes, seconds = passes+s.passes, seconds+s.seconds()
		}
	}
	if passes == 0 {
		return clock{}
	}
	var used []stretch
	var gaps []float64
	picked, agreeing, offered := 0, 0, 0
	for _, s := range stretches {
		guess := passes / seconds * s.seconds()
		if s.wall > longestGap {
			continue
		}
		if offered++; s.from.Left != dataflow.NotKnown && float64(s.from.Left) <= headroom*guess {
			continue
		}
		if picked++; s.passes < 0 {
			continue
		}
		if s.passes <= 3*guess+2 && (s.passes >= guess/3-1 || guess < c.longest/8) {
			agreeing++
		}
		used, gaps = append(used, s), append(gaps, s.wall)
	}
	if agreeing < fewestStretches || float64(agreeing) < agreement*float64(picked) {
		return clock{}
	}
	slices.Sort(gaps)
	const unevenSpeed = 0.1 // how far the end of an entry, which is not used, may differ from the rest
	c.passes = undisturbedSpeed(used).widened(unevenSpeed * (1 - float64(len(used))/float64(offered)))
	c.gap, c.steady = gaps[len(gaps)/2], gaps[len(gaps)*3/4] < 1.2*gaps[len(gaps)/4]
	return c
}

// seconds gives the thread's time on a CPU. The wall clock is exact unless the thread was descheduled.
func (s stretch) seconds() float64 {
	if s.period > 0 && s.wall > max(s.cpu+s.period, undisturbed) {
		return s.cpu
	}
	return max(s.wall-interruption, s.wall/2)
}

// undisturbedSpeed allows for a thread that lost its CPU for too short a time to tell from the clocks. Where most
// stretches agree closely and a few are much slower, the truth lies between the speeds with and without those.
func undisturbedSpeed(stretches []stretch) Estimate {
	const agreeing, slow, coarse = 1.1, 0.75, 8
	speedOf := func(s stretch) float64 { return s.passes / s.seconds() }
	all := speed(stretches)
	sorted := slices.SortedFunc(slices.Values(stretches), func(a, b stretch) int { return cmp.Compare(speedOf(a), speedOf(b)) })
	usual := sorted[len(sorted)/2]
	if usual.passes < coarse || speedOf(sorted[len(sorted)*3/4]) > agreeing*speedOf(usual) {
		return all
	}
	fast := speed(slices.DeleteFunc(slices.Clone(stretches), func(s stretch) bool { return speedOf(s) < slow*speedOf(usual) }))
	return Estimate{(all.Value + fast.Value) / 2, max(all.Margin, fast.Margin+math.Abs(fast.Value-all.Value)/2)}
}

// speed divides all passes by all seconds.
func speed(stretches []stretch) Estimate {
	var blocks []stretch
	var passes, seconds, runs, length float64
	for i, s := range stretches {
		adjacent := i > 0 && s.first == stretches[i-1].last
		if !adjacent {
			runs++
		}
		if length++; !adjacent || length > blockStretches {
			blocks, length = append(blocks, stretch{}), 1
		}
		b := &blocks[len(blocks)-1]
		b.passes, b.wall, b.cpu, b.period = b.passes+s.passes, b.wall+s.wall, b.cpu+s.cpu, max(b.period, s.period)
	}
	for _, b := range blocks {
		passes, seconds = passes+b.passes, seconds+b.seconds()
	}
	if passes == 0 {
		return Estimate{}
	}
	var squares float64
	for _, b := range blocks {
		squares += math.Pow(b.passes-passes/seconds*b.seconds(), 2)
	}
	// A run's first and last passes are cut anywhere.
	variance := max(squares*float64(len(blocks))/max(1, float64(len(blocks)-1)), runs/6)
	return Estimate{passes / seconds, sigmas * math.Sqrt(variance) / seconds}.widened(interruption * float64(len(stretches)) / seconds)
}
