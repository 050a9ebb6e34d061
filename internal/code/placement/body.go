package placement

import (
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A body is the evidence in one loop's own blocks. An inner loop counts as code, at its place.
type body struct {
	code          []lineBytes
	nested        []lineBytes
	branches      []branch
	runs          []run
	doTest        loops.BlockID // the block whose test looks like that of a Fortran "do"
	exits         int32
	fork          FrameLine // of the branch that ends the first block, if both its ways stay in the loop
	inheritedTest bool      // see hasInheritedTest
}

// A lineBytes counts bytes of one line.
type lineBytes struct {
	FrameLine
	size int64
}

// A branch ends a block, and leaves the loop or leads back to its start.
type branch struct {
	FrameLine
	block    loops.BlockID
	addr     uint64
	exits    bool
	closes   bool // staying in the loop starts the next iteration
	backward bool // it jumps back to the start
	top      bool // it ends the first block of an iteration
}

// A run is own blocks that are adjacent in memory.
type run struct {
	inline.Range
	// shared: code outside the loop falls into Start, so rows there that own no bytes may be that code's.
	shared bool
	// continues: it falls into an inner loop.
	continues bool
}

func (p *Placer) readBody(loop loops.LoopID) {
	b, forest := &p.body, p.graph.Loops
	*b = body{code: b.code[:0], nested: b.nested[:0], branches: b.branches[:0], runs: b.runs[:0]}
	stmts, core := p.proc.Tree.Stmts(), p.core(loop)
	for _, id := range forest.OwnBlocks(loop) {
		if p.constructs.areApart(id, core) {
			continue
		}
		block := &p.graph.Blocks[id]
		if shared := id == p.graph.Entry || id > 0 && p.fallsThrough(id-1) && !forest.Contains(loop, id-1); shared || len(b.runs) == 0 || b.runs[len(b.runs)-1].End != block.Start {
			b.runs = append(b.runs, run{Range: inline.Range{Start: block.Start}, shared: shared})
			stmts = stmts[sort.Search(len(stmts), func(i int) bool { return stmts[i].End > block.Start }):]
		}
		open := &b.runs[len(b.runs)-1]
		open.End, open.continues = block.End, p.fallsThrough(id) && forest.Contains(loop, id+1)
		var last FrameLine
		stmts, last = b.addCode(stmts, inline.Range{Start: block.Start, End: block.End})
		p.addBranch(loop, id, last)
	}
	for inner := range forest.Children(loop) {
		if at := p.places[inner].FrameLine; at.Line > 0 {
			b.nested = append(b.nested, lineBytes{at, p.outcomes[inner].size})
		}
	}
}

// addCode takes a block's statements from the front of stmts, and returns the position of its last byte.
func (b *body) addCode(stmts []inline.Stmt, block inline.Range) (rest []inline.Stmt, last FrameLine) {
	for ; len(stmts) > 0 && stmts[0].Start < block.End; stmts = stmts[1:] {
		stmt := &stmts[0]
		if last = lineOf(stmt); stmt.Line > 0 {
			b.code = append(b.code, lineBytes{last, int64(min(stmt.End, block.End) - max(stmt.Start, block.Start))})
		}
		if stmt.End > block.End {
			break
		}
	}
	return stmts, last
}

func lineOf(stmt *inline.Stmt) FrameLine { return FrameLine{stmt.Node, stmt.File, stmt.Line} }

// fallsThrough reports whether a block runs on into the next, with no padding to hold its last markers.
func (p *Placer) fallsThrough(id loops.BlockID) bool {
	block, succs := &p.graph.Blocks[id], p.graph.Succs(id)
	return len(succs) > 0 && succs[0] == id+1 && block.End == p.graph.Blocks[id+1].Start && block.Flow != isa.Nop
}

func (p *Placer) addBranch(loop loops.LoopID, id loops.BlockID, at FrameLine) {
	block, forest := &p.graph.Blocks[id], p.graph.Loops
	if at.Line == 0 || block.Flow < isa.Branch || block.Flow == isa.IndirectJump {
		return
	}
	header, succs := forest.Loops[loop].Header, p.graph.Succs(id)
	// A conditional return or tail call leaves by no edge.
	found := branch{FrameLine: at, block: id, addr: block.Last, top: id == header, exits: block.Flow != isa.Jump && len(succs) == 1}
	for _, succ := range succs {
		found.exits = found.exits || !forest.Contains(loop, succ)
	}
	for _, succ := range succs {
		found.closes = found.closes || succ == header || found.exits && p.leadsStraightTo(header, succ)
	}
	found.backward = header <= id && slices.Contains(succs, header)
	if found.exits {
		p.body.exits++
	}
	if found.exits || found.closes {
		p.body.branches = append(p.body.branches, found)
	} else if found.top && block.Flow == isa.Branch {
		p.body.fork = at
	}
}

// maxLatchSize is the size in bytes up to which a block between a test and the
// loop's start is taken for register moves, rather than for part of the body.
const maxLatchSize = 24

func (p *Placer) leadsStraightTo(header, from loops.BlockID) bool {
	block, succs := &p.graph.Blocks[from], p.graph.Succs(from)
	return len(succs) == 1 && succs[0] == header && block.End-block.Start <= maxLatchSize &&
		p.graph.Loops.Innermost(from) == p.graph.Loops.Innermost(header)
}

// isCounted reports whether the loop is left only where an iteration begins or ends.
func (b *body) isCounted() bool {
	return !slices.ContainsFunc(b.branches, func(br branch) bool { return br.exits && !br.closes && !br.top })
}

// soleExit returns the position of the tests that leave the loop, if they all have the same.
func (b *body) soleExit() (at FrameLine) {
	for _, br := range b.branches {
		if br.exits && at.Line > 0 && br.FrameLine != at {
			return FrameLine{}
		} else if br.exits {
			at = br.FrameLine
		}
	}
	return at
}

// firstLineBelow returns the next line after at that has code in the loop, or noLine.
func (p *Placer) firstLineBelow(at pathLine) int32 {
	line := int32(noLine)
	for _, all := range [...][]lineBytes{p.body.code, p.body.nested} {
		for _, code := range all {
			if seen, _ := p.path.project(code.FrameLine); seen.level == at.level && seen.file == at.file && seen.line > at.line {
				line = min(line, seen.line)
			}
		}
	}
	return line
}
