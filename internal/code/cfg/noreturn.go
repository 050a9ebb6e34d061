package cfg

import (
	"slices"
	"sync/atomic"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// MaxEntrySkip is how far into a procedure a call may go: ppc64's local entry.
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
