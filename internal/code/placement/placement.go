// Package placement decides where in the source each machine loop stands: in
// which inline frame, and on which line.
//
// It reads the binary alone. Rules vote for lines in the frames that hold most
// of a loop, inner loops first; a loop whose body shows no loop statement then
// looks at the code around it. Cycles that turn out to be one loop of the source
// are merged in between. The result depends only on the procedure. A
// loop's own blocks are read a few times, so time is near-linear at any depth, and a
// Placer that is reused allocates only when it grows.
package placement

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/code/cfg"
	"github.com/loopscope/loopscope/loops"
)

// A Unit is the part of a debuginfo.Unit that placement reads.
type Unit interface {
	RowsIn(inline.Range) []debuginfo.Row
	RowAt(addr uint64) (debuginfo.Row, bool)
	File(debuginfo.Row) inline.StringID
	Language() debuginfo.Language
	Producer() string
}

// Code answers the questions that take decoding, which few loops need.
type Code interface {
	// Calls reports whether the instructions of r call a function whose link name matches.
	Calls(r inline.Range, matches func(link string) bool) bool
	// LexicalBlocks returns those of a Fortran procedure, each before those inside it.
	LexicalBlocks() []debuginfo.Block
}

// A FrameLine is a line in one frame of a tree of inline chains.
type FrameLine struct {
	Frame inline.NodeID
	File  inline.StringID
	Line  int32 // 0 if unknown
}

// A Placement is where a loop stands, and why.
type Placement struct {
	FrameLine
	Rule Rule
}

// A Placer is one goroutine's scratch space. The zero value is ready.
type Placer struct {
	proc     *inline.Proc
	graph    *cfg.Graph
	unit     Unit
	code     Code
	compiler compiler

	places   []Placement // by LoopID
	outcomes []outcome   // by LoopID

	body       body
	path       framePath
	ballot     ballot
	neighbors  neighbors
	constructs constructs
}

// An outcome is what the vote on a loop leaves for the loops around it, and for the second look.
type outcome struct {
	size        int64  // of the code with a line, inner loops included
	first, last int32  // of its lines in its frame
	lastMarker  int32  // the last of those on which gcc marks a statement, inner loops included; or 0
	bodyFirst   int32  // of an outer loop: the first of those below its own
	leftmost    column // of its code there
	exits       int32  // its own tests that leave it
	counted     bool   // it is left only where an iteration begins or ends

	bodyOnly  bool          // nothing in the loop looks like its loop statement
	stepsBack bool          // its line has an increment and a condition
	tested    bool          // its test stands where a keyword or the variable of a "do" would
	test      loops.BlockID // with that test, in Fortran
	generated bool          // gcc marks statements in it, but neither a condition nor a step
	endless   bool          // it seems to be a "for (;;)" or the like, which left no row
	brace     int32         // the line that ends in the brace that opens its body
	keyword   FrameLine     // of a bodyOnly loop: a likely keyword before it
	runnerUp  Placement     // of a loop whose line has no test: another line that has one

	merges    bool  // it is part of the loop around it
	stale     bool  // a loop in it is merged away
	chunks    bool  // it asks the OpenMP runtime for work
	construct int32 // the innermost that it or a loop around it has claimed
}

// Place returns the places of the graph's loops by LoopID, valid until the next
// call. The procedure's tree must hold its inline chains and no loops.
// Cycles that are one loop of the source are first merged in the graph's forest.
func (p *Placer) Place(proc *inline.Proc, graph *cfg.Graph, unit Unit, code Code) []Placement {
	p.proc, p.graph, p.unit, p.code = proc, graph, unit, code
	p.compiler.identify(unit, proc)
	p.path.reset(proc)
	p.neighbors.reset(graph.Len())
	p.readConstructs()
	count := len(graph.Loops.Loops)
	p.places, p.outcomes = scratch.Resized(p.places, count), scratch.Resized(p.outcomes, count)
	for loop := loops.LoopID(count) - 1; loop >= 0; loop-- {
		p.placeByBody(loop)
	}
	for range maxMergeRounds {
		if !p.mergeTowers() {
			break
		}
	}
	for loop := range loops.LoopID(len(p.places)) {
		p.placeBySurroundings(loop)
	}
	return p.places
}

func (p *Placer) placeByBody(loop loops.LoopID) {
	p.places[loop], p.outcomes[loop] = Placement{}, outcome{}
	p.readBody(loop)
	p.path.find(&p.body)
	found := &p.outcomes[loop]
	if found.size = p.path.size; found.size == 0 {
		return
	}
	p.vote(loop)
	winner, rule, ok := p.ballot.count(p.path.levels)
	if !ok {
		return
	}
	level := &p.path.levels[winner.level]
	winner = p.skipCopiedStatements(winner, level)
	p.places[loop] = Placement{FrameLine: p.path.frameLine(winner.pathLine), Rule: rule}
	found.first, found.last, found.leftmost, found.brace = level.start(), level.last, level.leftmost[0], level.brace
	if found.exits, found.counted = p.body.exits, p.body.isCounted(); !p.isInnermost(loop) {
		found.bodyFirst = p.firstLineBelow(winner.pathLine)
	}
	found.bodyOnly, found.stepsBack = !p.isLoopStatement(loop, winner), winner.rules.has(StepBack)
	if p.compiler.gnu && p.compiler.markers && p.compiler.openMP {
		p.boundByMarkers(loop, level)
	}
	found.tested, found.test = winner.rules.has(KeywordColumn) && !winner.rules.has(NestedLoop), p.body.doTest
	if other, rule, ok := p.ballot.alternativeTo(winner); ok {
		found.runnerUp = Placement{FrameLine: p.path.frameLine(other.pathLine), Rule: rule}
	}
	if found.bodyOnly && p.compiler.keywords {
		found.keyword, found.endless = p.keywordBefore(loop, winner), p.looksEndless(winner)
	}
}
