package cfg

import (
	"slices"
	"sort"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A transfer is an instruction whose flow is not plain.
type transfer struct {
	target     uint64
	at         pos
	to         pos // the position of a direct target, or nowhere
	len        uint8
	flow       isa.Flow
	via        isa.Reg // for a jump through a thunk, the register that holds the target
	predicated bool
	stops      bool // a call that never returns
	leaves     bool // a jump that is taken for a tail call
}

func (t *transfer) end() pos { return t.at + pos(t.len) }

func (t *transfer) fallsThrough() bool {
	return t.predicated || t.flow <= isa.Branch && !t.stops || t.unknown()
}

func (t *transfer) endsBlock() bool { return t.flow >= isa.Branch && !t.unknown() || t.stops }

// unknown tells an opcode that we do not know, which falls through, from a word that can only be data.
func (t *transfer) unknown() bool { return t.flow == isa.Invalid && t.len == 1 }

// sweep decodes every byte of the procedure, in address order. That is cheaper
// than following branches, and tells instruction starts before any table is
// read. What it makes of data is never reached, and so does no harm.
func (b *Builder) sweep() {
	b.transfers, b.returns, b.garbled = b.transfers[:0], false, false
	b.starts.reset(b.size)
	b.nops.reset(b.size)
	b.starts.add(b.size)
	b.budget -= int(b.size)
	anchors := b.anchors
	for i := range b.parts {
		p := &b.parts[i]
		from := p.base
		for ; len(anchors) > 0 && anchors[0] < p.end(); anchors = anchors[1:] {
			b.sweepRun(p, from, anchors[0])
			from = anchors[0]
		}
		b.sweepRun(p, from, p.end())
	}
}

// sweepRun decodes from at up to end. An instruction that runs past end is cut
// there, as when a branch skips a lock prefix.
func (b *Builder) sweepRun(p *part, at, end pos) {
	// Decoders are faster with bytes to spare, which the next procedure provides.
	code, pc := p.code[at-p.base:cap(p.code)], p.addr+uint64(at-p.base)
	decoder, starts := b.decoder, b.starts
	for at < end {
		starts.add(at)
		inst := decoder.Decode(code, pc)
		if inst.Flow != isa.Next {
			inst.Len = b.record(inst, code, pc, at, end)
		}
		at, pc, code = at+pos(inst.Len), pc+uint64(inst.Len), code[inst.Len:]
	}
}

// record notes an instruction that is not plain, and returns its length.
func (b *Builder) record(inst isa.Inst, code []byte, pc uint64, at, end pos) uint8 {
	const nearby = 64
	var via isa.Reg
	if inst.Flow == isa.Call && inst.Target-pc < nearby && b.thunks != nil {
		if thunk, reg, ok := b.thunks.Thunk(code); ok {
			inst, via = thunk, reg
		}
	}
	switch {
	case inst.Flow == isa.Nop:
		b.nops.add(at)
	case at+pos(inst.Len) <= end:
		b.returns = b.returns || inst.Flow == isa.Return
		b.garbled = b.garbled || inst.Flow == isa.Invalid && inst.Len == 1
		b.transfers = append(b.transfers, transfer{
			target: inst.Target, at: at, to: nowhere, len: inst.Len, flow: inst.Flow, via: via, predicated: inst.Predicated,
		})
	}
	return inst.Len
}

// addAnchors notes where reached code branches into the middle of what the sweep
// took for an instruction, and reports whether a new sweep is needed.
func (b *Builder) addAnchors() bool {
	known := len(b.anchors)
	for _, stray := range b.strays {
		b.anchors = append(b.anchors, stray.to)
	}
	if !b.starts.has(b.entry) {
		b.anchors = append(b.anchors, b.entry)
	}
	slices.Sort(b.anchors)
	b.anchors = slices.Compact(b.anchors)
	return len(b.anchors) > known
}

// transfersFrom returns the transfers at or after a position.
func (b *Builder) transfersFrom(at pos) []transfer {
	return b.transfers[sort.Search(len(b.transfers), func(i int) bool { return b.transfers[i].at >= at }):]
}

// pastPadding returns the first position from at on that is not a nop which nothing branches to.
func (b *Builder) pastPadding(at pos) pos {
	for b.nops.has(at) && !b.targets.has(at) {
		at = b.starts.after(at)
	}
	return at
}
