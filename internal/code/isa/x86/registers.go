package x86

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/loopscope/loopscope/internal/code/isa"
)

const rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi = 0, 1, 2, 3, 4, 5, 6, 7

var callerSaved = isa.Regs{Integer: (1<<rax|1<<rcx|1<<rdx|1<<rsi|1<<rdi|0xffff0f00)<<1 | 1<<isa.Flags, Vector: 1<<40 - 1 | 1<<48}

// Convention implements isa.Lifter for the System V ABI.
func (Decoder) Convention() isa.Convention {
	return isa.Convention{Stack: gpr(rsp), Frame: gpr(rbp), FirstArgument: gpr(rdi), PushesFrame: true}
}

// FromDWARF implements isa.Numbering.
func (Decoder) FromDWARF(n uint64) isa.Reg {
	switch {
	case n < 8:
		return gpr([...]uint8{rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp}[n])
	case n < 16:
		return gpr(uint8(n))
	case n-17 < 16:
		return isa.VectorReg(uint32(n - 17))
	case n-67 < 16:
		return isa.VectorReg(uint32(n - 67 + 16))
	case n-118 < 8:
		return isa.MaskReg(uint32(n - 118))
	}
	return isa.Zero
}

// Name implements isa.Numbering.
func (Decoder) Name(r isa.Reg) string {
	switch {
	case r.IsGPR() && r <= gpr(15):
		return registerName(x86asm.RAX + x86asm.Reg(r-gpr(0)))
	case r.IsVector():
		return registerName(x86asm.X0 + x86asm.Reg(r-isa.VectorReg(0)))
	case r.IsMask():
		return registerName(x86asm.K0 + x86asm.Reg(r-isa.MaskReg(0)))
	}
	return ""
}

func gpr(n uint8) isa.Reg {
	if n >= RIP {
		return isa.Zero
	}
	return isa.GPR(uint32(n))
}

// register translates x86asm's numbering. Segment and system registers are absent.
func register(r x86asm.Reg) isa.Operand {
	switch n := uint32(r); {
	case r >= x86asm.AL && r <= x86asm.BL:
		return isa.Register(isa.GPR(n-uint32(x86asm.AL)), 8)
	case r >= x86asm.AH && r <= x86asm.R15B:
		return isa.Operand{Kind: isa.InRegister, Reg: isa.GPR(n - uint32(x86asm.AH)), Bits: 8, High: r <= x86asm.BH}
	case r >= x86asm.AX && r <= x86asm.R15:
		n -= uint32(x86asm.AX)
		return isa.Register(isa.GPR(n%16), 16<<(n/16))
	case r >= x86asm.F0 && r <= x86asm.M7:
		return isa.Register(isa.X87, 64)
	case r >= x86asm.X0 && r <= x86asm.Z31:
		return isa.Register(isa.VectorReg(n-uint32(x86asm.X0)), uint16(vectorBits(r)))
	case r >= x86asm.K0 && r <= x86asm.K7:
		return isa.Register(isa.MaskReg(n-uint32(x86asm.K0)), 64)
	}
	return isa.Operand{}
}

func vectorBits(r x86asm.Reg) int {
	switch {
	case x86asm.M0 <= r && r <= x86asm.M7:
		return 64
	case x86asm.X0 <= r && r <= x86asm.Z31:
		return 128 << ((r - x86asm.X0) / 32)
	}
	return 0
}
