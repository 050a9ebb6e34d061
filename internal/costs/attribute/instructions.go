package attribute

import (
	"cmp"
	"slices"
)

// sumInstructions fills each event's Code.
func (b *builder) sumInstructions() {
	amounts := make([][]Amount, len(b.r.Events)) // by event and FrameID
	for e := range amounts {
		amounts[e] = make([]Amount, len(b.p.Frames))
	}
	for s := range b.samples() {
		amounts[s.Event][b.p.Nodes[s.Node].Frame].Add(amountOf(s))
	}
	for e := range amounts {
		var code []Instruction
		for frame, amount := range amounts[e] {
			if at := b.locations[frame]; at.HasAddress && amount != (Amount{}) {
				code = append(code, Instruction{b.r.Scopes[at.Scope].Module, at.Address, at.Scope, at.Header, amount})
			}
		}
		slices.SortFunc(code, byAddress)
		b.r.Events[e].Code = sumNeighbours(code, func(x, y Instruction) bool { return byAddress(x, y) == 0 },
			func(sum *Instruction, x Instruction) { sum.Add(x.Amount) })
	}
}

func byAddress(x, y Instruction) int {
	return cmp.Or(cmp.Compare(x.Module, y.Module), cmp.Compare(x.Address, y.Address))
}

// weighVersions finds the version of each loop that the time went to. A vector
// body that is never entered must not make a scalar run look vectorized.
func (r *Result) weighVersions() {
	weighed := map[ScopeID]bool{}
	for _, e := range r.Events {
		totals := map[ScopeID]float64{}
		for _, instruction := range e.Code {
			loop := r.LoopAround(instruction.Scope)
			versions := r.Scopes[loop].Versions
			i, found := slices.BinarySearchFunc(versions, instruction.Header, func(v Version, header uint64) int { return cmp.Compare(v.Header, header) })
			if found && !weighed[loop] && instruction.Value > 0 {
				versions[i].Share += instruction.Value
				totals[loop] += instruction.Value
			}
		}
		for id, total := range totals {
			loop := &r.Scopes[id]
			for i := range loop.Versions {
				loop.Versions[i].Share /= total
			}
			loop.Vector = loop.MainVersion().Vector()
			weighed[id] = true
		}
	}
}
