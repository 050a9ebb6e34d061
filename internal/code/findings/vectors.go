package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
)

func (s *subject) branch() *Finding {
	// A loop that calls other code, or that has no counter, could not be vectorized anyway.
	if !s.isScalar() || s.Counter == nil || slices.ContainsFunc(s.Body, func(step *dataflow.Step) bool {
		return isCall(step) && mathKindOf(s.callee(step)) == notMath
	}) {
		return nil
	}
	var branches []*dataflow.Step
	for _, step := range s.Body {
		if step.Flow == isa.Branch && !step.Leaves && s.feeds.Condition(step) != nil && !step.ToRarePath {
			branches = append(branches, step)
		}
	}
	if len(branches) == 0 {
		return nil
	}
	f := s.blame(Branch, 1.8, branches...)
	data := "its data"
	if name := s.name(s.feeds.Condition(branches[0])); name != "" {
		data = "the values in " + name
	}
	f.Brief, f.Message = "branches on data", "The loop is scalar, and has a branch that depends on "+data+"."
	f.Advice = "If both sides are cheap and safe to run, compute both and choose with " + s.build.inLanguage("?:", "merge") +
		", and store without a condition. If the outcome is hard to predict, sorting the data by it helps too."
	if _, has := s.build.option("-fno-trapping-math"); s.build.gnu && !has &&
		slices.ContainsFunc(s.Body, func(step *dataflow.Step) bool { return step.Conditional && step.IsFloatArithmetic() }) {
		f.Advice += " gcc vectorizes conditional arithmetic more readily with -O3 -fno-trapping-math, which can raise spurious floating-point exceptions."
	}
	if slices.ContainsFunc(s.Body, func(step *dataflow.Step) bool { return isCall(step) && strings.HasPrefix(s.callee(step), "__mul") }) {
		f.Message = "The loop is scalar, and tests each complex product for NaNs."
		f.Advice = s.build.withOptions("Build with -fcx-limited-range, or write") + " the product out in real and imaginary parts. This changes the results for infinities."
	}
	return f
}

// fewestSamples is what it takes to trust the shares of a loop's versions.
const fewestSamples = 10

// unusedShare is how much of a loop's cost must be in scalar code for its vector version to count as unused.
const unusedShare = 0.75

const fewTripsAdvice = "Make a longer loop the innermost, or make the number of trips a constant."

// vectorBypassed finds a vector loop whose work is done by the straight code for its leftover iterations.
func (s *subject) vectorBypassed() *Finding {
	if s.run == nil || s.run.Beside < unusedShare || s.run.Samples > 0 && s.run.Samples < fewestSamples || s.isScalar() || s.Factor < 2 || s.trips() > 4*float64(s.Factor) {
		return nil
	}
	f := s.blame(VectorUnused, 3)
	f.Brief, f.Advice = "vector version unused", fewTripsAdvice
	f.Message = fmt.Sprintf("The loop does %d iterations at a time, but %.0f%% of the cost of its lines is in the code that sets it up and does those left over: the trips are too few.",
		s.Factor, 100*s.run.Beside)
	return f
}

func (s *subject) vectorUnused() *Finding {
	if s.run == nil || s.Facts.Vector.Set != isa.Scalar || s.run.Samples > 0 && s.run.Samples < fewestSamples ||
		slices.ContainsFunc(s.Streams, s.hasVariableStride) {
		return nil
	}
	var vector *dataflow.Loop
	scalar := 0.0
	for _, version := range s.copies[s.Number] {
		if l := s.Flow.Loop(version); version.Facts.Vector.Set == isa.Scalar {
			scalar += s.run.Shares[version]
		} else if l != nil && version.Role == nest.VectorBody && l.Factor > 1 && s.doesSameWork(l) && (vector == nil || l.Factor > vector.Factor) {
			vector = l
		}
	}
	if vector == nil || scalar < unusedShare {
		return nil
	}
	f := s.blame(VectorUnused, 3)
	f.Brief = "vector version unused"
	f.Message = fmt.Sprintf("The loop has a vector version, which does %d iterations at a time, but %.0f%% of its cost is in scalar code: ", vector.Factor, 100*scalar)
	few := "If the trips are few, make a longer loop the innermost, or make their number a constant."
	overlap := "If the arrays only seem to overlap, say so with `" + s.build.directive("simd") + "`; if they do, write to a separate array, which changes the result when an iteration reads what an earlier one wrote."
	switch trips, stores := s.trips(), slices.ContainsFunc(s.Streams, func(stream *dataflow.Stream) bool { return stream.Store }); {
	case trips >= 2*float64(vector.Factor):
		f.Message, f.Advice = f.Message+"the arrays fail its test for overlap.", overlap
	case trips > 0 || !stores:
		f.Message, f.Advice = f.Message+"the trips are too few.", fewTripsAdvice
	default:
		f.Message, f.Advice = f.Message+"the arrays overlap, or the trips are few.", overlap+" "+few
	}
	return f
}

// hasVariableStride tells a stream that may keep a loop out of a version for the unit stride.
func (s *subject) hasVariableStride(stream *dataflow.Stream) bool {
	_, constant := stream.Stride()
	stride, known := s.stride(stream)
	return stream.Pattern == dataflow.Strided && !constant && (!known || abs(stride) > int64(stream.Bytes))
}

// doesSameWork tells a vector version of the same iterations from one for the other side of a condition.
func (s *subject) doesSameWork(vector *dataflow.Loop) bool {
	_, own := s.Work()
	_, other := vector.Work()
	similar := func(a, b int) bool {
		x, y := a*vector.Factor, b*s.Factor
		return 2*x <= 3*y && 2*y <= 3*x
	}
	return similar(own.FLOPs, other.FLOPs) && (own.FLOPs > 0 || similar(own.Bytes, other.Bytes))
}

func (s *subject) narrow() *Finding {
	v := s.Facts.Vector
	if s.assumed || s.build.arm || s.isScalar() || s.Role == nest.Remainder || s.Factor < 2 || !s.bounded || s.bound.Limit == processor.Dependences ||
		v.Bits >= s.model.DatapathBits || s.isShort(4*float64(s.Factor)) ||
		slices.ContainsFunc(s.Streams, func(stream *dataflow.Stream) bool {
			return stream.Pattern != dataflow.Unit && stream.Pattern != dataflow.Invariant
		}) {
		return nil
	}
	// Beyond 256 bits only arithmetic gains: loads and stores soon wait for the caches.
	memory := max(s.bound.By[processor.Loads], s.bound.By[processor.Stores])
	if v.Set != isa.SSE && (v.Bits < 256 || s.bound.By[processor.Arithmetic] < 3*memory || s.bound.Limit != processor.Arithmetic) {
		return nil
	}
	f := s.blame(Narrow, 1.3)
	f.Brief = fmt.Sprintf("narrow: %d of %d bits", v.Bits, s.model.VectorBits)
	f.Message = fmt.Sprintf("The loop was built for %d-bit vectors, and the processor, %s, has %d-bit ones.", v.Bits, s.model.Title, s.model.VectorBits)
	f.Advice = "Build with -march=native on that processor"
	if s.model.VectorBits > 256 {
		f.Advice += ", and try -mprefer-vector-width=512"
	}
	f.Advice += ". Fused multiply-adds then change the rounding, unless you add -ffp-contract=off."
	return f
}

func (s *subject) unoptimized() *Finding {
	var evidence string
	level, given := s.build.option("-O")
	switch recorded := s.build.gnu && len(s.build.options) > 0; {
	case !recorded && s.keepsAllOnStack():
		evidence = "keeps every variable on the stack"
	case !recorded || given && level != "0" || !s.countsOnStack():
		return nil
	case given:
		evidence = "was built with -O0"
	default:
		evidence = "was built with no -O option"
	}
	f := s.blame(Unoptimized, 10)
	f.Brief, f.Advice = "not optimized", "Build this file with -O2 or -O3. You can keep -g."
	f.Message = "The loop " + evidence + ", so it is not optimized."
	return f
}

// countsOnStack reports whether the loop updates a variable in the stack frame.
func (s *subject) countsOnStack() bool {
	return slices.ContainsFunc(s.Body, func(step *dataflow.Step) bool { return step.InFrame() && step.Memory.Store })
}

// keepsAllOnStack reports whether no register brings a value into a pass, as one does in any optimized loop.
func (s *subject) keepsAllOnStack() bool {
	c := s.Nest.Binary.Decoder().(isa.Describer).Convention()
	var written isa.Regs
	written.Add(c.Stack)
	reloads := 0
	for _, step := range s.Body {
		if step.Flow == isa.IndirectJump { // an interpreter can have all its state on the stack
			return false
		}
		for r := range step.Reads.All() {
			if !written.Has(r) && (r != c.Frame || !step.InFrame() && step.Op != isa.OpAddress && step.Op != isa.OpAdd && step.Op != isa.OpSub) {
				return false
			}
		}
		written, reloads = written.Union(step.Writes), reloads+count(step.InFrame() && step.Memory.Load)
	}
	return reloads >= 2 && s.countsOnStack() && !written.Has(c.Frame) && s.Innermost
}
