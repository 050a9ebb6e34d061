package placement

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// findAround decides which loop this one is shown in. Threading jumps, gcc gives
// each path through a loop's body a header of its own, and one cycle then lies
// inside the other although the source has a single loop. They stand side by
// side, as two versions. clang's own record of its loops nests such cycles, and
// we keep to that.
func (p *Placer) findAround(loop loops.LoopID) {
	place, parent := &p.places[loop], p.graph.Loops.Loops[loop].Parent
	place.Around = parent
	if parent != loops.None && p.compiler.gnu && place.Line > 0 && place.FrameLine == p.places[parent].FrameLine && p.endsParentToo(loop, parent) {
		place.Around, place.Rule = p.places[parent].Around, SplitLoop
	}
}

// endsParentToo reports whether the loop's condition, when it fails, always ends the parent as well.
// In a real nest on one line, as from a macro, it goes on with the parent's next iteration.
func (p *Placer) endsParentToo(loop, parent loops.LoopID) (tested bool) {
	forest, at := p.graph.Loops, p.places[loop].FrameLine
	for _, id := range forest.OwnBlocks(loop) {
		if p.graph.Blocks[id].Flow != isa.Branch || p.seenFrom(at.Frame, p.endOf(id)) != at {
			continue
		}
		for _, succ := range p.graph.Succs(id) {
			if forest.Contains(loop, succ) {
				continue
			}
			if tested = true; forest.Contains(parent, succ) {
				return false
			}
		}
	}
	return tested
}

// seenFrom returns the line of a frame that a position is on, or is inlined into.
func (p *Placer) seenFrom(frame inline.NodeID, at FrameLine) FrameLine {
	for tree := &p.proc.Tree; at.Frame > frame; {
		call, _ := tree.Call(at.Frame)
		at = FrameLine{tree.Parent(at.Frame), call.File, call.Line}
	}
	return at
}
