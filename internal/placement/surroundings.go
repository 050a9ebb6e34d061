package placement

import (
	"iter"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/isa"
	"github.com/loopscope/loopscope/internal/names"
	"github.com/loopscope/loopscope/loops"
)

// placeBySurroundings takes a second look at a loop whose body shows no loop
// statement. The loop around it has its final place.
func (p *Placer) placeBySurroundings(loop loops.LoopID) {
	place, outer := &p.places[loop], Position{}
	if parent := p.graph.Loops.Loops[loop].Parent; parent != loops.None {
		outer = p.places[parent].Position
	}
	switch {
	case place.Line == 0:
		p.placeLineless(loop, outer)
	case !p.outcomes[loop].headless:
	case p.placeOnDirective(loop, outer):
	default:
		p.placeOnOuterGuard(loop, outer)
	}
}

func (p *Placer) placeLineless(loop loops.LoopID, outer Position) {
	header, _ := p.proc.Tree.Find(p.graph.Blocks[p.graph.Loops.Loops[loop].Header].Start)
	for guard := range p.guards(loop) {
		if guard.Frame == header.Node {
			p.places[loop] = Place{guard.Position, OuterGuard}
			return
		}
	}
	if outer.Line > 0 && outer.Frame == header.Node {
		p.places[loop] = Place{outer, EnclosingLoop}
	} else {
		p.places[loop].Frame = header.Node
	}
}

func (p *Placer) placeOnOuterGuard(loop loops.LoopID, outer Position) {
	if guard := p.outcomes[loop].guard; guard.Line > 0 && guard != outer {
		p.places[loop] = Place{guard, OuterGuard}
	}
}

// outerGuard looks before a headless loop for its statement.
func (p *Placer) outerGuard(loop loops.LoopID, winner candidate) Position {
	switch {
	case p.dialect.keywords:
		return p.keywordBefore(loop, winner)
	case p.dialect.fortran:
		return p.doBefore(loop, winner)
	}
	return Position{}
}

func (p *Placer) keywordBefore(loop loops.LoopID, winner candidate) Position {
	branches := 0
	for id := range p.before(loop) {
		block := &p.graph.Blocks[id]
		if block.Flow == isa.Branch {
			if branches++; branches > 2 || !p.body.bare {
				break
			}
		}
		rows := p.unit.RowsIn(inline.Range{Start: block.Start, End: block.End})
		last := len(rows) - 1
		for last >= 0 && rows[last].Line == 0 {
			last--
		}
		if last < 0 || block.Flow.IsCall() {
			continue
		}
		row := rows[last]
		stmt, _ := p.proc.Tree.Find(row.Addr)
		if f := &p.spine.frames[stmt.Node]; f.touched && f.via == inline.Root && f.level <= winner.level && (p.body.bare || f.level == winner.level) {
			level := &p.spine.levels[f.level]
			if level.spans(stmt.File, row.Line) && (row.Line == level.first || row.Line < level.first && row.Column < level.leftmost[0].number) {
				return positionOf(&stmt)
			}
		}
	}
	return Position{}
}

func (p *Placer) doBefore(loop loops.LoopID, winner candidate) Position {
	level := &p.spine.levels[winner.level]
	for guard := range p.guards(loop) {
		if guard.Frame == level.frame && guard.Line < level.first && level.spans(guard.File, guard.Line) {
			if level.first < level.last || p.follows(loop, guard.Position) {
				return guard.Position
			}
			break
		}
	}
	return Position{}
}

func (p *Placer) placeOnDirective(loop loops.LoopID, outer Position) bool {
	place, body := &p.places[loop], &p.outcomes[loop]
	if !p.dialect.gnu {
		return false
	}
	_, region := names.Region(p.proc.LinkName)
	if !region && (p.dialect.fortran || !strings.Contains(p.unit.Producer(), " -fopenmp")) {
		return false
	}
	best := int32(0)
	if region && place.Frame == inline.Root && place.File == p.proc.File && p.proc.Line <= body.first {
		best = p.proc.Line
	}
	for id := range p.before(loop) {
		block := &p.graph.Blocks[id]
		if at := p.endOf(id); block.Flow == isa.Branch && at.Frame == place.Frame && at.File == place.File && at.Line < body.first {
			best = max(best, at.Line)
		}
		for _, row := range p.unit.RowsIn(inline.Range{Start: block.Start, End: block.End}) {
			if !p.dialect.fortran && row.IsStmt && row.Line < body.first && row.Line > best && p.unit.File(row) == place.File {
				best = row.Line
			}
		}
	}
	if best == 0 || p.dialect.fortran && outer.Frame == place.Frame && best <= outer.Line {
		return false
	}
	place.Line, place.Rule = best, Directive
	return true
}

// follows reports whether a line has code shortly after the loop.
func (p *Placer) follows(loop loops.LoopID, at Position) bool {
	for id := range p.after(loop) {
		block := &p.graph.Blocks[id]
		for addr := block.Start; addr < block.End; {
			stmt, ok := p.proc.Tree.Find(addr)
			if !ok {
				break
			}
			if positionOf(&stmt) == at {
				return true
			}
			addr = stmt.End
		}
	}
	return false
}

// A guard is a branch shortly before a loop.
type guard struct {
	Position
	addr uint64
}

// guards yields the branches with a line that lead to the loop, nearest first.
func (p *Placer) guards(loop loops.LoopID) iter.Seq[guard] {
	return func(yield func(guard) bool) {
		for id := range p.before(loop) {
			if block := &p.graph.Blocks[id]; block.Flow == isa.Branch {
				if at := p.endOf(id); at.Line > 0 && !yield(guard{at, block.Last}) {
					return
				}
			}
		}
	}
}

func (p *Placer) endOf(id loops.BlockID) Position {
	stmt, _ := p.proc.Tree.Find(p.graph.Blocks[id].Last)
	return positionOf(&stmt)
}
