package facts

// traits are what one instruction does.
type traits uint16

const (
	loads traits = 1 << iota
	stores
	viaStackPointer
	viaFrameRegister // on the stack only if the procedure keeps a frame pointer
	scalarFP
	packedFP
	fuses
	divides
	roots
	packedOther // packed work that is not floating-point arithmetic
	packedMove  // loads or stores a whole vector
	indexed     // a gather or a scatter
	atomic
	unclassified
)

// packedWork leaves out moves, shuffles and bitwise logic between registers:
// scalar code uses those too, to copy, to clear and to change a sign.
const packedWork = packedFP | packedOther | indexed

// An effect is one classified instruction.
type effect struct {
	traits
	vector Vector // zero unless it treats its operands as vectors
}

func (t traits) has(some traits) bool { return t&some != 0 }

// count gives 1 if t has all of the traits, else 0.
func (t traits) count(all traits) int {
	if t&all == all {
		return 1
	}
	return 0
}

// when gives t if the condition holds.
func (t traits) when(condition bool) traits {
	if condition {
		return t
	}
	return 0
}

// A tally adds up effects.
type tally struct {
	Facts
	set                 Set
	workBits, moveBits  int
	hasWork             bool
	accesses, fullMoves int // outside the stack
}

func (t *tally) add(e effect, length int) {
	t.Instructions++
	t.Bytes += length
	t.Loads += e.count(loads)
	t.Stores += e.count(stores)
	t.StackLoads += e.count(loads | viaStackPointer)
	t.StackStores += e.count(stores | viaStackPointer)
	t.ScalarFP += e.count(scalarFP)
	t.PackedFP += e.count(packedFP)
	t.FMA += e.count(fuses)
	t.Divides += e.count(divides)
	t.SquareRoots += e.count(roots)
	t.PackedOther += e.count(packedOther)
	t.Gathers += e.count(loads | indexed)
	t.Scatters += e.count(stores | indexed)
	t.Atomics += e.count(atomic)
	t.Unclassified += e.count(unclassified)

	t.set = max(t.set, e.vector.Set)
	if e.has(packedWork) {
		t.hasWork, t.workBits = true, max(t.workBits, e.vector.Bits)
	}
	if e.has(loads|stores) && !e.has(viaStackPointer) {
		t.accesses++
		if e.has(packedMove) {
			t.fullMoves, t.moveBits = t.fullMoves+1, max(t.moveBits, e.vector.Bits)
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
	if t.set == SVE {
		bits = 0
	}
	const lanes = 4 // a sum that must keep its order takes a scalar addition for each
	return Vector{Set: t.set, Bits: bits, MostlyScalar: t.ScalarFP > lanes*(t.PackedFP+t.PackedOther)}
}
