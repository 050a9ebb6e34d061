package placement

import (
	"cmp"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// placeOnDirective serves the loops that gcc and gfortran generate for OpenMP.
// Their control has no line, so the loop holds only its body's.
func (p *Placer) placeOnDirective(loop loops.LoopID) bool {
	place, found := &p.places[loop], &p.outcomes[loop]
	if !p.mayBeGenerated(found) {
		return false
	}
	if parent := p.graph.Loops.Loops[loop].Parent; parent != loops.None && p.outcomes[parent].chunks && p.runsOverChunk(loop, parent) {
		*place = Placement{FrameLine: p.places[parent].FrameLine, Rule: Directive}
		return true
	}
	found.chunks = !p.isInnermost(loop) && p.fetchesChunks(loop)
	if inner := loop + 1; found.chunks && p.places[inner].Frame == place.Frame {
		found.first = p.outcomes[inner].first // its own lines are leftovers of the region's start
	}
	if !found.chunks && !p.isShared(loop) {
		return false
	}
	if found.brace > 0 {
		found.first = min(found.first, found.brace)
	}
	inner := p.innerDirectiveLines(loop)
	line := p.lineAbove(loop, found.first-inner)
	if line < found.brace-1 {
		line = found.brace // the directive left no trace, but the "for" ends in that brace
	}
	if line == 0 && p.liftIntoRegion(loop) {
		line = cmp.Or(p.lineAbove(loop, found.first), place.Line)
	}
	if found.generated && (line == 0 || line < found.first-inner-directiveLines && p.isIfAround(loop, line)) {
		p.placeAboveBody(loop, found.first, 1+inner)
		return place.Rule == AboveBody
	}
	if line == 0 || line == p.proc.Line && found.stepsBack && !found.chunks && p.findSchedule(loop) == noSchedule {
		return false
	}
	place.Line, place.Rule = line, Directive
	return true
}

// boundByMarkers notes the lines that are surely the loop's. gcc shares code between the
// loops that it generates, so an instruction can have a line of another nest. A marker cannot.
func (p *Placer) boundByMarkers(loop loops.LoopID, level *level) {
	found, first := &p.outcomes[loop], level.firstMarker
	if level.finished.line > 0 && level.finished.number == level.leftmost[0].number {
		first = min(first, level.finished.line) // indented like the body, so part of it
	}
	counted := found.counted // an outer loop's test may have been copied to each way out of the inner one
	found.lastMarker = level.lastMarker
	for child := range p.graph.Loops.Children(loop) {
		if inner := &p.outcomes[child]; inner.lastMarker > 0 && p.places[child].Frame == level.frame {
			first, found.lastMarker = min(first, inner.first), max(found.lastMarker, inner.lastMarker)
			counted = counted || inner.generated
		}
	}
	if found.generated = first != noLine && found.bodyOnly && counted && p.ballot.first(Condition) == noLine; found.generated {
		found.first = first
	}
}

// marksOneLine reports whether all statements of a loop, those of inner loops too, begin on one line.
func (p *Placer) marksOneLine(loop loops.LoopID, level *level) bool {
	for child := range p.graph.Loops.Children(loop) {
		if p.outcomes[child].lastMarker != level.lastMarker {
			return false
		}
	}
	return level.firstMarker == level.lastMarker
}

// directiveLines is the usual distance from a directive to the body: it has one line, and the "for" another.
const directiveLines = 2

// isIfAround reports whether gcc marks a statement on a line above a loop that threads share. It marks no directive.
func (p *Placer) isIfAround(loop loops.LoopID, line int32) bool {
	for row := range p.rowsBefore(loop) {
		if row.IsStmt && row.Line == line && line != p.proc.Line {
			return p.innerDirectiveLines(loop) > 0 || p.findSchedule(loop) != noSchedule
		}
	}
	return false
}

// innerDirectiveLines returns how many lines above a loop's first statement belong to generated
// loops inside it, as with "omp simd" in "omp for".
func (p *Placer) innerDirectiveLines(loop loops.LoopID) (lines int32) {
	for ; !p.isInnermost(loop) && !p.outcomes[loop].chunks; loop++ {
		inner := &p.outcomes[loop+1]
		if !inner.generated || inner.first != p.outcomes[loop].first || p.places[loop+1].Frame != p.places[loop].Frame {
			break
		}
		lines += directiveLines
	}
	return lines
}

// placeEmptyVersion serves the copy of a generated loop that runs when its inner loop has no iterations.
// It has no statement. The one line that it shares with the test before it is the directive's.
func (p *Placer) placeEmptyVersion(loop loops.LoopID) bool {
	found := &p.outcomes[loop]
	if !p.compiler.region || !p.compiler.markers || found.lastMarker > 0 || !p.isInnermost(loop) {
		return false
	}
	for _, guard := range p.guards(loop) {
		if (guard.Line == found.first || guard.Line == found.last) && p.isFree(loop, guard) {
			p.places[loop] = Placement{guard, Preheader}
			return true
		}
		break
	}
	return false
}

// liftIntoRegion serves an outermost loop whose body is one inlined call that
// left no entry marker. It moves the loop to the line of that call in the region.
func (p *Placer) liftIntoRegion(loop loops.LoopID) bool {
	place, tree := &p.places[loop], &p.proc.Tree
	if !p.compiler.region || place.Frame == inline.Root || p.graph.Loops.Loops[loop].Parent != loops.None || !p.outcomes[loop].counted {
		return false
	}
	var call inline.Call
	for frame := place.Frame; frame != inline.Root; frame = tree.Parent(frame) {
		call, _ = tree.Call(frame)
	}
	if call.Line == 0 {
		return false
	}
	place.FrameLine = FrameLine{inline.Root, call.File, call.Line}
	p.outcomes[loop].first, p.outcomes[loop].last = place.Line, place.Line
	return true
}

func (p *Placer) mayBeGenerated(found *outcome) bool {
	if p.compiler.region {
		return found.bodyOnly || found.counted
	}
	return p.compiler.openMP && found.bodyOnly && found.counted
}

// runsOverChunk reports whether a loop is the one over the chunk that its parent fetches.
// Without markers, a body that begins with a test looks like a loop statement.
func (p *Placer) runsOverChunk(loop, parent loops.LoopID) bool {
	found := &p.outcomes[loop]
	return found.bodyOnly || !p.compiler.markers && found.first > p.places[parent].Line
}

func (p *Placer) isInnermost(loop loops.LoopID) bool { return p.graph.Loops.Loops[loop].End == loop+1 }

// isShared reports whether a loop seems to be the work of a directive.
func (p *Placer) isShared(loop loops.LoopID) bool {
	found := &p.outcomes[loop]
	switch {
	case found.brace > 0 && found.bodyOnly:
		return true
	case !found.counted && (p.isInnermost(loop) || p.places[loop].Frame != inline.Root):
		return p.findSchedule(loop) != noSchedule // OpenMP allows no break, but a test may have been copied
	case !found.bodyOnly:
		return p.compiler.region && p.findSchedule(loop) == aboveBody
	case p.compiler.fortran && found.first == found.last: // or else it is an array statement
		return p.findSchedule(loop) != noSchedule
	}
	return p.compiler.region || !p.compiler.fortran
}

func (p *Placer) fetchesChunks(loop loops.LoopID) bool {
	for _, id := range p.graph.Loops.OwnBlocks(loop) {
		if block := &p.graph.Blocks[id]; p.code.Calls(inline.Range{Start: block.Start, End: block.End}, isNextChunk) {
			return true
		}
	}
	return false
}

func isNextChunk(link string) bool {
	return strings.HasPrefix(link, "GOMP_loop_") && strings.HasSuffix(link, "_next")
}

// A schedule is where the code stands that divides a loop's iterations among the threads.
type schedule uint8

const (
	noSchedule schedule = iota
	aboveBody
	inBody // scheduling has mixed it with code of the body
)

// findSchedule looks before the loop for a static schedule: a test that gives some
// threads one more iteration, and right after it one that skips a thread with none.
func (p *Placer) findSchedule(loop loops.LoopID) schedule {
	first := p.outcomes[loop].first
	for id, guard := range p.guards(loop) {
		if test, ok := p.triangleInto(id); ok {
			switch at := p.endOf(test); {
			case at == guard && at.Line < first:
				return aboveBody
			case guard.Line >= first && (at.Line >= first || at.Line == p.proc.Line):
				return inBody
			}
		}
		if guard.Line < first {
			break
		}
	}
	return noSchedule
}

// triangleInto returns the block that reaches id both directly and through one other block.
func (p *Placer) triangleInto(id loops.BlockID) (loops.BlockID, bool) {
	if preds := p.graph.Preds(id); len(preds) == 2 {
		for i, side := range preds {
			if from := p.graph.Preds(side); len(from) == 1 && from[0] == preds[1-i] && len(p.graph.Succs(side)) == 1 {
				return from[0], true
			}
		}
	}
	return 0, false
}

// lineAbove returns the last line above body that has a test or a
// statement before the loop. The directive of a region counts as one. It is 0 if there is none.
func (p *Placer) lineAbove(loop loops.LoopID, body int32) (line int32) {
	place := p.places[loop].FrameLine
	consider := func(at FrameLine) {
		if at.Line > line && at.Line < body && p.isFree(loop, at) && (at.Line == p.proc.Line || !p.isBodyLine(loop, at)) {
			line = at.Line
		}
	}
	for id := range p.before(loop) {
		if p.isInOtherLoop(loop, id) {
			continue
		}
		if p.graph.Blocks[id].Flow == isa.Branch {
			consider(p.endOf(id))
		}
		if p.compiler.fortran {
			continue
		}
		for _, row := range p.rowsOf(id) {
			if row.IsStmt && row.Line > p.declaredLine(place.Frame) {
				consider(FrameLine{place.Frame, p.unit.File(row), row.Line})
			}
		}
	}
	if p.compiler.region {
		consider(FrameLine{inline.Root, p.proc.File, p.proc.Line})
	}
	if p.followsEarlierLoop(loop, line) {
		return 0
	}
	return line
}

// followsEarlierLoop reports whether the whole of another loop lies between a line and this loop's body.
func (p *Placer) followsEarlierLoop(loop loops.LoopID, line int32) bool {
	for first := range p.earlierLoops(loop) {
		if line < first {
			return true
		}
	}
	return false
}

func (p *Placer) declaredLine(frame inline.NodeID) int32 {
	if call, ok := p.proc.Tree.Call(frame); ok {
		return call.DeclLine
	}
	return p.proc.Line
}
