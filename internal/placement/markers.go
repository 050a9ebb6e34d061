package placement

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/debuginfo"
)

// A marker is gcc's row for the start of a statement, or for the entry to an
// inlined function. Unlike code, it is never moved into or out of a loop.
type marker struct {
	*debuginfo.Row
	stepsBack bool // the marker before it is further right on the same line
	unsure    bool // it shares its address with the end of the code before the loop
	finished  bool // it is unsure, and the next statement is not inside it
}

func (p *Placer) readMarkers(run run) {
	var previous debuginfo.Row
	if run.continues {
		run.End++ // for the markers that end the run, and so have the address of the block after it
	}
	rows := p.unit.RowsIn(run.Range)
	for i := range rows {
		row := &rows[i]
		if !row.IsStmt {
			continue
		}
		found := marker{Row: row, stepsBack: row.Line == previous.Line && row.File == previous.File && row.Column < previous.Column}
		if run.shared && row.Addr == run.Start && i+1 < len(rows) && rows[i+1].Addr == row.Addr {
			next := &rows[i+1]
			found.unsure = true
			found.finished = next.IsStmt && next.File == row.File && next.Line > row.Line && next.Column <= row.Column
		}
		p.addMarker(found)
		previous = *row
	}
}

// addMarker gives a marker, which has no frame, to each level whose lines span it.
func (p *Placer) addMarker(m marker) {
	file := p.unit.File(*m.Row)
	for l := len(p.spine.levels) - 1; l >= 0; l-- {
		level := &p.spine.levels[l]
		if !level.spans(file, m.Line) {
			continue
		}
		if m.stepsBack {
			p.ballot.add(spot{int32(l), file, m.Line}, StepBack)
		}
		if m.Line == level.declared && p.addEntry(m, file, int32(l)) {
			return
		}
		if !m.finished {
			level.firstMarker = min(level.firstMarker, m.Line)
			level.addColumn(column{m.Line, m.Column})
		}
	}
}

// addEntry takes a marker on the line of a level's function for the entry to
// one instance of it: the one whose code follows, or else that level. It
// reports false for the procedure itself, which only tail recursion enters again.
func (p *Placer) addEntry(m marker, file inline.StringID, l int32) bool {
	tree := &p.proc.Tree
	stmt, _ := tree.Find(m.Addr)
	for frame := stmt.Node; frame != inline.Root; frame = tree.Parent(frame) {
		if call, _ := tree.Call(frame); call.DeclLine == m.Line && call.DeclFile == file {
			var onSpine bool
			if l, onSpine = p.spine.levelOf(frame); !onSpine {
				return true
			}
			break
		}
	}
	if level := &p.spine.levels[l]; l > 0 {
		level.entered, level.surelyEntered = true, level.surelyEntered || !m.unsure
	}
	return l > 0
}

// doubtEntries drops an unsure entry to a frame that shows a loop statement of its own, a test
// on its first statement, unless a caller has a statement in the loop or OpenMP made the caller's loop.
func (p *Placer) doubtEntries() {
	callerRuns := false
	for l := range p.spine.levels {
		level := &p.spine.levels[l]
		level.surelyEntered = level.surelyEntered || level.entered && (callerRuns || p.dialect.region && len(p.body.nested) > 0)
		callerRuns = callerRuns || level.firstMarker != noLine
	}
	for _, br := range p.body.branches {
		at, _ := p.spine.project(br.Position)
		if level := &p.spine.levels[at.level]; br.exits && at.line == level.firstMarker {
			level.entered = level.surelyEntered
		}
	}
}

// confirmEntries keeps a level entered only if all below it are: a call that
// happens in the loop takes its callees with it. Any other entry marker is that
// of a second instance of the function, which templates make common.
func (s *spine) confirmEntries() {
	below := true
	for l := len(s.levels) - 1; l > 0; l-- {
		level, caller := &s.levels[l], &s.levels[l-1]
		callerRuns := caller.entered || caller.firstMarker != noLine
		switch {
		case level.declared == 0:
			level.entered = callerRuns
		case level.last == level.declared: // on one line, any statement looks like the entry
			level.entered = level.entered && callerRuns
		}
		level.entered = level.entered && below
		below = level.entered
	}
}
