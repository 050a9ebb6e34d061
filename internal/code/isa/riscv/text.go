package riscv

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/riscv64/riscv64asm"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Text implements isa.Printer.
func (d Decoder) Text(code []byte, pc uint64) string {
	inst, err := riscv64asm.Decode(code)
	if err == nil && inst.Op == riscv64asm.AUIPC && len(code) == 2*inst.Len { // with the jalr that the decoder joins to it
		flow := d.Decode(code, pc)
		if flow.Flow == isa.Call {
			return fmt.Sprintf("call %#x", flow.Target)
		}
		return fmt.Sprintf("tail %#x", flow.Target)
	}
	if err != nil || inst.Op == 0 || inst.Len != len(code) {
		return ""
	}
	text := strings.TrimSpace(riscv64asm.GNUSyntax(inst))
	if flow := d.Decode(code, pc); flow.Flow == isa.Branch || flow.Flow == isa.Jump || flow.Flow == isa.Call {
		return fmt.Sprintf("%s%#x", text[:strings.LastIndexAny(text, " ,")+1], flow.Target) // in place of an offset
	}
	if (inst.Op == riscv64asm.VSETVLI || inst.Op == riscv64asm.VSETIVLI) && reservedVectorType(code) {
		return ""
	}
	if before, number, ok := strings.Cut(text, "csr("); ok {
		return before + strings.Replace(number, ")", "", 1)
	}
	if inst.Op == riscv64asm.LUI && len(code) == 2 { // its sign runs past the field's 20 bits
		return strings.Replace(text, ",0xffffff", ",0xfff", 1)
	}
	return text + roundingMode(text, code)
}

func reservedVectorType(code []byte) bool {
	w := binary.LittleEndian.Uint32(code)
	return w>>28&3 != 0 || w>>30 == 1 || w>>25&1 != 0 || w>>20&7 == 4
}

// roundingMode gives the operand that riscv64asm leaves out, unless it is the default.
func roundingMode(text string, code []byte) string {
	if !isa.HasPrefix(text, "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fcvt", "fmadd", "fmsub", "fnm") {
		return ""
	}
	mode := code[1] >> 4 & 7
	if exact := isa.HasPrefix(text, "fcvt.d.s", "fcvt.d.w"); mode == 7 || mode == 0 && exact {
		return ""
	}
	return [...]string{",rne", ",rtz", ",rdn", ",rup", ",rmm", ",5", ",6"}[mode]
}
