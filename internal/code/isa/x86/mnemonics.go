package x86

import (
	"strings"
	"sync/atomic"

	"golang.org/x/arch/x86/x86asm"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A meaning is what a mnemonic says, whatever the operands. Those of x86 are regular.
type meaning struct {
	op            isa.Operation
	cond          isa.Cond
	float         bool
	elementBytes  uint8
	first         access // to the first operand; the others are read
	reads, writes isa.RegSet
	merges        bool // a scalar result keeps the rest of a register
	whole         bool // it treats its operands as vectors
	integer       bool // at 256 bits, it needs AVX2
	alwaysAVX2    bool
}

type access uint8

const (
	read access = 1 << iota
	written
)

// meanings is filled as mnemonics turn up, so that no command pays for all of them.
var meanings [x86asm.VZEROUPPER + 1]atomic.Pointer[meaning]

func (i *asmInst) meaning() *meaning {
	if i.alias != "" || int(i.Op) >= len(meanings) {
		return meaningOf(i.name())
	}
	if meanings[i.Op].Load() == nil {
		meanings[i.Op].Store(meaningOf(i.name()))
	}
	return meanings[i.Op].Load()
}

const (
	flags          = 1 << isa.Flags
	ax, cx, dx, bx = 2 << rax, 2 << rcx, 2 << rdx, 2 << rbx
	stringRegs     = ax | cx | 2<<rsi | 2<<rdi
)

func meaningOf(name string) *meaning {
	m, ok := integerMeaning(name)
	if !ok {
		m = prefixedMeaning(name)
	}
	return &m
}

func integerMeaning(name string) (meaning, bool) {
	updates := func(op isa.Operation) (meaning, bool) {
		return meaning{op: op, first: read | written, writes: flags}, true
	}
	switch name {
	case "MOV", "MOVZX", "MOVSX", "MOVSXD", "MOVNTI", "POP":
		return meaning{op: isa.OpMove, first: written}, true
	case "PUSH":
		return meaning{op: isa.OpMove, first: read}, true
	case "LEA":
		return meaning{op: isa.OpAddress, first: written}, true
	case "ADD", "INC":
		return updates(isa.OpAdd)
	case "SUB", "DEC", "NEG":
		return updates(isa.OpSub)
	case "IMUL":
		return updates(isa.OpMul)
	case "AND":
		return updates(isa.OpAnd)
	case "OR":
		return updates(isa.OpOr)
	case "XOR":
		return updates(isa.OpXor)
	case "SHL":
		return updates(isa.OpShiftLeft)
	case "SHR", "SAR":
		return updates(isa.OpShiftRight)
	case "ROL", "ROR", "SHLD", "SHRD", "BTC", "BTR", "BTS", "XADD":
		return updates(isa.OpOther)
	case "ADC", "SBB", "RCL", "RCR", "ADCX", "ADOX":
		return meaning{op: isa.OpOther, first: read | written, reads: flags, writes: flags}, true
	case "NOT":
		return meaning{op: isa.OpOtherLogic, first: read | written}, true
	case "CMP":
		return meaning{op: isa.OpCompare, first: read, writes: flags}, true
	case "TEST":
		return meaning{op: isa.OpTest, first: read, writes: flags}, true
	case "BT":
		return meaning{op: isa.OpOther, first: read, writes: flags}, true
	case "MUL":
		return meaning{op: isa.OpMul, first: read, writes: flags}, true
	case "DIV", "IDIV":
		return meaning{op: isa.OpDiv, first: read, reads: dx, writes: flags}, true
	case "SHLX":
		return meaning{op: isa.OpShiftLeft, first: written}, true
	case "SHRX", "SARX":
		return meaning{op: isa.OpShiftRight, first: written}, true
	case "MULX":
		return meaning{op: isa.OpArithmetic, first: written, reads: dx}, true
	case "RORX", "PDEP", "PEXT", "MOVBE":
		return meaning{op: isa.OpOther, first: written}, true
	case "ANDN", "BEXTR", "BLSI", "BLSMSK", "BLSR", "BZHI", "BSF", "BSR", "LZCNT", "TZCNT", "POPCNT", "RDRAND":
		return meaning{op: isa.OpOther, first: written, writes: flags}, true
	case "CBW", "CWDE", "CDQE":
		return meaning{op: isa.OpMove}, true
	case "CWD", "CDQ", "CQO":
		return meaning{op: isa.OpOther, reads: ax, writes: dx}, true
	case "CALL", "JMP", "LCALL", "LJMP", "RET":
		return meaning{op: isa.OpNone, first: read}, true
	case "LEAVE", "ENTER":
		return meaning{op: isa.OpOther, reads: 2 << rbp, writes: 2<<rbp | 2<<rsp}, true
	case "CPUID", "RDTSC", "RDTSCP", "RDMSR", "RDPMC", "XGETBV", "LAHF", "IN", "XLATB":
		return meaning{op: isa.OpOther, first: read, reads: ax | cx, writes: ax | cx | dx | bx&when(name == "CPUID")}, true
	case "SYSCALL", "SYSENTER", "INT":
		return meaning{op: isa.OpOther, reads: ax, writes: stringRegs | 2<<11 | flags}, true
	case "CLC", "STC", "CMC", "SAHF", "XTEST":
		return meaning{op: isa.OpOther, writes: flags}, true
	case "NOP", "ENDBR64", "PAUSE", "LFENCE", "MFENCE", "SFENCE", "VZEROUPPER":
		return meaning{op: isa.OpNone}, true
	}
	return meaning{}, false
}

func when(condition bool) isa.RegSet {
	if condition {
		return ^isa.RegSet(0)
	}
	return 0
}

// condition reads the end of a mnemonic such as JNE or CMOVAE.
func condition(suffix string) isa.Cond {
	for cond, names := range [...]string{" A G ", " BE LE ", " B L ", " AE GE ", " E ", " NE ", " S ", " NS "} {
		if strings.Contains(names, " "+suffix+" ") {
			return isa.Cond(cond)
		}
	}
	return isa.OtherCond
}

// prefixedMeaning is for the families whose mnemonics start alike.
func prefixedMeaning(name string) meaning {
	stem := strings.TrimSuffix(strings.TrimPrefix(name, "V"), "_XMM")
	m := meaning{op: isa.OpOther, first: firstAccess(name, stem)}
	switch {
	case name[0] == 'J' || isa.HasPrefix(name, "LOOP"):
		return meaning{op: isa.OpNone, cond: condition(name[1:]), reads: flags | cx&when(name[0] == 'L' || strings.Contains(name, "CX")), writes: cx & when(name[0] == 'L')}
	case isa.HasPrefix(name, "CMOV"):
		return meaning{op: isa.OpSelect, cond: condition(name[4:]), first: read | written, reads: flags}
	case isa.HasPrefix(name, "SET"):
		return meaning{op: isa.OpOther, first: written, reads: flags}
	case isa.HasPrefix(stem, "PREFETCH", "CLFLUSH", "GATHERPF", "SCATTERPF", "UD"):
		return meaning{op: isa.OpNone}
	case isa.HasPrefix(name, "CMPXCHG"):
		m.reads, m.writes = ax, ax|flags|dx&when(name != "CMPXCHG")
	case len(name) == 5 && isa.HasPrefix(name, "MOVS", "CMPS", "STOS", "LODS", "SCAS", "OUTS") && name[4] != 'S', len(name) == 4 && isa.HasPrefix(name, "INS"):
		m.reads, m.writes = stringRegs, stringRegs|flags&when(isa.HasPrefix(name, "CMPS", "SCAS"))
	case name[0] == 'F':
		m.classifyX87(name)
	case name[0] == 'K':
		m.writes = flags & when(strings.Contains(name, "TEST"))
	default:
		m.classifyVector(name, stem)
	}
	return m
}

func firstAccess(name, stem string) access {
	switch {
	case isa.HasPrefix(stem, "COMIS", "UCOMIS", "PTESTZ", "TESTP", "KORTEST", "KTEST", "PCMPESTR", "PCMPISTR") || stem == "PTEST":
		return read
	case isa.HasPrefix(stem, "MOV", "KMOV", "PMOV", "STOS", "LODS", "POP", "FST", "FIST", "FNST", "FNSAVE", "FBSTP", "FXSAVE", "XSAVE",
		"STMXCSR", "PEXTR", "EXTRACT", "CVT", "COMPRESS", "PCOMPRESS", "SCATTER", "PSCATTER", "PMASKMOV", "MASKMOVP",
		"SGDT", "SIDT", "SLDT", "SMSW", "STR", "SQRT", "RCP", "RSQRT", "ROUND", "PSHUFD", "PSHUFH", "PSHUFL", "PSHUFW", "PABS", "LDDQU",
		"PHMINPOS", "AESIMC", "AESKEYGEN", "RDFS", "RDGS") || len(name) == 4 && isa.HasPrefix(name, "INS"):
		return written
	case name[0] == 'F' || len(name) == 5 && isa.HasPrefix(name, "CMPS", "SCAS") && name[4] != 'S' || isa.HasPrefix(stem, "PUSH", "OUT", "MASKMOV",
		"LDMXCSR", "XRSTOR", "LGDT", "LIDT", "LLDT", "LMSW", "LTR", "ERR", "ERW"):
		return read
	case name[0] == 'K', name[0] == 'V' && (!isFMA(name) || !strings.ContainsAny(name, "1234")) && !isa.HasPrefix(stem, "PDP", "DPBF", "PMADD52",
		"PERMT2", "PERMI2", "PTERNLOG", "PSHLDV", "PSHRDV", "FIXUPIMM", "GATHER", "PGATHER", "P4", "SM3"):
		return written
	}
	return read | written
}

func isFMA(name string) bool {
	return isa.HasPrefix(name, "VFMADD", "VFMSUB", "VFNMADD", "VFNMSUB", "V4F")
}

func (m *meaning) classifyX87(name string) {
	m.op = isa.OperationOf(strings.TrimPrefix(name[1:], "I"), isa.OpOther, []isa.Family{{Op: isa.OpAdd, Prefixes: "ADD"}, {Op: isa.OpSub, Prefixes: "SUB"},
		{Op: isa.OpMul, Prefixes: "MUL"}, {Op: isa.OpDiv, Prefixes: "DIV"}, {Op: isa.OpSqrt, Prefixes: "SQRT"}})
	m.float, m.elementBytes = true, 10
	m.reads, m.writes = flags&when(isa.HasPrefix(name, "FCMOV")), flags&when(strings.Contains(name, "COMI"))
}

var floatFamilies = []isa.Family{
	{Op: isa.OpArithmetic, Prefixes: "ADDSUB HADD HSUB DP"}, {Op: isa.OpAdd, Prefixes: "ADD"}, {Op: isa.OpSub, Prefixes: "SUB"}, {Op: isa.OpMul, Prefixes: "MUL"}, {Op: isa.OpDiv, Prefixes: "DIV"},
	{Op: isa.OpSqrt, Prefixes: "SQRT"}, {Op: isa.OpMinMax, Prefixes: "MIN MAX"}, {Op: isa.OpEstimate, Prefixes: "RCP RSQRT"}, {Op: isa.OpMulAdd, Prefixes: "FMADD FMSUB FNMADD FNMSUB 4F"},
}

var vectorFamilies = []isa.Family{
	{Op: isa.OpBroadcast, Prefixes: "BROADCAST PBROADCAST MOVDDUP"},
	{Op: isa.OpShuffle, Prefixes: "MOVH MOVL MOVMSK MOVSHDUP MOVSLDUP SHUF PSHUF UNPCK PUNPCK PERM ALIGN PALIGNR INSERT EXTRACT PINSR PEXTR PSLLDQ PSRLDQ"},
	{Op: isa.OpMove, Prefixes: "MOV LDDQU MASKMOV PMASKMOV GATHER PGATHER SCATTER PSCATTER"}, {Op: isa.OpSelect, Prefixes: "BLEND PBLEND"},
	{Op: isa.OpOtherLogic, Prefixes: "ANDN PANDN PTERNLOG"}, {Op: isa.OpAnd, Prefixes: "AND PAND"}, {Op: isa.OpOr, Prefixes: "OR POR"}, {Op: isa.OpXor, Prefixes: "XOR PXOR"},
	{Op: isa.OpOther, Prefixes: "PMOVMSK PADDS PADDUS PSUBS PSUBUS"}, {Op: isa.OpConvert, Prefixes: "CVT ROUND RNDSCALE PMOV PACK"},
	{Op: isa.OpCompare, Prefixes: "CMP PCMP COMI UCOMI"}, {Op: isa.OpTest, Prefixes: "TEST PTEST"}, {Op: isa.OpAdd, Prefixes: "PADD"}, {Op: isa.OpSub, Prefixes: "PSUB"},
	{Op: isa.OpMul, Prefixes: "PMUL PMADD"}, {Op: isa.OpMinMax, Prefixes: "PMIN PMAX"}, {Op: isa.OpShiftLeft, Prefixes: "PSLL"}, {Op: isa.OpShiftRight, Prefixes: "PSRL PSRA"},
}

// classifyVector only matters for instructions that turn out to have a vector register.
func (m *meaning) classifyVector(name, stem string) {
	shape := stem[max(0, len(stem)-2):]
	m.float = len(shape) == 2 && strings.Contains("PS", shape[:1]) && strings.Contains("SDH", shape[1:]) && (stem[0] != 'P' || shape[0] == 'P' && isa.HasPrefix(stem, "PERM"))
	m.integer = stem[0] == 'P' && !isa.HasPrefix(stem, "PERMIL", "PERM2F", "PTEST") || stem == "MOVNTDQA" || stem == "MPSADBW"
	m.alwaysAVX2 = isFMA(name) && strings.ContainsAny(name, "123") || isa.HasPrefix(name, "VGATHER", "VPGATHER", "VPBROADCAST", "VPBLENDD",
		"VPMASKMOV", "VPSLLV", "VPSRLV", "VPSRAV") || strings.HasSuffix(name, "I128")
	if m.op = isa.OperationOf(stem, isa.OpOther, vectorFamilies); m.float {
		m.op = isa.OperationOf(stem, m.op, floatFamilies)
	}
	scalar := m.float && shape[0] == 'S' && m.op != isa.OpBroadcast || isa.HasPrefix(stem, "CVTS", "CVTTS", "CVTUSI")
	m.whole = !scalar && stem != "MOVD" && stem != "MOVQ"
	m.merges = scalar && (m.op == isa.OpMove || m.op == isa.OpConvert || m.op == isa.OpSqrt || m.op == isa.OpEstimate) || stem == "MOVHLPS" || stem == "CVTPI2PS"
	if !m.merges && isa.HasPrefix(name, "MOVH", "MOVL") {
		m.first = read | written
	}
	if m.first == read && m.op != isa.OpMove {
		m.writes = (flags | cx&when(strings.HasSuffix(stem, "STRI"))) & when(m.op != isa.OpOther)
	}
	m.elementBytes = elementBytes(stem, m.float)
	m.float = m.float || isa.HasPrefix(stem, "CVT") || stem == "MOVDDUP"
}

// elementBytes reads the size from the end of a mnemonic, or the greater of a conversion's two.
func elementBytes(stem string, float bool) uint8 {
	size := func(letters string, letter byte) uint8 { return 1 << strings.IndexByte(letters, letter) }
	last := stem[len(stem)-1]
	switch {
	case isa.HasPrefix(stem, "CVT") && (strings.Contains(stem, "PD") || strings.Contains(stem, "SD") || strings.Contains(stem, "QQ")), stem == "MOVDDUP":
		return 8
	case isa.HasPrefix(stem, "CVT"):
		return 4
	case float:
		return size(" HSD", last)
	case !strings.Contains("BWDQ", stem[len(stem)-1:]) || stem[0] != 'P' && stem != "MOVD" && stem != "MOVQ" || stem == "PAND":
		return 0
	case isa.HasPrefix(stem, "PMOV", "PACK") && strings.Contains("BWDQ", stem[len(stem)-2:len(stem)-1]):
		return max(size("BWDQ", last), size("BWDQ", stem[len(stem)-2]))
	}
	return size("BWDQ", last)
}
