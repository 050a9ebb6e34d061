package processor

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A class is the instructions that cost the same.
type class uint8

const (
	free class = iota // done when registers are renamed
	integer
	shift
	multiply
	divide32
	divide64
	branch
	load
	vectorLoad
	store
	vectorStore
	atomic
	gather // for each lane, beside its load or store
	fadd
	fmul
	fma
	vectorInteger
	vectorMultiply
	shuffle
	convert
	fdiv32
	fdiv64
	fsqrt32
	fsqrt64
	classes
)

var classNames = [classes]string{"", "integer", "shift", "multiply", "divide32", "divide64", "branch", "load", "vector-load",
	"store", "vector-store", "atomic", "gather", "fadd", "fmul", "fma", "vector-integer", "vector-multiply", "shuffle",
	"convert", "fdiv32", "fdiv64", "fsqrt32", "fsqrt64"}

// widths counts those that costs are kept for: 64 bits or less, 128, 256 and 512.
const widths = 4

func widthOf(vectorBits int) int { return min(widths-1, bits.Len(uint(max(vectorBits, 1)-1)>>6)) }

// A portSet has a bit for each port.
type portSet uint32

type cost struct {
	latency, cycles float64
	ports           portSet
}

// rate is in operations a cycle.
func (c cost) rate() float64 { return float64(bits.OnesCount32(uint32(c.ports))) / c.cycles }

// tabulate numbers the ports, and fills in every class at every width.
func (m *Model) tabulate() {
	var ports []string
	for c := integer; c < classes; c++ {
		for width := range widths {
			op, exact := m.Operations[classNames[c]+"@"+strconv.Itoa(64<<width)]
			passes := 1
			if !exact {
				op, passes = m.Operations[classNames[c]], max(1, 64<<width/m.DatapathBits)
			}
			m.costs[c][width] = cost{latency: op.Latency, cycles: cmp.Or(op.Cycles, 1) * float64(passes)}
			for port := range strings.FieldsSeq(op.Ports) {
				if !slices.Contains(ports, port) {
					ports = append(ports, port)
					m.portLimit = append(m.portLimit, cmp.Or(map[byte]Limit{'L': Loads, 'S': Stores, 'D': Divider}[port[0]], Arithmetic))
				}
				m.costs[c][width].ports |= 1 << slices.Index(ports, port)
			}
			if m.costs[c][width].ports == 0 {
				panic("the model " + m.Name + " has no ports for " + classNames[c])
			}
		}
	}
}

// bitsOn gives the width of an instruction on this core, which chooses that of SVE.
func (m *Model) bitsOn(in *isa.Instruction) int {
	if in.Vector == isa.SVE {
		return m.VectorBits
	}
	return int(in.Bits)
}

// usesVectorUnit reports whether an instruction's data are in vector or floating-point registers.
func usesVectorUnit(in *isa.Instruction) bool {
	return in.Result.Reg.IsVector() || slices.ContainsFunc(in.Sources[:], func(o isa.Operand) bool { return o.Reg.IsVector() })
}

// classOf classifies an instruction's work, apart from its access to memory.
func classOf(in *isa.Instruction) class {
	bySize := func(narrow, wide class) class {
		if in.ElementBytes == 8 || in.ElementBytes == 0 && in.Result.Bits == 64 {
			return wide
		}
		return narrow
	}
	switch op, vector := in.Op, usesVectorUnit(in); {
	case in.Flow >= isa.Call:
		return branch
	case op == isa.OpNone, op == isa.OpConstant, op == isa.OpMove && (in.Memory.Accessed() || in.Sources[0].Kind == isa.InRegister),
		op == isa.OpBroadcast && in.Memory.Load, in.Memory.Gathers():
		return free
	case !vector:
		switch op {
		case isa.OpMul, isa.OpMulAdd, isa.OpMulSub:
			return multiply
		case isa.OpDiv:
			return bySize(divide32, divide64)
		case isa.OpShiftLeft, isa.OpShiftRight:
			return shift
		}
		return integer
	case op == isa.OpShuffle, op == isa.OpBroadcast:
		return shuffle
	case op == isa.OpConvert:
		return convert
	case op == isa.OpDiv:
		return bySize(fdiv32, fdiv64)
	case op == isa.OpSqrt:
		return bySize(fsqrt32, fsqrt64)
	case !in.Float && (op == isa.OpMul || op == isa.OpMulAdd || op == isa.OpMulSub):
		return vectorMultiply
	case op == isa.OpMul, op == isa.OpEstimate:
		return fmul
	case op == isa.OpMulAdd, op == isa.OpMulSub:
		return fma
	case in.IsFloatArithmetic(), in.Float && op == isa.OpCompare:
		return fadd
	}
	return vectorInteger
}

// A demand is what one instruction asks of a core.
type demand struct {
	work, load, store cost
	loads, stores     float64 // how many of each
	class             class
}

func (m *Model) demandOf(in *isa.Instruction) demand {
	d := demand{class: classOf(in)}
	d.work = m.costs[d.class][widthOf(m.bitsOn(in))]
	lanes := float64(in.Lanes() * m.bitsOn(in) / max(1, int(in.Bits)))
	if in.Op == isa.OpOrderedSum {
		d.work.latency *= lanes
	}
	if !in.Memory.Accessed() {
		return d
	}
	loadClass, storeClass, width, count := load, store, 0, 1.0
	if usesVectorUnit(in) {
		loadClass, storeClass = vectorLoad, vectorStore
	}
	switch {
	case in.Memory.Gathers():
		d.work, count = m.costs[gather][0], lanes
		d.work.cycles *= lanes
	case in.Memory.Atomic:
		storeClass = atomic
	case in.Vector == isa.SVE && in.Memory.Whole:
		width = widthOf(m.VectorBits)
	default:
		width = widthOf(8 * int(in.Memory.Bytes))
	}
	if in.Memory.Load {
		d.load, d.loads = m.costs[loadClass][width], count
	}
	if in.Memory.Store {
		d.store, d.stores = m.costs[storeClass][width], count
	}
	return d
}
