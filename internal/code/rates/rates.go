// Package rates measures loops from the registers of ordinary samples: how many iterations
// an entry does, the strides that only a register holds, and how fast the iterations go.
//
// Each figure comes with a margin, which should hold the truth 19 times in 20. One that the
// samples do not settle is absent, with the reason. Only such figures leave this package,
// never a register: registers can hold the user's data.
package rates

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Program says where the frames of a profile are.
type Program interface {
	// Locate returns a frame's link-time address, and the innermost machine loop around it or nil.
	Locate(profile.FrameID) (address uint64, loop *nest.Loop)
	// Flow returns the data flow of a frame's procedure, or nil.
	Flow(profile.FrameID) *dataflow.Procedure
}

// An Estimate is a figure that lies within Margin of Value.
type Estimate struct{ Value, Margin float64 }

// MarshalJSON gives the two numbers with the digits that they are good for.
func (e Estimate) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, `{"value":%.4g,"uncertainty":%.2g}`, e.Value, e.Margin), nil
}

func (e Estimate) relative() float64 { return e.Margin / e.Value }

func (e Estimate) scaled(by float64) Estimate { return Estimate{e.Value * by, e.Margin * by} }

func (e Estimate) inverse() Estimate { return Estimate{1 / e.Value, e.relative() / e.Value} }

// times multiplies estimates whose errors are independent.
func (e Estimate) times(f Estimate) Estimate {
	value := e.Value * f.Value
	return Estimate{value, value * math.Hypot(e.relative(), f.relative())}
}

// widened adds a relative margin for an error that is independent of the others.
func (e Estimate) widened(relative float64) Estimate { return e.times(Estimate{1, relative}) }

// between scales an estimate by a number that lies anywhere in a range.
func (e Estimate) between(least, most float64) Estimate {
	low, high := (e.Value-e.Margin)*least, (e.Value+e.Margin)*most
	return Estimate{(low + high) / 2, (high - low) / 2}
}

// sigmas turns a standard error into a margin. It is more than 2 because few samples also blur the error itself.
const sigmas = 2.5

// Measured is what the samples show of one source loop. A figure that is not known is nil.
type Measured struct {
	Trips *Trips
	// The rates are for each second of a thread's time in the loop.
	Iterations, FLOPs, Bytes *Estimate
	// Strides has those of the streams that were the same in nearly all samples.
	Strides map[*dataflow.Stream]int64
	// Footprint is the bytes that the loop walks before it comes back to any, at the least; 0 if unknown.
	Footprint float64
	Hertz     float64 // the processor's clock, or 0 if the recorder did not measure it
	Unknown   string  // why there is no rate
}

// Trips is the mean number of source iterations for each entry to a loop.
type Trips struct {
	Estimate
	Least, Most float64 // that a sample showed
}

// Cycles returns the processor's cycles for each iteration, if the rate and the clock are known.
func (m *Measured) Cycles() (Estimate, bool) {
	if m == nil || m.Iterations == nil || m.Hertz == 0 {
		return Estimate{}, false
	}
	return m.Iterations.inverse().scaled(m.Hertz), true
}

// MarshalJSON gives each figure as a number, and the margins in an object of their own.
func (m *Measured) MarshalJSON() ([]byte, error) {
	type figures struct {
		Trips      *json.Number `json:"trips,omitempty"`
		Iterations *json.Number `json:"iterations_per_second,omitempty"`
		FLOPs      *json.Number `json:"flops_per_second,omitempty"`
		Bytes      *json.Number `json:"bytes_per_second,omitempty"`
		Cycles     *json.Number `json:"cycles,omitempty"`
	}
	var out struct {
		figures
		Spread      []float64 `json:"trips_range,omitempty"`
		Footprint   float64   `json:"footprint_bytes,omitempty"`
		Uncertainty figures   `json:"uncertainty,omitzero"`
		Unknown     string    `json:"unknown,omitempty"`
	}
	set := func(value, margin **json.Number, e *Estimate) {
		if e != nil {
			*value, *margin = new(json.Number(fmt.Sprintf("%.6g", e.Value))), new(json.Number(fmt.Sprintf("%.3g", e.Margin)))
		}
	}
	if m.Trips != nil {
		if set(&out.Trips, &out.Uncertainty.Trips, &m.Trips.Estimate); m.Trips.Least != m.Trips.Most {
			out.Spread = []float64{m.Trips.Least, m.Trips.Most}
		}
	}
	set(&out.Iterations, &out.Uncertainty.Iterations, m.Iterations)
	set(&out.FLOPs, &out.Uncertainty.FLOPs, m.FLOPs)
	set(&out.Bytes, &out.Uncertainty.Bytes, m.Bytes)
	if cycles, ok := m.Cycles(); ok {
		set(&out.Cycles, &out.Uncertainty.Cycles, &cycles)
	}
	out.Footprint, out.Unknown = math.Round(m.Footprint), m.Unknown
	return json.Marshal(out)
}

// fewestSamples is how many a loop needs before any figure is tried.
const fewestSamples = 10

// Measure measures a source loop, given its machine versions.
func (r *Run) Measure(versions []*nest.Loop) *Measured {
	m := &Measured{Hertz: r.hertz}
	var visits []visit
	for _, version := range versions {
		visits = append(visits, r.visits[version]...)
	}
	main := slices.MaxFunc(versions, func(a, b *nest.Loop) int { return len(r.visits[a]) - len(r.visits[b]) })
	if len(r.visits[main]) < fewestSamples {
		m.Unknown = "too few of its samples have registers"
		return m
	}
	loop := r.loopOf(r.visits[main][0], main)
	if loop == nil {
		m.Unknown = "its code could not be followed"
		return m
	}
	slices.SortStableFunc(visits, func(a, b visit) int { return a.sample - b.sample })
	m.Trips, m.Strides = r.trips(visits), map[*dataflow.Stream]int64{}
	for _, version := range versions {
		r.addStrides(m.Strides, version)
	}
	m.Footprint = r.footprint(loop, m.Trips)
	if m.Iterations, m.Unknown = r.rate(visits, loop); m.Iterations != nil && loop.Innermost {
		m.addWork(loop)
	}
	return m
}

// addWork turns iterations into operations and bytes. Branches make each a range, and too wide a range is no figure.
func (m *Measured) addWork(loop *dataflow.Loop) {
	rate := func(least, most int) *Estimate {
		iterations := float64(loop.Iterations())
		if e := m.Iterations.between(float64(least)/iterations, float64(most)/iterations); most > 0 && e.relative() <= widestRange {
			return &e
		}
		return nil
	}
	least, most := loop.Work()
	m.FLOPs, m.Bytes = rate(least.FLOPs, most.FLOPs), rate(least.Bytes, most.Bytes)
	switch {
	case slices.ContainsFunc(loop.Body, func(s *dataflow.Step) bool { return s.Flow.IsCall() }):
		m.FLOPs, m.Bytes, m.Unknown = nil, nil, "the work of the functions that it calls is not counted"
	case m.FLOPs == nil && most.FLOPs > 0, m.Bytes == nil && most.Bytes > 0:
		m.Unknown = "its branches change the work of an iteration too much"
	}
}

const widestRange = 0.35

// addStrides reads the strides of a machine loop's streams.
func (r *Run) addStrides(strides map[*dataflow.Stream]int64, version *nest.Loop) {
	const enough, agreement = 64, 0.9
	visits := r.visits[version]
	if len(visits) < fewestSamples/2 || r.loopOf(visits[0], version) == nil {
		return
	}
	for _, stream := range r.loopOf(visits[0], version).Streams {
		if _, constant := stream.Stride(); constant || stream.Pattern != dataflow.Strided {
			continue
		}
		var seen []int64
		for _, v := range spreadOver(visits, enough) {
			if at, ok := r.point(v); ok {
				if stride, ok := at.Stride(stream); ok {
					seen = append(seen, stride)
				}
			}
		}
		if slices.Sort(seen); len(seen) >= fewestSamples/2 {
			middle := seen[len(seen)/2]
			if same := len(slices.DeleteFunc(slices.Clone(seen), func(s int64) bool { return s != middle })); float64(same) >= agreement*float64(len(seen)) {
				strides[stream] = middle
			}
		}
	}
}

// spreadOver picks at most about so many, evenly.
func spreadOver(visits []visit, most int) (picked []visit) {
	for i := 0; i < len(visits); i += max(1, len(visits)/most) {
		picked = append(picked, visits[i])
	}
	return picked
}

func (r *Run) footprint(loop *dataflow.Loop, trips *Trips) float64 {
	if trips == nil || !loop.Innermost {
		return 0
	}
	counts := []float64{trips.Value}
	for outer := loop.Parent; outer != nil; outer = outer.Parent {
		if trips = r.trips(r.visits[outer]); trips == nil {
			break
		}
		counts = append(counts, trips.Value)
	}
	return loop.Footprint(counts)
}
