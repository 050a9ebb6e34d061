package placement

import "github.com/loopscope/loopscope/loops"

// vote fills the ballot for the loop whose body and path are at hand.
func (p *Placer) vote(loop loops.LoopID) {
	p.ballot.reset()
	switch {
	case p.compiler.markers:
		for _, run := range p.body.runs {
			p.readMarkers(run, p.graph.Blocks[p.graph.Loops.Loops[loop].Header].Start)
		}
		p.doubtEntries()
		p.path.confirmEntries()
	case p.compiler.fortran:
		p.readColumns()
	case p.compiler.keywords:
		p.readColumns()
		p.body.inheritedTest = p.hasInheritedTest()
		p.settleDeclaredLines()
	}
	p.path.penalize()
	p.voteByTests()
	p.voteByLines()
	p.voteByGuard(loop)
	p.voteByNested(loop)
}

// The penalties of a frame, on the scale of the rules' weights.
const (
	enteredPenalty   = 200 // the loop calls the frame's function anew
	exitBelowPenalty = 15  // a frame below holds a test that leaves the loop
	strayPenalty     = 2   // for each percent of the loop that the frame lacks
	maxMarkedPenalty = 40  // markers count for more than code, which moves
)

func (s *framePath) penalize() {
	markedBelow := false
	for l := len(s.levels) - 1; l >= 0; l-- {
		level := &s.levels[l]
		size, marked := s.frames[level.frame].size, level.firstMarker != noLine
		level.penalty = strayPenalty * int32(100-100*size/s.size)
		if level.entered {
			level.penalty += enteredPenalty
		} else if marked {
			level.penalty = min(level.penalty, maxMarkedPenalty)
		}
		if l+1 < len(s.levels) && !s.levels[l+1].entered {
			level.passing = s.frames[s.levels[l+1].frame].size == size || markedBelow && !marked
		}
		markedBelow = (markedBelow || marked) && !level.entered
	}
}

// voteByTests gives the votes of the branches that leave or repeat the loop.
func (p *Placer) voteByTests() {
	deepest := int32(0) // of the levels that hold an exit
	for _, br := range p.body.branches {
		at, inlined := p.path.project(br.FrameLine)
		if br.exits {
			deepest = max(deepest, at.level)
		}
		switch level := &p.path.levels[at.level]; {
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
		p.ballot.add(p.path.callSite(level), InlinedTest)
		p.path.levels[level-1].penalty += exitBelowPenalty
	}
}

func (p *Placer) voteByBranch(br branch, at pathLine, level *level) {
	several := level.first < level.last
	if p.compiler.keywords {
		row, _ := p.unit.RowAt(br.addr)
		atEdge := several && (at.line == level.first || at.line == level.last && row.Addr == br.addr)
		if (atEdge || !p.body.inheritedTest && (br.closes || !several)) && level.standsOut(column{row.Line, row.Column}) {
			p.ballot.add(at, KeywordColumn)
		}
	}
	if !br.exits {
		if !p.compiler.markers { // optimizing gcc gives its jumps no line
			p.ballot.add(at, BackJump)
		}
		return
	}
	p.ballot.add(at, ExitTest)
	if p.compiler.gnu && p.compiler.markers && p.isMarkedTest(br, level) {
		p.ballot.add(at, Condition)
	}
	if p.compiler.fortran && br.closes && p.isDoTest(br, at, level) {
		p.ballot.add(at, KeywordColumn)
		p.body.doTest = br.block
	}
	if at.line == level.first && at.line < level.firstMarker {
		p.ballot.add(at, FirstLine) // also where markers exist, since this line may have lost its own
	}
	switch {
	case br.top && !br.backward:
		p.ballot.add(at, TopTest)
	case p.compiler.fortran && at.line == level.last && level.leftmost[0].line < at.line && level.leftmost[0].line == level.first:
		// A "do" would give its test the leftmost column, so this one has inherited the last statement's line.
	case br.closes:
		p.ballot.add(at, ClosingTest)
		if br.backward && several && p.compiler.doWhile && at.line == level.last && level.firstMarker >= level.first {
			p.ballot.add(at, BottomTest)
		}
	}
}

// voteByLines gives the votes that rest on a loop statement preceding its body.
func (p *Placer) voteByLines() {
	for l := range p.path.levels {
		switch level := &p.path.levels[l]; {
		case level.firstMarker != noLine:
			p.ballot.add(pathLine{int32(l), level.file, level.firstMarker}, FirstStatement)
		case level.first != noLine:
			p.ballot.add(pathLine{int32(l), level.file, level.first}, FirstLine)
		}
	}
}

// voteByGuard votes for the copy of the loop's test that decides whether it runs at all.
func (p *Placer) voteByGuard(loop loops.LoopID) {
	for _, guard := range p.guards(loop) {
		if p.path.frames[guard.Frame].touched {
			// When LLVM rotates a loop with no condition, it copies a break.
			if at, _ := p.path.project(guard); !p.compiler.llvm || !p.path.levels[at.level].surrounds(at) {
				p.ballot.add(at, Guard)
			}
		}
		return
	}
}

// voteByNested leaves to the inner loops their own statements, unless one has
// another line to go to. But a Fortran array statement is a loop for each dimension.
func (p *Placer) voteByNested(loop loops.LoopID) {
	soleExit := p.body.soleExit()
	for inner := range p.graph.Loops.Children(loop) {
		place, found := p.places[inner], &p.outcomes[inner]
		if place.Line == 0 || found.runnerUp.Line > 0 {
			continue
		}
		switch at, inlined := p.path.project(place.FrameLine); {
		case inlined:
		case !p.compiler.fortran || found.first < found.last:
			p.ballot.add(at, NestedLoop)
		case place.FrameLine == soleExit:
			p.ballot.add(at, ArrayStatement)
		}
	}
}

// isLoopStatement reports whether the winner looks like a loop statement, rather than
// like a line of a body whose loop statement left no trace.
func (p *Placer) isLoopStatement(loop loops.LoopID, winner candidate) bool {
	level := &p.path.levels[winner.level]
	switch has := winner.rules.has; {
	case has(NestedLoop):
		return false
	case p.compiler.region && level.brace > 0 && !has(StepBack):
		return false
	case has(KeywordColumn) || has(StepBack):
		return true
	case p.compiler.region && p.compiler.markers && p.body.isCounted() && has(TopTest) && p.body.exits > 1:
		return false // the test before an inner loop leads to another version of the generated one
	case has(Condition) && (winner.line == level.start() && winner.line < level.last || !p.compiler.region):
		return true
	case p.compiler.region && p.marksOneLine(loop, level):
		return false // that is the body's one statement, whose line the generated test has inherited
	case p.compiler.region && p.body.fork == p.path.frameLine(winner.pathLine):
		return false // an "if" opens the body, and the generated test has inherited its line
	case has(FirstStatement) && winner.line < level.first: // it has no code, as "do" and "for (;;)"
		if p.compiler.region && p.body.isCounted() && (p.graph.Loops.Loops[loop].Parent == loops.None || p.ballot.first(Condition) == noLine) {
			return false // it is the brace that opens the body of a generated loop
		}
		return level.standsOut(column{winner.line, level.leftmost[0].number})
	default:
		return winner.line == level.start() && winner.line < level.last && winner.rules&(tests|1<<BackJump) != 0
	}
}
