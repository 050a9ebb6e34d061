package ppc64

import (
	"encoding/binary"
	"strings"

	"golang.org/x/arch/ppc64/ppc64asm"
)

// Text implements isa.Printer.
func (Decoder) Text(code []byte, pc uint64) string {
	inst, err := ppc64asm.Decode(code, binary.LittleEndian)
	absolute := len(code) == 4 && code[3]&0xf4 == 0x40 && code[0]&2 != 0 // a branch whose target ppc64asm cuts to 32 bits
	if err != nil || absolute || inst.Op == 0 || inst.Len != len(code) {
		return ""
	}
	return strings.TrimSpace(ppc64asm.GNUSyntax(inst, pc))
}
