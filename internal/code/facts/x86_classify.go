package facts

import (
	"slices"
	"strings"
	"sync"

	"golang.org/x/arch/x86/x86asm"
)

// x86Dialect classifies by mnemonic, since those of x86 are regular.
type x86Dialect struct{}

// An x86Class is what a mnemonic says, whatever the operands.
type x86Class struct {
	traits            // of its arithmetic
	first      traits // what it does to memory that is the first operand
	others     traits // and to any other
	whole      bool   // it treats its operands as vectors
	integer    bool   // at 256 bits, it needs AVX2
	alwaysAVX2 bool
}

var x86Classes = sync.OnceValue(func() []x86Class {
	classes := make([]x86Class, x86asm.VZEROUPPER+1)
	for op := range classes {
		classes[op] = classifyMnemonic(x86asm.Op(op).String())
	}
	return classes
})

func startsWith(name string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func isX86FMA(name string) bool {
	return startsWith(name, "VFMADD", "VFMSUB", "VFNMADD", "VFNMSUB", "V4F")
}

func classifyMnemonic(name string) x86Class {
	stem := strings.TrimSuffix(strings.TrimPrefix(name, "V"), "_XMM")
	class := x86Class{first: firstOperand(name, stem), others: loads}
	switch {
	case name == "LEA" || name == "NOP" || startsWith(stem, "PREFETCH", "CLFLUSH", "GATHERPF", "SCATTERPF", "UD"):
		return x86Class{}
	case name == "XCHG":
		class.others |= stores
	case name == "PUSH" || startsWith(name, "PUSHF"):
		class.traits = stores | viaStackPointer
	case name == "POP" || name == "LEAVE" || startsWith(name, "POPF"):
		class.traits = loads | viaStackPointer
	case name == "MASKMOVQ" || stem == "MASKMOVDQU":
		class.traits = stores
	case name[0] == 'F':
		class.traits = x87Arithmetic(name)
	default:
		class.classifyVector(name, stem)
	}
	return class
}

func firstOperand(name, stem string) traits {
	switch {
	case startsWith(stem, "MOV", "KMOV", "PMOV", "SET", "STOS", "POP", "FST", "FIST", "FNST", "FNSAVE", "FBSTP", "FXSAVE", "XSAVE",
		"STMXCSR", "PEXTR", "EXTRACT", "CVTPS2PH", "MASKMOV", "PMASKMOV", "COMPRESS", "PCOMPRESS", "SCATTER", "PSCATTER",
		"INS", "SGDT", "SIDT", "SLDT", "SMSW", "STR"):
		return stores
	case name == "BT" || name[0] == 'F' || startsWith(stem, "CMP", "TEST", "PUSH", "CALL", "JMP", "LCALL", "LJMP", "MUL", "IMUL", "DIV", "IDIV",
		"LDMXCSR", "XRSTOR", "XLAT", "LGDT", "LIDT", "LLDT", "LMSW", "LTR", "ERR", "ERW") && !startsWith(name, "CMPXCHG"):
		return loads
	}
	return loads | stores
}

func x87Arithmetic(name string) traits {
	switch {
	case startsWith(name, "FDIV", "FIDIV"):
		return scalarFP | divides
	case name == "FSQRT":
		return scalarFP | roots
	}
	return scalarFP.when(startsWith(name, "FADD", "FSUB", "FMUL", "FIADD", "FISUB", "FIMUL"))
}

// classifyVector only matters for instructions that turn out to have a vector register.
func (c *x86Class) classifyVector(name, stem string) {
	shape := stem[max(0, len(stem)-2):]
	floating := shape == "PS" || shape == "PD" || shape == "PH" || shape == "SS" || shape == "SD" || shape == "SH"
	c.integer = stem[0] == 'P' && !startsWith(stem, "PERMIL", "PERM2F", "PTEST") || stem == "MOVNTDQA" || stem == "MPSADBW"
	c.alwaysAVX2 = isX86FMA(name) && strings.ContainsAny(name, "123") || startsWith(name, "VGATHER", "VPGATHER", "VPBROADCAST", "VPBLENDD",
		"VPMASKMOV", "VPSLLV", "VPSRLV", "VPSRAV") || strings.HasSuffix(name, "I128")
	scalar := floating && shape[0] == 'S' && stem[0] != 'P' && !startsWith(stem, "BROADCAST")
	switch {
	case startsWith(stem, "GATHER", "PGATHER", "SCATTER", "PSCATTER"):
		c.traits, c.whole = indexed, true
	case floating && (isX86FMA(name) || startsWith(stem, "ADD", "SUB", "MUL", "DIV", "SQRT", "MIN", "MAX", "HADD", "HSUB", "RCP", "RSQRT", "DP")):
		c.whole = !scalar
		c.traits = scalarFP.when(scalar) | packedFP.when(!scalar) | fuses.when(isX86FMA(name)) |
			divides.when(startsWith(stem, "DIV")) | roots.when(startsWith(stem, "SQRT"))
	case scalar || stem == "MOVD" || stem == "MOVQ" || startsWith(stem, "CVTS", "CVTTS", "CVTUSI"):
	case startsWith(stem, "MOV", "LDDQU", "MASKMOV", "PMASKMOV", "AND", "OR", "XOR", "PAND", "POR", "PXOR", "PTERNLOG",
		"SHUF", "PSHUF", "UNPCK", "PUNPCK", "PERM", "BLEND", "PBLEND", "BROADCAST", "PBROADCAST", "ALIGN", "PALIGNR",
		"INSERT", "EXTRACT", "PINSR", "PEXTR", "PSLLDQ", "PSRLDQ"):
		c.whole = true
	default:
		c.traits, c.whole = packedOther, true
	}
}

func classifyX86(code []byte) effect {
	var inst x86Inst
	if !decodeX86(code, &inst) {
		return effect{traits: unclassified}
	}
	var class x86Class
	if classes := x86Classes(); inst.alias == "" && int(inst.Op) < len(classes) {
		class = classes[inst.Op]
	} else {
		class = classifyMnemonic(inst.name())
	}
	e := effect{traits: class.traits}
	bits := 0
	for at, arg := range &inst.Args {
		switch arg := arg.(type) {
		case x86asm.Reg:
			bits = max(bits, vectorBits(arg))
		case x86asm.Mem:
			access := class.first.when(at == 0) | class.others.when(at > 0)
			e.traits |= access | addressedBy(arg).when(access != 0 && !class.has(viaStackPointer))
			bits = max(bits, vectorBits(arg.Index))
		}
	}
	e.traits |= atomic.when(e.has(stores) && inst.locked())
	if inst.hasVEX() && class.whole && inst.MemBytes > bits/8 && bits > 0 {
		bits = 8 * inst.MemBytes // a conversion that narrows
	}
	if !class.whole || bits == 0 {
		e.traits &^= packedOther
		return e
	}
	if e.has(packedOther) && inst.makesConstant() {
		e.traits &^= packedOther
	}
	e.traits |= packedMove.when(e.has(loads|stores) && inst.MemBytes >= 16)
	e.vector = Vector{Set: inst.set(class, bits), Bits: bits}
	return e
}

func (i *x86Inst) locked() bool {
	isLock := func(p x86asm.Prefix) bool { return p&0xff == x86asm.PrefixLOCK }
	return i.Op == x86asm.XCHG || !i.hasVEX() && slices.ContainsFunc(i.Prefix[:], isLock)
}

func addressedBy(mem x86asm.Mem) traits {
	return viaStackPointer.when(mem.Base == x86asm.RSP) | viaFrameRegister.when(mem.Base == x86asm.RBP)
}

func vectorBits(r x86asm.Reg) int {
	switch {
	case x86asm.M0 <= r && r <= x86asm.M7:
		return 64
	case x86asm.X0 <= r && r <= x86asm.X31:
		return 128
	case x86asm.Y0 <= r && r <= x86asm.Y31:
		return 256
	case x86asm.Z0 <= r && r <= x86asm.Z31:
		return 512
	}
	return 0
}

// makesConstant reports whether a register is compared with or subtracted from itself.
func (i *x86Inst) makesConstant() bool {
	sources := i.Args[:2]
	if i.hasVEX() {
		sources = i.Args[1:3]
	}
	return sources[0] == sources[1] && startsWith(strings.TrimPrefix(i.name(), "V"), "PCMP", "PSUB")
}

func (i *x86Inst) set(class x86Class, bits int) Set {
	switch {
	case i.hasEVEX():
		return AVX512
	case !i.hasVEX() && bits == 64:
		return MMX
	case !i.hasVEX():
		return SSE
	case class.alwaysAVX2 || class.integer && bits == 256 || i.MemBytes == 0 && startsWith(i.name(), "VBROADCASTS"):
		return AVX2
	}
	return AVX
}

// frameStep follows a prologue: "push %rbp", then "mov %rsp,%rbp" before the stack moves again.
func (x86Dialect) frameStep(code []byte, saved bool) frameState {
	switch {
	case !saved && string(code) == "\x55":
		return frameSaved
	case !saved:
		return frameUnknown
	case string(code) == "\x48\x89\xe5" || string(code) == "\x48\x8b\xec":
		return frameKept
	case len(code) <= 2 && code[len(code)-1]&^7 == 0x50 && (len(code) == 1 || code[0] == 0x41), // push
		len(code) > 3 && code[0] == 0x48 && code[1]&^2 == 0x81 && code[2] == 0xec: // sub $n,%rsp
		return frameAbsent
	}
	return frameSaved
}
