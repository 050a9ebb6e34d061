package placement

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// placeOnDo looks for the "do" of a loop that has only its body's lines, as
// after gfortran vectorizes it. The difficulty is that an array statement looks
// the same, and is itself the loop statement.
func (p *Placer) placeOnDo(loop loops.LoopID) bool {
	place := &p.places[loop]
	if at, ok := p.doInRemainder(loop); ok {
		*place = Placement{FrameLine: at, Rule: Remainder}
	} else if at, ok := p.doInGuard(loop); ok {
		*place = Placement{FrameLine: at, Rule: Preheader}
	} else {
		return false
	}
	return true
}

// remainderBlocks is how many blocks after a vector loop are taken for the iterations that it left over.
const remainderBlocks = 4

// doInRemainder finds the counter of the scalar iterations. The search ends where a later statement begins.
func (p *Placer) doInRemainder(loop loops.LoopID) (FrameLine, bool) {
	found, seen := &p.outcomes[loop], 0
	for id := range p.after(loop) {
		if seen++; seen > remainderBlocks {
			break
		}
		block := &p.graph.Blocks[id]
		for _, row := range p.unit.RowsIn(inline.Range{Start: block.Start, End: block.End}) {
			if row.Line > found.last {
				return FrameLine{}, false
			}
			if !found.isIndentedUnder(row) {
				continue
			}
			stmt, _ := p.proc.Tree.Find(row.Addr)
			if at := lineOf(&stmt); at.Line < found.last && p.isFree(loop, at) && !p.isBodyLine(loop, at) {
				return at, true
			}
		}
	}
	return FrameLine{}, false
}

// isIndentedUnder reports whether all of the loop is right of a row. gfortran gives the test
// and the counter of a "do" the column of its variable, and other statements that of their end.
func (o *outcome) isIndentedUnder(row debuginfo.Row) bool { return row.Column < o.leftmost.number }

// A guard may stand this many lines above the body. A far one is more likely
// an "if", or has inherited its line. A longer body may have lost its first statements.
const (
	maxGuardAboveOneLine = 6
	maxGuardAboveSeveral = 16
)

// couldOpen reports whether a guard's row is placed like the loop's "do".
func (o *outcome) couldOpen(row debuginfo.Row) bool {
	distance := o.first - row.Line
	if o.first == o.last {
		return distance <= maxGuardAboveOneLine && o.isIndentedUnder(row)
	}
	// A label moves the variable right of an "if" in the body.
	return distance == 1 || distance <= maxGuardAboveSeveral && o.isIndentedUnder(row)
}

// doInGuard takes the nearest test above the body, unless the loop's first line has one of its own.
// For a body of one line, which may be an array statement, the loop must also be a vectorized one.
func (p *Placer) doInGuard(loop loops.LoopID) (FrameLine, bool) {
	found := &p.outcomes[loop]
	single := found.first == found.last
	if single && !p.hasRemainder(loop) {
		return FrameLine{}, false
	}
	for id, guard := range p.guards(loop) {
		switch {
		case guard.Frame != p.places[loop].Frame || guard.Line < found.first:
			row, _ := p.unit.RowAt(p.graph.Blocks[id].Last)
			return guard, found.couldOpen(row) && p.isAbove(loop, guard) && !p.isBodyLine(loop, guard)
		case single && p.skipsStatement(loop, id):
			return FrameLine{}, false
		case !single && guard.Line == found.first && found.leftmost.line == found.first:
			return FrameLine{}, false
		}
	}
	return FrameLine{}, false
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
