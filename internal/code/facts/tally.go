package facts

import "github.com/loopscope/loopscope/internal/code/isa"

// A tally adds up instructions.
type tally struct {
	Facts
	set                 isa.Set
	workBits, moveBits  int
	hasWork             bool
	accesses, fullMoves int // outside the stack
}

func count(total *int, condition bool) {
	if condition {
		*total++
	}
}

// isPackedOther tells packed work that is not floating-point arithmetic. It
// leaves out moves, shuffles and bitwise logic: scalar code uses those too, to
// copy, to clear and to change a sign.
func isPackedOther(in *isa.Instruction) bool {
	return in.Vector != isa.Scalar && in.Op >= isa.OpAdd && !in.IsFloatArithmetic()
}

func (t *tally) add(in *isa.Instruction, onStack bool) {
	m, float, packed := &in.Memory, in.IsFloatArithmetic(), in.Vector != isa.Scalar
	t.Instructions++
	t.Bytes += int(in.Len)
	count(&t.Loads, m.Load)
	count(&t.Stores, m.Store)
	count(&t.StackLoads, m.Load && onStack)
	count(&t.StackStores, m.Store && onStack)
	count(&t.ScalarFP, float && !packed)
	count(&t.PackedFP, float && packed)
	count(&t.FMA, float && in.Op == isa.OpMulAdd)
	count(&t.Divides, float && in.Op == isa.OpDiv)
	count(&t.SquareRoots, float && in.Op == isa.OpSqrt)
	count(&t.PackedOther, isPackedOther(in))
	count(&t.Gathers, m.Load && m.Gathers())
	count(&t.Scatters, m.Store && m.Gathers())
	count(&t.Atomics, m.Atomic)
	count(&t.Unclassified, in.Op == isa.OpUnknown)

	if float && packed {
		t.PackedFPLanes += in.Lanes()
	}
	t.set = max(t.set, in.Vector)
	if packed && (float || isPackedOther(in) || m.Gathers()) {
		t.hasWork, t.workBits = true, max(t.workBits, int(in.Bits))
	}
	if m.Accessed() && !onStack {
		t.accesses++
		if m.Whole {
			t.fullMoves, t.moveBits = t.fullMoves+1, max(t.moveBits, int(in.Bits))
		}
	}
}

// vector judges the code by its packed work. Code with none is still a vector
// loop if it mostly moves whole vectors, as a copy or a fill does; a larger
// loop that happens to copy a structure is not.
func (t *tally) vector() Vector {
	bits := t.workBits
	if !t.hasWork {
		if 2*t.fullMoves <= t.accesses || t.ScalarFP > 0 || len(t.Calls) > 0 {
			return Vector{}
		}
		bits = t.moveBits
	}
	if t.set == isa.SVE {
		bits = 0
	}
	const lanes = 4 // a sum that must keep its order takes a scalar addition for each
	v := Vector{Set: t.set, Bits: bits, MostlyScalar: t.ScalarFP > lanes*(t.PackedFP+t.PackedOther)}
	v.Partly = !v.MostlyScalar && 5*t.ScalarFP > t.ScalarFP+t.PackedFPLanes
	return v
}
