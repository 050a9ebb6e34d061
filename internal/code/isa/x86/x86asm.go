package x86

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// An asmInst is what x86asm decoded, corrected where that is known to be wrong.
type asmInst struct {
	x86asm.Inst
	alias  string // the mnemonic, in upper case, if Op is only a stand-in
	fields Fields
}

func (i *asmInst) name() string {
	if i.alias != "" {
		return i.alias
	}
	return i.Op.String()
}

func (i *asmInst) hasVEX() bool { return i.fields.Scheme != Legacy }

func (i *asmInst) hasEVEX() bool { return i.fields.Scheme == EVEX }

// prefixBits is the vector length that a VEX or EVEX prefix states.
func (i *asmInst) prefixBits() int { return 128 << i.fields.VectorLen }

// decodeAsm decodes code, which is exactly one instruction.
func decodeAsm(code []byte, inst *asmInst) bool {
	*inst = asmInst{fields: Parse(code)}
	if inst.hasVEX() {
		return inst.decodeVEX(code)
	}
	if inst.decodeWith(code) && !inst.dropsOpcodePrefix() {
		return true
	}
	return inst.decodeNewer(code)
}

func (i *asmInst) decodeWith(code []byte) bool {
	var err error
	i.Inst, err = x86asm.Decode(code, 64)
	return err == nil && i.Op != 0 && i.Len == len(code)
}

// dropsOpcodePrefix reports whether x86asm took an instruction for an older one
// with a useless prefix, as it takes clwb for xsaveopt.
func (i *asmInst) dropsOpcodePrefix() bool {
	if i.Opcode>>24 != 0x0f || i.Op == x86asm.NOP || i.Opcode>>20 == 0x0f8 {
		return false
	}
	if i.fields.Mod == 3 && (i.Op == x86asm.MOVLPD || i.Op == x86asm.MOVHPD) {
		return true
	}
	for _, p := range i.Prefix {
		if b := byte(p); p&x86asm.PrefixImplicit == 0 && (b == 0xf2 || b == 0xf3 || b == 0x66 && i.Opcode>>16 == 0x0fae) {
			return true
		}
	}
	return false
}

// decodeNewer knows the instructions without VEX that compilers emit and x86asm lacks.
func (i *asmInst) decodeNewer(code []byte) bool {
	if string(code) == "\xf3\x0f\x1e\xfa" {
		i.Inst, i.alias = x86asm.Inst{}, "ENDBR64"
		return true
	}
	prefixes, operands, ok := bytes.Cut(code, []byte{0x0f, 0x38, 0xf6})
	if !ok || len(prefixes) == 0 || len(prefixes) > 2 || len(prefixes) == 2 && prefixes[1]>>4 != 4 {
		return false
	}
	i.alias = map[byte]string{0x66: "ADCX", 0xf3: "ADOX"}[prefixes[0]]
	const adc = 0x13 // has the same operands
	return i.alias != "" && i.decodeWith(slices.Concat(prefixes[1:], []byte{adc}, operands))
}

func (i *asmInst) decodeVEX(code []byte) (ok bool) {
	f := i.fields
	segment, code := cutSegment(code)
	switch {
	case f.Scheme == XOP || code[0] != 0xc4 && code[0] != 0xc5 && code[0] != 0x62:
		return false
	case i.hasEVEX() && (code[1]&8 != 0 || code[2]&4 == 0): // APX's extra registers
		return false
	case !i.hasEVEX() && f.Map == 1 && f.Opcode == 0x77:
		i.alias = [...]string{"VZEROUPPER", "VZEROALL"}[f.VectorLen]
		return true
	case i.hasEVEX() && (f.Map == 5 || f.Map == 6):
		ok = i.decodeHalfPrecision(code)
	case !i.hasEVEX() && f.Map == 3 && f.Prefix == 0x66 && fma4Name(f.Opcode) != "":
		ok = i.decodeFMA4(code)
	default:
		ok = f.Map <= 3 && i.decodeWith(code)
	}
	if at, mem := i.memory(); ok && at >= 0 {
		mem.Segment = segment
		if f.Base == RIP {
			mem.Base = x86asm.RIP // x86asm leaves it out after VEX
		}
		i.Args[at] = mem
	}
	return ok && !i.dropsEVEXBit()
}

// dropsEVEXBit reports whether x86asm ignored a broadcast, a zeroing or a register above r15.
func (i *asmInst) dropsEVEXBit() bool {
	first, _ := i.Args[0].(x86asm.Reg)
	extracts := i.fields.Opcode == 0x7e || i.fields.Map == 3 // their first operand is not in the reg field
	return i.fields.Broadcast && !i.Broadcast && !i.SAE || i.Zeroing && !i.masked() ||
		i.fields.Reg >= 16 && !extracts && x86asm.EAX <= first && first <= x86asm.R15
}

// cutSegment takes off the prefixes before VEX, which x86asm cannot read.
// Assemblers pad with those that do nothing.
func cutSegment(code []byte) (segment x86asm.Reg, rest []byte) {
	for ; ; code = code[1:] {
		switch code[0] {
		case 0x64:
			segment = x86asm.FS
		case 0x65:
			segment = x86asm.GS
		case 0x26, 0x2e, 0x36, 0x3e:
		default:
			return segment, code
		}
	}
}

// memory returns the first memory operand and its index, or -1.
func (i *asmInst) memory() (int, x86asm.Mem) {
	for at, arg := range &i.Args {
		if mem, ok := arg.(x86asm.Mem); ok {
			return at, mem
		}
	}
	return -1, x86asm.Mem{}
}

func fma4Name(opcode byte) string {
	shape := [...]string{"PS", "PD", "SS", "SD"}
	switch opcode &^ 3 {
	case 0x5c:
		return [...]string{"VFMADDSUB", "VFMSUBADD"}[opcode>>1&1] + shape[opcode&1]
	case 0x68, 0x6c, 0x78, 0x7c:
		return [...]string{"VFMADD", "VFMSUB", "VFNMADD", "VFNMSUB"}[opcode>>3&2|opcode>>2&1] + shape[opcode&3]
	}
	return ""
}

// decodeFMA4 borrows the operands of vblendvps, which has the same four.
func (i *asmInst) decodeFMA4(code []byte) bool {
	const vblendvps = 0x4a
	i.alias = fma4Name(code[3])
	twin := slices.Clone(code)
	twin[2], twin[3] = twin[2]&^0x80, vblendvps
	if i.alias[len(i.alias)-2] == 'S' {
		twin[2] &^= 4 // a scalar has no vector length
	}
	ok := i.decodeWith(twin)
	if i.fields.W {
		i.Args[2], i.Args[3] = i.Args[3], i.Args[2]
	}
	return ok
}

// decodeHalfPrecision decodes the arithmetic of AVX512-FP16, whose maps repeat
// those of single precision. x86asm would silently give the single-precision twin.
func (i *asmInst) decodeHalfPrecision(code []byte) bool {
	twin := slices.Clone(code)
	twin[1] &^= 4
	if i.fields.W || !i.decodeWith(twin) {
		return false
	}
	name := i.Op.String()
	stem, scalar := strings.CutSuffix(name, "SS")
	if !scalar {
		stem = strings.TrimSuffix(name, "PS")
	}
	arithmetic := slices.Contains([]string{"VADD", "VSUB", "VMUL", "VDIV", "VMIN", "VMAX", "VSQRT", "VCOMI", "VUCOMI"}, stem)
	if stem == name || !arithmetic && name != "VMOVSS" && !isFMA(stem) {
		return false
	}
	i.alias = stem + "PH"
	if scalar {
		i.alias = stem + "SH"
	}
	if at, mem := i.memory(); at >= 0 && (scalar || i.Broadcast) {
		i.MemBytes = 2
		if i.fields.Mod == 1 { // a short displacement counts elements
			mem.Disp /= 2
			i.Args[at] = mem
		}
	}
	return true
}
