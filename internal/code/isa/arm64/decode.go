// Package arm64 decodes AArch64 code.
//
// Decode matches only the branch encodings, so any other word, of SVE, SME, LSE or
// a future extension, falls through.
package arm64

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Decoder is the isa.Decoder of AArch64.
type Decoder struct{}

// A word is one instruction.
type word uint32

func (w word) is(mask, value word) bool { return w&mask == value }
func (w word) bit(n uint) bool          { return w>>n&1 != 0 }
func (w word) bits(low, n uint) uint32  { return uint32(w) >> low & (1<<n - 1) }
func (w word) signed(low, n uint) int64 { return isa.SignExtend(uint64(w>>low), n) }

// Decode implements isa.Decoder.
func (Decoder) Decode(code []byte, pc uint64) isa.Inst {
	if len(code) < 4 {
		return isa.Truncated(code)
	}
	w := word(binary.LittleEndian.Uint32(code))
	switch {
	case w.is(0x1c000000, 0x14000000):
		return branchOrSystem(w, pc)
	case w == 0: // fill between sections, and the upper half of most literals
		return isa.Inst{Len: 4, Flow: isa.Invalid}
	case w <= 0xffff: // udf
		return isa.Inst{Len: 4, Flow: isa.Trap}
	}
	return isa.Inst{Len: 4}
}

func branchOrSystem(w word, pc uint64) isa.Inst {
	direct := func(flow isa.Flow, low, n uint) isa.Inst {
		return isa.Inst{Len: 4, Flow: flow, Target: pc + uint64(4*w.signed(low, n))}
	}
	flow := isa.Next
	switch {
	case w.is(0xfc000000, 0x94000000): // bl
		return direct(isa.Call, 0, 26)
	case w.is(0xfc000000, 0x14000000): // b
		return direct(isa.Jump, 0, 26)
	case w.is(0xff00000e, 0x5400000e): // b.al, b.nv
		return direct(isa.Jump, 5, 19)
	case w.is(0xff000000, 0x54000000), w.is(0x7e000000, 0x34000000): // b.cond, bc.cond; cbz, cbnz
		return direct(isa.Branch, 5, 19)
	case w.is(0x7e000000, 0x36000000): // tbz, tbnz
		return direct(isa.Branch, 5, 14)
	case w.is(0x7e000000, 0x74000000): // cb<cond>
		return direct(isa.Branch, 5, 9)
	case w.is(0xfee00000, 0xd6000000): // br, with or without authentication
		flow = isa.IndirectJump
	case w.is(0xfee00000, 0xd6200000): // blr, likewise
		flow = isa.IndirectCall
	case w.is(0xfe000000, 0xd6000000), w.is(0xffc0001f, 0x5500001f): // ret, eret; retaasppc
		flow = isa.Return
	case w.is(0xffe0001f, 0xd4200000), w.is(0xffe0001f, 0xd4400000): // brk, hlt
		flow = isa.Trap
	case w == 0xd503201f:
		flow = isa.Nop
	}
	return isa.Inst{Len: 4, Flow: flow}
}
