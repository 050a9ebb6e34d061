package placement

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/isa"
	"github.com/loopscope/loopscope/loops"
)

// placeOnDo looks for the "do" of a loop that has only its body's lines, as
// after gfortran vectorizes it. The difficulty is that an array statement looks
// the same, and is itself the loop statement.
func (p *Placer) placeOnDo(loop loops.LoopID) bool {
	place := &p.places[loop]
	if at, ok := p.doInRemainder(loop); ok {
		*place = Place{at, Remainder}
	} else if at, ok := p.doInGuard(loop); ok {
		*place = Place{at, Preheader}
	} else {
		return false
	}
	return true
}

// isAbove reports whether a position could be the loop's statement: above its body, and below the loop around it.
func (p *Placer) isAbove(loop loops.LoopID, at Position) bool {
	place, outer := p.places[loop], p.outerPosition(loop)
	return at.Frame == place.Frame && at.File == place.File && at.Line > 0 && at.Line < p.outcomes[loop].first &&
		(at.Frame != outer.Frame || at.Line > outer.Line)
}

// remainderBlocks is how many blocks after a vector loop are taken for the iterations that it left over.
const remainderBlocks = 4

// doInRemainder finds the scalar iterations' test. The next statement has a later line, so it cannot pass for one.
func (p *Placer) doInRemainder(loop loops.LoopID) (Position, bool) {
	seen := 0
	for id := range p.after(loop) {
		at := p.endOf(id)
		if seen++; seen > remainderBlocks || at.Frame == p.places[loop].Frame && at.Line > p.outcomes[loop].last {
			break
		}
		if p.graph.Blocks[id].Flow == isa.Branch && p.isAbove(loop, at) && !p.isBodyLine(loop, at) {
			return at, true
		}
	}
	return Position{}, false
}

// doInGuard takes the nearest test above the body. For a body of one line, that
// must be the test that skips a vectorized loop, and the line must have no such test itself.
func (p *Placer) doInGuard(loop loops.LoopID) (Position, bool) {
	found := &p.outcomes[loop]
	single := found.first == found.last
	if single && !p.hasRemainder(loop) {
		return Position{}, false
	}
	for id, guard := range p.guards(loop) {
		switch {
		case guard.Frame == p.places[loop].Frame && guard.Line >= found.first:
			if single && p.skipsStatement(loop, id) {
				return Position{}, false
			}
		default:
			return guard, p.isAbove(loop, guard) && !p.isBodyLine(loop, guard) && !p.followsCall(id)
		}
	}
	return Position{}, false
}

// hasRemainder reports whether the loop's statement goes on to a test after it, which only its own code reaches.
func (p *Placer) hasRemainder(loop loops.LoopID) bool {
	found := &p.outcomes[loop]
	for id := range p.after(loop) {
		preds := p.graph.Preds(id)
		return p.graph.Blocks[id].Flow == isa.Branch && p.endOf(id).Line <= found.last && len(preds) <= maxNeighbors &&
			!slices.ContainsFunc(preds, func(pred loops.BlockID) bool { return p.endOf(pred).Line < found.first })
	}
	return false
}

// skipsStatement reports whether a guard leads past the loop and its remainder
// alike: to where the test for a remainder, the first block after the loop, goes if there is none.
func (p *Placer) skipsStatement(loop loops.LoopID, guard loops.BlockID) bool {
	for _, id := range p.graph.Loops.OwnBlocks(loop) {
		for _, exit := range p.graph.Succs(id) {
			if !p.graph.Loops.Contains(loop, exit) {
				past, skip := p.graph.Succs(exit), p.graph.Succs(guard)
				return len(past) == 2 && len(skip) == 2 && past[1] == skip[1]
			}
		}
	}
	return false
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

// followsCall reports whether a block's last line holds a call. Its branch has then inherited the line of a call statement.
func (p *Placer) followsCall(id loops.BlockID) bool {
	block := &p.graph.Blocks[id]
	stmt, _ := p.proc.Tree.Find(block.Last)
	return p.code.Calls(inline.Range{Start: max(stmt.Start, block.Start), End: block.End}, func(string) bool { return true })
}
