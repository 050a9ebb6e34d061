package placement

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A column is one of a line.
type column struct {
	line   int32
	number uint16
}

var noColumn = column{number: math.MaxUint16}

func (p *Placer) readColumns() {
	for _, run := range p.body.runs {
		if row, ok := p.unit.RowAt(run.Start); ok && p.compiler.fortran {
			p.addRow(row) // one row can hold a statement's loop and all that precedes it
		}
		for row := range withCode(p.unit.RowsIn(run.Range)) {
			p.addRow(row)
		}
	}
}

// addRow gives the column of a row, which has no frame, to the levels whose lines span it.
func (p *Placer) addRow(row debuginfo.Row) {
	if row.Column == 0 || row.Line == 0 {
		return
	}
	file := p.unit.File(row)
	for l := range p.path.levels {
		if level := &p.path.levels[l]; level.spans(file, row.Line) {
			level.addColumn(column{row.Line, row.Column})
		}
	}
}

func (l *level) addColumn(c column) {
	switch {
	case c.number < l.leftmost[0].number:
		l.leftmost = [2]column{c, l.leftmost[0]}
	case c.number < l.leftmost[1].number && c != l.leftmost[0]:
		l.leftmost[1] = c
	}
}

// standsOut reports whether c is left of all other code of the loop, and far enough from the
// rest of its line for a keyword. The branch of an "if" has the column of its condition.
func (l *level) standsOut(c column) bool {
	next, room := l.leftmost[1], 1
	if next.line == c.line {
		room = len("for(")
	} else if l.first < c.line && c.line < l.last {
		room = len("if(") // in mid-body it is more likely the condition of an "if"
	}
	return l.leftmost[0] == c && int(next.number)-int(c.number) >= room
}

// hasInheritedTest reports whether the loop's only test has no row of its own, and so
// may just have inherited the line of the code before it. Vectorizers leave such loops.
func (p *Placer) hasInheritedTest() bool {
	exits := 0
	for _, br := range p.body.branches {
		if !br.exits {
			continue
		}
		if row, _ := p.unit.RowAt(br.addr); row.Addr == br.addr || exits > 0 {
			return false
		}
		exits++
	}
	return len(p.body.nested) == 0
}

// maxKeywordGuards is how many branches before a bare loop are asked for its
// keyword. The checks that a vectorizer adds all carry it; any further one may be an "if".
const maxKeywordGuards = 2

// keywordBefore looks at how the blocks before a bodyOnly loop end: clang gives
// the step into a loop the place of its keyword, even if nothing in the loop has it.
func (p *Placer) keywordBefore(loop loops.LoopID, winner candidate) FrameLine {
	guards := 0
	for id := range p.before(loop) {
		block := &p.graph.Blocks[id]
		if block.Flow == isa.Branch {
			if guards++; guards > maxKeywordGuards || !p.body.inheritedTest {
				break
			}
		}
		row, ok := p.lastRow(id)
		if !ok || block.Flow.IsCall() {
			continue
		}
		stmt, _ := p.proc.Tree.Find(max(row.Addr, block.Start))
		l, ok := p.path.levelOf(stmt.Node)
		if ok && (l == winner.level || l < winner.level && p.body.inheritedTest) && p.path.levels[l].couldStartAt(stmt.File, row) {
			return lineOf(&stmt)
		}
	}
	return FrameLine{}
}

// lastRow returns a block's last row with a line, if that has a column too.
func (p *Placer) lastRow(id loops.BlockID) (debuginfo.Row, bool) {
	for _, row := range slices.Backward(p.rowsOf(id)) {
		if row.Line > 0 {
			return row, row.Column > 0
		}
	}
	row, _ := p.unit.RowAt(p.graph.Blocks[id].Start)
	return row, row.Line > 0 && row.Column > 0
}

// couldStartAt reports whether a row is on the loop's first line, or above and left of all its
// code. A tab is one column wide, so the body of several lines may begin in the keyword's column.
func (l *level) couldStartAt(file inline.StringID, row debuginfo.Row) bool {
	left := row.Column < l.leftmost[0].number || row.Column == l.leftmost[0].number && l.first < l.last
	return l.spans(file, row.Line) && (row.Line == l.first || row.Line < l.first && left)
}

// settleDeclaredLines tells apart two kinds of test on a function's own line. With a column, it
// is a loop statement, as in an OpenMP region. Without, it only inherited the line of a spill.
func (p *Placer) settleDeclaredLines() {
	for i := range p.body.branches {
		br := &p.body.branches[i]
		l, ok := p.path.levelOf(br.Frame)
		if !ok || br.Line != p.path.levels[l].declared {
			continue
		}
		if row, _ := p.unit.RowAt(br.addr); row.Column > 0 {
			p.path.levels[l].first = br.Line
		} else if p.path.levels[l].first > br.Line {
			br.Line = 0
		}
	}
}

// maxStepSize is the size in bytes up to which the code of a loop's first line may be the step of a "for".
const maxStepSize = 8

// looksEndless reports whether a loop with no keyword opens with a plain statement and is left
// by a test further down. clang leaves no row for "for (;;)", "while (1)" or "do" itself.
func (p *Placer) looksEndless(first candidate) bool {
	size := int64(0)
	for _, code := range p.body.code {
		if at, _ := p.path.project(code.FrameLine); at == first.pathLine {
			size += code.size
		}
	}
	return size > maxStepSize && p.ballot.first(ExitTest) != noLine && !first.rules.has(ExitTest) && !first.rules.has(NestedLoop)
}
