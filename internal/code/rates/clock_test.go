package rates

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// sampled simulates a loop that is entered again and again, each time for so many passes, at a speed that wavers.
func sampled(random *rand.Rand, passes int64, speed float64, gap func() float64) (stretches []stretch) {
	at := func(count float64) dataflow.Progress {
		done := int64(count) % passes
		return dataflow.Progress{Done: done, Left: passes - 1 - done, Passes: passes}
	}
	for i, count := 0, 0.0; i < 400; i++ {
		s := stretch{from: at(count), wall: gap(), first: i, last: i + 1}
		count += speed * (s.wall - interruption) * (1 + 0.03*random.NormFloat64())
		s.passes, _ = passesBetween(s.from, at(count))
		stretches = append(stretches, s)
	}
	return stretches
}

// Whether an entry lasts a microsecond or a second, a counter that is taken for a clock gives the true speed.
func TestAClockIsRightOrAbsent(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		passes, entry := int64(math.Pow(10, 1+5*random.Float64())), math.Pow(10, -6*random.Float64())
		speed := float64(passes) / entry
		got := clockOf(sampled(random, passes, speed, func() float64 { return 20e-6 + 4e-3*random.Float64() })).passes
		if got.Value == 0 && entry > 0.02 || got.Value != 0 && math.Abs(got.Value-speed) > 2*got.widened(leastMargin).Margin {
			t.Errorf("%d passes in %g s: got %v, want %g", passes, entry, got, speed)
		}
	})
}

func TestFixedGapsAreToldFromVariedOnes(t *testing.T) {
	// The loop seems to creep forward at a tenth of its speed.
	if c := clockOf(sampled(rand.New(rand.NewPCG(1, 2)), 1000, 1.1e6, func() float64 { return 1e-3 })); c.passes.Value != 0 && !c.steady {
		t.Errorf("got %+v", c)
	}
}

func TestMeanTripsUndoTheSamplesBias(t *testing.T) {
	// Entries of 10 and of 90 iterations are equally many, so nine samples in ten fall into a long one.
	var readings []dataflow.Trips
	for i := range 1000 {
		count := 90.0
		if i%10 == 0 {
			count = 10
		}
		readings = append(readings, dataflow.Trips{Count: count, Mean: count})
	}
	if got := meanTrips(readings, 1); math.Abs(got.Value-50) > 1e-6 || got.Least != 10 || got.Most != 90 || got.Margin == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestEvenTripsRefuseUnevenOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var even, mixed []float64
	for i := range 500 {
		even = append(even, float64(random.IntN(1000)))
		mixed = append(mixed, float64(random.IntN([]int{1000, 1000, 1000, 1000, 100}[i%5])))
	}
	if got := evenTrips(even, 1, 1); got == nil || math.Abs(got.Value-1000) > got.Margin || got.Margin > 50 {
		t.Errorf("1000 trips each time: got %+v", got)
	}
	if got := evenTrips(mixed, 1, 1); got != nil {
		t.Errorf("trips of 1000 and 100: got %+v", got)
	}
}

func TestChangesInWords(t *testing.T) {
	side := func(rate, cost float64) Side {
		return Side{&Measured{Iterations: &Estimate{rate, rate / 20}}, cost, 1000}
	}
	for want, now := range map[string]Side{
		"3.0 times the iterations, each as fast": side(1e9, 3), "as many iterations, each 2.0 times as slow": side(5e8, 2), "": side(1.02e9, 1),
	} {
		if got := Compare(now, side(1e9, 1)).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
