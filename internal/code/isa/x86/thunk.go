package x86

import (
	"bytes"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/isa"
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

// NamedThunk implements isa.ThunkFinder for the names that gcc, clang and Linux use.
func (Decoder) NamedThunk(link string) (flow isa.Flow, via isa.Reg, ok bool) {
	if link == "__x86_return_thunk" {
		return isa.Return, 0, true
	}
	if !strings.HasPrefix(link, "__x86_indirect_") && !strings.HasPrefix(link, "__llvm_retpoline_") {
		return 0, 0, false
	}
	registers := [...]string{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"}
	if n := slices.Index(registers[:], link[strings.LastIndexByte(link, '_')+1:]); n >= 0 {
		return isa.IndirectJump, gpr(uint8(n)), true
	}
	return isa.IndirectJump, isa.Zero, true // the start of a kernel's array of thunks
}
