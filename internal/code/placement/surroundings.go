package placement

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/loops"
)

// placeBySurroundings takes a second look at a loop, now that those around it have their final places.
func (p *Placer) placeBySurroundings(loop loops.LoopID) {
	place, found, outer := &p.places[loop], &p.outcomes[loop], p.outerLine(loop)
	switch {
	case place.Line == 0:
		p.placeLineless(loop, outer)
	case p.placeOnConstruct(loop):
	case found.bodyOnly && !p.compiler.region && p.placeByIndentation(loop):
	case p.placeEmptyVersion(loop):
	case p.placeOnDirective(loop):
	case place.FrameLine == outer && found.runnerUp.Line > 0:
		*place = found.runnerUp
	case found.keyword.Line > 0 && found.keyword != outer:
		*place = Placement{FrameLine: found.keyword, Rule: Preheader}
	case found.bodyOnly && p.placeOnTwin(loop):
	case found.bodyOnly && p.compiler.fortran && p.compiler.gnu && p.placeOnDo(loop):
	case place.FrameLine == outer:
		place.Rule = SameStatement
	case found.bodyOnly && found.first < found.last && (found.endless || p.lostItsDo(loop)):
		p.placeAboveBody(loop, found.first, 1)
	}
}

// placeOnTwin finds another version of the loop, one with the same body that has kept its statement.
func (p *Placer) placeOnTwin(loop loops.LoopID) bool {
	found := &p.outcomes[loop]
	if !p.isInnermost(loop) || !found.counted {
		return false
	}
	for other := range p.siblings(loop) {
		twin, at := &p.outcomes[other], p.places[other].FrameLine
		above := at.File == p.places[loop].File && at.Line < found.first
		if above && p.isInnermost(other) && !twin.bodyOnly && twin.last == found.last {
			p.places[loop] = Placement{FrameLine: at, Rule: Twin}
			return true
		}
	}
	return false
}

// outerLine returns the line of the loop around this one, if there is one.
func (p *Placer) outerLine(loop loops.LoopID) FrameLine {
	if parent := p.graph.Loops.Loops[loop].Parent; parent != loops.None {
		return p.places[parent].FrameLine
	}
	return FrameLine{}
}

// placeLineless serves a loop none of whose code has a line. It stays in a
// frame that holds all of it, and has no line unless its guard has one there.
func (p *Placer) placeLineless(loop loops.LoopID, outer FrameLine) {
	frame := p.commonFrame(loop)
	p.places[loop] = Placement{FrameLine: FrameLine{Frame: frame}, Rule: NoLines}
	for _, guard := range p.guards(loop) {
		if guard.Frame == frame && guard != outer {
			p.places[loop] = Placement{FrameLine: guard, Rule: Preheader}
		}
		return
	}
}

// commonFrame returns the deepest frame that holds the start of each of the loop's own blocks.
func (p *Placer) commonFrame(loop loops.LoopID) (common inline.NodeID) {
	tree := &p.proc.Tree
	for i, id := range p.graph.Loops.OwnBlocks(loop) {
		stmt, _ := tree.Find(p.graph.Blocks[id].Start)
		if i == 0 {
			common = stmt.Node
		}
		for frame := stmt.Node; frame != common; {
			frame, common = tree.Parent(max(frame, common)), min(frame, common)
		}
	}
	return common
}

// isFree reports whether a position is in the loop's frame, and below the statement of the loop around it.
func (p *Placer) isFree(loop loops.LoopID, at FrameLine) bool {
	place, outer := p.places[loop], p.outerLine(loop)
	return at.Frame == place.Frame && at.File == place.File && at.Line > 0 && (at.Frame != outer.Frame || at.Line > outer.Line)
}

// isAbove reports whether a position could be that of a bodyOnly loop's statement.
func (p *Placer) isAbove(loop loops.LoopID, at FrameLine) bool {
	return at.Line < p.outcomes[loop].first && p.isFree(loop, at)
}

// isBodyLine reports whether a line is in the body of an earlier loop beside
// this one. Code with no line of its own inherits such a line.
func (p *Placer) isBodyLine(loop loops.LoopID, at FrameLine) bool {
	for first, last := range p.earlierLoops(loop) {
		if first <= at.Line && at.Line <= last {
			return true
		}
	}
	return false
}

// placeByIndentation serves a loop with markers for its body alone. gcc marks the
// loop statement before the loop, and it is the nearest there that is indented less.
func (p *Placer) placeByIndentation(loop loops.LoopID) bool {
	found, frame := &p.outcomes[loop], p.places[loop].Frame
	if !p.compiler.gnu || !p.compiler.markers || found.leftmost == noColumn || found.first == found.last || p.graph.Loops.Loops[loop].Irreducible {
		return false
	}
	best, indented := FrameLine{}, false
	for row := range p.rowsBefore(loop) {
		at := FrameLine{frame, p.unit.File(row), row.Line}
		if row.IsStmt && at.Line > best.Line && at.Line > p.declaredLine(frame) && p.isAbove(loop, at) {
			best, indented = at, row.Column > 1 && row.Column < found.leftmost.number // in column 1 is a function's brace
		}
	}
	if !indented || p.followsEarlierLoop(loop, best.Line) {
		return false
	}
	p.places[loop] = Placement{best, Indentation}
	return true
}

// placeAboveBody estimates the line of a loop statement that left no row, as some lines above the body's first.
// A statement has the row of its last line, so under a directive it counts down from the last line known instead.
func (p *Placer) placeAboveBody(loop loops.LoopID, first, lines int32) {
	place, line := &p.places[loop], first-lines
	if parent := p.graph.Loops.Loops[loop].Parent; parent != loops.None && p.places[parent].Frame == place.Frame && p.places[parent].Rule == Directive {
		known := p.places[parent].Line + 1 // the loop statement under the directive
		for row := range p.rowsBefore(loop) {
			if row.Line < first && p.unit.File(row) == place.File {
				known = max(known, row.Line)
			}
		}
		line = min(line, known+1)
	}
	if at := (FrameLine{place.Frame, place.File, line}); p.isFree(loop, at) && line > p.declaredLine(place.Frame) {
		*place = Placement{at, AboveBody}
	}
}
