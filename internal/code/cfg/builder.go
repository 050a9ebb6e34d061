package cfg

import (
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A Builder builds graphs, and allocates only to grow. The zero Builder is
// ready for use, by one goroutine at a time.
//
// It works in stages, each of which embeds the one before and knows nothing of
// the next: layout, decoding, jumpTargets, blockSet. The other fields refine the blocks.
type Builder struct {
	blockSet
	cycles    cycleTest
	tables    tableFinder
	unreached unreachedCode
	finder    loops.Finder
}

// Build returns the graph of a procedure. It is valid until b is used again.
func (b *Builder) Build(im *Image, proc Procedure) *Graph { return b.build(im, proc, false) }

// BuildIfLooping is Build for callers who want only loops. It leaves out Calls
// and Undecoded, and if the jumps plainly form no cycle it stops after decoding, with no blocks.
func (b *Builder) BuildIfLooping(im *Image, proc Procedure) *Graph { return b.build(im, proc, true) }

func (b *Builder) build(im *Image, proc Procedure, onlyIfLooping bool) *Graph {
	b.anchors, b.graph.OverBudget = b.anchors[:0], false
	if !b.layOut(im, proc) {
		return b.empty(b.size > maxSize)
	}
	for b.budget >= 0 {
		b.graph.Partial = false
		b.sweep()
		if b.garbled && b.proc.Loose {
			return b.empty(false)
		}
		if shape := b.findTargets(); onlyIfLooping && (shape == forward || shape == direct && !b.cycles.mayCycle(&b.decoding)) {
			return b.empty(false)
		}
		if b.budget < 0 {
			break
		}
		b.connect()
		b.tables.resolve(&b.blockSet)
		b.findLoops()
		if b.budget >= 0 && !b.addAnchors(b.strays) {
			if b.graph.Calls, b.graph.Undecoded = b.graph.Calls[:0], 0; !onlyIfLooping {
				b.listCalls()
			}
			return &b.graph
		}
	}
	return b.empty(true)
}

// findLoops finds the loops, once each block is reached or dropped.
func (b *Builder) findLoops() {
	g := &b.graph
	g.Loops = b.finder.Find(&g.Graph, g.Entry)
	if g.Loops.Reached() < g.Len() && b.budget >= 0 {
		roots := b.unreached.settle(&b.tables)
		g.Loops = b.finder.Find(&g.Graph, roots...)
	}
}

func (b *Builder) empty(overBudget bool) *Graph {
	g := &b.graph
	g.Reset(0, nil)
	*g = Graph{Graph: g.Graph, Blocks: g.Blocks[:0], Calls: g.Calls[:0], Loops: b.finder.Find(&g.Graph), OverBudget: overBudget}
	return g
}

func (b *Builder) listCalls() {
	g := &b.graph
	for id, blk := range b.blocks {
		for _, t := range b.transfers[blk.firstTransfer:blk.endTransfer] {
			switch {
			case t.flow == isa.Invalid:
				g.Undecoded++
			case t.flow.IsCall(), t.leaves:
				g.Calls = append(g.Calls, Call{g.Blocks[id].Start + uint64(t.at-blk.start), t.target, t.flow})
			}
		}
	}
}
