package processor

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A Limit is what keeps a loop from running faster.
type Limit string

// The limits. Of two that are equal, the earlier is named.
const (
	Divider     Limit = "divider"
	Loads       Limit = "loads"
	Stores      Limit = "stores"
	Arithmetic  Limit = "arithmetic"
	FrontEnd    Limit = "front end"
	Dependences Limit = "dependences"
)

var limits = []Limit{Divider, Loads, Stores, Arithmetic, FrontEnd, Dependences}

// A Step is one instruction of a loop's body.
type Step struct {
	*isa.Instruction
	Conditional bool // an iteration may skip it, so it adds nothing to the bound
}

// A MemoryDependence says that one step loads what another stored, Distance iterations before.
type MemoryDependence struct{ Store, Load, Distance int }

// A Bound is the least time that one pass through a loop's machine code can take.
type Bound struct {
	Cycles float64
	Limit  Limit
	By     map[Limit]float64 // the cycles that each limit alone allows
	Chain  []int             // the steps of the longest chain of dependences, in order
}

// Without returns the cycles that would be left if one limit were lifted.
func (b Bound) Without(lifted Limit) (cycles float64) {
	for limit, c := range b.By {
		if limit != lifted {
			cycles = max(cycles, c)
		}
	}
	return cycles
}

// Bound bounds an innermost loop, whose steps are in the order that they run. It
// reports false if every iteration makes a call or has an instruction that we do not know.
func (m *Model) Bound(body []Step, carried []MemoryDependence) (Bound, bool) {
	demands := make([]demand, len(body))
	busy, issued := map[portSet]float64{}, 0.0
	for i, step := range body {
		d := m.demandOf(step.Instruction)
		if demands[i] = d; step.Conditional {
			continue
		}
		if step.Flow.IsCall() || step.Op == isa.OpUnknown || step.Reads.Union(step.Writes).Has(isa.X87) {
			return Bound{}, false
		}
		busy[d.load.ports] += d.loads * d.load.cycles
		busy[d.store.ports] += d.stores * d.store.cycles
		if i+1 == len(body) || !m.fuses(step.Instruction, body[i+1].Instruction) {
			busy[d.work.ports] += d.work.cycles
			issued++
		}
	}
	b := Bound{By: m.portBounds(busy)}
	b.By[FrontEnd] = max(1, issued/m.Issue)
	b.By[Dependences], b.Chain = m.longestChain(body, demands, carried)
	for _, limit := range limits {
		if b.By[limit] > b.Cycles {
			b.Cycles, b.Limit = b.By[limit], limit
		}
	}
	return b, true
}

// fuses reports whether a comparison and the branch after it issue as one.
func (m *Model) fuses(first, second *isa.Instruction) bool {
	return second.Flow == isa.Branch && second.Reads.Has(isa.Flags) && first.Writes.Has(isa.Flags) && classOf(first) == integer && !first.Memory.Store
}

// portBounds divides the work that only some set of ports can do by their number. The
// sets that matter are those of one class or of two.
func (m *Model) portBounds(busy map[portSet]float64) map[Limit]float64 {
	delete(busy, 0)
	bounds, sets := map[Limit]float64{}, slices.Sorted(maps.Keys(busy))
	for i, a := range sets {
		for _, b := range sets[i:] {
			union, cycles := a|b, 0.0
			if a&b == 0 {
				continue
			}
			for _, set := range sets {
				if set&^union == 0 {
					cycles += busy[set]
				}
			}
			limit := m.portLimit[bits.TrailingZeros32(uint32(union))]
			bounds[limit] = max(bounds[limit], cycles/float64(bits.OnesCount32(uint32(union))))
		}
	}
	return bounds
}
