package placement

import (
	"iter"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// maxNeighbors bounds a search around a loop. The checks for overlap and
// alignment before a vectorized loop fit in it.
const maxNeighbors = 24

// neighbors is the scratch space of a breadth-first search around a loop.
type neighbors struct {
	seen  []int32 // by BlockID: the number of the last search that met it
	round int32
	queue []loops.BlockID
}

func (n *neighbors) reset(blocks int) { n.seen, n.round = scratch.Zeroed(n.seen, blocks), 0 }

func (n *neighbors) start() { n.queue, n.round = n.queue[:0], n.round+1 }

func (n *neighbors) push(id loops.BlockID) {
	if len(n.queue) < maxNeighbors && n.seen[id] != n.round {
		n.seen[id], n.queue = n.round, append(n.queue, id)
	}
}

// before yields the blocks that lead to the loop within one iteration of the loop around it, nearest first.
func (p *Placer) before(loop loops.LoopID) iter.Seq[loops.BlockID] {
	return func(yield func(loops.BlockID) bool) {
		forest, n := p.graph.Loops, &p.neighbors
		n.start()
		if forest.Loops[loop].Irreducible {
			for edge := range forest.Entries(loop) {
				n.push(edge.From)
			}
		} else {
			p.pushOutside(loop, p.graph.Preds(forest.Loops[loop].Header))
		}
		for i := 0; i < len(n.queue) && yield(n.queue[i]); i++ {
			if !p.headsParent(loop, n.queue[i]) {
				p.pushOutside(loop, p.graph.Preds(n.queue[i]))
			}
		}
	}
}

// after yields the blocks that follow the exits from the loop's own blocks, nearest first.
func (p *Placer) after(loop loops.LoopID) iter.Seq[loops.BlockID] {
	return func(yield func(loops.BlockID) bool) {
		n := &p.neighbors
		n.start()
		for _, id := range p.graph.Loops.OwnBlocks(loop) {
			p.pushOutside(loop, p.graph.Succs(id))
		}
		for i := 0; i < len(n.queue); i++ {
			if p.headsParent(loop, n.queue[i]) {
				continue
			}
			if !yield(n.queue[i]) {
				return
			}
			p.pushOutside(loop, p.graph.Succs(n.queue[i]))
		}
	}
}

func (p *Placer) headsParent(loop loops.LoopID, id loops.BlockID) bool {
	all := p.graph.Loops.Loops
	return all[loop].Parent != loops.None && all[all[loop].Parent].Header == id
}

func (p *Placer) pushOutside(loop loops.LoopID, blocks []loops.BlockID) {
	for _, id := range blocks[:min(len(blocks), maxNeighbors)] {
		if !p.graph.Loops.Contains(loop, id) {
			p.neighbors.push(id)
		}
	}
}

// guards yields the blocks before the loop that end in a branch with a line, nearest first.
func (p *Placer) guards(loop loops.LoopID) iter.Seq2[loops.BlockID, FrameLine] {
	return func(yield func(loops.BlockID, FrameLine) bool) {
		for id := range p.before(loop) {
			if p.graph.Blocks[id].Flow != isa.Branch {
				continue
			}
			if at := p.endOf(id); at.Line > 0 && !yield(id, at) {
				return
			}
		}
	}
}

func (p *Placer) endOf(id loops.BlockID) FrameLine {
	stmt, _ := p.proc.Tree.Find(p.graph.Blocks[id].Last)
	return lineOf(&stmt)
}

// siblings yields the nearby loops that have the same parent and frame as this one.
func (p *Placer) siblings(loop loops.LoopID) iter.Seq[loops.LoopID] {
	return func(yield func(loops.LoopID) bool) {
		all := p.graph.Loops.Loops
		for other := max(0, loop-maxNeighbors); other < min(loop+maxNeighbors, loops.LoopID(len(all))); other++ {
			beside := other != loop && all[other].Parent == all[loop].Parent && p.places[other].Frame == p.places[loop].Frame
			if beside && !yield(other) {
				return
			}
		}
	}
}

// earlierLoops yields the first and last lines of the nearby loops of this one's frame that end above its body.
func (p *Placer) earlierLoops(loop loops.LoopID) iter.Seq2[int32, int32] {
	return func(yield func(first, last int32) bool) {
		all, body := p.graph.Loops.Loops, p.outcomes[loop].first
		for other := max(0, loop-maxNeighbors); other < min(loop+maxNeighbors, loops.LoopID(len(all))); other++ {
			found := &p.outcomes[other]
			last := found.last
			if last >= body && found.lastMarker > 0 {
				last = found.lastMarker // the rest is code that the two share
			}
			apart := all[other].End <= loop || all[loop].End <= other
			if apart && last < body && p.places[other].Frame == p.places[loop].Frame && !yield(found.first, last) {
				return
			}
		}
	}
}

// rowsBefore yields the rows of the blocks before the loop.
func (p *Placer) rowsBefore(loop loops.LoopID) iter.Seq[debuginfo.Row] {
	return func(yield func(debuginfo.Row) bool) {
		for id := range p.before(loop) {
			for _, row := range p.rowsOf(id) {
				if !yield(row) {
					return
				}
			}
		}
	}
}

func (p *Placer) rowsOf(id loops.BlockID) []debuginfo.Row {
	return p.unit.RowsIn(inline.Range{Start: p.graph.Blocks[id].Start, End: p.graph.Blocks[id].End})
}

// withCode yields the rows that own bytes. One that owns none may end the block before.
func withCode(rows []debuginfo.Row) iter.Seq[debuginfo.Row] {
	return func(yield func(debuginfo.Row) bool) {
		for i, row := range rows {
			if (i+1 == len(rows) || rows[i+1].Addr != row.Addr) && !yield(row) {
				return
			}
		}
	}
}

// isInOtherLoop reports whether a block is in a loop that does not hold this one.
func (p *Placer) isInOtherLoop(loop loops.LoopID, id loops.BlockID) bool {
	forest := p.graph.Loops
	return forest.Innermost(id) != loops.None && !forest.Contains(forest.Innermost(id), forest.Loops[loop].Header)
}
