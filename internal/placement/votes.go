package placement

import (
	"github.com/loopscope/loopscope/loops"
)

// voteByTests gives the votes of the branches that leave or repeat the loop.
func (p *Placer) voteByTests() {
	p.body.bare = p.dialect.keywords && p.isBare()
	deepest := int32(0) // of the levels that hold an exit
	for _, br := range p.body.branches {
		at, inlined := p.spine.project(br.Position)
		if br.exits {
			deepest = max(deepest, at.level)
		}
		switch level := &p.spine.levels[at.level]; {
		case inlined && br.exits:
			p.ballot.add(at, InlinedTest)
			if br.closes {
				p.ballot.add(at, ClosingTest)
			}
		case !inlined && (at.file != level.file || at.line >= level.declared):
			p.voteByBranch(br, at, level)
		}
	}
	for level := deepest; level > 0; level-- {
		p.ballot.add(p.spine.callSite(level), InlinedTest)
		p.spine.levels[level-1].handicap += exitBelowHandicap
	}
}

func (p *Placer) voteByBranch(br branch, at spot, level *level) {
	if p.dialect.keywords {
		row, _ := p.unit.RowAt(br.addr)
		if level.standsOut(row) && (!p.body.bare || at.line == level.first && at.line < level.last) {
			p.ballot.add(at, KeywordColumn)
		}
	}
	if !br.exits {
		if !p.dialect.markers {
			p.ballot.add(at, BackJump)
		}
		return
	}
	p.ballot.add(at, ExitTest)
	if level.firstMarker != noLine && at.line < level.firstMarker && at.line == level.first {
		p.ballot.add(at, FirstLine)
	}
	switch {
	case br.closes:
		p.ballot.add(at, ClosingTest)
		if br.backward && at.line == level.last && level.first < level.last && level.firstMarker == noLine {
			p.ballot.add(at, BottomTest)
		}
	case br.top:
		p.ballot.add(at, TopTest)
	}
}

// isBare reports whether the loop's only test has no row of its own, and so
// may just have inherited the line of the code before it. Vectorizers leave such loops.
func (p *Placer) isBare() bool {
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
	return true
}

// voteByLines gives the votes that rest on a loop statement preceding its body.
func (p *Placer) voteByLines() {
	for l := range p.spine.levels {
		switch level := &p.spine.levels[l]; {
		case level.firstMarker != noLine:
			p.ballot.add(spot{int32(l), level.file, level.firstMarker}, FirstStatement)
		case level.first != noLine:
			p.ballot.add(spot{int32(l), level.file, level.first}, FirstLine)
		}
	}
}

// voteByGuard votes for the copy of the loop's test that decides whether it runs at all.
func (p *Placer) voteByGuard(loop loops.LoopID) {
	for guard := range p.guards(loop) {
		if f := &p.spine.frames[guard.Frame]; f.touched {
			at, _ := p.spine.project(guard.Position)
			p.ballot.add(at, Guard)
		}
		return
	}
}

// voteAgainstNested leaves to the inner loops their own statements.
func (p *Placer) voteAgainstNested() {
	for _, inner := range p.body.nested {
		if at, inlined := p.spine.project(inner.Position); !inlined {
			p.ballot.add(at, NestedLoop)
		}
	}
}

// isHead reports whether the winner looks like a loop statement, rather than
// like the first or last line of a body whose loop statement left no trace.
func (p *Placer) isHead(winner candidate) bool {
	level := &p.spine.levels[winner.level]
	switch has := winner.rules.has; {
	case has(NestedLoop):
		return false
	case has(KeywordColumn) || has(StepBack):
		return true
	default:
		return winner.line == level.start() && winner.line < level.last && (has(ExitTest) || has(BackJump) || has(InlinedTest))
	}
}
