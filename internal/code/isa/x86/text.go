package x86

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Text implements isa.Printer.
func (Decoder) Text(code []byte, pc uint64) string {
	var inst asmInst
	switch {
	case !decodeAsm(code, &inst):
		return ""
	case inst.hasVEX() || inst.alias != "":
		return inst.text()
	}
	switch at, mem := inst.memory(); {
	case at < 0:
	case mem.Base != 0 || mem.Index != 0 || inst.fields.HasModRM && mem.Disp != 0:
		mem.Disp = int64(int32(mem.Disp)) // x86asm leaves long displacements unsigned
		inst.Args[at] = mem
	case mem.Disp == 0: // and prints nothing for address zero
		const marker = 0x5a5a5a5a5a
		mem.Disp = marker
		inst.Args[at] = mem
		return strings.Replace(x86asm.GNUSyntax(inst.Inst, pc, nil), "0x5a5a5a5a5a", "0x0", 1)
	}
	text := strings.ReplaceAll(x86asm.GNUSyntax(inst.Inst, pc, nil), "data32 ", "data16 ")
	if inst.Op == x86asm.MOVSXD && inst.fields.W {
		return strings.Replace(text, "movsxd", "movslq", 1)
	}
	return text
}

// text stands in for x86asm.GNUSyntax, which for AVX-512 takes a mask register
// that is a source for the write mask, and miscounts or omits broadcasts.
func (i *asmInst) text() string {
	name := strings.ToLower(strings.TrimSuffix(i.name(), "_C5"))
	if strings.Contains(name, "str") {
		name = strings.TrimSuffix(name, "64")
	}
	args := i.Args[:]
	if end := slices.Index(args, nil); end >= 0 {
		args = args[:end]
	}
	var operands []string
	for at, arg := range args {
		if at == 1 && i.masked() {
			operands[0] += "{" + i.operand(arg) + "}" + map[bool]string{true: "{z}"}[i.Zeroing]
		} else {
			operands = append(operands, i.operand(arg))
		}
	}
	if i.SAE {
		at := len(operands)
		if _, immediate := args[len(args)-1].(x86asm.Imm); immediate || isa.HasPrefix(name, "vcvtsi", "vcvtusi") {
			at--
		}
		operands = slices.Insert(operands, at, i.rounding(name))
	}
	if last := len(operands) - 1; isa.HasPrefix(name, "vcmp") && i.fields.Imm>>5 == 0 {
		name, operands = "vcmp"+strings.Fields(comparisons)[i.fields.Imm]+name[len("vcmp"):], operands[:last]
	}
	slices.Reverse(operands)
	return strings.TrimSpace(name + i.sizeSuffix(name) + " " + strings.Join(operands, ","))
}

const comparisons = `eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true
	eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us`

func (i *asmInst) masked() bool {
	const maskField = 3 // among the prefix's bytes
	return i.hasEVEX() && i.Prefix[maskField]&7 != 0
}

func (i *asmInst) rounding(name string) string {
	if isa.HasPrefix(name, "vmin", "vmax", "vcmp", "vcomi", "vucomi", "vcvtt", "vget", "vrndscale", "vreduce", "vrange", "vfixupimm",
		"vcvtps2pd", "vcvtss2sd", "vcvtph2ps", "vcvtps2ph", "vrcp28", "vrsqrt28", "vexp2") {
		return "{sae}"
	}
	return [...]string{"{rn-sae}", "{rd-sae}", "{ru-sae}", "{rz-sae}"}[i.Rounding&3]
}

// sizeSuffix gives the size of a memory operand where the registers leave it open.
func (i *asmInst) sizeSuffix(name string) string {
	if at, _ := i.memory(); at < 0 || i.Broadcast {
		return ""
	}
	destination, _ := i.Args[0].(x86asm.Reg)
	switch {
	case isa.HasPrefix(name, "vcvtsi", "vcvtusi"):
		return map[int]string{4: "l", 8: "q"}[i.MemBytes]
	case isa.HasPrefix(name, "vfpclassp"), vectorBits(destination) == 128 && isa.HasPrefix(name, "vcvtpd2ps", "vcvtpd2dq", "vcvtpd2udq",
		"vcvttpd2dq", "vcvttpd2udq", "vcvtqq2ps", "vcvtuqq2ps", "vcvtneps2bf16"):
		return map[int]string{128: "x", 256: "y", 512: "z"}[i.prefixBits()]
	}
	return ""
}

func (i *asmInst) operand(arg x86asm.Arg) string {
	switch arg := arg.(type) {
	case x86asm.Reg:
		return registerName(arg)
	case x86asm.Imm:
		return fmt.Sprintf("$%#x", int64(arg))
	case x86asm.Mem:
		if i.Broadcast && i.MemBytes > 0 {
			return fmt.Sprintf("%s{1to%d}", addressText(arg), i.broadcastCount())
		}
		return addressText(arg)
	}
	return arg.String()
}

func (i *asmInst) broadcastCount() int {
	count := i.prefixBits() / 8 / i.MemBytes
	if isa.HasPrefix(i.name(), "VCVTPS2PD", "VCVTDQ2PD", "VCVTUDQ2PD", "VCVTPS2QQ", "VCVTPS2UQQ", "VCVTTPS2QQ", "VCVTTPS2UQQ") {
		return count / 2 // the results are twice as wide
	}
	return count
}

func addressText(mem x86asm.Mem) string {
	var text string
	if mem.Segment != 0 {
		text = registerName(mem.Segment) + ":"
	}
	if mem.Disp != 0 || mem.Base == 0 {
		text += fmt.Sprintf("%#x", int32(mem.Disp))
	}
	switch {
	case mem.Index != 0:
		return fmt.Sprintf("%s(%s,%s,%d)", text, registerName(mem.Base), registerName(mem.Index), mem.Scale)
	case mem.Base != 0:
		return text + "(" + registerName(mem.Base) + ")"
	}
	return text
}

func registerName(r x86asm.Reg) string {
	name := strings.ToLower(r.String())
	switch {
	case r == 0:
		return ""
	case vectorBits(r) >= 128:
		name = name[:1] + "mm" + name[1:]
	case x86asm.R8L <= r && r <= x86asm.R15L:
		name = strings.TrimSuffix(name, "l") + "d"
	}
	return "%" + name
}
