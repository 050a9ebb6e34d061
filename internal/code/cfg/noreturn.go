package cfg

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// MaxEntrySkip is how far into a procedure a call may aim: ppc64's local entry.
const MaxEntrySkip = 8

// A verdict says whether calls to an address come back.
type verdict uint8

const (
	mayReturn verdict = iota + 1
	neverReturns
	undecided          // its code is out of sight
	likelyNeverReturns // likewise, but its name or its callers suggest so
	exitsOnStatus      // it exits unless its first argument is zero
)

// callStops reports whether control never comes back from transfer i, a call.
//
// After a call that it knows not to return, a compiler goes on with unrelated
// code, which some other edge must reach. So a call that is followed by code
// that nothing else reaches does return, and few callees need a look.
func (b *Builder) callStops(i int) bool {
	t := &b.transfers[i]
	next := b.pastPadding(t.end())
	switch {
	case t.predicated:
		return false
	case b.pads.has(next) || next >= b.partOf(t.at).end():
		return true
	case b.isTransfer(i+1, next, isa.Invalid) && !b.transfers[i+1].unknown():
		return true
	case t.target == 0 && t.flow == isa.IndirectCall:
		return false
	case !b.targets.has(next) && !b.isTransfer(i+1, next, isa.Jump):
		// A cold part that stands alone is entered at places that it does not show.
		alone := b.proc.Name == "" && (!b.returns || b.leaks)
		return alone && b.verdictOn(t.target) == neverReturns
	}
	switch b.verdictOn(t.target) {
	case neverReturns:
		return true
	case undecided:
		return b.declaredNeverToReturn(t.target)
	case likelyNeverReturns:
		return b.declaredNeverToReturn(t.target) || !b.everResumes(t.target)
	case exitsOnStatus:
		return b.lifter != nil && b.passesStatus(t.at, maxStatusSteps)
	}
	return false
}

func (b *Builder) declaredNeverToReturn(target uint64) bool {
	return b.proc.Declarations != nil && b.proc.Declarations.NeverReturns(b.program.Callee(target).Name)
}

func (b *Builder) isTransfer(i int, at pos, flow isa.Flow) bool {
	return i < len(b.transfers) && b.transfers[i].at == at && b.transfers[i].flow == flow
}

// everResumes reports whether some call to target in this procedure is followed by its own continuation.
func (b *Builder) everResumes(target uint64) bool {
	resumes, known := b.resumes[target]
	if !known {
		b.budget -= len(b.transfers) / 8
		resumes = b.budget < 0 || slices.ContainsFunc(b.transfers, func(t transfer) bool {
			return t.target == target && t.flow.IsCall() && !b.targets.has(b.pastPadding(t.end()))
		})
		if b.resumes == nil {
			b.resumes = map[uint64]bool{}
		}
		b.resumes[target] = resumes
	}
	return resumes
}

// maxStatusSteps is how far back to look for a status: at -Os, several failures share one call.
const maxStatusSteps = 24

// passesStatus reports whether every way to the instruction at a position sets
// the first argument to an exit status other than zero, as opposed to a pointer.
func (b *Builder) passesStatus(at pos, steps int) bool {
	argument := b.lifter.Convention().FirstArgument
	for ; steps > 0 && at != b.entry && b.budget >= 0; steps-- {
		if b.targets.has(at) && !b.jumpsPassStatus(at, steps-1) {
			return false
		}
		if !b.fallsInto(at) {
			return true
		}
		end := at
		at = b.starts.before(at)
		b.tables.scratch = b.lift(b.tables.scratch[:0], at, end)
		if slices.ContainsFunc(b.tables.scratch, func(e isa.Effect) bool { return e.Writes()&argument.Set() != 0 }) {
			status, known := constantAfter(b.tables.scratch, argument)
			return known && status != 0 && status >= -1 && status <= math.MaxUint8
		}
	}
	return false
}

func (b *Builder) jumpsPassStatus(to pos, steps int) bool {
	b.budget -= 1 + len(b.transfers)/8
	return !slices.ContainsFunc(b.transfers, func(t transfer) bool { return t.to == to && !b.passesStatus(t.at, steps) })
}

// fallsInto reports whether the instruction before a position can lead to it.
// It serves while calls are being judged, which goes in address order.
func (b *Builder) fallsInto(at pos) bool {
	if at == b.partOf(at).base {
		return false
	}
	previous := b.starts.before(at)
	rest := b.transfersFrom(previous)
	return len(rest) == 0 || rest[0].at != previous || rest[0].fallsThrough()
}

// A verdictCache remembers verdicts by address. They are pure, so it may forget any.
type verdictCache [1 << 14]atomic.Uint64

// verdictOn judges the callee at a call's target: code, a stub or a GOT slot.
func (im *Image) verdictOn(target uint64) verdict {
	const verdictBits, golden = 3, 0x9e3779b97f4a7c15
	slot := &im.verdicts[target*golden>>50]
	key := target << verdictBits
	if cached := slot.Load() ^ key; cached > 0 && cached < 1<<verdictBits {
		return verdict(cached)
	}
	v := im.judge(target)
	slot.Store(key | uint64(v))
	return v
}

func (im *Image) judge(target uint64) verdict {
	callee := im.program.Callee(target)
	v := verdictByName(callee)
	if v == neverReturns || v == exitsOnStatus {
		return v
	}
	switch {
	case callee.Local:
		return im.judgeCode(callee.Addr)
	case callee.Name == "":
		return mayReturn
	case v == undecided && im.calledLast()[target]:
		return likelyNeverReturns
	}
	return v
}

// judgeCode looks for a way out of the procedure at addr and those that it
// tail-calls. Calls need no following: a compiler that knows a callee never to
// return emits no return after it. The verdict is undecided if only
// indirect jumps could lead out.
func (im *Image) judgeCode(addr uint64) verdict {
	var storage [8]uint64
	scan := exitScan{Image: im, queue: append(storage[:0], addr), bytesLeft: 1 << 16, verdict: neverReturns}
	for i := 0; i < len(scan.queue); i++ {
		proc, ok := im.program.ProcedureAt(scan.queue[i])
		if !ok {
			return mayReturn
		}
		for _, r := range slices.Backward(proc.Ranges) { // cold parts tend to come first
			if scan.mayLeave(proc, r) {
				return mayReturn
			}
		}
	}
	return scan.verdict
}

type exitScan struct {
	*Image
	queue     []uint64 // entries of procedures, never more than its capacity
	bytesLeft int
	verdict   verdict
}

func (s *exitScan) mayLeave(proc Procedure, r inline.Range) bool {
	code, runsOff := s.program.At(r.Start), true
	for pc, inData := r.Start, false; pc < r.End; {
		if len(code) == 0 || s.bytesLeft < 0 {
			return true
		}
		inst := s.decoder.Decode(code, pc)
		code, pc, s.bytesLeft = code[inst.Len:], pc+uint64(inst.Len), s.bytesLeft-int(inst.Len)
		switch inst.Flow {
		case isa.Nop:
		case isa.Next:
			runsOff = runsOff || !inData
		case isa.Invalid:
			inData = true
		default:
			if s.leavesBy(proc, inst) {
				return true
			}
			runsOff, inData = inst.FallsThrough() && !inst.Flow.IsCall(), false
		}
	}
	return runsOff
}

func (s *exitScan) leavesBy(proc Procedure, inst isa.Inst) bool {
	switch {
	case inst.Flow == isa.Return:
		return true
	case inst.Flow.IsCall(), inst.Flow == isa.Trap:
		return false
	case inst.Flow == isa.IndirectJump && inst.Target == 0:
		s.verdict = undecided
		return false
	case owns(proc, inst.Target):
		return false
	}
	if _, _, isThunk := s.thunkAt(inst.Target); isThunk {
		return true
	}
	target := s.program.Callee(inst.Target)
	if verdictByName(target) == neverReturns {
		return false
	}
	callee, ok := s.program.ProcedureAt(target.Addr)
	switch {
	case !target.Local || !ok:
		return true
	case slices.Contains(s.queue, callee.Entry):
		return false
	case len(s.queue) == cap(s.queue):
		return true
	}
	s.queue = append(s.queue, callee.Entry)
	return false
}

func owns(proc Procedure, addr uint64) bool {
	_, found := slices.BinarySearchFunc(proc.Ranges, addr, func(r inline.Range, addr uint64) int {
		switch {
		case r.End <= addr:
			return -1
		case r.Start > addr:
			return 1
		}
		return 0
	})
	return found
}

// findCalledLast returns the targets of the calls that end a range. Such a call
// has nowhere to return to, which is the trace that a declaration of "noreturn"
// leaves in code, with or without debug info.
func (im *Image) findCalledLast() map[uint64]bool {
	const longest = 8 // a call and the nop after it on ppc64, or a far call on RISC-V
	targets := map[uint64]bool{}
	for end := range im.program.RangeEnds() {
		end = im.beforeTrailer(end)
		tail := im.program.At(end - longest)
		if len(tail) < longest {
			continue
		}
		for _, size := range []int{4, 5, 6, longest} {
			code := tail[longest-size:]
			call := im.decoder.Decode(code, end-uint64(size))
			if !call.Flow.IsCall() || int(call.Len) > size {
				continue
			}
			if int(call.Len) == size || size == longest && call.Len == 4 && im.decoder.Decode(code[4:], end-4).Flow == isa.Nop {
				targets[call.Target] = true
			}
		}
	}
	return targets
}

// beforeTrailer steps back over the words of data that end a function on Power.
func (im *Image) beforeTrailer(end uint64) uint64 {
	const word, maxWords = 4, 4
	for i := 0; i < maxWords && end%word == 0; i++ {
		code := im.program.At(end - word)
		if len(code) == 0 || im.decoder.Decode(code, end-word) != (isa.Inst{Len: word, Flow: isa.Invalid}) {
			break
		}
		end -= word
	}
	return end
}
