package debuginfo

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
)

// A painter decides which inlined call owns each byte of a procedure: the last
// one in the file that claims it. That is the innermost, and it stays so when a
// child escapes its parent's ranges or siblings overlap, as compilers let them.
//
// It works on offsets into the procedure's ranges laid end to end. A bitmap of
// the claims' ends orders them without a sort, so the cost is linear.
type painter struct {
	ranges []inline.Range
	starts []uint64 // the offset of each range, then the total size
	claims []claim

	cuts   []uint64 // a bit per offset
	ranks  []int32  // by word of cuts: the bits set before it
	bounds []uint64 // the cuts in order
	owners []int32  // of the bytes from each bound to the next
	blank  []int32  // by bound: a later one that may still be unpainted
	next   int      // where the sweep stands in bounds
}

type claim struct {
	start, end uint64
	owner      int32
}

func (p *painter) start(ranges []inline.Range) {
	p.ranges, p.starts, p.claims = ranges, append(p.starts[:0], 0), p.claims[:0]
	for i, r := range ranges {
		p.starts = append(p.starts, p.starts[i]+r.Len())
	}
}

// shift is what turns an offset in range i into an address.
func (p *painter) shift(i int) uint64 { return p.ranges[i].Start - p.starts[i] }

// offset moves an address outside the procedure to the next byte inside.
func (p *painter) offset(addr uint64) uint64 {
	i := 0
	if len(p.ranges) > 1 {
		i = sort.Search(len(p.ranges)-1, func(i int) bool { return p.ranges[i].End > addr })
	}
	return min(max(addr, p.ranges[i].Start), p.ranges[i].End) - p.shift(i)
}

func (p *painter) add(r inline.Range, owner int32) {
	if start, end := p.offset(r.Start), p.offset(r.End); start < end {
		p.claims = append(p.claims, claim{start, end, owner})
	}
}

func (p *painter) finish() {
	size := p.starts[len(p.ranges)]
	p.next, p.bounds, p.owners = 0, p.bounds[:0], p.owners[:0]
	if len(p.claims) == 0 {
		p.bounds, p.owners = append(p.bounds, 0, size), append(p.owners, none)
		return
	}
	p.orderCuts(size)
	p.blank = p.blank[:0]
	for i := range p.bounds {
		p.owners, p.blank = append(p.owners, none), append(p.blank, int32(i))
	}
	for _, c := range slices.Backward(p.claims) {
		end := p.rank(c.end)
		for i := p.firstBlank(p.rank(c.start)); i < end; i = p.firstBlank(i + 1) {
			p.owners[i], p.blank[i] = c.owner, end
		}
	}
}

func (p *painter) orderCuts(size uint64) {
	words := int(size/64 + 1)
	p.cuts, p.ranks = slices.Grow(p.cuts[:0], words)[:words], p.ranks[:0]
	clear(p.cuts)
	cut := func(offset uint64) { p.cuts[offset/64] |= 1 << (offset % 64) }
	cut(0)
	cut(size)
	for _, c := range p.claims {
		cut(c.start)
		cut(c.end)
	}
	for i, word := range p.cuts {
		p.ranks = append(p.ranks, int32(len(p.bounds)))
		for ; word != 0; word &= word - 1 {
			p.bounds = append(p.bounds, uint64(64*i+bits.TrailingZeros64(word)))
		}
	}
}

func (p *painter) rank(offset uint64) int32 {
	return p.ranks[offset/64] + int32(bits.OnesCount64(p.cuts[offset/64]&(1<<(offset%64)-1)))
}

func (p *painter) firstBlank(i int32) int32 {
	for p.blank[i] != i {
		p.blank[i] = p.blank[p.blank[i]]
		i = p.blank[i]
	}
	return i
}

// at returns the owner of an offset and where its run ends. Offsets must not descend.
func (p *painter) at(offset uint64) (owner int32, end uint64) {
	for p.bounds[p.next+1] <= offset {
		p.next++
	}
	return p.owners[p.next], p.bounds[p.next+1]
}
