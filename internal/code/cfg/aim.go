package cfg

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A flowShape says what it takes to rule out a loop.
type flowShape uint8

const (
	forward   flowShape = iota // nothing: all flow is known and goes forward
	direct                     // a search of the direct jumps, which are all there is
	intricate                  // a graph
)

// aim finds where direct transfers and detours lead.
func (b *Builder) aim() (shape flowShape) {
	b.targets.reset(b.size)
	b.pads.reset(b.size)
	b.links, b.leaks = b.links[:0], false
	b.targets.add(b.size)
	for i := range b.parts {
		b.targets.add(b.parts[i].base)
	}
	if b.starts.has(b.entry) {
		b.targets.add(b.entry)
	} else {
		shape = intricate
	}
	for i := range b.transfers {
		t := &b.transfers[i]
		switch t.flow {
		case isa.Branch, isa.Jump:
			b.aimJump(i)
		case isa.Call:
			if to := b.posOf(t.target); to != nowhere && b.starts.has(to) {
				t.to = to
				b.targets.add(to)
			}
			continue
		}
		switch {
		case t.flow == isa.IndirectJump:
			t.leaves = true // until a table says otherwise
			if t.target == 0 {
				shape = intricate
			}
		case t.to == nowhere:
		case !b.starts.has(t.to):
			shape = intricate
		case t.to <= t.at:
			shape = max(shape, direct)
		}
	}
	b.linkDetours()
	if slices.ContainsFunc(b.links, func(l link) bool { return shape == direct || l.to <= l.from || !b.starts.has(l.to) }) {
		return intricate
	}
	return shape
}

func (b *Builder) aimJump(i int) {
	t := &b.transfers[i]
	switch to := b.posOf(t.target); {
	case to == nowhere:
		b.aimOutside(t)
	case to == b.entry && i > 0 && b.growsStack(&b.transfers[i-1]):
		t.flow, t.leaves = isa.Jump, true
	default:
		t.to = to
		if b.starts.has(to) {
			b.targets.add(to)
		}
	}
}

// growsStack recognizes the call in Go's prologue after which a function starts over.
func (b *Builder) growsStack(t *transfer) bool {
	if t.flow != isa.Call {
		return false
	}
	return strings.HasPrefix(b.program.Callee(t.target).Name, "runtime.morestack")
}

// aimOutside looks at a jump that leaves the procedure's ranges.
func (b *Builder) aimOutside(t *transfer) {
	if flow, via, ok := b.thunkAt(t.target); ok {
		t.flow, t.via, t.target, t.predicated = flow, via, 0, t.flow == isa.Branch
		b.returns = b.returns || flow == isa.Return
		return
	}
	t.leaves = true
	other, owned := b.program.ProcedureAt(t.target)
	if other.Name == "" && b.mayOwnColdCode() {
		known := len(b.links)
		b.followExcursion(t.at, t.target)
		t.leaves = len(b.links) == known
	}
	b.leaks = b.leaks || owned && t.target-other.Entry > MaxEntrySkip
}

func (im *Image) thunkAt(addr uint64) (flow isa.Flow, via isa.Reg, ok bool) {
	if im.thunks == nil {
		return 0, 0, false
	}
	code := im.program.At(addr)
	if len(code) == 0 { // a kernel module has only the names of the kernel's thunks
		return im.thunks.NamedThunk(im.program.Callee(addr).Name)
	}
	inst, via, ok := im.thunks.Thunk(code)
	return inst.Flow, via, ok
}

// mayOwnColdCode tells a function from a cold part that stands alone, which has
// no name and seldom returns. A cycle through both is the function's loop.
func (b *Builder) mayOwnColdCode() bool {
	return b.proc.Name != "" || b.returns
}

// followExcursion links the instruction at from to wherever the nameless code at
// addr comes back into the procedure. That is how a loop passes through the cold
// part of a stripped function, or through a kernel's out-of-line feature test.
func (b *Builder) followExcursion(from pos, addr uint64) {
	const maxRuns = 16
	b.visits = append(b.visits[:0], addr)
	for i := 0; i < len(b.visits) && i < maxRuns; i++ {
		b.followRun(from, b.visits[i])
	}
}

func (b *Builder) followRun(from pos, pc uint64) {
	const maxLen = 256
	code := b.program.At(pc)
	code = code[:min(len(code), maxLen)]
	other, owned := b.program.ProcedureAt(pc)
	if other.Name != "" || owned && len(other.Ranges) != 1 {
		return
	}
	if owned {
		code = code[:min(uint64(len(code)), other.Ranges[0].End-pc)]
	}
	for len(code) > 0 && b.budget >= 0 {
		inst := b.decoder.Decode(code, pc)
		b.budget--
		if inst.Flow == isa.Branch || inst.Flow == isa.Jump {
			b.noteExcursionJump(from, inst.Target, other)
		}
		if !inst.FallsThrough() || inst.Flow.IsCall() && b.verdictOn(inst.Target) == neverReturns {
			return
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
	}
}

func (b *Builder) noteExcursionJump(from pos, target uint64, other Procedure) {
	to := b.posOf(target)
	switch {
	case to == b.entry: // mutual tail calls
	case to != nowhere:
		b.addLink(from, to)
	case owns(other, target) && !slices.Contains(b.visits, target):
		b.visits = append(b.visits, target)
	}
}

func (b *Builder) addLink(from, to pos) {
	b.budget -= linkCost
	b.links = append(b.links, link{from, to})
	if b.starts.has(to) {
		b.targets.add(to)
	}
}

func (b *Builder) linkDetours() {
	b.detours = b.detours[:0]
	for _, r := range b.proc.Ranges {
		b.detours = b.program.AppendDetours(b.detours, r)
	}
	for _, d := range b.detours {
		from, to := b.posOf(d.From.Start), b.posOf(d.To)
		if from != nowhere && d.To == 0 && !d.Unwinds {
			to = b.following(from)
		}
		if from == nowhere || to == nowhere || b.budget < 0 {
			continue
		}
		if d.Unwinds && !b.targets.has(to) {
			b.pads.add(to)
		}
		end := from + pos(min(d.From.End-d.From.Start, uint64(b.size-from)))
		if !b.linkCalls(from, end, to) && b.starts.has(from) {
			b.addLink(from, to)
		}
	}
}

// following returns the position of the next instruction in the same range, or nowhere.
func (b *Builder) following(at pos) pos {
	if next := b.starts.after(at); next < b.partOf(at).end() {
		return next
	}
	return nowhere
}

// linkCalls links the calls that end in (from, end] to a position, and reports whether there are any.
func (b *Builder) linkCalls(from, end, to pos) (found bool) {
	for _, t := range b.transfersFrom(b.starts.before(from + 1)) {
		if t.end() > end || b.budget < 0 {
			break
		}
		b.budget--
		if t.flow.IsCall() {
			b.addLink(t.at, to)
			found = true
		}
	}
	return found
}
