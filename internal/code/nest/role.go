package nest

import (
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A Role says what one version of a source loop is for.
type Role string

// A loop with one version, or with no facts, has no role.
const (
	VectorBody   Role = "vector body"
	UnrolledBody Role = "unrolled body"
	Remainder    Role = "remainder"
	Copy         Role = "copy"
)

// maxBetween is how many blocks may lie between a body and its remainder. It
// keeps the search linear in a procedure with thousands of loops.
const maxBetween = 64

// assignRoles marks the versions of one source loop; next gives those that control can go on to from one.
func assignRoles(versions []*Loop, next func(*Loop) []*Loop) {
	for _, loop := range versions {
		if loop.Role = Copy; isVector(loop) {
			loop.Role = VectorBody
		}
	}
	var finishers []*Loop
	finishes := map[*Loop]bool{}
	finish := func(loop *Loop) {
		if !finishes[loop] {
			loop.Role, finishes[loop], finishers = Remainder, true, append(finishers, loop)
		}
	}
	for _, loop := range versions {
		for _, after := range next(loop) {
			if isVector(loop) && narrower(after, loop) {
				finish(after)
			}
			markUnrolled(loop, after)
			markUnrolled(after, loop) // clang runs the odd iterations first
		}
	}
	for i := 0; i < len(finishers); i++ {
		for _, after := range next(finishers[i]) {
			if !isVector(after) && narrower(after, finishers[i]) {
				finish(after)
			}
		}
	}
}

// isVector leaves out outer loops, whose packed code mostly sets up or finishes inner ones.
func isVector(loop *Loop) bool { return loop.Innermost && loop.Facts.Vector.Set != isa.Scalar }

// narrower reports whether loop could do the work of another in smaller steps.
// The loop that joins an OpenMP reduction shares its line, but not its kind of work.
func narrower(loop, than *Loop) bool {
	if loop.Facts.Atomics > than.Facts.Atomics || len(loop.Facts.Calls) > len(than.Facts.Calls) {
		return false
	}
	a, b := loop.Facts.Vector, than.Facts.Vector
	return loop.Innermost && (a.Set == isa.Scalar || a.Set != isa.SVE && (b.Set == isa.SVE || a.Bits < b.Bits))
}

// markUnrolled marks a pair of neighbours if one is the other, unrolled.
func markUnrolled(body, rest *Loop) {
	if timesUnrolled(body, rest) < 2 {
		return
	}
	if rest.Role = Remainder; body.Role == Copy {
		body.Role = UnrolledBody
	}
}

// timesUnrolled returns how often body does the work of rest, or 0 if that is no whole number.
func timesUnrolled(body, rest *Loop) int {
	if !body.Innermost || !rest.Innermost || body.Facts.Vector != rest.Facts.Vector {
		return 0
	}
	many, one := work(body.Facts), work(rest.Facts)
	times := slices.Max(many[:]) / max(1, slices.Max(one[:]))
	for i := range one {
		if many[i] != times*one[i] {
			return 0
		}
	}
	if body.Facts.Atomics != times*rest.Facts.Atomics || len(body.Facts.Calls) != len(rest.Facts.Calls) {
		return 0
	}
	return times
}

// work is what unrolling multiplies. AArch64 pairs neighbouring accesses, so those count only without arithmetic.
func work(f *facts.Facts) [3]int {
	if f.ScalarFP+f.PackedFP > 0 {
		return [3]int{f.ScalarFP, f.PackedFP}
	}
	return [3]int{f.Loads - f.StackLoads, f.Stores - f.StackStores, f.PackedOther}
}

// versionsAfter finds the versions that control reaches from a loop through no
// other loop, and within one iteration of the loop around them.
func (n *Nest) versionsAfter(graph *banal.Graph, loop *Loop) []*Loop {
	header, ok := graph.BlockAt(loop.Header)
	if !ok {
		return nil
	}
	var found []*Loop
	seen := map[loops.BlockID]bool{header: true}
	for queue, between := []loops.BlockID{header}, 0; len(queue) > 0; queue = queue[1:] {
		for _, block := range graph.Succs(queue[0]) {
			if between >= maxBetween {
				return found
			} else if seen[block] {
				continue
			}
			seen[block] = true
			start, at := graph.Blocks[block].Start, n.LoopOf(block)
			if at != loop {
				between++
			}
			switch {
			case at == loop, at == loop.Parent && (at == nil || start != at.Header):
				queue = append(queue, block)
			case at != nil && at.Versions[0] == loop.Versions[0]:
				found = append(found, at)
			}
		}
	}
	return found
}
