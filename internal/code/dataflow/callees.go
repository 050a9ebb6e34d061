package dataflow

import (
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/profile"
)

// largestLeaf is the size, in bytes, up to which a callee is read for the registers that it leaves alone.
const largestLeaf = 16 << 10

// linkRegister is the one that AArch64's call itself writes.
const linkRegister = 30

// writtenBy returns the general registers that a call may change. gcc keeps values in those
// that a function of the same file does not use, whatever the calling convention says.
func (p *Procedure) writtenBy(target uint64) isa.RegSet {
	written, known := p.callees[target]
	if !known {
		written = p.readLeaf(target)
		p.callees[target] = written
	}
	return written
}

func (p *Procedure) readLeaf(target uint64) (written isa.RegSet) {
	const all = ^isa.RegSet(0)
	callee, ok := p.nest.Binary.ProcAt(target)
	if !ok || callee.Entry() != target {
		return all
	}
	var in isa.Instruction
	for _, span := range callee.Ranges() {
		if span.End-span.Start > largestLeaf {
			return all
		}
		code, err := p.nest.Binary.Code(span)
		if err != nil {
			return all
		}
		for addr := span.Start; len(code) > 0; addr, code = addr+uint64(in.Len), code[in.Len:] {
			p.describer.Describe(&in, code, addr)
			if in.Flow.IsCall() || in.Flow == isa.IndirectJump || (in.Flow == isa.Jump || in.Flow == isa.Branch) && !span.Contains(in.Target) {
				return all
			}
			written |= in.Writes.Integer
		}
	}
	return written
}

// Inherit gives a caller's registers those of its callee's that the call at an address leaves alone.
func (p *Procedure) Inherit(call uint64, caller, callee *profile.Registers) {
	b, i := p.stepAt(call)
	if b == nil || b.steps[i].Flow != isa.Call {
		return
	}
	for number := range callee.Values {
		value, known := callee.Get(number)
		if _, has := caller.Get(number); known && !has && !b.steps[i].Writes.Has(p.describer.FromDWARF(uint64(number))) {
			caller.Set(number, value)
		}
	}
}
