package isa

// A Describer is a Lifter that knows its instructions in full.
type Describer interface {
	Lifter
	Numbering
	// Describe decodes the first instruction of code, which is not empty, into
	// in. One that it does not know has OpUnknown, and writes every general
	// register that its encoding could name.
	Describe(in *Instruction, code []byte, pc uint64)
}

// A Printer is a Decoder that can list its instructions.
type Printer interface {
	// Text gives code, which is one instruction, in the syntax of GNU objdump.
	// It is empty if the instruction is not known.
	Text(code []byte, pc uint64) string
}

// An Instruction is the one decoded form, which jump tables, counts and data
// flow all read. SVE is described as it runs on 128-bit vectors.
type Instruction struct {
	Inst
	Op   Operation
	Cond Cond // of a branch or an OpSelect

	Float        bool   // the elements are floating-point numbers
	ElementBytes uint8  // of the wider side of a conversion; 0 if the instruction does not say
	Bits         uint16 // the width of the work: of a whole vector, or else of the one element
	Vector       Set    // Scalar unless it treats its operands as vectors

	Result  Operand
	Sources [3]Operand // in the order that Op says
	Second  Reg        // the other register of a pair that is loaded or stored
	Mask    Reg        // chooses the lanes that take part
	Imm     int64      // the value of the Immediate operand
	Memory  Memory     // the place of the InMemory operands

	// Reads has every register that the results depend on, those of an address
	// included. A call reads only its target, and writes all that the callee may.
	Reads, Writes Regs
	// Merges is a register of which only the unused part passes into the result.
	// The processor waits for it, but the program does not need it.
	Merges Reg
}

// Lanes returns the number of elements that the instruction works on.
func (in *Instruction) Lanes() int {
	if in.Vector == Scalar || in.ElementBytes == 0 {
		return 1
	}
	return max(1, int(in.Bits)/8/int(in.ElementBytes))
}

// IsFloatArithmetic reports whether the instruction counts as floating-point operations.
func (in *Instruction) IsFloatArithmetic() bool {
	return in.Float && in.Op >= OpAdd && in.Op <= OpArithmetic
}

// An Operation is what an instruction computes from its sources a, b and c.
type Operation uint8

// The operations. On integers in general registers each is exact, so that
// values can be followed; on vectors and floating-point numbers it is a class.
const (
	OpUnknown Operation = iota
	OpNone              // no result: a no-op, a prefetch, a fence, a transfer of control

	// These place bits and compute nothing.
	OpMove       // a; loads, stores and extensions too
	OpAddress    // the address in Memory, which is not accessed
	OpPage       // Imm, the upper part of an address
	OpConstant   // a vector or mask that depends on no register
	OpBroadcast  // a in every lane
	OpShuffle    // lanes of the sources, rearranged
	OpSelect     // a or b, by Cond or by a mask
	OpAnd        // a & b
	OpOr         // a | b
	OpXor        // a ^ b
	OpOtherLogic // and-not, complement, three-way logic
	OpAdd        // a + b
	OpSub        // a - b
	OpMul        // a * b
	OpMulAdd     // a*b + c; on floating-point numbers, with any signs
	OpMulSub     // c - a*b
	OpDiv        // a / b
	OpSqrt       // the root of a
	OpMinMax     // the lesser or greater of a and b
	OpEstimate   // about a reciprocal, or that of a root
	OpOrderedSum // a plus each lane of b in turn
	OpArithmetic // any other, such as a sum across lanes
	OpShiftLeft  // a << b
	OpShiftRight // a >> b, extended as a says
	OpCompare    // flags or a mask, from a - b
	OpTest       // flags, from a & b
	OpWhile      // SVE: a mask of the lanes i for which a+i meets Cond against b
	OpConvert    // to another type or size of element; rounding
	OpOther
)

// An Operand is a source or a result.
type Operand struct {
	Kind   OperandKind
	Reg    Reg
	Bits   uint16 // how many of its low bits take part
	Signed bool   // they are extended by their sign, not by zeros
	Shift  uint8  // and then shifted left
	High   bool   // x86's ah to bh: the bits above the lowest eight
}

// An OperandKind says where an operand is.
type OperandKind uint8

// The kinds of operand.
const (
	Absent OperandKind = iota
	InRegister
	Immediate
	InMemory
)

// Register returns the operand that is the low bits of r.
func Register(r Reg, bits uint16) Operand { return Operand{Kind: InRegister, Reg: r, Bits: bits} }

// Memory is an access to the bytes at Base + Index + Disp. An address relative
// to the PC is resolved, and has only Disp.
type Memory struct {
	Disp  int64
	Step  int64   // is added to Base afterwards,
	Index Operand // with its scale as its Shift; a vector for a gather or a scatter
	Bytes uint16  // in all; 0 if unknown
	Base  Reg     // a vector for a gather or a scatter
	By    Reg     // and so is this

	Load, Store bool
	Atomic      bool  // a read-modify-write, or an exclusive store
	Whole       bool  // it fills whole vectors, rather than one lane or all from one element
	ThreadLocal bool  // the address is relative to a segment
	Interleave  uint8 // how many registers take the elements in turn, if several do
}

// Accessed reports whether memory is read or written.
func (m *Memory) Accessed() bool { return m.Load || m.Store }

// Gathers reports whether each lane has an address of its own.
func (m *Memory) Gathers() bool { return m.Accessed() && (m.Base.IsVector() || m.Index.Reg.IsVector()) }

// Read appends sources.
func (in *Instruction) Read(sources ...Operand) {
	for _, source := range sources {
		in.Reads.Add(source.Reg)
		for i := range in.Sources {
			if in.Sources[i].Kind == Absent {
				in.Sources[i] = source
				break
			}
		}
	}
}

// ReadImmediate appends a constant source.
func (in *Instruction) ReadImmediate(value int64) {
	in.Imm = value
	in.Read(Operand{Kind: Immediate})
}

// Write sets the result.
func (in *Instruction) Write(result Operand) {
	in.Result = result
	in.Writes.Add(result.Reg)
}

// Address notes the registers of Memory in Reads and Writes.
func (in *Instruction) Address() {
	m := &in.Memory
	in.Reads.Add(m.Base)
	in.Reads.Add(m.Index.Reg)
	in.Reads.Add(m.By)
	if m.Step != 0 || m.By != Zero {
		in.Writes.Add(m.Base)
	}
}

// A Set is a family of vector instructions. On one processor, later ones are greater.
type Set uint8

// The sets.
const (
	Scalar Set = iota
	MMX
	SSE
	AVX
	AVX2
	AVX512
	NEON
	SVE
)

func (s Set) String() string {
	return [...]string{"scalar", "MMX", "SSE", "AVX", "AVX2", "AVX-512", "NEON", "SVE"}[s]
}

// MarshalText gives the set's name.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A Cond is a condition on a comparison of a with b. Signedness is left out,
// since either kind limits an index from above.
type Cond uint8

// The conditions, in pairs of opposites.
const (
	Greater Cond = iota
	LessOrEqual
	Less
	GreaterOrEqual
	Equal
	NotEqual
	Negative // a - b, or a result
	NotNegative
	OtherCond // overflow, parity, one bit
)

// Not returns the opposite of c.
func (c Cond) Not() Cond { return c.NotIf(true) }

// NotIf returns the opposite of c if asked for, and otherwise c.
func (c Cond) NotIf(opposite bool) Cond {
	if !opposite || c == OtherCond {
		return c
	}
	return c ^ 1
}

// Orders reports whether c says which operand is the greater.
func (c Cond) Orders() bool { return c < Equal }

// Swapped returns the condition that holds with the operands exchanged, given that c orders them.
func (c Cond) Swapped() Cond { return c ^ 2 }
