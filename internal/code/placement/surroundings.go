package placement

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/loops"
)

// placeBySurroundings takes a second look at a loop, now that those around it have their final places.
func (p *Placer) placeBySurroundings(loop loops.LoopID) {
	place, found, outer := &p.places[loop], &p.outcomes[loop], p.outerPosition(loop)
	switch {
	case place.Line == 0:
		p.placeLineless(loop, outer)
	case p.placeOnDirective(loop):
	case place.Position == outer && found.runnerUp.Line > 0:
		*place = found.runnerUp
	case found.keyword.Line > 0 && found.keyword != outer:
		*place = Place{Position: found.keyword, Rule: Preheader}
	case found.headless && p.placeOnTwin(loop):
	case found.headless && p.dialect.fortran && p.placeOnDo(loop):
	case place.Position == outer:
		place.Rule = SameStatement
	}
}

// placeOnTwin finds another version of the loop, one with the same body that has kept its statement.
func (p *Placer) placeOnTwin(loop loops.LoopID) bool {
	found := &p.outcomes[loop]
	if !p.isInnermost(loop) || !found.counted {
		return false
	}
	for other := range p.siblings(loop) {
		twin, at := &p.outcomes[other], p.places[other].Position
		above := at.File == p.places[loop].File && at.Line < found.first
		if above && p.isInnermost(other) && !twin.headless && twin.last == found.last {
			p.places[loop] = Place{Position: at, Rule: Twin}
			return true
		}
	}
	return false
}

// outerPosition returns the position of the loop around this one, if there is one.
func (p *Placer) outerPosition(loop loops.LoopID) Position {
	if parent := p.graph.Loops.Loops[loop].Parent; parent != loops.None {
		return p.places[parent].Position
	}
	return Position{}
}

// placeLineless serves a loop none of whose code has a line. It stays in a
// frame that holds all of it, and has no line unless its guard has one there.
func (p *Placer) placeLineless(loop loops.LoopID, outer Position) {
	frame := p.commonFrame(loop)
	p.places[loop] = Place{Position: Position{Frame: frame}, Rule: NoLines}
	for _, guard := range p.guards(loop) {
		if guard.Frame == frame && guard != outer {
			p.places[loop] = Place{Position: guard, Rule: Preheader}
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
func (p *Placer) isFree(loop loops.LoopID, at Position) bool {
	place, outer := p.places[loop], p.outerPosition(loop)
	return at.Frame == place.Frame && at.File == place.File && at.Line > 0 && (at.Frame != outer.Frame || at.Line > outer.Line)
}

// isAbove reports whether a position could be that of a headless loop's statement.
func (p *Placer) isAbove(loop loops.LoopID, at Position) bool {
	return at.Line < p.outcomes[loop].first && p.isFree(loop, at)
}

// isBodyLine reports whether a line is in the body of an earlier loop beside
// this one. Code with no line of its own inherits such a line.
func (p *Placer) isBodyLine(loop loops.LoopID, at Position) bool {
	for other := range p.siblings(loop) {
		if found := &p.outcomes[other]; found.first <= at.Line && at.Line <= found.last && found.last < p.outcomes[loop].first {
			return true
		}
	}
	return false
}
