// Package change judges whether a cost differs between two runs by more than chance.
package change

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mathext"

	"github.com/loopscope/loopscope/internal/base/parallel"
)

// A Verdict says what a difference in cost shows.
type Verdict string

// The verdicts.
const (
	Unknown Verdict = "unknown" // there are neither sample counts nor repeats to judge by
	Unclear Verdict = "unclear" // the interval spans zero
	More    Verdict = "more"
	Less    Verdict = "less"
	Moved   Verdict = "moved" // much of it came from or went to other code, so it is no gain or loss
)

// A Change is a cost against the base's, in percent, with its 95% interval.
// Percent and High are infinite if the base has none.
type Change struct {
	Verdict            Verdict
	Percent, Low, High float64
	Now, Base          Cost
}

// A Cost is one side of a comparison.
type Cost struct {
	Value   float64   // the mean, if there are repeats
	Samples float64   // in all repeats
	Period  float64   // what a sample adds to Value in this run; 0 if the event is not sampled
	Repeats []float64 // the value in each; empty for a single run
}

// Runs returns the value in each run.
func (c Cost) Runs() []float64 {
	if len(c.Repeats) == 0 {
		return []float64{c.Value}
	}
	return c.Repeats
}

// z is the normal quantile of a 95% interval.
const z = 1.959963984540054

// Between compares two costs. Its interval covers both that from the sample counts and that from the repeats.
func Between(now, base Cost) Change {
	c := Change{Verdict: Unknown, Now: now, Base: base}
	if now.Value != base.Value {
		c.Percent = 100 * (now.Value - base.Value) / math.Abs(base.Value)
	}
	sampled, repeated := now.Period > 0 && base.Period > 0, len(now.Repeats)+len(base.Repeats) > 0
	if !sampled && !repeated || now.Value < 0 || base.Value < 0 {
		return c
	}
	low, high := math.Inf(1), 0.0
	if sampled {
		low, high = ratioBySamples(now, base)
	}
	if repeated {
		l, h := ratioByRepeats(now, base)
		low, high = min(low, l), max(high, h)
	}
	c.Verdict, c.Low, c.High = Unclear, 100*(low-1), 100*(high-1)
	if low > 1 {
		c.Verdict = More
	} else if high < 1 {
		c.Verdict = Less
	}
	return c
}

// ratioBySamples takes the counts for Poisson ones. Given their sum, the new run's is binomial,
// and its share has Wilson's score interval, corrected for continuity.
func ratioBySamples(now, base Cost) (low, high float64) {
	n := now.Samples + base.Samples
	lowestShare := func(k float64) float64 {
		if k -= 0.5; k <= 0 {
			return 0
		}
		return (k + z*z/2 - z*math.Sqrt(k*(n-k)/n+z*z/4)) / (n + z*z)
	}
	period := func(c Cost) float64 {
		if c.Samples == 0 || c.Value == 0 {
			return c.Period
		}
		return c.Value / c.Samples
	}
	scale, p, q := period(now)/period(base), lowestShare(now.Samples), lowestShare(base.Samples)
	return scale * p / (1 - p), scale * (1 - q) / q
}

// Resolution returns about the least ratio that is clear when each run has so many samples.
func Resolution(samples float64) float64 { return math.Exp(z * math.Sqrt(2/samples)) }

// ratioByRepeats gives Student's interval for the logarithm of the ratio.
// The sides are taken to scatter by the same share of their means.
func ratioByRepeats(now, base Cost) (low, high float64) {
	squares, runs, reciprocals := 0.0, 0, 0.0
	for _, c := range []Cost{now, base} {
		for _, value := range c.Repeats {
			if c.Value > 0 {
				squares += (value/c.Value - 1) * (value/c.Value - 1)
			}
		}
		runs, reciprocals = runs+max(1, len(c.Repeats)), reciprocals+1/float64(max(1, len(c.Repeats)))
	}
	if now.Value == 0 && base.Value == 0 {
		return 0, math.Inf(1)
	}
	factor := math.Exp(StudentT(runs-2) * math.Sqrt(squares/float64(runs-2)*reciprocals))
	return now.Value / base.Value / factor, now.Value / base.Value * factor
}

var quantiles parallel.Memo[int, float64]

// StudentT returns the quantile of a 95% interval for some degrees of freedom.
func StudentT(freedom int) float64 {
	t, _ := quantiles.Get(freedom, func() (float64, error) {
		x := mathext.InvRegIncBeta(float64(freedom)/2, 0.5, 0.05)
		return math.Sqrt(float64(freedom) * (1 - x) / x), nil
	})
	return t
}

// Considering calls a clear change Moved if a third of it came from other code or went there.
func (c Change) Considering(moved, now, base float64) Change {
	const notable = 0.05 // of the cost
	if c.Verdict != Unclear && 3*math.Abs(moved) >= math.Abs(now-base) && math.Abs(moved) > notable*max(now, base) {
		c.Verdict = Moved
	}
	return c
}

// Clear reports whether the cost rose or fell by more than chance.
func (c Change) Clear() bool { return c.Verdict == More || c.Verdict == Less }

// String gives "+12.3%", "new" or "gone", or else "~" for no clear change and "moved".
func (c Change) String() string {
	switch {
	case c.Verdict == Unclear:
		return "~"
	case c.Verdict == Moved:
		return "moved"
	case math.IsInf(c.Percent, 0):
		return "new"
	case c.Percent == -100:
		return "gone"
	}
	return signed(c.Percent, 1)
}

// Interval gives "+8%..+17%", or "" if there is none to show.
func (c Change) Interval() string {
	switch {
	case c.Verdict == Unknown, c.Verdict == Moved, math.IsInf(c.Percent, 0), c.Percent == -100:
		return ""
	case math.IsInf(c.High, 0):
		return signed(c.Low, 0) + ".."
	case min(math.Abs(c.Low), math.Abs(c.High)) < 1: // or rounding would hide which side of zero it ends on
		return signed(c.Low, 1) + ".." + signed(c.High, 1)
	}
	return signed(c.Low, 0) + ".." + signed(c.High, 0)
}

func signed(percent float64, decimals int) string {
	if percent > 0 {
		return "+" + strconv.FormatFloat(percent, 'f', decimals, 64) + "%"
	}
	return strconv.FormatFloat(percent, 'f', decimals, 64) + "%"
}
