package change

import (
	"math"
	"math/rand/v2"
	"testing"
)

func counted(samples float64) Cost { return Cost{Value: samples, Samples: samples, Period: 1} }

func TestStudentTEqualsTheTables(t *testing.T) {
	for freedom, want := range map[int]float64{1: 12.706, 2: 4.303, 4: 2.776, 10: 2.228, 30: 2.042} {
		if got := StudentT(freedom); math.Abs(got-want) > 0.0005 {
			t.Errorf("StudentT(%d) = %v, want %v", freedom, got, want)
		}
	}
}

func poisson(random *rand.Rand, mean float64) (count float64) {
	for time := random.ExpFloat64(); time < mean; time += random.ExpFloat64() {
		count++
	}
	return count
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const trials, ratio = 1000, 1.3
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		mean, scatter float64
		runs          int
	}{{8, 0, 1}, {60, 0, 1}, {500, 0, 1}, {300, 0.15, 3}} {
		side := func(mean float64) Cost {
			cost := Cost{Period: 1 / float64(c.runs)}
			for range c.runs {
				count := poisson(random, mean*(1+c.scatter*random.NormFloat64()))
				if cost.Samples += count; c.runs > 1 {
					cost.Repeats = append(cost.Repeats, count)
				}
			}
			cost.Value = cost.Samples * cost.Period
			return cost
		}
		covered := 0
		for range trials {
			if got := Between(side(ratio*c.mean), side(c.mean)); got.Low <= 100*(ratio-1) && 100*(ratio-1) <= got.High {
				covered++
			}
		}
		if covered < 0.93*trials || covered > 0.985*trials {
			t.Errorf("%+v: %d of %d intervals cover the true change", c, covered, trials)
		}
	}
}

func TestWords(t *testing.T) {
	for want, c := range map[string]Change{
		"+33.3% +16%..+53%": Between(counted(480), counted(360)),
		"new ":              Between(counted(50), counted(0)),
		"gone ":             Between(counted(0), counted(50)),
		"+100.0% ":          Between(Cost{Value: 2}, Cost{Value: 1}),
		"moved ":            Between(counted(480), counted(360)).Considering(60, 480, 360),
	} {
		if got := c.String() + " " + c.Interval(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if c := Between(counted(4), counted(2)); c.String() != "~" {
		t.Errorf("a change of two samples is %v", c)
	}
}

func TestRatesMayDiffer(t *testing.T) {
	if c := Between(Cost{Value: 1, Samples: 4000, Period: 0.00025}, Cost{Value: 1, Samples: 200, Period: 0.005}); c.Verdict != Unclear {
		t.Errorf("equal costs at two rates are %+v", c)
	}
}
