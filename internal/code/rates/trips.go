package rates

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// mostReadings is how many of a loop's samples are read for its trips.
const mostReadings = 2000

// widestTrips is the greatest relative margin of trips that are worth showing.
const widestTrips = 0.25

// trips estimates the mean trips of a source loop from visits to its versions, or returns nil.
func (r *Run) trips(visits []visit) *Trips {
	var readings []dataflow.Trips
	var left []float64
	var tried, remainders int
	var main *dataflow.Loop
	for _, v := range spreadOver(visits, mostReadings) {
		at, ok := r.point(v)
		if !ok {
			continue
		}
		loop := r.loopOf(v, v.loop)
		tried++
		if t, ok := at.Trips(loop); ok {
			readings = append(readings, t)
		} else if v.loop.Role == nest.Remainder {
			remainders++
		} else if p := at.Progress(loop); p.Left != dataflow.NotKnown && (main == nil || main == loop) {
			main, left = loop, append(left, float64(p.Left))
		}
	}
	independent := r.independent(visits) / float64(max(1, len(visits)))
	var t *Trips
	switch enough := max(fewestSamples, (tried-remainders)*2/3); {
	case len(readings) >= enough:
		t = meanTrips(readings, independent)
	case len(left) >= enough:
		t = tripsFromLeft(left, float64(main.Factor), independent)
	}
	// A remainder that takes much of the time may be running entries of its own, whose trips we did not see.
	if t == nil || t.relative() > widestTrips || 2*remainders > tried {
		return nil
	}
	return t
}

// meanTrips corrects for samples falling into an entry in proportion to its trips: the mean over entries
// is the harmonic mean over samples. That holds as far as all iterations take the same time.
func meanTrips(readings []dataflow.Trips, independent float64) *Trips {
	const unevenTime = 0.15 // how far that may be wrong, as a share of the trips' spread
	t := &Trips{Least: math.Inf(1)}
	inverses := make([]float64, len(readings))
	for i, reading := range readings {
		inverses[i] = 1 / reading.Mean
		t.Least, t.Most, t.Margin = min(t.Least, reading.Count), max(t.Most, reading.Count), max(t.Margin, reading.Margin)
	}
	mean, deviation := stat.MeanStdDev(inverses, nil)
	if t.Value = readings[0].Mean; slices.Min(inverses) != slices.Max(inverses) {
		t.Value = 1 / mean
		t.Margin += t.Value * deviation / mean * math.Hypot(sigmas/math.Sqrt(independent*float64(len(readings))), unevenTime)
	}
	return t
}

// tripsFromLeft serves a loop whose start is lost, such as one that walks a pointer to an end. If every entry
// has the same trips, the passes left are spread evenly from there down to 0; otherwise it returns nil.
func tripsFromLeft(left []float64, factor, independent float64) *Trips {
	const fewest, kolmogorov = 40, 1.6 // the latter rejects an even spread once in a hundred times
	slices.Sort(left)
	count, most := independent*float64(len(left)), left[len(left)-1]+1
	if count < fewest {
		return nil
	}
	for i, passes := range left {
		if share := float64(i) / float64(len(left)); max(passes/most-share, share-(passes+1)/most) > kolmogorov/math.Sqrt(count) {
			return nil
		}
	}
	passes := most + math.Floor(most/float64(len(left)))
	margin := math.Floor(4*most/count) + math.Abs(passes-2*stat.Mean(left, nil)-1)/2
	trips := passes*factor + (factor-1)/2
	return &Trips{Estimate{trips, margin*factor + (factor-1)/2}, trips, trips}
}
