package cfg

import (
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// An orphan is a block that no known edge reaches from the entry. It may be
// data, dead code, a case of an unresolved jump, or code with an entry that we
// cannot see.
type orphanage struct {
	state []blockState // by BlockID
	flood []loops.BlockID
	heads []loops.BlockID // the first blocks of the regions that look like code

	labels   bitset // see isLabel
	labelled bool
}

type blockState uint8

const (
	unseen blockState = iota
	reached
	judged // by findHeads
)

// findLoops finds the loops, once it has placed or dropped each orphan.
func (b *Builder) findLoops() {
	g := &b.graph
	b.roots = append(b.roots[:0], g.Entry)
	g.Loops = b.finder.Find(&g.Graph, b.roots...)
	if g.Loops.Reached() == g.Len() || b.budget < 0 {
		return
	}
	b.markReached()
	b.orphans.labelled = false
	if b.linkOrphans() {
		b.connect()
	}
	b.adoptOrphans()
	b.dropUnreached()
	g.Loops = b.finder.Find(&g.Graph, b.roots...)
}

// markReached starts over from the entry and the local subroutines, as roots.
func (b *Builder) markReached() {
	o := &b.orphans
	o.state, b.roots = scratch.Zeroed(o.state, len(b.blocks)), b.roots[:0]
	b.addRoot(b.graph.Entry)
	for _, t := range b.transfers {
		if t.flow == isa.Call && t.to != nowhere && o.state[b.blockAt(t.to)] != reached && (b.proc.Name == "" || b.isReached(t.at)) {
			b.addRoot(b.blockAt(t.to))
		}
	}
}

// floodFrom gives the unseen blocks that head reaches a state. It leaves them in
// flood, and reports whether they lead to a reached block.
func (b *Builder) floodFrom(head loops.BlockID, state blockState) (rejoins bool) {
	o := &b.orphans
	o.flood, o.state[head] = append(o.flood[:0], head), state
	for i := 0; i < len(o.flood); i++ {
		for _, s := range b.graph.Succs(o.flood[i]) {
			rejoins = rejoins || o.state[s] == reached
			if o.state[s] == unseen || state == reached && o.state[s] != reached {
				o.state[s] = state
				o.flood = append(o.flood, s)
			}
		}
	}
	return rejoins
}

// isLabel reports whether the procedure takes the address of a position, which is then a label or data.
func (b *Builder) isLabel(at pos) bool {
	o := &b.orphans
	if !o.labelled {
		o.labelled = true
		o.labels.reset(b.size)
		for _, addr := range b.references() {
			if label := b.posOf(addr); label != nowhere {
				o.labels.add(label)
			}
		}
	}
	return o.labels.has(at)
}

// isFiller reports whether an orphan is just nops, a trap or a jump. Those pad
// code, follow calls that never return, and make up a linker's lazy-binding tables.
func (b *Builder) isFiller(id loops.BlockID) bool {
	blk, before := &b.blocks[id], b.transferBefore(id)
	afterTrap := before != nil && before.flow == isa.Trap // which may resume
	at := blk.start
	for at < blk.end && b.nops.has(at) {
		at = b.starts.after(at)
	}
	t := b.lastTransfer(blk)
	return at >= blk.end || t != nil && t.at == at && (t.flow == isa.Trap || t.flow == isa.Jump && (t.to == at || !afterTrap && b.inertJump(t)))
}

// inertJump reports whether a jump leads nowhere new.
func (b *Builder) inertJump(t *transfer) bool {
	return t.to == nowhere || b.leaders.has(t.to) && b.orphans.state[b.blockAt(t.to)] == reached
}

// looksLikeCode reports whether the flooded blocks decode, and end as code does.
func (b *Builder) looksLikeCode() bool {
	return !slices.ContainsFunc(b.orphans.flood, func(id loops.BlockID) bool {
		blk := &b.blocks[id]
		invalid := func(t transfer) bool { return t.flow == isa.Invalid }
		return blk.runsOff || slices.ContainsFunc(b.transfers[blk.firstTransfer:blk.endTransfer], invalid)
	})
}

// findHeads sorts the orphans into regions, and lists the heads of those that
// look like code and that accept takes. Blocks with no predecessor go first.
func (b *Builder) findHeads(accept func(head pos, rejoins bool) bool) {
	o := &b.orphans
	o.heads = o.heads[:0]
	for _, anyBlock := range []bool{false, true} {
		for i := range b.blocks {
			head := loops.BlockID(i)
			if o.state[head] != unseen || !anyBlock && len(b.graph.Preds(head)) > 0 {
				continue
			}
			if b.isFiller(head) {
				o.state[head] = judged
				continue
			}
			rejoins := b.floodFrom(head, judged)
			if b.looksLikeCode() && accept(b.blocks[head].start, rejoins) {
				o.heads = append(o.heads, head)
			}
		}
	}
}

// linkOrphans gives orphans the edges that explain them, and reports whether it
// found any: from a trap that resumes, or else from every unresolved jump.
func (b *Builder) linkOrphans() bool {
	o, known := &b.orphans, len(b.links)
	b.findHeads(func(head pos, _ bool) bool { return !b.tables.startsTable(b.addrOf(head)) })
	cases, unresolved := o.heads[:0], !b.proc.Loose && slices.ContainsFunc(b.tables.jumps, indirectJump.unresolved)
	for _, head := range o.heads {
		switch t := b.transferBefore(head); {
		case t != nil && t.flow == isa.Trap && !b.isLabel(t.end()) && !unresolved:
			b.addLink(t.at, t.end())
		case t == nil || !t.stops || b.isLabel(b.blocks[head].start):
			cases = append(cases, head)
		}
	}
	o.heads = cases
	if len(cases) > 0 && unresolved {
		b.linkUnresolved()
	}
	return len(b.links) > known
}

// transferBefore returns the transfer that ends just where a block starts, or nil.
func (b *Builder) transferBefore(id loops.BlockID) *transfer {
	if id == 0 || b.graph.Blocks[id-1].End != b.graph.Blocks[id].Start {
		return nil
	}
	return b.lastTransfer(&b.blocks[id-1])
}

// linkUnresolved takes the orphans and the labels for the targets of the
// unresolved jumps. A compiler leaves no dead code, so little else explains them.
func (b *Builder) linkUnresolved() {
	o := &b.orphans
	for id, blk := range b.blocks {
		if o.state[id] == reached && b.isLabel(blk.start) && blk.start != b.entry {
			o.heads = append(o.heads, loops.BlockID(id))
		}
	}
	b.graph.Partial = true
	hub := nowhere
	for _, jump := range b.tables.jumps {
		if !jump.unresolved() {
			continue
		}
		t := &b.transfers[jump.transfer]
		if t.leaves = false; hub != nowhere && len(b.links) > maxTableLinks {
			b.addLink(t.at, hub)
			continue
		}
		hub = t.at
		for _, head := range o.heads {
			b.addLink(t.at, b.blocks[head].start)
		}
	}
}

// adoptOrphans makes roots of the orphans that some unseen entry must reach.
// Nameless code may be a cold part, or several functions with no unwind entries.
func (b *Builder) adoptOrphans() {
	o := &b.orphans
	b.markReached()
	b.findHeads(func(head pos, rejoins bool) bool {
		expected := !b.garbled && (rejoins || b.leaks || b.proc.Name == "")
		return (expected || b.partOf(head).base == head) && !b.isLabel(head)
	})
	for _, head := range o.heads {
		if o.state[head] != reached {
			b.addRoot(head)
		}
	}
}

func (b *Builder) isReached(at pos) bool {
	return b.orphans.state[b.blockAt(b.leaders.before(at+1))] == reached
}

func (b *Builder) addRoot(id loops.BlockID) {
	b.roots = append(b.roots, id)
	b.floodFrom(id, reached)
}

// dropUnreached takes the remaining orphans out of the graph.
func (b *Builder) dropUnreached() {
	o := &b.orphans
	if !slices.ContainsFunc(o.state, func(s blockState) bool { return s != reached }) {
		return
	}
	for id, blk := range b.blocks {
		if o.state[id] != reached {
			b.leaders.remove(blk.start)
		}
	}
	b.leaders.index()
	for i, root := range b.roots {
		b.roots[i] = b.blockAt(b.blocks[root].start)
	}
	b.join()
}
