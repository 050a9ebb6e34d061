package attribute

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/nest"
)

// A Bypass is cost on the lines of a vector loop, but outside it. gcc writes out the
// iterations that a vector loop leaves over, so with few trips no loop has their cost.
type Bypass struct {
	Loop   ScopeID // it has no node if it has no cost itself
	Holder ScopeID // the loop or the procedure that has the cost as its own
	Amount         // in the first event
	Unseen bool    // the loop has no node
}

// leastBypass is the share of the cost below which a Bypass is not worth a row.
const leastBypass = 0.005

// Bypasses finds them, once. It adds a scope for each of their loops that has none.
func (r *Result) Bypasses() []Bypass {
	if r.bypasses != nil {
		return r.bypasses
	}
	type sourceLoop struct {
		frame  ScopeID
		number string
	}
	var order []sourceLoop
	found, loops := map[sourceLoop]*Bypass{}, map[sourceLoop]*nest.Loop{}
	for _, instruction := range r.Events[0].Code {
		frame := r.Frame(instruction.Scope)
		if n := r.Scopes[frame].Nest; n != nil {
			if loop := n.LoopBeside(instruction.Address); loop != nil {
				key := sourceLoop{frame, loop.Number}
				if found[key] == nil {
					found[key], loops[key], order = &Bypass{Holder: max(frame, r.LoopAround(instruction.Scope))}, loop, append(order, key)
				}
				found[key].Add(instruction.Amount)
			}
		}
	}
	r.bypasses = []Bypass{}
	for _, key := range order {
		b := found[key]
		if b.Value < leastBypass*r.Events[0].Whole() {
			continue
		}
		b.Loop = ScopeID(slices.IndexFunc(r.Scopes, func(s Scope) bool {
			return slices.ContainsFunc(s.Versions, func(v Version) bool { return v.Loop == loops[key] })
		}))
		if b.Unseen = b.Loop < 0; b.Unseen {
			b.Loop = r.addLoop(b.Holder, loops[key])
		}
		r.bypasses = append(r.bypasses, *b)
	}
	return r.bypasses
}

func (r *Result) addLoop(parent ScopeID, loop *nest.Loop) ScopeID {
	scope := Scope{Kind: KindLoop, Parent: parent, Module: r.Scopes[parent].Module, Position: loop.Position, Number: loop.Number}
	if loop.Label != nil {
		scope.Label = loop.Label.Text(false)
	}
	scope.setVersions(slices.DeleteFunc(slices.Clone(loop.Nest.Loops), func(l *nest.Loop) bool { return l.Number != loop.Number }))
	r.Scopes = append(r.Scopes, scope)
	return ScopeID(len(r.Scopes) - 1)
}
