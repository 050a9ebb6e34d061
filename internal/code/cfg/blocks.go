package cfg

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A blockSet is a procedure cut into blocks, and their graph.
type blockSet struct {
	jumpTargets
	calls   callJudge
	leaders rankedSet // the starts of blocks
	blocks  []block   // by BlockID
	edges   []loops.Edge
	linked  []loops.BlockID // by BlockID: one more than the last block with an edge to it
	strays  []link          // edges into the middle of a swept instruction
	graph   Graph
}

// A block is a Block in positions.
type block struct {
	start, end                 pos
	firstTransfer, endTransfer int32
	runsOff                    bool // it falls through the end of a range
}

// connect cuts the code into blocks and joins them, by what is known so far.
func (b *blockSet) connect() {
	slices.SortFunc(b.links, func(x, y link) int { return cmp.Or(cmp.Compare(x.from, y.from), cmp.Compare(x.to, y.to)) })
	b.findLeaders()
	b.join()
}

func (b *blockSet) findLeaders() {
	b.leaders.bitset = append(b.leaders.bitset[:0], b.targets...)
	b.calls.markStops(&b.jumpTargets)
	for i := range b.transfers {
		switch t := &b.transfers[i]; {
		case !t.endsBlock():
		case t.fallsThrough():
			b.leaders.add(t.end())
		default:
			b.leaders.add(b.pastPadding(t.end()))
		}
	}
	from := nowhere
	for _, l := range b.links {
		if l.from != from {
			from = l.from
			if rest := b.transfersFrom(from); len(rest) == 0 || rest[0].at != from || !rest[0].endsBlock() {
				b.leaders.add(b.starts.after(from))
			}
		}
	}
}

// join makes a block of each leader, and the graph of their edges.
func (b *blockSet) join() {
	g := &b.graph
	b.leaders.index()
	count := int(b.leaders.rank(b.size))
	b.blocks, g.Blocks, b.edges, b.strays = b.blocks[:0], g.Blocks[:0], b.edges[:0], b.strays[:0]
	b.linked = scratch.Zeroed(b.linked, count)
	links, next := b.links, int32(0)
	for i := range b.parts {
		p := &b.parts[i]
		start := p.base
		if !b.leaders.has(start) {
			start = b.leaders.after(start)
		}
		for start < p.end() {
			following := b.leaders.after(start)
			blk := b.cut(start, min(following, p.end()), next)
			links = b.addBlock(p, blk, links)
			start, next = following, blk.endTransfer
		}
	}
	b.budget -= len(b.transfers) + len(b.edges)
	g.Reset(count, b.edges)
	g.Entry = b.blockAt(b.leaders.before(b.entry + 1))
}

// cut returns the block from start up to limit or its first jump. Its transfers are from next on.
func (b *blockSet) cut(start, limit pos, next int32) block {
	for int(next) < len(b.transfers) && b.transfers[next].at < start {
		next++
	}
	blk := block{start: start, end: limit, firstTransfer: next}
	for int(next) < len(b.transfers) && b.transfers[next].at < blk.end {
		if t := &b.transfers[next]; t.endsBlock() {
			blk.end = t.end()
		}
		next++
	}
	blk.endTransfer = next
	return blk
}

// lastTransfer returns the last instruction of blk if that is a transfer, or nil.
func (b *blockSet) lastTransfer(blk *block) *transfer {
	if blk.endTransfer > blk.firstTransfer {
		if t := &b.transfers[blk.endTransfer-1]; t.end() == blk.end {
			return t
		}
	}
	return nil
}

// addBlock adds blk and its edges, and returns the links that start after it.
func (b *blockSet) addBlock(p *part, blk block, links []link) []link {
	var last pos
	flow, to, falls := isa.Next, nowhere, true
	if t := b.lastTransfer(&blk); t != nil {
		last, flow, falls = t.at, t.flow, t.fallsThrough()
		if flow != isa.Call {
			to = t.to
		}
	} else {
		last = b.starts.before(blk.end)
	}
	if falls {
		if blk.runsOff = blk.end == p.end(); !blk.runsOff {
			b.addEdge(last, blk.end)
		}
	}
	if to != nowhere {
		b.addEdge(last, to)
	}
	for ; len(links) > 0 && links[0].from < blk.end; links = links[1:] {
		if links[0].from >= blk.start {
			b.addEdge(last, links[0].to)
		}
	}
	origin := p.addr - uint64(p.base)
	b.blocks = append(b.blocks, blk)
	b.graph.Blocks = append(b.graph.Blocks, Block{origin + uint64(blk.start), origin + uint64(blk.end), origin + uint64(last), flow})
	return links
}

// addEdge adds an edge from the block being added.
func (b *blockSet) addEdge(last, to pos) {
	if !b.leaders.has(to) {
		b.strays = append(b.strays, link{last, to})
		return
	}
	from, target := loops.BlockID(len(b.blocks)), b.blockAt(to)
	if b.linked[target] != from+1 {
		b.linked[target] = from + 1
		b.edges = append(b.edges, loops.Edge{From: from, To: target})
	}
}

// blockAt returns the block that starts at a leader.
func (b *blockSet) blockAt(leader pos) loops.BlockID { return loops.BlockID(b.leaders.rank(leader)) }
