package x86

import (
	"bytes"

	"github.com/loopscope/loopscope/internal/isa"
)

// Thunk implements isa.ThunkFinder for retpolines and return thunks. Both call
// over a loop that traps speculation, then replace or drop the return address:
//
//	   call 1f
//	0: pause; lfence; jmp 0b
//	1: mov %reg, (%rsp)  or  lea 8(%rsp), %rsp
//	   ret
//
// The return thunk that Linux links is just "ret; int3".
func (Decoder) Thunk(code []byte) (inst isa.Inst, via isa.Reg, ok bool) {
	const callLen, maxSkip = 5, 32
	if bytes.HasPrefix(code, []byte("\xc3\xcc")) {
		return isa.Inst{Len: 1, Flow: isa.Return}, 0, true
	}
	if len(code) < 16 || code[0] != 0xe8 || code[1] > maxSkip || !bytes.HasPrefix(code[2:], []byte("\x00\x00\x00\xf3\x90")) {
		return isa.Inst{}, 0, false
	}
	tail := callLen + int(code[1])
	if tail >= len(code) {
		return isa.Inst{}, 0, false
	}
	f := Parse(code[tail:])
	end := tail + int(f.Len)
	if f.Base != rsp || f.Map != 0 || end >= len(code) {
		return isa.Inst{}, 0, false
	}
	inst.Len = uint8(end) + Parse(code[end:]).Len
	switch f.Opcode {
	case 0x89:
		inst.Flow = isa.IndirectJump
		return inst, gpr(f.Reg), true
	case 0x8d:
		inst.Flow = isa.Return
		return inst, 0, true
	}
	return isa.Inst{}, 0, false
}
