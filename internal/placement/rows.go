package placement

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/debuginfo"
)

// readRows takes from the line table what statements lack: markers and columns.
// Rows have no frames, so each goes to the levels whose lines span it.
func (p *Placer) readRows() {
	p.ballot.reset()
	for _, run := range p.body.runs {
		switch {
		case p.dialect.markers:
			p.readMarkers(run)
		case p.dialect.keywords:
			p.readColumns(run)
		}
	}
	p.doubtEntries()
	p.spine.confirmEntries()
	p.spine.handicap()
}

// A column is one of a line.
type column struct {
	line   int32
	number uint16
}

var noColumn = column{number: math.MaxUint16}

func (p *Placer) readColumns(run run) {
	rows := p.unit.RowsIn(run.Range)
	for i := range rows {
		row := &rows[i]
		if row.Column == 0 || row.Line == 0 {
			continue
		}
		file := p.unit.File(*row)
		for l := range p.spine.levels {
			if level := &p.spine.levels[l]; level.spans(file, row.Line) {
				level.addColumn(column{row.Line, row.Column})
			}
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

// standsOut reports whether a row is left of all other code of the loop, and
// far enough from the rest of its line for a keyword. The branch of an "if" has the column of its condition.
func (l *level) standsOut(row debuginfo.Row) bool {
	next := l.leftmost[1]
	room := 1
	if next.line == row.Line {
		room = len("for(")
	}
	return l.leftmost[0] == column{row.Line, row.Column} && int(next.number)-int(row.Column) >= room
}

func (p *Placer) readMarkers(run run) {
	rows, previous := p.unit.RowsIn(run.Range), &debuginfo.Row{}
	for i := range rows {
		row := &rows[i]
		if !row.IsStmt {
			continue
		}
		found := marker{file: p.unit.File(*row), line: row.Line}
		found.stepsBack = row.Line == previous.Line && row.File == previous.File && row.Column < previous.Column
		if run.shared && row.Addr == run.Start && i+1 < len(rows) && rows[i+1].Addr == row.Addr {
			found.unsure, found.finished = true, follows(&rows[i+1], row)
		}
		p.addMarker(found)
		previous = row
	}
}

// A marker is a row that says where a statement begins, or an inlined function is entered.
type marker struct {
	file      inline.StringID
	line      int32
	stepsBack bool // the marker before it is further right on the same line
	unsure    bool // it shares its address with the end of the code before the loop
	finished  bool // it is unsure, and the next statement is not inside it
}

// follows reports whether next is a later statement that is not indented under row.
func follows(next, row *debuginfo.Row) bool {
	return next.IsStmt && next.File == row.File && next.Line > row.Line && next.Column <= row.Column
}

func (p *Placer) addMarker(m marker) {
	for l := range p.spine.levels {
		level := &p.spine.levels[l]
		if !level.spans(m.file, m.line) {
			continue
		}
		if m.stepsBack {
			p.ballot.add(spot{int32(l), m.file, m.line}, StepBack)
		}
		switch {
		case m.line == level.declared && l > 0:
			level.entered, level.surelyEntered = true, level.surelyEntered || !m.unsure
		case !m.finished:
			level.firstMarker = min(level.firstMarker, m.line)
		}
	}
}

// doubtEntries drops an unsure entry into a frame that shows a loop statement of its own.
func (p *Placer) doubtEntries() {
	for _, br := range p.body.branches {
		at, _ := p.spine.project(br.Position)
		level := &p.spine.levels[at.level]
		if level.entered && !level.surelyEntered && br.exits && at.line == level.firstMarker && !p.isNested(at) {
			level.entered = false
		}
	}
}

func (p *Placer) isNested(at spot) bool {
	return slices.ContainsFunc(p.body.nested, func(inner piece) bool {
		return inner.Position == Position{p.spine.levels[at.level].frame, at.file, at.line}
	})
}

// confirmEntries keeps a level entered only if all below it are: a call that
// happens in the loop takes its callees with it. Any other entry marker is that
// of a second instance of the function, which templates make common.
func (s *spine) confirmEntries() {
	below := true
	for l := len(s.levels) - 1; l > 0; l-- {
		level, caller := &s.levels[l], &s.levels[l-1]
		if level.declared == 0 || level.declared == caller.declared && level.file == caller.file {
			level.entered = caller.entered || caller.firstMarker != noLine && level.declared == 0
		}
		if level.last == level.declared && !caller.entered && caller.firstMarker == noLine {
			level.entered = false // a function on one line: any statement looks like its entry
		}
		level.entered = level.entered && below
		below = level.entered
	}
}

// The handicaps of a frame, on the scale of the rules' weights.
const (
	enteredHandicap   = 200
	exitBelowHandicap = 15
	handicapPerStray  = 2 // for each percent of the loop that the frame lacks
)

// handicap counts against a frame the signs that the loop is in one of its callers.
func (s *spine) handicap() {
	for l := range s.levels {
		level := &s.levels[l]
		if level.handicap = handicapPerStray * level.strayShare; level.entered {
			level.handicap += enteredHandicap
		}
		if l+1 < len(s.levels) {
			callee := &s.levels[l+1]
			level.passing = !callee.entered && s.frames[callee.frame].size == s.frames[level.frame].size
		}
	}
}
