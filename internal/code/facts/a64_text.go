package facts

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

func (a64Dialect) text(code []byte, pc uint64) string {
	if len(code) < 4 {
		return byteDirective(code)
	}
	w := word(binary.LittleEndian.Uint32(code))
	// Ours come first: arm64asm knows pointer authentication only as numbered hints.
	if text, ok := a64Forms().text(w); ok {
		return text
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

// classifySVE goes by an instruction's text, since the groups of SVE's encoding mix all kinds of work.
func classifySVE(w word) effect {
	text, ok := a64Forms().text(w)
	if !ok {
		return effect{traits: unclassified}
	}
	name, operands, _ := strings.Cut(text, " ")
	registers, address, _ := strings.Cut(operands, " [")
	var e effect
	if hasVectorRegister(registers) {
		e.vector.Set = SVE
	}
	switch {
	case startsWith(name, "prf"):
	case startsWith(name, "ld", "st"):
		gathers := hasVectorRegister(address)
		e.traits = direction(name[0] == 'l') | indexed.when(gathers) | w.base().when(address[0] != 'z') |
			packedMove.when(e.vector.Set == SVE && !gathers && !startsWith(name, "ld1r"))
	case startsWith(name, "fmla", "fmls", "fnml", "fmad", "fmsb", "fnmad", "fnmsb", "fcmla", "ftmad"):
		e.traits = packedFP | fuses
	case startsWith(name, "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fmin", "fmax", "fabd", "frecpe", "frecps", "frsqrt", "fcadd"):
		e.traits = packedFP | divides.when(startsWith(name, "fdiv")) | roots.when(name == "fsqrt")
	case !startsWith(name, "mov", "fmov", "dup", "sel", "and", "orr", "eor", "bic", "not", "bsl", "nbsl", "bcax",
		"zip", "uzp", "trn", "tb", "rev", "ext", "insr", "splice", "last", "clast"):
		e.traits = packedOther.when(e.vector.Set == SVE)
	}
	return e
}

func hasVectorRegister(operands string) bool {
	return startsWith(operands, "z", "{z") || strings.Contains(operands, " z")
}
