package attribute

import (
	"slices"

	"github.com/loopscope/loopscope/internal/profile"
)

// launches returns, for each launch of a GPU kernel, the functions that were sampled in it.
func (b *builder) launches() map[profile.NodeID]map[ScopeID]bool {
	sampled := map[profile.NodeID]map[ScopeID]bool{}
	for n := 1; n < len(b.p.Nodes) && len(b.gpuCalls) > 0; n++ {
		if node := b.p.Nodes[n]; b.needed[n] && b.p.Frames[node.Frame].Flat {
			if sampled[node.Parent] == nil {
				sampled[node.Parent] = map[ScopeID]bool{}
			}
			sampled[node.Parent][b.r.Frame(b.locations[node.Frame].Scope)] = true
		}
	}
	return sampled
}

// gpuCallers rebuilds the calls that lead to a GPU sample, outermost first, as
// far as the code leaves no choice. Costs are never shared out by a guess.
func (b *builder) gpuCallers(scope ScopeID, sampled map[ScopeID]bool) []ScopeID {
	var calls []ScopeID
	for call := b.onlyCaller(b.r.Frame(scope), sampled); call != NoScope; call = b.onlyCaller(b.r.Frame(call), sampled) {
		if calls = append(calls, call); len(calls) > len(sampled) {
			return nil // a cycle of calls has no outermost one
		}
	}
	slices.Reverse(calls)
	return calls
}

// onlyCaller returns the innermost scope around all calls of a function from
// others that were sampled, or NoScope if they are in several procedures.
func (b *builder) onlyCaller(callee ScopeID, sampled map[ScopeID]bool) ScopeID {
	common := NoScope
	for _, call := range b.gpuCalls[callee] {
		if caller := b.r.Frame(call); caller == callee || !sampled[caller] {
			continue
		}
		for common != NoScope && call != common {
			if call, common = min(call, common), b.r.Scopes[max(call, common)].Parent; common == NoScope {
				return NoScope
			}
		}
		common = call
	}
	return common
}
