package findings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/rates"
)

// blame starts a finding on the line of the first of the steps at fault, or with none on that of the loop.
func (s *subject) blame(id ID, gain float64, steps ...*dataflow.Step) *Finding {
	at := s.Position
	if s.Label != nil {
		at = s.Label.Position
	}
	if len(steps) > 0 {
		at = cmp.Or(s.line(steps[0]), at)
	}
	f := &Finding{ID: id, Gain: gain, File: at.File, Line: at.Line}
	for _, step := range steps {
		f.Instructions = append(f.Instructions, Address(step.Addr))
	}
	slices.Sort(f.Instructions)
	f.Instructions = slices.Compact(f.Instructions)
	return f
}

func (s *subject) line(step *dataflow.Step) inline.Position { return s.Nest.LineAt(step.Addr) }

func (s *subject) name(stream *dataflow.Stream) string { return s.names.of(s.Loop, stream) }

func (s *subject) measured() *rates.Measured {
	if s.run == nil || s.run.Measured == nil {
		return &rates.Measured{}
	}
	return s.run.Measured
}

// trips returns the iterations for each entry, from the code or from the run, or 0.
func (s *subject) trips() float64 {
	if measured := s.measured().Trips; measured != nil {
		return measured.Value
	} else if passes, ok := s.Passes(); ok && s.Role != nest.Remainder {
		return float64(passes) * float64(s.Factor)
	}
	return 0
}

// stride gives the bytes for each iteration, from the code or from the run.
func (s *subject) stride(stream *dataflow.Stream) (bytes int64, ok bool) {
	if bytes, ok = stream.Stride(); !ok {
		bytes, ok = s.measured().Strides[stream]
	}
	return bytes, ok
}

// isShort reports whether the loop is known to make no more than some iterations for each entry.
func (s *subject) isShort(trips float64) bool { return s.trips() > 0 && s.trips() <= trips }

// perIteration divides what a pass takes. The processor chooses how many iterations a pass of SVE does.
func (s *subject) perIteration(cycles float64) float64 {
	if s.Facts.Vector.Set == isa.SVE {
		cycles /= float64(s.model.VectorBits / 128)
	}
	return cycles / float64(s.Iterations())
}

func (s *subject) isScalar() bool {
	return s.Facts.Vector.Set == isa.Scalar || s.Facts.Vector.MostlyScalar
}

func (s *subject) steps(chosen func(*dataflow.Step) bool) (steps []*dataflow.Step) {
	for _, step := range s.Body {
		if chosen(step) {
			steps = append(steps, step)
		}
	}
	return steps
}

func stepsOf(streams []*dataflow.Stream) (steps []*dataflow.Step) {
	for _, stream := range streams {
		steps = append(steps, stream.Steps...)
	}
	return steps
}

// accessed words some streams as the start of a sentence: "a and b are read".
func (s *subject) accessed(streams []*dataflow.Stream) string {
	var names []string
	var loads, stores, unnamed bool
	for _, stream := range streams {
		loads, stores = loads || !stream.Store, stores || stream.Store
		if name := s.name(stream); name == "" {
			unnamed = true
		} else if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	verb := "accessed"
	if !stores {
		verb = "read"
	} else if !loads {
		verb = "written"
	}
	switch {
	case len(names) == 0:
		return "Memory is " + verb
	case unnamed:
		names = append(names, "other data")
	case len(names) == 1:
		return names[0] + " is " + verb
	}
	return list(names) + " are " + verb
}

// list joins words as a sentence does.
func list(words []string) string {
	const most = 5
	if len(words) > most+1 {
		words = append(words[:most:most], fmt.Sprintf("%d more", len(words)-most))
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}

// significant rounds to three digits, which is more than a model is good for.
func significant(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // it was just formatted
	return x
}

func cycles(n float64) string {
	if n = significant(n); n == 1 {
		return "1 cycle"
	} else if n >= 1 {
		n = math.Round(10*n) / 10
	}
	return strconv.FormatFloat(n, 'f', -1, 64) + " cycles"
}

func abs(x int64) int64 { return max(x, -x) }
