package arm64

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// An sveOperand is a register or a number in a row of the forms.
type sveOperand struct {
	isa.Operand
	value        int64
	elementBytes uint8
	scalable     bool   // a z register
	inAddress    bool   // between brackets
	after        string // the text up to the next one, such as "/m, " or ", lsl #3]"
}

// sveOperands sorts the pieces of a row. A field is a register if the letter of a bank precedes it.
func sveOperands(pieces []piece) (name string, operands []sveOperand) {
	between, inAddress := &name, false
	for _, p := range pieces {
		if p.format == "" || p.format == "same" || strings.HasSuffix(p.format, "size") || p.format == "double" {
			*between += p.text
			inAddress = inAddress || strings.HasSuffix(p.text, " [") || strings.HasSuffix(p.text, " [z")
			continue
		}
		o, bank := sveOperand{inAddress: inAddress}, (*between + " ")[max(len(*between)-1, 0)]
		o.value, _ = strconv.ParseInt(strings.TrimPrefix(p.text, "x"), 0, 64) // 0 for what is no integer
		switch n := uint32(o.value); {
		case p.text == "sp":
			o.Operand = isa.Register(isa.GPR(stackPointer), 64)
		case p.format == "base" || p.format == "index" || bank == 'x' || bank == 'w':
			o.Operand = isa.Register(choose(p.text == "zr", isa.Zero, isa.GPR(n)), choose[uint16](bank == 'w', 32, 64))
		case bank == 'p':
			o.Operand = isa.Register(isa.MaskReg(n), 16)
		case bank == '#' || bank == '[':
			o.Kind = isa.Immediate
		default:
			o.Operand, o.scalable = isa.Register(isa.VectorReg(n), 128), bank == 'z'
		}
		operands = append(operands, o)
		between = &operands[len(operands)-1].after
	}
	for i, o := range operands {
		if len(o.after) > 1 && o.after[0] == '.' {
			operands[i].elementBytes = sizeOf(o.after[1])
		}
	}
	name, _, _ = strings.Cut(name, " ")
	return name, operands
}

func sizeOf(letter byte) uint8 {
	return 1 << max(strings.IndexByte("bhsdq", letter), strings.IndexByte("bhw", letter), 0)
}

// sveFamilies gives the operation by how a mnemonic starts. The first that fits applies.
var sveFamilies = []isa.Family{
	{Op: isa.OpMulAdd, Prefixes: "fmla fmls fnml fmad fmsb fnmad fnmsb fcmla ftmad mla mls mad msb smlal umlal smlsl umlsl sdot udot sqrdml"},
	{Op: isa.OpOrderedSum, Prefixes: "fadda"}, {Op: isa.OpArithmetic, Prefixes: "faddv faddp fabd fcadd frecps frsqrts addp saddv uaddv"},
	{Op: isa.OpOther, Prefixes: "addhn subhn"}, {Op: isa.OpAdd, Prefixes: "fadd add inc"}, {Op: isa.OpSub, Prefixes: "fsub sub dec"},
	{Op: isa.OpMul, Prefixes: "fmul mul"}, {Op: isa.OpDiv, Prefixes: "fdiv sdiv udiv"}, {Op: isa.OpSqrt, Prefixes: "fsqrt"},
	{Op: isa.OpMinMax, Prefixes: "fmin fmax smin smax umin umax"}, {Op: isa.OpEstimate, Prefixes: "frecpe frsqrt"},
	{Op: isa.OpMove, Prefixes: "mov fmov dup"}, {Op: isa.OpSelect, Prefixes: "sel bsl nbsl"},
	{Op: isa.OpOtherLogic, Prefixes: "and orr eor bic not bcax"}, {Op: isa.OpShuffle, Prefixes: "zip uzp trn tb rev ext insr splice last clast"},
	{Op: isa.OpCompare, Prefixes: "cmp fcm fac"}, {Op: isa.OpWhile, Prefixes: "while"}, {Op: isa.OpNone, Prefixes: "prf"},
	{Op: isa.OpConvert, Prefixes: "fcvt scvtf ucvtf frint sunpk uunpk sxt uxt"}, {Op: isa.OpTest, Prefixes: "ptest cterm"},
}

// sve goes by the row of the forms, since the groups of SVE's encoding mix all kinds of work.
func (d describer) sve() {
	name, operands := sveOperands(allForms().expand(d.word))
	if name == "" {
		return
	}
	d.Op = isa.OperationOf(name, isa.OpOther, sveFamilies)
	d.Float = name[0] == 'f' || strings.HasSuffix(name, "cvtf")
	accesses := isa.HasPrefix(name, "ld", "st", "prf")
	for _, o := range operands {
		if !accesses || !o.inAddress {
			d.ElementBytes = max(d.ElementBytes, o.elementBytes)
			d.Vector = max(d.Vector, choose(o.scalable, isa.SVE, isa.Scalar))
		}
	}
	d.Bits = choose[uint16](d.Vector == isa.SVE, 128, 64)
	switch {
	case accesses:
		d.sveMemory(name, operands)
	case len(operands) == 0:
	case isa.HasPrefix(name, "addvl", "addpl", "rdvl") || len(name) == 4 && name[3] != 'p' && isa.HasPrefix(name, "cnt", "inc", "dec"):
		d.sveCount(name, operands)
	default:
		d.sveCompute(name, operands)
	}
}

func (d describer) sveCompute(name string, operands []sveOperand) {
	updates := isa.HasPrefix(name, "insr", "inc", "dec", "sqinc", "sqdec", "uqinc", "uqdec", "ssra", "usra", "srsra", "ursra", "sri", "sli",
		"saba", "uaba", "sadalp", "uadalp", "tbx", "fcvtnt") || strings.HasSuffix(name, "nt") && name != "cnt" && name != "histcnt"
	if d.Op != isa.OpTest && name != "wrffr" {
		d.Write(operands[0].Operand)
		operands = operands[1:]
	}
	if name == "mov" && d.bits(5, 5) == stackPointer && (d.is(0xff3ffc00, 0x05203800) || d.is(0xff3fe000, 0x0528a000)) {
		d.Read(isa.Register(isa.GPR(stackPointer), 64))
	}
	for i, o := range operands {
		switch governs := i == 0 && o.Reg.IsMask() && o.elementBytes == 0; {
		case governs:
			d.Mask = o.Reg
			if d.Reads.Add(o.Reg); strings.HasPrefix(o.after, "/m") {
				d.Reads.Add(d.Result.Reg)
			}
		case o.Kind == isa.Immediate:
			d.ReadImmediate(o.value)
		default:
			d.Read(o.Operand)
		}
	}
	s := &d.Sources
	switch {
	case updates, d.Op == isa.OpMulAdd && name != "ftmad":
		if d.Read(d.Result); strings.HasSuffix(name, "mad") || strings.HasSuffix(name, "msb") {
			s[1], s[2] = s[2], s[1]
		}
		d.Op = choose(isa.HasPrefix(name, "incp", "decp"), isa.OpOther, d.Op)
	case strings.HasSuffix(name, "subr") || strings.HasSuffix(name, "divr"):
		s[0], s[1] = s[1], s[0]
	case d.Op == isa.OpMove && s[0].Kind == isa.Immediate && d.Mask == isa.Zero, isa.HasPrefix(name, "ptrue", "pfalse"):
		d.Op = isa.OpConstant
	case d.Op == isa.OpMove && len(operands) > 0 && !operands[len(operands)-1].scalable && d.Vector == isa.SVE:
		d.Op = isa.OpBroadcast
	case d.Op == isa.OpWhile:
		d.Cond = choose(isa.HasPrefix(name, "whilelo", "whilelt"), isa.Less, choose(isa.HasPrefix(name, "whilels", "whilele"), isa.LessOrEqual, isa.OtherCond))
	}
	if isa.HasPrefix(name, "cmp", "while", "match", "nmatch", "pfirst", "pnext") || d.Op == isa.OpTest || d.Result.Reg.IsMask() && strings.HasSuffix(name, "s") {
		d.Writes.Add(isa.Flags)
	}
}

// sveCount handles the multiples of the vector length.
func (d describer) sveCount(name string, operands []sveOperand) {
	first, last := operands[0], operands[len(operands)-1]
	count := choose(last.Kind == isa.Immediate, last.value, 1)
	d.Write(first.Operand)
	switch {
	case name == "addvl" || name == "addpl":
		d.Read(operands[1].Operand)
		count *= choose[int64](name == "addvl", 16, 2)
	case name == "rdvl":
		d.Op, count = isa.OpMove, 16*count
	case name[0] == 'c':
		d.Op, count = isa.OpMove, count*16/int64(sizeOf(name[3]))
	default:
		d.Read(first.Operand)
		count *= 16 / int64(sizeOf(name[3]))
	}
	if d.ReadImmediate(count); len(name) == 4 && name != "rdvl" && d.bits(5, 5) != 31 { // only some lanes count
		d.Op = isa.OpOther
	}
}

func (d describer) sveMemory(name string, operands []sveOperand) {
	m := &d.Memory
	m.Load, m.Store = name[0] == 'l', name[0] == 's'
	at := slices.IndexFunc(operands, func(o sveOperand) bool { return o.inAddress })
	registers, address := operands[:at], operands[at:]
	if last := registers[len(registers)-1]; len(name) > 3 && last.Reg.IsMask() {
		d.Mask, registers = last.Reg, registers[:len(registers)-1]
		d.Reads.Add(d.Mask)
	}
	switch size := uint16(sizeOf(name[len(name)-1])); {
	case !m.Accessed():
	case len(name) == 3: // ldr, str
		m.Bytes = choose[uint16](d.Vector == isa.SVE, 16, 2)
	case isa.HasPrefix(name, "ld1r"):
		m.Bytes = choose(name[4] == 'q', 16, size)
	default:
		m.Bytes = size * 16 / uint16(d.ElementBytes) * uint16(len(registers))
	}
	m.Base, m.Interleave = address[0].Reg, choose(len(registers) > 1, uint8(len(registers)), 0)
	if offset := address[len(address)-1]; offset.Kind == isa.Immediate {
		if m.Disp = offset.value; strings.Contains(offset.after, "mul vl") {
			m.Disp *= int64(m.Bytes) / int64(max(len(registers), 1))
		}
	} else if len(address) > 1 {
		m.Index = offset.Operand
		if _, shift, ok := strings.Cut(offset.after, "#"); ok {
			m.Index.Shift = shift[0] - '0'
		}
	}
	if d.Address(); !m.Accessed() {
		return
	}
	m.Whole = d.Vector == isa.SVE && !m.Gathers() && !isa.HasPrefix(name, "ld1r")
	op, memory := choose(isa.HasPrefix(name, "ld1r"), isa.OpBroadcast, isa.OpMove), isa.Operand{Kind: isa.InMemory, Bits: 8 * m.Bytes}
	d.compute(op, choose(m.Load, registers[0].Operand, memory), choose(m.Load, memory, registers[0].Operand))
	for _, o := range registers {
		d.alsoTransfer(o.Reg)
	}
}
