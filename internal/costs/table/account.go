package table

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Part is a named part of a run's cost.
type Part struct {
	Name    string
	Module  attribute.ModuleID // of an unattributed part
	Amounts []attribute.Amount // by event
}

// An Account says where a run's cost lies, in the large. Parts are in order of falling cost.
type Account struct {
	Runtimes []Part
	// Unattributed is by reason and module. Stacks on which unwinding stopped
	// have attributed inner frames, or a second reason.
	Unattributed []Part
	// For a V8 log: ticks by the engine's state, and the tick processor's summary.
	States, Languages []Part
}

type partKey struct {
	name   string
	module attribute.ModuleID
}

type tally struct {
	ordered[partKey, []attribute.Amount]
	events int
}

func (t *tally) add(key partKey, event int, amount attribute.Amount) {
	amounts := t.at(key)
	if *amounts == nil {
		*amounts = make([]attribute.Amount, t.events)
	}
	(*amounts)[event].Add(amount)
}

func (t *tally) parts() []Part {
	parts := make([]Part, len(t.keys))
	for i, key := range t.keys {
		parts[i] = Part{key.name, key.module, t.values[i]}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return cmp.Compare(b.Amounts[0].Value, a.Amounts[0].Value) })
	return parts
}

// Summarize accounts for a run: the result's own, or its base.
func Summarize(r *attribute.Result, run *attribute.Run) Account {
	runtimes, lost := tally{events: len(run.Events)}, tally{events: len(run.Events)}
	runtimeOf, stopped := r.Runtimes(), stoppedNodes(r)
	for e := range run.Events {
		for n, amount := range r.Own(&run.Events[e]) {
			if amount == (attribute.Amount{}) {
				continue
			}
			frame := &r.Scopes[r.Frame(r.Nodes[n].Scope)]
			if runtimeOf[n] != "" {
				runtimes.add(partKey{name: runtimeOf[n]}, e, amount)
			}
			if stopped[n] {
				lost.add(partKey{name: string(profile.UnwindStopped)}, e, amount)
			}
			// Runtimes come stripped, and nobody misses the names of their insides.
			quiet := runtimeOf[n] != "" && frame.Reason == profile.NoSymbol
			if frame.Reason != "" && frame.Reason != profile.UnwindStopped && !quiet {
				lost.add(partKey{string(frame.Reason), frame.Module}, e, amount)
			}
		}
	}
	account := Account{Runtimes: runtimes.parts(), Unattributed: lost.parts()}
	if slices.ContainsFunc(run.Threads, func(t attribute.Thread) bool { return t.State != "" }) {
		account.States, account.Languages = splitTicks(r, run)
	}
	return account
}

func stoppedNodes(r *attribute.Result) []bool {
	stopped := make([]bool, len(r.Nodes))
	for n, node := range r.Nodes {
		stopped[n] = stopped[node.Parent] || r.Scopes[node.Scope].Reason == profile.UnwindStopped
	}
	return stopped
}

// splitTicks sums as V8's tick processor does: GC is a state, so its ticks are in another part too.
func splitTicks(r *attribute.Result, run *attribute.Run) (byState, byLanguage []Part) {
	states, languages := tally{events: len(run.Events)}, tally{events: len(run.Events)}
	for e, event := range run.Events {
		for _, name := range []string{"JavaScript", "C++", "GC", "libraries"} {
			languages.add(partKey{name: name}, e, attribute.Amount{})
		}
		for _, c := range event.Costs {
			state := run.Threads[c.Thread].State
			states.add(partKey{name: state}, e, c.Amount)
			languages.add(partKey{name: language(r, r.Frame(r.Nodes[c.Node].Scope))}, e, c.Amount)
			if state == "gc" {
				languages.add(partKey{name: "GC"}, e, c.Amount)
			}
		}
	}
	return states.parts(), languages.parts()
}

func language(r *attribute.Result, id attribute.ScopeID) string {
	switch frame := &r.Scopes[id]; {
	case frame.Module == attribute.NoModule:
		return "unaccounted"
	case r.Modules[frame.Module].Kind == profile.Generated:
		return "JavaScript"
	case frame.Reason != "":
		return "libraries"
	}
	return "C++"
}
