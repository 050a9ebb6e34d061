package placement

import (
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/loops"
)

// constructs are the lexical blocks of a procedure by gfortran. It makes none for a plain
// "do", but one for each OpenMP loop, to hold the private copy of its variable. The block
// holds the code of the directive and of the body, wherever the optimizer has moved it.
type constructs struct {
	all       []construct // all[0] stands for the procedure
	innermost []int32     // by BlockID: the construct that holds the block's last instruction
}

type construct struct {
	parent, depth int32
	first         FrameLine // the lowest with code, in the outermost frame that has any
}

func (c *construct) include(at FrameLine) {
	switch {
	case c.first.Line == 0 || at.Frame < c.first.Frame:
		c.first = at
	case at.Frame == c.first.Frame:
		c.first.Line = min(c.first.Line, at.Line)
	}
}

// areApart reports whether two blocks are in different constructs, neither inside the other.
// gcc lets loops of like shape share code, which has the lines of only one of them.
func (c *constructs) areApart(a, b loops.BlockID) bool {
	if len(c.all) < 2 {
		return false
	}
	outer, inner := min(c.innermost[a], c.innermost[b]), max(c.innermost[a], c.innermost[b])
	for inner > outer {
		inner = c.all[inner].parent
	}
	return inner != outer
}

func (p *Placer) readConstructs() {
	c, blocks := &p.constructs, p.graph.Blocks
	if c.all = append(c.all[:0], construct{depth: -1}); !p.compiler.fortran || !p.compiler.openMP {
		return
	}
	c.innermost = scratch.Zeroed(c.innermost, len(blocks))
	for _, block := range p.code.LexicalBlocks() {
		id := int32(len(c.all))
		found := construct{parent: id - 1, depth: block.Depth}
		for c.all[found.parent].depth >= block.Depth {
			found.parent = c.all[found.parent].parent
		}
		// Blocks come in the order of the source. A row from an earlier one is code that the two share.
		earlier := c.all[id-1].first
		if found.parent == id-1 {
			earlier.Line--
		}
		for _, r := range block.Ranges {
			for b := sort.Search(len(blocks), func(b int) bool { return blocks[b].Last >= r.Start }); b < len(blocks) && blocks[b].Last < r.End; b++ {
				c.innermost[b] = id
			}
			for _, row := range p.unit.RowsIn(r) {
				stmt, _ := p.proc.Tree.Find(row.Addr)
				if at := lineOf(&stmt); at.Line > p.declaredLine(at.Frame) && (at.Frame != earlier.Frame || at.Line > earlier.Line) {
					found.include(at)
				}
			}
		}
		c.all = append(c.all, found)
	}
}

// placeOnConstruct puts the outermost loop of a gfortran construct on its directive.
func (p *Placer) placeOnConstruct(loop loops.LoopID) bool {
	c, place, found := &p.constructs, &p.places[loop], &p.outcomes[loop]
	if len(c.all) < 2 {
		return false
	}
	parent := p.graph.Loops.Loops[loop].Parent
	if parent != loops.None {
		found.construct = p.outcomes[parent].construct
	}
	id, nested := p.constructBelow(found.construct, loop)
	first := c.all[id].first
	if first.Line == 0 || p.seenFrom(first.Frame, place.FrameLine).Frame != first.Frame {
		return false
	}
	if found.tested && place.Line < first.Line && c.innermost[found.test] == found.construct {
		return false // a plain "do" around the construct
	}
	if p.sharesConstruct(loop, id) || found.tested && place.Line >= first.Line && c.innermost[found.test] == id && !p.isGuardedBy(loop, first) {
		found.construct = id // which is no loop
		return false
	}
	found.construct, found.chunks = id, !p.isInnermost(loop) && p.fetchesChunks(loop)
	body := p.bodyStart(loop, first)
	if inner, _ := p.constructBelow(id, loop); !p.isInnermost(loop) && c.all[inner].first == first && !p.isGuardedBy(loop, first) {
		body = first.Line // the inner construct has it too
	}
	*place = Placement{first, Directive}
	p.findDirective(loop, body, nested)
	return true
}

// maxDirectiveBelowParent is how many lines below an outer directive an inner one
// is expected: after the outer "do", and perhaps a blank line.
const maxDirectiveBelowParent = 3

// findDirective moves a loop from the first line of its construct, unless that is the directive.
// The directive's code can lie outside the block, or be shared with an earlier construct and so have its line.
func (p *Placer) findDirective(loop loops.LoopID, body, nested int32) {
	place, outer := &p.places[loop], p.outerLine(loop)
	first, outermost := place.FrameLine, p.graph.Loops.Loops[loop].Parent == loops.None
	switch above := p.lineAbove(loop, first.Line); {
	case outer.Frame == first.Frame && first.Line <= outer.Line:
		p.placeAboveBody(loop, body, 1)
	case first.Line < body && (p.isGuardedBy(loop, first) || !outermost && first.Line <= outer.Line+maxDirectiveBelowParent):
	case outermost && above > p.proc.Line:
		place.Line = above
	case outermost && p.compiler.region && first.Frame == inline.Root && p.constructs.isOnlyOutermost(p.outcomes[loop].construct):
		place.File, place.Line = p.proc.File, p.proc.Line // a combined "parallel do"
	case first.Line == body && !p.isInnermost(loop) && p.outcomes[loop+1].bodyOnly:
		p.placeAboveBody(loop, first.Line, 2+nested) // leave lines for the inner "do" and its directives
	default:
		p.placeAboveBody(loop, first.Line, 1)
	}
}

// sharesConstruct reports whether a construct holds another loop beside this one, as a
// "block" or a procedure with automatic arrays can. The loop of a reduction, on the directive, does not count.
func (p *Placer) sharesConstruct(loop loops.LoopID, id int32) bool {
	found := &p.outcomes[loop]
	for sibling := range p.siblings(loop) {
		other := &p.outcomes[sibling]
		apart := other.last < found.first || found.last < other.first
		if in, _ := p.constructBelow(found.construct, sibling); in == id && apart && other.last != p.constructs.all[id].first.Line {
			return true
		}
	}
	return false
}

func (p *Placer) isGuardedBy(loop loops.LoopID, line FrameLine) bool {
	for id, guard := range p.guards(loop) {
		if guard == line && !p.isInOtherLoop(loop, id) {
			return true
		}
	}
	return false
}

// bodyStart returns the first line of a frame that is surely in the loop's body. An outer
// loop's own code does not tell: gcc reloads values there under any statement's line.
func (p *Placer) bodyStart(loop loops.LoopID, from FrameLine) int32 {
	frame := from.Frame
	if p.isInnermost(loop) {
		return p.seenFrom(frame, FrameLine{p.places[loop].Frame, 0, p.outcomes[loop].first}).Line
	}
	line := int32(noLine)
	for inner := range p.graph.Loops.Children(loop) {
		at := p.places[inner].FrameLine
		if p.outcomes[inner].bodyOnly {
			at.Line = p.outcomes[inner].first
		}
		if at = p.seenFrom(frame, at); at.Line >= from.Line {
			line = min(line, at.Line)
		}
	}
	return line
}

func (c *constructs) isOnlyOutermost(id int32) bool {
	return id == 1 && !slices.ContainsFunc(c.all[2:], func(other construct) bool { return other.parent == 0 })
}

// constructBelow returns the construct directly inside outer that holds the loop's core, or 0,
// and how many more lie between the two.
func (p *Placer) constructBelow(outer int32, loop loops.LoopID) (id, nested int32) {
	c := &p.constructs
	for id = c.innermost[p.core(loop)]; id != 0 && c.all[id].parent != outer; nested++ {
		id = c.all[id].parent
	}
	return id, nested
}

// core returns a block that is surely of the loop's body: the header of its first innermost loop.
func (p *Placer) core(loop loops.LoopID) loops.BlockID {
	for len(p.constructs.all) > 1 && !p.isInnermost(loop) {
		loop++
	}
	return p.graph.Loops.Loops[loop].Header
}
