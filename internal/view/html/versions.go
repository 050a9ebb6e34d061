package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// maxInstructions is how many a page lists, unless its limit on nodes is lower.
const maxInstructions = 100_000

// addVersions describes the machine loops of each loop. The costliest get their listings first.
func (e *encoder) addVersions(listings bool) {
	loops := slices.DeleteFunc(slices.Clone(e.scopes), func(id attribute.ScopeID) bool { return len(e.r.Scopes[id].Versions) == 0 })
	slices.SortStableFunc(loops, func(a, b attribute.ScopeID) int { return cmp.Compare(e.scopeWeights[b], e.scopeWeights[a]) })
	e.data.Versions = map[scopeID][]loopVersion{}
	costs, budget := e.versionCosts(), min(maxInstructions, 2*e.limit)
	for _, id := range loops {
		scope := &e.r.Scopes[id]
		for _, from := range scope.Versions {
			v := loopVersion{Header: fmt.Sprintf("%#x", from.Header), Role: string(from.Role), Vector: from.Vector(), Irreducible: from.Irreducible && !scope.BaseOnly}
			if counts, ok := from.Counts(); ok && !scope.BaseOnly {
				v.Size, v.Facts = counts.Instructions, e.factsOf(counts)
			}
			if !scope.BaseOnly {
				v.Costs = costs[address{scope.Module, from.Header}]
			}
			if listings && e.r.Modules[scope.Module].Binary != nil {
				if v.LeftOut = budget <= 0 || v.Size > budget; !v.LeftOut && !scope.BaseOnly {
					v.Listing = e.listing(scope.Module, from.Loop)
					budget -= len(v.Listing)
				}
			}
			e.data.Versions[e.scopeIDs[id]] = append(e.data.Versions[e.scopeIDs[id]], v)
		}
	}
}

// factsOf words the facts as the text of `loops` does.
func (e *encoder) factsOf(f nest.Counts) []stringID {
	var phrases []stringID
	for phrase := range strings.SplitSeq(f.Summary, "; ") {
		phrases = append(phrases, e.strings.id(phrase))
	}
	for _, call := range f.Calls {
		callee := " through a pointer"
		if call.Name != "" {
			callee = " of " + names.Short(call.Name)
		}
		phrases = append(phrases, e.strings.id(text.Count(call.Count, "call")+callee))
	}
	return phrases
}

type address struct {
	module attribute.ModuleID
	value  uint64
}

// versionCosts returns, by header, the own cost of a machine loop in each event.
func (e *encoder) versionCosts() map[address][]float64 {
	costs := map[address][]float64{}
	for i, event := range e.r.Events {
		for _, code := range event.Code {
			key := address{code.Module, code.Header}
			if costs[key] == nil {
				costs[key] = make([]float64, len(e.r.Events))
			}
			costs[key][i] += code.Value
		}
	}
	return costs
}

func (e *encoder) listing(module attribute.ModuleID, loop *nest.Loop) []instruction {
	proc := loop.Nest.Proc
	var listing []instruction
	var next uint64
	for _, from := range loop.Nest.Listing(loop.Ranges) {
		stmt, _ := proc.Tree.Find(from.Addr)
		in := instruction{Address: fmt.Sprintf("%x", from.Addr), Text: shown(from.Text), Gap: listing != nil && from.Addr != next}
		in.At = e.position(proc.Strings.Get(stmt.File), stmt.Line)
		in.InLoop = in.At
		for node := stmt.Node; ; node = proc.Tree.Parent(node) {
			call, isCall := proc.Tree.Call(node)
			if !isCall {
				break
			}
			in.InLoop = e.position(proc.Strings.Get(call.File), call.Line)
		}
		next = from.Addr + uint64(from.Len)
		in.Costs, in.Samples = e.costsBetween(address{module, from.Addr}, address{module, next})
		listing = append(listing, in)
	}
	return listing
}

// costsBetween returns the values and the samples of some addresses by event, or nil if they have none.
func (e *encoder) costsBetween(start, end address) (values []float64, samples []int64) {
	for i, event := range e.r.Events {
		for _, sampled := range codeBetween(event.Code, start, end) {
			if values == nil {
				values, samples = make([]float64, len(e.r.Events)), make([]int64, len(e.r.Events))
			}
			values[i] += sampled.Value
			samples[i] += sampled.Samples
		}
	}
	return values, samples
}

func codeBetween(code []attribute.Instruction, start, end address) []attribute.Instruction {
	byAddress := func(in attribute.Instruction, a address) int {
		return cmp.Or(cmp.Compare(in.Module, a.module), cmp.Compare(in.Address, a.value))
	}
	first, _ := slices.BinarySearchFunc(code, start, byAddress)
	count, _ := slices.BinarySearchFunc(code[first:], end, byAddress)
	return code[first : first+count]
}
