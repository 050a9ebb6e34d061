package cfg

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// jumpTargets is where control can go in a decoded procedure.
type jumpTargets struct {
	decoding
	targets bitset // of branches and links
	pads    bitset // the targets that only exceptions reach
	links   []link // the edges that no instruction states
	leaks   bool   // some jump goes to foreign code that is no named entry

	detours []Detour
	visits  []uint64 // of an excursion
}

// A link is an edge from the instruction at from.
type link struct{ from, to pos }

// A flowShape says what it takes to rule out a loop.
type flowShape uint8

const (
	forward   flowShape = iota // nothing: all flow is known and goes forward
	direct                     // a search of the direct jumps, which are all there is
	intricate                  // a graph
)

// findTargets finds where direct transfers and detours lead.
func (j *jumpTargets) findTargets() (shape flowShape) {
	j.targets.reset(j.size)
	j.pads.reset(j.size)
	j.links, j.leaks = j.links[:0], false
	j.targets.add(j.size)
	for i := range j.parts {
		j.targets.add(j.parts[i].base)
	}
	if j.starts.has(j.entry) {
		j.targets.add(j.entry)
	} else {
		shape = intricate
	}
	for i := range j.transfers {
		t := &j.transfers[i]
		switch t.flow {
		case isa.Branch, isa.Jump:
			j.noteJump(i)
		case isa.Call:
			if to := j.posOf(t.target); to != nowhere && j.starts.has(to) {
				t.to = to
				j.targets.add(to)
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
		case !j.starts.has(t.to):
			shape = intricate
		case t.to <= t.at:
			shape = max(shape, direct)
		}
	}
	j.linkDetours()
	if slices.ContainsFunc(j.links, func(l link) bool { return shape == direct || l.to <= l.from || !j.starts.has(l.to) }) {
		return intricate
	}
	return shape
}

func (j *jumpTargets) noteJump(i int) {
	t := &j.transfers[i]
	switch to := j.posOf(t.target); {
	case to == nowhere:
		j.noteJumpOutside(t)
	case to == j.entry && i > 0 && j.growsStack(&j.transfers[i-1]):
		t.flow, t.leaves = isa.Jump, true
	default:
		t.to = to
		if j.starts.has(to) {
			j.targets.add(to)
		}
	}
}

// growsStack recognizes the call in Go's prologue after which a function starts over.
func (j *jumpTargets) growsStack(t *transfer) bool {
	if t.flow != isa.Call {
		return false
	}
	return strings.HasPrefix(j.program.Callee(t.target).Name, "runtime.morestack")
}

// noteJumpOutside looks at a jump that leaves the procedure's ranges.
func (j *jumpTargets) noteJumpOutside(t *transfer) {
	if flow, via, ok := j.thunkAt(t.target); ok {
		t.flow, t.via, t.target, t.predicated = flow, via, 0, t.flow == isa.Branch
		j.returns = j.returns || flow == isa.Return
		return
	}
	t.leaves = true
	other, owned := j.program.ProcedureAt(t.target)
	if other.Name == "" && j.mayOwnColdCode() {
		known := len(j.links)
		j.followExcursion(t.at, t.target)
		t.leaves = len(j.links) == known
	}
	j.leaks = j.leaks || owned && t.target-other.Entry > MaxEntrySkip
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
func (j *jumpTargets) mayOwnColdCode() bool {
	return j.proc.Name != "" || j.returns
}

// followExcursion links the instruction at from to wherever the nameless code at
// addr comes back into the procedure. That is how a loop passes through the cold
// part of a stripped function, or through a kernel's out-of-line feature test.
func (j *jumpTargets) followExcursion(from pos, addr uint64) {
	const maxRuns = 16
	j.visits = append(j.visits[:0], addr)
	for i := 0; i < len(j.visits) && i < maxRuns; i++ {
		j.followRun(from, j.visits[i])
	}
}

func (j *jumpTargets) followRun(from pos, pc uint64) {
	const maxLen = 256
	code := j.program.At(pc)
	code = code[:min(len(code), maxLen)]
	other, owned := j.program.ProcedureAt(pc)
	if other.Name != "" || owned && len(other.Ranges) != 1 {
		return
	}
	if owned {
		code = code[:min(uint64(len(code)), other.Ranges[0].End-pc)]
	}
	for len(code) > 0 && j.budget >= 0 {
		inst := j.decoder.Decode(code, pc)
		j.budget--
		if inst.Flow == isa.Branch || inst.Flow == isa.Jump {
			j.noteExcursionJump(from, inst.Target, other)
		}
		if !inst.FallsThrough() || inst.Flow.IsCall() && j.verdictOn(inst.Target) == neverReturns {
			return
		}
		code, pc = code[inst.Len:], pc+uint64(inst.Len)
	}
}

func (j *jumpTargets) noteExcursionJump(from pos, target uint64, other Procedure) {
	to := j.posOf(target)
	switch {
	case to == j.entry: // mutual tail calls
	case to != nowhere:
		j.addLink(from, to)
	case owns(other, target) && !slices.Contains(j.visits, target):
		j.visits = append(j.visits, target)
	}
}

func (j *jumpTargets) addLink(from, to pos) {
	j.budget -= linkCost
	j.links = append(j.links, link{from, to})
	if j.starts.has(to) {
		j.targets.add(to)
	}
}

func (j *jumpTargets) linkDetours() {
	j.detours = j.detours[:0]
	for _, r := range j.proc.Ranges {
		j.detours = j.program.AppendDetours(j.detours, r)
	}
	for _, d := range j.detours {
		from, to := j.posOf(d.From.Start), j.posOf(d.To)
		if from != nowhere && d.To == 0 && !d.Unwinds {
			to = j.following(from)
		}
		if from == nowhere || to == nowhere || j.budget < 0 {
			continue
		}
		if d.Unwinds && !j.targets.has(to) {
			j.pads.add(to)
		}
		end := from + pos(min(d.From.End-d.From.Start, uint64(j.size-from)))
		if !j.linkCalls(from, end, to) && j.starts.has(from) {
			j.addLink(from, to)
		}
	}
}

// linkCalls links the calls that end in (from, end] to a position, and reports whether there are any.
func (j *jumpTargets) linkCalls(from, end, to pos) (found bool) {
	for _, t := range j.transfersFrom(j.starts.before(from + 1)) {
		if t.end() > end || j.budget < 0 {
			break
		}
		j.budget--
		if t.flow.IsCall() {
			j.addLink(t.at, to)
			found = true
		}
	}
	return found
}

// pastPadding returns the first position from at on that is not a nop which nothing branches to.
func (j *jumpTargets) pastPadding(at pos) pos {
	for j.nops.has(at) && !j.targets.has(at) {
		at = j.starts.after(at)
	}
	return at
}
