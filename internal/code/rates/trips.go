package rates

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/profile"
)

// mostReadings is how many of a loop's samples are read for its trips.
const mostReadings = 2000

// widestTrips is the greatest relative margin of trips that are worth showing.
const widestTrips = 0.25

// trips estimates the mean trips of a source loop from visits to its versions, or returns nil.
func (r *Run) trips(visits []visit) *Trips {
	picked := spreadOver(visits, mostReadings)
	main, mainVisits := r.widestVersion(picked)
	if main == nil {
		return nil
	}
	var readings []dataflow.Trips
	var left, done []float64
	var rows rowPairs
	limits := limitsByThread{}
	for _, v := range picked {
		at, ok := r.point(v)
		if !ok {
			continue
		}
		loop := r.loopOf(v, v.loop)
		if t, ok := at.Trips(loop); ok {
			readings = append(readings, t)
		} else if row, end, ok := at.Row(loop); ok {
			rows.add(row, end, at.Progress(r.loopOf(v, v.loop.Parent)))
		} else if p := at.Progress(loop); loop == main && p.Left != dataflow.NotKnown {
			left = append(left, float64(p.Left))
			if limit, ok := at.Limit(loop); ok {
				limits.add(r.samples[v.sample].Context, limit)
			}
		} else if loop == main && p.Done != dataflow.NotKnown {
			done = append(done, float64(p.Done))
		}
	}
	independent := r.independent(visits) / float64(len(visits))
	var t *Trips
	switch enough := max(fewestSamples, mainVisits*2/3); {
	case len(readings) >= enough:
		// Entries that never reach the widest version may have gone unread.
		if t = meanTrips(readings, independent); t.Least != t.Most && 2*len(readings) < len(picked) {
			return nil
		}
	case len(rows.means) >= fewestSamples: // only the pairs within one entry of the outer loop count
		t = meanTrips(rows.means, independent)
		t.Least, t.Most = t.Value, t.Value // no single row's were seen
	case len(left) >= enough && !limits.vary():
		t = evenTrips(left, float64(main.Factor), independent)
	case len(done) >= enough:
		t = evenTrips(done, float64(main.Factor), independent)
	}
	if t == nil || t.relative() > widestTrips {
		return nil
	}
	return t
}

// limitsByThread has the first few ends that each thread's entries to a loop were seen to have.
type limitsByThread map[profile.ContextID][]int64

// swappedArrays is how many ends a loop with steady trips may have: time steps often take two arrays in turn.
const swappedArrays = 2

func (l limitsByThread) add(thread profile.ContextID, limit int64) {
	if len(l[thread]) <= swappedArrays && !slices.Contains(l[thread], limit) {
		l[thread] = append(l[thread], limit)
	}
}

func (l limitsByThread) vary() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l)), func(limits []int64) bool { return len(limits) > swappedArrays })
}

// rowPairs collects the mean trips between each reading of a row's end and the next.
type rowPairs struct {
	means    []dataflow.Trips
	row, end float64
	outer    dataflow.Progress
}

func (p *rowPairs) add(row, end float64, outer dataflow.Progress) {
	if mean := (end - p.end) / (row - p.row); p.row != 0 && row != p.row && mean > 0 && outer.MayShareEntry(p.outer) {
		p.means = append(p.means, dataflow.Trips{Count: mean, Mean: mean})
	}
	p.row, p.end, p.outer = row, end, outer
}

// widestVersion finds, among the versions that really run, the one that does the most iterations in a pass.
func (r *Run) widestVersion(visits []visit) (widest *dataflow.Loop, itsVisits int) {
	const rare = 20 // a version with less than one in so many samples
	for _, part := range divide(visits, func(v visit) *nest.Loop { return v.loop }) {
		if loop := r.loopOf(part[0], part[0].loop); loop != nil && rare*len(part) >= len(visits) &&
			(widest == nil || loop.Factor > widest.Factor || loop.Factor == widest.Factor && len(part) > itsVisits) {
			widest, itsVisits = loop, len(part)
		}
	}
	return widest, itsVisits
}

// meanTrips corrects for samples falling into an entry in proportion to its trips: the mean over entries
// is the harmonic mean over samples. That holds as far as all iterations take the same time.
func meanTrips(readings []dataflow.Trips, independent float64) *Trips {
	const unevenTime = 0.15 // how far that may be wrong, as a share of the trips' spread
	const unseen = 8        // the readings that short entries would weigh, if a few were missed
	t := &Trips{Least: math.Inf(1)}
	inverses := make([]float64, len(readings))
	for i, reading := range readings {
		inverses[i] = 1 / reading.Mean
		t.Least, t.Most, t.Margin = min(t.Least, reading.Count), max(t.Most, reading.Count), max(t.Margin, reading.Margin)
	}
	mean, deviation := stat.MeanStdDev(inverses, nil)
	if t.Value = readings[0].Mean; slices.Min(inverses) != slices.Max(inverses) {
		t.Value = 1 / mean
		count, spread := independent*float64(len(readings)), deviation/mean
		t.Margin += t.Value * (spread*math.Hypot(sigmas/math.Sqrt(count), unevenTime) + min(2*spread, unseen/count))
	}
	return t
}

// evenTrips serves a loop of which only the passes left or those done can be read, as when it walks a pointer to an end.
// If every entry has the same trips, those are spread evenly from 0 up to them; otherwise it returns nil.
func evenTrips(seen []float64, factor, independent float64) *Trips {
	const fewest, kolmogorov = 40, 1.6 // the latter rejects an even spread once in a hundred times
	slices.Sort(seen)
	count, most := independent*float64(len(seen)), seen[len(seen)-1]+1
	if count < fewest {
		return nil
	}
	for i, passes := range seen {
		if share := float64(i) / float64(len(seen)); max(passes/most-share, share-(passes+1)/most) > kolmogorov/math.Sqrt(count) {
			return nil
		}
	}
	// A few short entries change the mean a lot, and show only near 0.
	if low := math.Floor(most / 8); low > 0 {
		found, _ := slices.BinarySearch(seen, low)
		if even := low / most; float64(found)/float64(len(seen)) > even+2*math.Sqrt(even*(1-even)/count) {
			return nil
		}
	}
	passes := most + math.Floor(most/float64(len(seen)))
	margin := math.Floor(4*most/count) + math.Abs(passes-2*stat.Mean(seen, nil)-1)/2
	trips := passes*factor + (factor-1)/2
	return &Trips{Estimate{trips, margin*factor + (factor-1)/2}, trips, trips}
}
