package x86

import (
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/arch/x86/x86asm"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A shape is an instruction without its displacement and immediate. Programs
// repeat a few thousand of them, and x86asm is too slow to ask each time.
type shape struct {
	encoding uint64
	isa.Instruction
}

const shapeBits = 12

// shapes holds those that were seen last, by a hash of their encoding.
var shapes [1 << shapeBits]atomic.Pointer[shape]

// Describe implements isa.Describer.
func (Decoder) Describe(in *isa.Instruction, code []byte, pc uint64) {
	f := Parse(code)
	if f.Flow == isa.Invalid {
		*in = isa.Instruction{Inst: f.inst(pc)}
		return
	}
	if fixed := f.Len - f.dispLen - f.immLen; fixed > 8 || f.Scheme == VEX && f.Map == 3 && f.Opcode >= 0x48 && f.Opcode < 0x80 {
		*in = describeShape(code, f) // too long, or with a register in its immediate
	} else {
		var encoding uint64
		for _, b := range slices.Backward(code[:fixed]) {
			encoding = encoding<<8 | uint64(b)
		}
		slot := &shapes[encoding*0x9e3779b97f4a7c15>>(64-shapeBits)]
		s := slot.Load()
		if s == nil || s.encoding != encoding {
			s = &shape{encoding, describeShape(code, f)}
			slot.Store(s)
		}
		*in = s.Instruction
	}
	in.Inst = f.inst(pc)
	switch {
	case f.Map == 0 && f.Opcode&^3 == 0xa0: // a whole address
		in.Memory.Disp = f.Imm
	case f.immLen > 0:
		in.Imm = f.Imm
	}
	if f.dispLen > 0 && in.Memory.Step == 0 {
		in.Memory.Disp *= int64(f.Disp)
	}
	if f.Base == RIP && in.Memory.Step == 0 {
		in.Memory.Disp += int64(pc) + int64(f.Len)
	}
}

// Lift implements isa.Lifter.
func (d Decoder) Lift(effects []isa.Effect, code []byte, pc uint64) []isa.Effect {
	var in isa.Instruction
	d.Describe(&in, code, pc)
	return in.AppendEffects(effects)
}

// describeShape decodes with a displacement of 1, which so gives the scale that EVEX applies to short ones.
func describeShape(code []byte, f Fields) isa.Instruction {
	var twin [maxLen]byte
	copy(twin[:], code[:f.Len])
	copy(twin[f.Len-f.immLen-f.dispLen:], "\x01\x00\x00\x00"[:f.dispLen])
	var d describer
	if !decodeAsm(twin[:f.Len], &d.asm) {
		d.unknown(f)
		return d.Instruction
	}
	d.meaning = d.asm.meaning()
	d.Op, d.Cond, d.Float, d.ElementBytes = d.op, d.cond, d.float, d.elementBytes
	d.Reads.Integer, d.Writes.Integer = d.reads, d.writes
	d.operands()
	d.implicitOperands()
	d.Address()
	d.width()
	d.idioms()
	return d.Instruction
}

type describer struct {
	isa.Instruction
	*meaning
	asm asmInst
}

// unknown guesses safely for an instruction that x86asm lacks, such as those of APX.
func (d *describer) unknown(f Fields) {
	if f.Scheme == Legacy || f.Map == 4 {
		d.Writes.Integer = gpr(f.Reg).Set() | gpr(f.RM).Set()&when(f.Mod == 3 || !f.HasModRM) | gpr(f.V).Set()&when(f.Map == 4) | flags
	}
	if f.Flow.IsCall() {
		d.Writes = callerSaved
	}
}

func (d *describer) operand(arg x86asm.Arg, how access) isa.Operand {
	switch arg := arg.(type) {
	case x86asm.Reg:
		return register(arg)
	case x86asm.Imm:
		d.Imm = int64(arg)
		return isa.Operand{Kind: isa.Immediate}
	case x86asm.Mem:
		m := &d.Memory
		m.Base, m.Index, m.Disp = register(arg.Base).Reg, register(arg.Index), arg.Disp
		if m.Index.Kind != isa.Absent {
			m.Index.Shift = uint8(bits.TrailingZeros8(arg.Scale))
		}
		m.Bytes, m.ThreadLocal = uint16(d.asm.MemBytes), d.asm.fields.Segment
		if d.Op != isa.OpAddress && d.first != 0 {
			m.Load, m.Store = m.Load || how&read != 0, m.Store || how&written != 0
			return isa.Operand{Kind: isa.InMemory, Bits: 8 * m.Bytes}
		}
	}
	return isa.Operand{}
}

func (d *describer) operands() {
	args, first := d.asm.Args[:], d.first
	if end := slices.Index(args, nil); end >= 0 {
		args = args[:end]
	}
	if len(args) == 0 {
		return
	}
	_, toMemory := args[0].(x86asm.Mem)
	switch op := d.asm.Op; {
	case op == x86asm.IMUL:
		first = [...]access{1: read, read | written, written}[len(args)]
	case toMemory && d.Op == isa.OpShuffle:
		first = written
	}
	result := d.operand(args[0], first)
	if args = args[1:]; d.asm.masked() {
		d.Mask, args = d.operand(args[0], read).Reg, args[1:]
		d.Reads.Add(d.Mask)
		if !d.asm.Zeroing && result.Reg.IsVector() && d.Op != isa.OpSelect {
			d.Reads.Add(result.Reg)
		}
	}
	if first&read != 0 {
		d.Read(result)
	}
	if first&written != 0 {
		d.Write(result)
	}
	if d.merges && result.Reg.IsVector() {
		args = d.cutMerged(args)
	}
	exchanges := d.asm.Op == x86asm.XCHG || d.asm.Op == x86asm.XADD
	for at, arg := range args {
		how := read
		if exchanges {
			how |= written
		}
		source := d.operand(arg, how)
		if at == 0 && d.asm.Op == x86asm.MULX {
			d.Writes.Add(source.Reg)
		} else if d.Read(source); exchanges || d.Memory.Index.Reg.IsVector() && d.Memory.Load {
			d.Writes.Add(source.Reg) // a gather clears its mask
		}
	}
	if d.Memory.Gathers() {
		d.Writes.Add(d.Mask)
	}
}

// cutMerged takes out the operand that only gives a scalar result its upper lanes.
func (d *describer) cutMerged(args []x86asm.Arg) []x86asm.Arg {
	source, inRegister := args[0].(x86asm.Reg)
	switch {
	case d.asm.hasVEX() && inRegister && len(args) > 1:
		d.Merges = register(source).Reg
		return args[1:]
	case !d.asm.hasVEX() && (inRegister || d.Op != isa.OpMove):
		d.Merges = d.Result.Reg
	}
	return args
}

// implicitOperands adds those that the mnemonic stands for, and orders the sources as isa.Operation has them.
func (d *describer) implicitOperands() {
	s, size, name := &d.Sources, uint16(d.asm.DataSize), d.asm.name()
	switch op := d.asm.Op; {
	case d.asm.fields.Flow.IsCall():
		d.Writes = callerSaved
	case op == x86asm.MOVSX, op == x86asm.MOVSXD, op == x86asm.SAR, op == x86asm.SARX:
		s[0].Signed = true
	case op == x86asm.INC, op == x86asm.DEC:
		d.ReadImmediate(1)
	case op == x86asm.NEG:
		s[0], s[1] = isa.Register(isa.Zero, s[0].Bits), s[0]
	case op == x86asm.CBW, op == x86asm.CWDE, op == x86asm.CDQE:
		d.Read(isa.Operand{Kind: isa.InRegister, Reg: gpr(rax), Bits: size / 2, Signed: true})
		d.Write(isa.Register(gpr(rax), size))
	case (d.Op == isa.OpMul || d.Op == isa.OpDiv) && !d.Float && d.Result.Kind == isa.Absent:
		d.Write(isa.Register(gpr(rax), s[0].Bits))
		d.Read(d.Result)
		s[0], s[1] = s[1], s[0]
		d.Writes.Add(gpr(rdx))
	case strings.HasPrefix(name, "PUSH"):
		d.onStack(-8)
		d.Memory.Store, d.Result = true, isa.Operand{Kind: isa.InMemory, Bits: 64}
	case op == x86asm.POP, op == x86asm.LEAVE, strings.HasPrefix(name, "POPF"):
		d.onStack(8)
		d.Memory.Load, s[0] = true, isa.Operand{Kind: isa.InMemory, Bits: 64}
	case op == x86asm.MASKMOVQ, strings.HasSuffix(name, "MASKMOVDQU"):
		d.Memory.Base, d.Memory.Store = gpr(rdi), true
	case name[0] == 'F':
		d.Reads.Add(isa.X87)
		d.Writes.Add(isa.X87)
	case strings.Contains(name, "132"):
		s[1], s[2] = s[2], s[1]
	case strings.Contains(name, "231"):
		s[0], s[2] = s[2], s[0]
	}
	d.Memory.Atomic = d.Memory.Store && d.asm.locked()
	if d.Result.Reg.IsGPR() && d.Result.Bits < 32 && !d.Reads.Has(d.Result.Reg) {
		d.Merges = d.Result.Reg
	}
}

// onStack makes the stack the instruction's memory, even if it has other memory too.
func (d *describer) onStack(step int64) {
	if d.Address(); d.Memory.Accessed() {
		d.Op = isa.OpOther
	}
	d.Memory = isa.Memory{Base: gpr(rsp), Disp: min(step, 0), Step: step, Bytes: 8, Load: d.Memory.Load, Store: d.Memory.Store}
	if d.asm.Op == x86asm.LEAVE {
		d.Memory.Step = 0
	}
}

func (i *asmInst) locked() bool {
	isLock := func(p x86asm.Prefix) bool { return p&0xff == x86asm.PrefixLOCK }
	return i.Op == x86asm.XCHG || !i.hasVEX() && slices.ContainsFunc(i.Prefix[:], isLock)
}

func (d *describer) width() {
	widest := 0
	for _, arg := range &d.asm.Args {
		switch arg := arg.(type) {
		case x86asm.Reg:
			widest = max(widest, vectorBits(arg))
		case x86asm.Mem:
			widest = max(widest, vectorBits(arg.Index))
		}
	}
	switch {
	case d.whole && widest > 0:
		if d.asm.hasVEX() {
			widest = max(widest, 8*d.asm.MemBytes) // a conversion that narrows
		}
		d.Bits, d.Vector = uint16(widest), d.set(widest)
		d.Memory.Whole = d.Memory.Accessed() && d.asm.MemBytes >= 16
	case d.ElementBytes > 0 && (widest > 0 || d.Float):
		d.Bits = 8 * uint16(d.ElementBytes)
	default:
		if d.Bits = d.Result.Bits; d.Bits == 0 {
			d.Bits = d.Sources[0].Bits
		}
		d.ElementBytes = uint8(min(d.Bits/8, 8))
	}
}

func (d *describer) set(width int) isa.Set {
	switch {
	case d.asm.hasEVEX():
		return isa.AVX512
	case !d.asm.hasVEX() && width == 64:
		return isa.MMX
	case !d.asm.hasVEX():
		return isa.SSE
	case d.alwaysAVX2 || d.integer && width == 256 || d.asm.MemBytes == 0 && isa.HasPrefix(d.asm.name(), "VBROADCASTS"):
		return isa.AVX2
	}
	return isa.AVX
}

// idioms finds the instructions that make a constant by combining a register with itself.
func (d *describer) idioms() {
	a, b := d.Sources[0], d.Sources[1]
	if a != b || a.Kind != isa.InRegister || a.Reg == isa.X87 || d.Mask != isa.Zero || d.Result.Kind != isa.InRegister {
		return
	}
	if d.Op != isa.OpXor && (d.Float || d.Op != isa.OpSub && d.Op != isa.OpCompare) && !isa.HasPrefix(d.asm.name(), "KXNOR", "KXOR") {
		return
	}
	if d.Op, d.Sources, d.Reads = isa.OpConstant, [3]isa.Operand{}, (isa.Regs{}); a.Reg.IsGPR() {
		d.Op = isa.OpMove
		d.ReadImmediate(0)
	}
}
