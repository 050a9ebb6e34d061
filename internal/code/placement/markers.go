package placement

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
)

// A marker is gcc's row for the start of a statement, or for the entry to an
// inlined function. Unlike code, it is never moved into or out of a loop.
type marker struct {
	*debuginfo.Row
	stepsBack bool // the marker before it is further right on the same line
	unsure    bool // it shares its address with the end of the code before the loop
	outdents  bool // it opens the loop, and the next is on a later line and further left: it is the brace after a "for"
	finished  bool // it is unsure, and the next statement is not inside it
}

func (p *Placer) readMarkers(run run, header uint64) {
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
		if i+1 < len(rows) {
			next := &rows[i+1]
			found.outdents = row.Addr == header && next.Addr == header && next.IsStmt && next.File == row.File && next.Line > row.Line && next.Column < row.Column
		}
		p.addMarker(found)
		previous = *row
	}
}

func (p *Placer) addMarker(m marker) {
	file := p.unit.File(*m.Row)
	l, ok := p.levelOfMarker(file, m.Row)
	if !ok {
		return
	}
	level := &p.path.levels[l]
	if m.outdents && level.brace == 0 && m.Line < level.first {
		level.brace = m.Line
	}
	if m.stepsBack {
		p.ballot.add(pathLine{l, file, m.Line}, StepBack)
	}
	switch {
	case m.Line == level.declared && l > 0: // only tail recursion enters the procedure itself again
		level.entered, level.surelyEntered = true, level.surelyEntered || !m.unsure
	case !m.finished:
		level.firstMarker, level.surelyMarked = min(level.firstMarker, m.Line), level.surelyMarked || !m.unsure
		level.lastMarker = max(level.lastMarker, m.Line)
		level.addColumn(column{m.Line, m.Column})
		if m.Column == level.leftmost[0].number && (m.Column != level.opener.number || m.Line > level.opener.line) {
			level.opener = column{m.Line, m.Column}
		}
	case m.Column != level.finished.number:
		level.finished = column{m.Line, m.Column}
	}
}

// levelOfMarker finds the frame of a marker, which the line table does not give: the deepest
// level whose lines span it. Where that function may have several instances, the code at the marker tells.
func (p *Placer) levelOfMarker(file inline.StringID, row *debuginfo.Row) (int32, bool) {
	for l := int32(len(p.path.levels)) - 1; l >= 0; l-- {
		level := &p.path.levels[l]
		if !level.spans(file, row.Line) {
			continue
		}
		if level.declared > 0 && (row.Line == level.declared || p.path.isRepeated(l)) {
			if frame, ok := p.instanceAt(row.Addr, level); ok {
				return p.path.levelOf(frame)
			}
		}
		return l, true
	}
	return 0, false
}

// isRepeated reports whether a level's function is also that of a level above.
func (s *framePath) isRepeated(l int32) bool {
	for above := range l {
		if s.levels[above].declared == s.levels[l].declared && s.levels[above].file == s.levels[l].file {
			return true
		}
	}
	return false
}

// instanceAt returns the innermost frame of a level's function in the chain of an address.
func (p *Placer) instanceAt(addr uint64, of *level) (inline.NodeID, bool) {
	tree := &p.proc.Tree
	stmt, _ := tree.Find(addr)
	for frame := stmt.Node; frame != inline.Root; frame = tree.Parent(frame) {
		if call, _ := tree.Call(frame); call.DeclLine == of.declared && call.DeclFile == of.file {
			return frame, true
		}
	}
	return inline.Root, p.proc.Line == of.declared && p.proc.File == of.file
}

// doubtEntries drops the entries that may precede the loop: one that is unsure, and
// one that gcc copied along with the test of a loop that opens the function. An
// entry stands if a caller shows that it takes part in the loop, or cannot show it.
func (p *Placer) doubtEntries() {
	for _, br := range p.body.branches {
		at, _ := p.path.project(br.FrameLine)
		if level := &p.path.levels[at.level]; br.exits && at.line == level.firstMarker {
			level.opensWithTest = true
		}
	}
	outer := len(p.body.nested) > 0
	callerRuns, callerEntered := outer && p.compiler.region, false
	for l := range p.path.levels {
		level := &p.path.levels[l]
		callerEntered = callerEntered || level.surelyEntered
		level.entered = level.entered && (callerRuns || callerEntered && !level.opensWithTest)
		callerRuns = callerRuns || level.surelyMarked || outer && level.firstMarker != noLine
	}
}

// confirmEntries keeps a level entered only if all below it are: a call that
// happens in the loop takes its callees with it. Any other entry marker is that
// of a second instance of the function, which templates make common.
func (s *framePath) confirmEntries() {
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

// isMarkedTest reports whether a test has the line and column of a marker in its block.
// gcc marks a loop's condition at its operator, where the test is too, but an "if" at its keyword.
func (p *Placer) isMarkedTest(br branch, level *level) bool {
	rows := p.rowsOf(br.block)
	if len(rows) == 0 {
		return false
	}
	test := rows[len(rows)-1]
	if test.Column == level.leftmost[0].number && test.Line > level.firstMarker {
		return false // it is indented like the statements before it: all of a macro has one column
	}
	return test.Column > 0 && slices.ContainsFunc(rows, func(row debuginfo.Row) bool {
		return row.IsStmt && row.Line == test.Line && row.Column == test.Column
	})
}

// skipCopiedStatements moves a winner that is a plain statement on to a "do" or "for (;;)" that is
// indented alike. When gcc rotates such a loop, it can copy the markers from before it into it.
func (p *Placer) skipCopiedStatements(winner candidate, level *level) candidate {
	opener := pathLine{winner.level, level.file, level.opener.line}
	if winner.rules&(tests|1<<StepBack) != 0 || opener.line <= winner.line || opener.line >= level.last {
		return winner
	}
	if above := (pathLine{opener.level, opener.file, opener.line - 1}); p.firstLineBelow(above) == opener.line || p.ballot.first(Condition) < opener.line {
		return winner
	}
	level.firstMarker, level.first = opener.line, max(level.first, opener.line+1)
	level.leftmost = [2]column{level.opener, noColumn}
	return candidate{pathLine: opener, rules: 1 << FirstStatement}
}
