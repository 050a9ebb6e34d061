package rates

import (
	"fmt"
	"math"
	"strings"
)

// A Side is a loop in one of two runs, with its own cost and the samples that make that up.
type Side struct {
	*Measured
	Cost, Samples float64
}

// A Change says whether a loop does more iterations than in a base run, or slower ones.
// Each ratio is to the base, and nil if it is not known.
type Change struct {
	Iterations *Estimate `json:"iterations,omitempty"`
	Time       *Estimate `json:"time_per_iteration,omitempty"`
	Trips      *Estimate `json:"trips,omitempty"`
}

// Compare returns nil if nothing is known of both sides.
func Compare(now, base Side) *Change {
	var c Change
	if now.Measured == nil || base.Measured == nil {
		return nil
	}
	if now.Trips != nil && base.Trips != nil {
		c.Trips = new(now.Trips.times(base.Trips.inverse()))
	}
	if now.Iterations != nil && base.Iterations != nil && now.Samples > 0 && base.Samples > 0 {
		c.Time = new(base.Iterations.times(now.Iterations.inverse()))
		c.Iterations = new(c.Time.inverse().scaled(now.Cost / base.Cost).widened(2 * math.Sqrt(1/now.Samples+1/base.Samples)))
	}
	if c == (Change{}) {
		return nil
	}
	return &c
}

// String gives "3.0 times the iterations, each as fast", or "" if nothing clearly changed. The change may be nil.
func (c *Change) String() string {
	differs := func(ratio *Estimate) bool { return ratio != nil && math.Abs(ratio.Value-1) > max(ratio.Margin, 0.02) }
	times := func(ratio float64) string {
		return fmt.Sprintf("%.*f times", 2-min(2, int(math.Log10(max(1, ratio*5)))), ratio)
	}
	var words []string
	switch {
	case c == nil:
	case differs(c.Iterations) || differs(c.Time):
		words = []string{"as many iterations", "each as fast"}
		if differs(c.Iterations) {
			words[0] = times(c.Iterations.Value) + " the iterations"
		}
		if differs(c.Time) && c.Time.Value > 1 {
			words[1] = "each " + times(c.Time.Value) + " as slow"
		} else if differs(c.Time) {
			words[1] = "each " + times(1/c.Time.Value) + " as fast"
		}
	case differs(c.Trips):
		words = []string{times(c.Trips.Value) + " the trips"}
	}
	return strings.Join(words, ", ")
}
