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
	line := p.lineAbove(loop, found.first)
	if line < found.brace-1 {
		line = found.brace // the directive left no trace, but the "for" ends in that brace
	}
	if line == 0 && p.liftIntoRegion(loop) {
		line = cmp.Or(p.lineAbove(loop, found.first), place.Line)
	}
	if line == 0 || line == p.proc.Line && found.stepsBack && !found.chunks && p.findSchedule(loop) == noSchedule {
		return false
	}
	place.Line, place.Rule = line, Directive
	return true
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
	if p.followsSibling(loop, line) {
		return 0
	}
	return line
}

// followsSibling reports whether the whole of another loop lies between a line and this loop's body.
func (p *Placer) followsSibling(loop loops.LoopID, line int32) bool {
	for other := range p.siblings(loop) {
		if found := &p.outcomes[other]; line < found.first && found.last < p.outcomes[loop].first {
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
