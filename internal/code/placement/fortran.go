package placement

import (
	"slices"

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
	seen, vectorized, ended := 0, p.hasRemainder(loop), false
	for id := range p.after(loop) {
		if seen++; seen > remainderBlocks {
			break
		}
		at, later := p.counterIn(loop, id)
		if at.Line > 0 && !ended {
			return at, true
		}
		// The test for a remainder can lead past it sooner than into it.
		if ended = ended || later; later || !vectorized || ended && p.endOf(id).Line != p.outcomes[loop].last {
			continue
		}
		// Where there are too few iterations for the vector loop, the counter is started or tested on the way past it.
		for _, pred := range p.graph.Preds(id)[:min(len(p.graph.Preds(id)), maxNeighbors)] {
			if (len(p.graph.Succs(pred)) == 1 || seen > 1) && !p.graph.Loops.Contains(loop, pred) {
				if at, _ := p.counterIn(loop, pred); at.Line > 0 {
					return at, true
				}
			}
		}
	}
	return FrameLine{}, false
}

// counterIn returns a line of a block that could be the loop's "do", and whether a later statement came first.
func (p *Placer) counterIn(loop loops.LoopID, id loops.BlockID) (counter FrameLine, ended bool) {
	found := &p.outcomes[loop]
	for row := range withCode(p.rowsOf(id)) {
		if row.Line > found.last {
			return FrameLine{}, true
		}
		if found.isIndentedUnder(row) {
			stmt, _ := p.proc.Tree.Find(row.Addr)
			if at := lineOf(&stmt); at.Line < found.last && p.isFree(loop, at) && !p.isBodyLine(loop, at) {
				return at, false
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
	maxGuardAboveOneLine = 3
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

// isDoTest reports whether a closing test is above the inner loops and left of all other lines, as that of a "do" is.
func (p *Placer) isDoTest(br branch, at pathLine, level *level) bool {
	row, _ := p.unit.RowAt(br.addr)
	left, next := level.leftmost[0], level.leftmost[1]
	isAbove := !slices.ContainsFunc(p.body.nested, func(inner lineBytes) bool {
		seen, _ := p.path.project(inner.FrameLine)
		return seen.level == at.level && seen.line <= at.line
	})
	if len(p.body.nested) > 0 { // then its own blocks can also have lines from elsewhere
		return isAbove && at.line > level.declared && row.Column == left.number
	}
	return at.line == level.first && at.line < level.last && left == column{at.line, row.Column} && next.number > left.number
}

// lostItsDo reports whether an innermost loop of several lines, and so no array statement, does not begin with its "do".
func (p *Placer) lostItsDo(loop loops.LoopID) bool {
	found := &p.outcomes[loop]
	return p.compiler.fortran && p.compiler.gnu && p.isInnermost(loop) && found.leftmost.line != found.first &&
		(found.leftmost.line != p.places[loop].Line || found.leftmost.line == found.last)
}
