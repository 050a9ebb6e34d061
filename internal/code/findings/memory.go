package findings

import (
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
)

const cacheLine = 64

// tileRows is the most rows whose lines surely stay in the nearest cache until the next column needs them.
const tileRows = 64

// descriptorRank is the bytes that each dimension has in the descriptor of a Fortran array.
const descriptorRank = 24

// unitLoop returns the outer loop in which a strided stream goes on to the next element, or nil.
func (s *subject) unitLoop(stream *dataflow.Stream) *dataflow.Loop {
	for outer := s.Outer; outer != nil; outer = outer.Outer {
		switch variation, bytes := stream.SteadyStrideIn(s.Flow.Loop(outer.Loop)); {
		case variation != dataflow.Linear:
		case bytes != 0 && abs(bytes) <= int64(stream.Bytes)*2 && abs(bytes) < cacheLine:
			return outer
		case bytes == 0 && s.build.fortran && s.hasEarlierDimension(stream, outer):
			return outer
		}
	}
	return nil
}

// hasEarlierDimension compares the places in an array's descriptor that two loops take their strides from.
func (s *subject) hasEarlierDimension(stream *dataflow.Stream, outer *dataflow.Loop) bool {
	origins := s.names.origins()
	own, ownOK := origins.StrideWord(stream, s.Loop)
	other, otherOK := origins.StrideWord(stream, outer)
	apart, same := origins.Beyond(own, other)
	const mostRanks = 7
	return ownOK && otherOK && same && apart.Indexes == 0 && apart.Bytes > 0 && apart.Bytes%descriptorRank == 0 && apart.Bytes < mostRanks*descriptorRank &&
		s.isDescriptor(own)
}

// isDescriptor tells the stride in a descriptor from those that gcc passes to an OpenMP region.
func (s *subject) isDescriptor(word dataflow.Value) bool {
	origins := s.names.origins()
	_, inArgument := origins.Beyond(word, origins.Register(nil, s.Nest.Binary.Decoder().(isa.Describer).Convention().FirstArgument, 0))
	_, inRegion := names.Region(s.Nest.Proc.LinkName)
	return !inArgument || !inRegion
}

// isTiled reports whether a loop further out moves a stream on by a block of rows.
func (s *subject) isTiled(stream *dataflow.Stream) bool {
	for outer := s.Outer; outer != nil; outer = outer.Outer {
		if rows := stream.StridesIn(s.Flow.Loop(outer.Loop)); rows > 2 && rows <= 2*tileRows {
			return true
		}
	}
	return false
}

// wastesLines reports whether a stream uses little of each cache line that it fetches.
func (s *subject) wastesLines(stream *dataflow.Stream) bool {
	if stream.Pattern != dataflow.Strided || stream.Bytes > cacheLine/2 || s.isShort(tileRows) || s.isTiled(stream) {
		return false
	}
	if stride, known := s.stride(stream); known {
		return abs(stride) >= cacheLine && abs(stride) >= 4*int64(stream.Bytes) && (stream.Bytes < cacheLine/2 || s.unitLoop(stream) != nil)
	}
	if s.unitLoop(stream) != nil {
		return true
	}
	// An assumed-shape array has its stride in its descriptor, and is contiguous as a rule.
	_, fromDescriptor := s.names.origins().StrideWord(stream, s.Loop)
	return stream.Bytes < cacheLine/2 && !stream.Steps[0].Memory.Whole && (!s.build.fortran || !fromDescriptor)
}

func (s *subject) walksColumns() bool {
	return slices.ContainsFunc(s.Streams, func(stream *dataflow.Stream) bool { return s.wastesLines(stream) && s.unitLoop(stream) != nil })
}

func (s *subject) strided() *Finding {
	streams := slices.DeleteFunc(slices.Clone(s.Streams), func(stream *dataflow.Stream) bool { return !s.wastesLines(stream) || isRare(stream) })
	if len(streams) == 0 {
		return nil
	}
	var outer *dataflow.Loop
	if i := slices.IndexFunc(streams, func(stream *dataflow.Stream) bool { return s.unitLoop(stream) != nil }); i >= 0 {
		outer = s.unitLoop(streams[i])
		streams = slices.DeleteFunc(streams, func(stream *dataflow.Stream) bool { return s.unitLoop(stream) != outer })
	}
	stride, known := s.stride(streams[0])
	streams = slices.DeleteFunc(streams, func(stream *dataflow.Stream) bool { _, ok := s.stride(stream); return ok != known })
	size := "a stride that is not known until the run"
	if outer != nil {
		size = "a stride of a whole " + s.build.inLanguage("row", "column")
	}
	if known {
		size = fmt.Sprintf("a stride of %d bytes", abs(stride))
		for _, stream := range streams {
			if other, _ := s.stride(stream); abs(other) != abs(stride) {
				stride = min(abs(stride), abs(other))
				size = fmt.Sprintf("strides of %d bytes or more", stride)
			}
		}
	}
	// The gain is that of fetching whole lines, for the share of the accesses that do not.
	share := float64(len(streams)) / float64(max(len(streams), s.movingStreams()))
	f := s.blame(Strided, 1.5+share*float64(cacheLine/max(8, streams[0].Bytes)), stepsOf(streams)...)
	f.Brief, f.Message = "large stride", fmt.Sprintf("%s with %s", s.accessed(streams), size)
	switch {
	case outer != nil:
		s.adviseInterchange(f, outer, streams)
	case known:
		f.Message += fmt.Sprintf(", so an iteration fetches a cache line for %d bytes.", streams[0].Bytes)
		f.Advice = "Store what this loop needs side by side, as in an array for each " +
			s.build.inLanguage("member of a structure, or with its index as the last", "component of a derived type, or with its index as the first") + " subscript."
	default:
		f.Brief, f.Gain = "variable stride", 2
		f.Message += ", so the elements cannot be loaded as whole vectors."
		f.Advice = "If the stride is large, store the data so that this loop takes neighbouring elements, or copy it once into a contiguous array."
	}
	return f
}

// isRare reports whether a pass may skip all of a stream.
func isRare(stream *dataflow.Stream) bool {
	return !slices.ContainsFunc(stream.Steps, func(step *dataflow.Step) bool { return !step.Conditional })
}

func (s *subject) movingStreams() (n int) {
	for _, stream := range s.Streams {
		n += count(stream.Pattern != dataflow.Invariant)
	}
	return n
}

func (s *subject) adviseInterchange(f *Finding, outer *dataflow.Loop, streams []*dataflow.Stream) {
	other := "the loop at " + nest.Where(outer.Position, false)
	if outer.Position.Line == 0 || outer.Position == s.Position {
		other = "an outer loop"
	}
	f.Message += ", while " + other + " has the unit stride."
	if counter := s.names.counter(outer.Loop, s.Header); counter != "" {
		other = "the loop over " + counter
	}
	harmed := slices.DeleteFunc(slices.Clone(s.Streams), func(stream *dataflow.Stream) bool {
		variation, bytes := stream.StrideIn(outer)
		return stream.Pattern != dataflow.Unit || variation == dataflow.Fixed || bytes != 0 && abs(bytes) < cacheLine
	})
	if len(harmed) >= len(streams) {
		f.Advice = "Tile this loop and " + other + ", in blocks of 32 or so. Exchanging them would only move the stride to other accesses."
		return
	}
	f.Brief = "large stride; exchange the loops"
	f.Advice = "Make " + other + " the innermost, if no iteration needs the present order, or transpose the data."
	if slices.ContainsFunc(s.Streams, func(stream *dataflow.Stream) bool { return stream.Store }) {
		return
	}
	f.Advice += " A sum over both loops would then round differently."
}

func (s *subject) indirect() *Finding {
	if slices.ContainsFunc(s.Body, func(step *dataflow.Step) bool { return step.Flow == isa.IndirectJump }) {
		return nil // the table of a switch would count
	}
	var streams []*dataflow.Stream
	var index *dataflow.Stream
	for _, stream := range s.Streams {
		if from := s.feeds.Index(stream.Steps[0]); stream.Pattern == dataflow.Indirect && from != nil && !isRare(stream) {
			if s.feedsItself(stream) {
				return s.pointerChase(stream)
			}
			if streams = append(streams, stream); index == nil {
				index = from
			}
		}
	}
	// Beside a call, or in a loop around others, a few look-ups are the lesser cost.
	if len(streams) == 0 || len(s.steps(isCall)) > 0 && s.run == nil || !s.Innermost && len(streams) < 4 {
		return nil
	}
	f := s.blame(Indirect, 1.2+float64(len(streams))/float64(s.movingStreams()), stepsOf(streams)...)
	from := "that the loop loads"
	if name := s.name(index); name != "" {
		from = "that come from " + name
	}
	f.Brief, f.Message = "indirect access", fmt.Sprintf("%s at addresses %s, one element at a time.", s.accessed(streams), from)
	f.Advice = "Order the data so that consecutive iterations take neighbouring elements, or copy it once into a contiguous array if it is used many times."
	return f
}

func (s *subject) feedsItself(stream *dataflow.Stream) bool {
	const mostLinks = 16 // of an unrolled walk
	from := stream
	for range mostLinks {
		if from = s.feeds.Index(from.Steps[0]); from == nil || from == stream {
			break
		}
	}
	return from == stream
}

func (s *subject) pointerChase(stream *dataflow.Stream) *Finding {
	f := s.blame(Indirect, 4, stream.Steps...)
	f.Brief, f.Message = "chases pointers", s.accessed([]*dataflow.Stream{stream})+" at an address that the last iteration loaded, so each load waits for the one before."
	f.Advice = "Keep the elements in an array, in the order of the walk, or walk several lists in one loop."
	return f
}

func (s *subject) spills() *Finding {
	const fewest = 8
	var spilled []*dataflow.Step
	accesses, steps := 0, 0
	for _, step := range s.Body {
		if step.Flow.IsCall() {
			return nil // it is the call that displaces the registers
		} else if step.Conditional {
			continue
		}
		if steps, accesses = steps+1, accesses+count(step.Memory.Accessed()); step.InSlot() {
			spilled = append(spilled, step)
		}
	}
	if len(spilled) < fewest || 5*len(spilled) < 2*accesses || 6*len(spilled) < steps || s.bounded && s.bound.Limit == processor.Divider {
		return nil
	}
	f := s.blame(Spills, 1+float64(len(spilled))/float64(steps), spilled...)
	at := s.blame(Spills, 0)
	f.File, f.Line = at.File, at.Line
	f.Brief, f.Message = "spills registers", fmt.Sprintf("%d of the loop's %d loads and stores go to the stack, for values that the registers cannot hold.", len(spilled), accesses)
	f.Advice = "Split the loop into parts that each need fewer arrays and values."
	if s.Factor > 1 && s.isScalar() {
		f.Advice = "Unroll it less, or split it into parts that each need fewer arrays and values."
	}
	return f
}
