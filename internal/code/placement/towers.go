package placement

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/loops"
)

// maxMergeRounds bounds how often loops are merged and voted on again. One round takes
// down a tower of any height, but a merged loop can turn out to be part of another.
const maxMergeRounds = 3

// mergeTowers reports whether it merged any loops. If so, it has voted again on those that changed and those around them.
func (p *Placer) mergeTowers() bool {
	forest := p.graph.Loops
	for loop := loops.LoopID(len(forest.Loops)) - 1; loop >= 0; loop-- {
		if found, parent := &p.outcomes[loop], forest.Loops[loop].Parent; parent != loops.None {
			found.merges = p.isPartOfParent(loop)
			p.outcomes[parent].stale = p.outcomes[parent].stale || found.merges || found.stale
		}
	}
	if !forest.Merge(func(loop loops.LoopID) bool { return p.outcomes[loop].merges }) {
		return false
	}
	kept := 0
	for loop, found := range p.outcomes {
		if !found.merges {
			p.places[kept], p.outcomes[kept] = p.places[loop], found
			kept++
		}
	}
	p.places, p.outcomes = p.places[:kept], p.outcomes[:kept]
	for loop := loops.LoopID(kept) - 1; loop >= 0; loop-- {
		if p.outcomes[loop].stale {
			p.placeByBody(loop)
		}
	}
	return true
}

// isPartOfParent reports whether a cycle and the one around it are one loop of the source.
// When gcc threads jumps, paths through one loop's body get headers of their own, and
// the cycles through them lie one inside the next.
//
// In a true nest the inner loop, when its condition fails, goes on with the outer one's iteration.
func (p *Placer) isPartOfParent(loop loops.LoopID) bool {
	machine, at, inner := &p.graph.Loops.Loops[loop], p.places[loop].FrameLine, &p.outcomes[loop]
	// clang's own record of its loops nests such cycles, and we keep to it. It lists no irreducible ones.
	if at.Line == 0 || !p.compiler.gnu && (!p.compiler.keywords || !machine.Irreducible) {
		return false
	}
	outer, same := &p.outcomes[machine.Parent], at == p.places[machine.Parent].FrameLine
	if !same && !outer.bodyOnly && !inner.bodyOnly && !p.compiler.region {
		return false
	}
	stays, leaves := p.exitsOn(loop, at)
	switch {
	case same && inner.runnerUp.Rule == StepBack && !leaves:
		return false // unroll-and-jam gave it the parent's markers, but it has a statement of its own
	case p.compiler.region && p.areGenerated(inner, outer, same):
		// A generated test has any line. But no other test may leave a loop that threads share.
		_, leaves = p.exitsOn(loop, FrameLine{})
		return leaves
	case p.compiler.fortran:
		return leaves && (same || !stays && !inner.bodyOnly && (outer.bodyOnly || p.compiler.region && inner.tested))
	case same:
		return !stays || outer.exits == 0
	case !inner.bodyOnly:
		return outer.bodyOnly && leaves && !stays
	}
	return p.isPathThroughParent(loop)
}

// areGenerated reports whether the control of two loops in an OpenMP region seems to be the compiler's own.
func (p *Placer) areGenerated(inner, outer *outcome, sameLine bool) bool {
	if p.compiler.fortran {
		return sameLine || !inner.tested && !outer.tested && (inner.bodyOnly || outer.bodyOnly)
	}
	return inner.bodyOnly && outer.bodyOnly
}

// isPathThroughParent reports whether a cycle with no statement of its own is a way round its
// parent that skips the parent's test: it has several exits, and several entries or all of the parent's body.
func (p *Placer) isPathThroughParent(loop loops.LoopID) bool {
	for child := range p.graph.Loops.Children(loop) {
		if p.outcomes[child].merges {
			return false // its statement may show once it is whole
		}
	}
	machine := &p.graph.Loops.Loops[loop]
	inner, outer := &p.outcomes[loop], &p.outcomes[machine.Parent]
	spans := p.places[loop].Frame == p.places[machine.Parent].Frame && inner.first <= outer.bodyFirst && inner.last >= outer.last
	return inner.exits > 1 && (machine.Irreducible || spans)
}

// exitsOn tells where the loop's own tests on a line lead: to the rest of the loop around it, or out of that too.
// Line 0 stands for any.
func (p *Placer) exitsOn(loop loops.LoopID, at FrameLine) (stays, leaves bool) {
	forest := p.graph.Loops
	parent := forest.Loops[loop].Parent
	for _, id := range forest.OwnBlocks(loop) {
		for _, succ := range p.graph.Succs(id) {
			if !forest.Contains(loop, succ) && !p.isFatal(succ) && (at.Line == 0 || p.seenFrom(at.Frame, p.endOf(id)) == at) {
				inParent := parent != loops.None && forest.Contains(parent, succ)
				stays, leaves = stays || inParent, leaves || !inParent
			}
		}
	}
	return stays, leaves
}

// isFatal reports whether a block ends in a call that does not return, as after a failed check.
func (p *Placer) isFatal(id loops.BlockID) bool {
	return len(p.graph.Succs(id)) == 0 && p.graph.Blocks[id].Flow.IsCall()
}

// seenFrom returns the line of a frame that a position is on, or is inlined into.
func (p *Placer) seenFrom(frame inline.NodeID, at FrameLine) FrameLine {
	for tree := &p.proc.Tree; at.Frame > frame; {
		call, _ := tree.Call(at.Frame)
		at = FrameLine{tree.Parent(at.Frame), call.File, call.Line}
	}
	return at
}
