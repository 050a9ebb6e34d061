package cfg

import (
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// unreachedCode explains or drops the orphans: the blocks that no known edge
// reaches from the entry. One may be data, dead code, a case of an unresolved
// jump, or code with an entry that we cannot see.
type unreachedCode struct {
	*blockSet
	tables *tableFinder
	roots  []loops.BlockID
	state  []blockState // by BlockID
	flood  []loops.BlockID
	heads  []loops.BlockID // the first blocks of the regions that look like code

	labels   bitset // see isLabel
	labelled bool
}

type blockState uint8

const (
	unseen blockState = iota
	reached
	judged // by findHeads
)

// settle leaves only blocks that some root reaches, and returns the roots.
func (u *unreachedCode) settle(tables *tableFinder) []loops.BlockID {
	u.blockSet, u.tables, u.labelled = tables.blockSet, tables, false
	u.markReached()
	if u.linkOrphans() {
		u.connect()
	}
	u.adoptOrphans()
	u.dropUnreached()
	return u.roots
}

// markReached starts over from the entry and the local subroutines, as roots.
func (u *unreachedCode) markReached() {
	u.state, u.roots = scratch.Zeroed(u.state, len(u.blocks)), u.roots[:0]
	u.addRoot(u.graph.Entry)
	for _, t := range u.transfers {
		if t.flow == isa.Call && t.to != nowhere && u.state[u.blockAt(t.to)] != reached && (u.proc.Name == "" || u.isReached(t.at)) {
			u.addRoot(u.blockAt(t.to))
		}
	}
}

// floodFrom gives the unseen blocks that head reaches a state. It leaves them in
// flood, and reports whether they lead to a reached block.
func (u *unreachedCode) floodFrom(head loops.BlockID, state blockState) (rejoins bool) {
	u.flood, u.state[head] = append(u.flood[:0], head), state
	for i := 0; i < len(u.flood); i++ {
		for _, s := range u.graph.Succs(u.flood[i]) {
			rejoins = rejoins || u.state[s] == reached
			if u.state[s] == unseen || state == reached && u.state[s] != reached {
				u.state[s] = state
				u.flood = append(u.flood, s)
			}
		}
	}
	return rejoins
}

// isLabel reports whether the procedure takes the address of a position, which is then a label or data.
func (u *unreachedCode) isLabel(at pos) bool {
	if !u.labelled {
		u.labelled = true
		u.labels.reset(u.size)
		for _, addr := range u.tables.references() {
			if label := u.posOf(addr); label != nowhere {
				u.labels.add(label)
			}
		}
	}
	return u.labels.has(at)
}

// isFiller reports whether an orphan is just nops, a trap or a jump. Those pad
// code, follow calls that never return, and make up a linker's lazy-binding tables.
func (u *unreachedCode) isFiller(id loops.BlockID) bool {
	blk, before := &u.blocks[id], u.transferBefore(id)
	afterTrap := before != nil && before.flow == isa.Trap // which may resume
	at := blk.start
	for at < blk.end && u.nops.has(at) {
		at = u.starts.after(at)
	}
	t := u.lastTransfer(blk)
	return at >= blk.end || t != nil && t.at == at && (t.flow == isa.Trap || t.flow == isa.Jump && (t.to == at || !afterTrap && u.inertJump(t)))
}

// inertJump reports whether a jump leads nowhere new.
func (u *unreachedCode) inertJump(t *transfer) bool {
	return t.to == nowhere || u.leaders.has(t.to) && u.state[u.blockAt(t.to)] == reached
}

// looksLikeCode reports whether the flooded blocks decode, and end as code does.
func (u *unreachedCode) looksLikeCode() bool {
	return !slices.ContainsFunc(u.flood, func(id loops.BlockID) bool {
		blk := &u.blocks[id]
		invalid := func(t transfer) bool { return t.flow == isa.Invalid }
		return blk.runsOff || slices.ContainsFunc(u.transfers[blk.firstTransfer:blk.endTransfer], invalid)
	})
}

// findHeads sorts the orphans into regions, and lists the heads of those that
// look like code and that accept takes. Blocks with no predecessor go first.
func (u *unreachedCode) findHeads(accept func(head pos, rejoins bool) bool) {
	u.heads = u.heads[:0]
	for _, anyBlock := range []bool{false, true} {
		for i := range u.blocks {
			head := loops.BlockID(i)
			if u.state[head] != unseen || !anyBlock && len(u.graph.Preds(head)) > 0 {
				continue
			}
			if u.isFiller(head) {
				u.state[head] = judged
				continue
			}
			rejoins := u.floodFrom(head, judged)
			if u.looksLikeCode() && accept(u.blocks[head].start, rejoins) {
				u.heads = append(u.heads, head)
			}
		}
	}
}

// linkOrphans gives orphans the edges that explain them, and reports whether it
// found any: from a trap that resumes, or else from every unresolved jump.
func (u *unreachedCode) linkOrphans() bool {
	known := len(u.links)
	u.findHeads(func(head pos, _ bool) bool { return !u.tables.startsTable(u.addrOf(head)) })
	cases, unresolved := u.heads[:0], !u.proc.Loose && slices.ContainsFunc(u.tables.jumps, indirectJump.unresolved)
	for _, head := range u.heads {
		switch t := u.transferBefore(head); {
		case t != nil && t.flow == isa.Trap && !u.isLabel(t.end()) && !unresolved:
			u.addLink(t.at, t.end())
		case t == nil || !t.stops || u.isLabel(u.blocks[head].start):
			cases = append(cases, head)
		}
	}
	u.heads = cases
	if len(cases) > 0 && unresolved {
		u.linkUnresolved()
	}
	return len(u.links) > known
}

// transferBefore returns the transfer that ends just where a block starts, or nil.
func (u *unreachedCode) transferBefore(id loops.BlockID) *transfer {
	if id == 0 || u.graph.Blocks[id-1].End != u.graph.Blocks[id].Start {
		return nil
	}
	return u.lastTransfer(&u.blocks[id-1])
}

// linkUnresolved takes the orphans and the labels for the targets of the
// unresolved jumps. A compiler leaves no dead code, so little else explains them.
func (u *unreachedCode) linkUnresolved() {
	for id, blk := range u.blocks {
		if u.state[id] == reached && u.isLabel(blk.start) && blk.start != u.entry {
			u.heads = append(u.heads, loops.BlockID(id))
		}
	}
	u.graph.Partial = true
	hub := nowhere
	for _, jump := range u.tables.jumps {
		if !jump.unresolved() {
			continue
		}
		t := &u.transfers[jump.transfer]
		if t.leaves = false; hub != nowhere && len(u.links) > maxTableLinks {
			u.addLink(t.at, hub)
			continue
		}
		hub = t.at
		for _, head := range u.heads {
			u.addLink(t.at, u.blocks[head].start)
		}
	}
}

// adoptOrphans makes roots of the orphans that some unseen entry must reach.
// Nameless code may be a cold part, or several functions with no unwind entries.
func (u *unreachedCode) adoptOrphans() {
	u.markReached()
	u.findHeads(func(head pos, rejoins bool) bool {
		expected := !u.garbled && (rejoins || u.leaks || u.proc.Name == "")
		return (expected || u.partOf(head).base == head) && !u.isLabel(head)
	})
	for _, head := range u.heads {
		if u.state[head] != reached {
			u.addRoot(head)
		}
	}
}

func (u *unreachedCode) isReached(at pos) bool {
	return u.state[u.blockAt(u.leaders.before(at+1))] == reached
}

func (u *unreachedCode) addRoot(id loops.BlockID) {
	u.roots = append(u.roots, id)
	u.floodFrom(id, reached)
}

// dropUnreached takes the remaining orphans out of the graph.
func (u *unreachedCode) dropUnreached() {
	if !slices.ContainsFunc(u.state, func(s blockState) bool { return s != reached }) {
		return
	}
	for id, blk := range u.blocks {
		if u.state[id] != reached {
			u.leaders.remove(blk.start)
		}
	}
	u.leaders.index()
	for i, root := range u.roots {
		u.roots[i] = u.blockAt(u.blocks[root].start)
	}
	u.join()
}
