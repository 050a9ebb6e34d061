package attribute

import (
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/profile"
)

// manyProcedures is how many of a module's must be sampled before it pays to analyse only some.
const manyProcedures = 200

// mayAbridge reports whether the stacks' costs are final. A window changes them, and so do OpenMP's workers.
func (b *builder) mayAbridge() bool {
	return b.o.LeastShown > 0 && !b.o.Window.IsSet() && b.p.DropFrames == "" &&
		!slices.ContainsFunc(b.r.Modules, func(m Module) bool { return runtimeOf(m.Name, &Scope{}) != "" })
}

// frameShares returns, by frame, the greatest percentage of any event that is on stacks with it. A recursion counts again.
func (b *builder) frameShares() []float64 {
	shares := make([]float64, len(b.p.Frames))
	for e, event := range b.r.Events {
		byNode, byFrame := make([]float64, len(b.p.Nodes)), make([]float64, len(b.p.Frames))
		for s := range b.samples() {
			if int(s.Event) == e && s.Value > 0 {
				byNode[s.Node] += 100 * s.Value / event.Whole()
			}
		}
		for n := len(byNode) - 1; n > int(profile.Root); n-- {
			node := b.p.Nodes[n]
			byNode[node.Parent] += byNode[n]
			byFrame[node.Frame] += byNode[n]
			shares[node.Frame] = max(shares[node.Frame], byFrame[node.Frame])
		}
	}
	return shares
}

// abridge describes by their symbols alone the procedures that are too cheap to be
// shown, even with all that they call. It returns the addresses that are left to analyse.
func (b *builder) abridge(w *moduleWork, addresses []uint64) (brief []description, rest []uint64) {
	binary := w.structure.Binary
	if binary == nil || len(addresses) < manyProcedures || !b.mayAbridge() {
		return nil, addresses
	}
	if b.shares == nil {
		b.shares = b.frameShares()
	}
	shares := map[uint64]float64{} // by entry
	for _, frame := range w.frames {
		if proc, ok := binary.ProcAt(w.addresses[frame]); ok {
			shares[proc.Entry()] += b.shares[frame]
		}
	}
	if len(shares) < manyProcedures {
		return nil, addresses
	}
	index := map[uint64]int{}
	for _, address := range addresses {
		proc, ok := binary.ProcAt(address)
		if !ok || shares[proc.Entry()] >= b.o.LeastShown {
			rest = append(rest, address)
			continue
		}
		i, known := index[proc.Entry()]
		if !known {
			i, brief = len(brief), append(brief, b.describeBriefly(proc))
			index[proc.Entry()], b.r.Abridged = i, true
		}
		brief[i].locations = append(brief[i].locations, Location{Scope: procedureScope, HasAddress: true, Address: address})
	}
	return brief, rest
}

func (b *builder) describeBriefly(p banal.Proc) description {
	proc := inline.Proc{Strings: &b.noStrings, Name: p.Name(), LinkName: p.LinkName(), Entry: p.Entry()}
	return description{entry: proc.Entry, scopes: []Scope{{}, procedureOf(&proc, &b.o)}}
}

// shownLoops reports, by scope, whether a loop's own cost is enough for it to be shown.
func (r *Result) shownLoops(least float64) []bool {
	shown := make([]bool, len(r.Scopes))
	for _, event := range r.Events {
		own := map[ScopeID]float64{}
		for _, instruction := range event.Code {
			loop := r.LoopAround(instruction.Scope)
			own[loop] += instruction.Value
			shown[loop] = shown[loop] || 100*own[loop] >= least*event.Whole()
		}
	}
	return shown
}
