package arm64

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

// Text implements isa.Printer.
func (Decoder) Text(code []byte, pc uint64) string {
	if len(code) < 4 {
		return ""
	}
	w := word(binary.LittleEndian.Uint32(code))
	// Ours come first: arm64asm knows pointer authentication only as numbered hints.
	if pieces := allForms().expand(w); pieces != nil {
		return textOf(pieces)
	}
	inst, err := arm64asm.Decode(code)
	if err != nil {
		return fmt.Sprintf(".inst 0x%08x", uint32(w))
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(inst))
	for _, arg := range inst.Args {
		if offset, ok := arg.(arm64asm.PCRel); ok {
			if inst.Op == arm64asm.ADRP {
				pc &^= 0xfff
			}
			text = strings.Replace(text, offset.String(), fmt.Sprintf("%#x", pc+uint64(offset)), 1)
		}
	}
	return text
}
