package cfg

import (
	"slices"
	"sort"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A decoding is what a linear sweep finds in a procedure.
type decoding struct {
	layout
	transfers []transfer // by position
	starts    bitset     // of instructions, and size
	nops      bitset
	anchors   []pos // instruction starts that a plain sweep misses, sorted
	garbled   bool  // some opcode is unknown
	returns   bool  // some instruction is a return
}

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
func (d *decoding) sweep() {
	d.transfers, d.returns, d.garbled = d.transfers[:0], false, false
	d.starts.reset(d.size)
	d.nops.reset(d.size)
	d.starts.add(d.size)
	d.budget -= int(d.size)
	anchors := d.anchors
	for i := range d.parts {
		p := &d.parts[i]
		from := p.base
		for ; len(anchors) > 0 && anchors[0] < p.end(); anchors = anchors[1:] {
			d.sweepRun(p, from, anchors[0])
			from = anchors[0]
		}
		d.sweepRun(p, from, p.end())
	}
}

// sweepRun decodes from at up to end. An instruction that runs past end is cut
// there, as when a branch skips a lock prefix.
func (d *decoding) sweepRun(p *part, at, end pos) {
	// Decoders are faster with bytes to spare, which the next procedure provides.
	code, pc := p.code[at-p.base:cap(p.code)], p.addr+uint64(at-p.base)
	decoder, starts := d.decoder, d.starts
	for at < end {
		starts.add(at)
		inst := decoder.Decode(code, pc)
		if inst.Flow != isa.Next {
			inst.Len = d.record(inst, code, pc, at, end)
		}
		at, pc, code = at+pos(inst.Len), pc+uint64(inst.Len), code[inst.Len:]
	}
}

// record notes an instruction that is not plain, and returns its length.
func (d *decoding) record(inst isa.Inst, code []byte, pc uint64, at, end pos) uint8 {
	const nearby = 64
	var via isa.Reg
	if inst.Flow == isa.Call && inst.Target-pc < nearby && d.thunks != nil {
		if thunk, reg, ok := d.thunks.Thunk(code); ok {
			inst, via = thunk, reg
		}
	}
	switch {
	case inst.Flow == isa.Nop:
		d.nops.add(at)
	case at+pos(inst.Len) <= end:
		d.returns = d.returns || inst.Flow == isa.Return
		d.garbled = d.garbled || inst.Flow == isa.Invalid && inst.Len == 1
		d.transfers = append(d.transfers, transfer{
			target: inst.Target, at: at, to: nowhere, len: inst.Len, flow: inst.Flow, via: via, predicated: inst.Predicated,
		})
	}
	return inst.Len
}

// addAnchors notes where reached code branches into the middle of what the sweep
// took for an instruction, and reports whether a new sweep is needed.
func (d *decoding) addAnchors(strays []link) bool {
	known := len(d.anchors)
	for _, stray := range strays {
		d.anchors = append(d.anchors, stray.to)
	}
	if !d.starts.has(d.entry) {
		d.anchors = append(d.anchors, d.entry)
	}
	slices.Sort(d.anchors)
	d.anchors = slices.Compact(d.anchors)
	return len(d.anchors) > known
}

// transfersFrom returns the transfers at or after a position.
func (d *decoding) transfersFrom(at pos) []transfer {
	return d.transfers[sort.Search(len(d.transfers), func(i int) bool { return d.transfers[i].at >= at }):]
}

// following returns the position of the next instruction in the same range, or nowhere.
func (d *decoding) following(at pos) pos {
	if next := d.starts.after(at); next < d.partOf(at).end() {
		return next
	}
	return nowhere
}

// lift appends the effects of the instructions from start up to end, which lie in one part.
func (d *decoding) lift(effects []isa.Effect, start, end pos) []isa.Effect {
	p := d.partOf(start)
	for at := start; at < end; at = d.starts.after(at) {
		d.budget--
		effects = d.lifter.Lift(effects, p.code[at-p.base:cap(p.code)], p.addr+uint64(at-p.base))
	}
	return effects
}
