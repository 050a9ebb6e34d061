package attribute

import (
	"errors"
	"fmt"
	"slices"
)

// AddRepeats makes r the mean of itself and further runs of the same build, which are used up.
// Each event keeps the costs of every run, and the sum of their samples.
func (r *Result) AddRepeats(repeats []*Result) error {
	if len(repeats) == 0 {
		return nil
	}
	for e := range r.Events {
		r.Events[e].Repeats = [][]Cost{slices.Clone(r.Events[e].Costs)}
	}
	for i, repeat := range repeats {
		if err := r.addRepeat(repeat); err != nil {
			return fmt.Errorf("run %d is no repeat of the first: %w", i+2, err)
		}
	}
	share := 1 / float64(1+len(repeats))
	for e := range r.Events {
		event := &r.Events[e]
		event.Costs = slices.Concat(event.Repeats...)
		for i := range event.Costs {
			event.Costs[i].Value *= share
		}
		slices.SortStableFunc(event.Code, byAddress)
		event.Code = sumNeighbours(event.Code, func(x, y Instruction) bool { return byAddress(x, y) == 0 },
			func(sum *Instruction, x Instruction) { sum.Add(x.Amount) })
		for i := range event.Code {
			event.Code[i].Value *= share
		}
		event.Total.Value, event.Filtered.Value = share*event.Total.Value, share*event.Filtered.Value
	}
	r.moveCosts(indices[NodeID](len(r.Nodes)), len(r.Nodes))
	for _, scope := range r.Scopes {
		for i := range scope.Versions {
			scope.Versions[i].Share = 0
		}
	}
	r.weighVersions()
	return nil
}

func (r *Result) addRepeat(repeat *Result) error {
	events := make([]Event, len(r.Events))
	for e, event := range r.Events {
		i := slices.Index(repeat.EventNames(), event.Name)
		if i < 0 || repeat.Events[i].Unit != event.Unit {
			return fmt.Errorf("it did not measure %s", event.Name)
		}
		events[e] = repeat.Events[i]
	}
	repeat.Events = events
	threadOf, err := r.threadsFor(repeat.Threads)
	if err != nil {
		return err
	}
	g, moduleOf := r.newGrafter(repeat)
	if module := g.otherBuild(moduleOf); module != nil {
		return fmt.Errorf("it has another build of %s", module.Name)
	}
	clear(g.rebuilt)
	g.graft()
	for e, from := range repeat.Events {
		event := &r.Events[e]
		for i := range from.Costs {
			from.Costs[i].Thread = threadOf[from.Costs[i].Thread]
		}
		for _, instruction := range from.Code {
			instruction.Module, instruction.Scope = moduleOf[instruction.Module], g.scopeOf[instruction.Scope]
			event.Code = append(event.Code, instruction)
		}
		event.Repeats = append(event.Repeats, from.Costs)
		event.Total.Add(from.Total)
		event.Filtered.Add(from.Filtered)
	}
	for _, warning := range repeat.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	return nil
}

// threadsFor pairs the threads of each rank in order, since their IDs differ from run to run.
// Those that the first run lacks count in its last.
func (r *Result) threadsFor(threads []Thread) ([]ThreadID, error) {
	byRank, next := map[int][]ThreadID{}, map[int]int{}
	for id, thread := range r.Threads {
		byRank[thread.Rank] = append(byRank[thread.Rank], ThreadID(id))
	}
	of := make([]ThreadID, len(threads))
	for i, thread := range threads {
		ids := byRank[thread.Rank]
		if len(ids) == 0 {
			return nil, errors.New("it has other ranks")
		}
		of[i] = ids[min(next[thread.Rank], len(ids)-1)]
		next[thread.Rank]++
	}
	if len(next) != len(byRank) {
		return nil, errors.New("it has fewer ranks")
	}
	return of, nil
}

// Period returns what one sample adds to the event's costs, or 0 if it is not sampled.
func (e *Event) Period() float64 {
	if e.Sampled {
		return e.Total.Value / float64(max(1, e.Total.Samples))
	}
	// hpcrun samples these, and stores no counts. Most of a tree's costs are a few samples, so the
	// lowest tenth are one each; if they are more, the period is too high and intervals only too wide.
	if !hasPrefix(e.Name, []string{"CPUTIME", "REALTIME", "PAPI_", "perf::", "cycles", "instructions"}) || len(e.Costs) == 0 {
		return 0
	}
	values := make([]float64, len(e.Costs))
	for i, c := range e.Costs {
		values[i] = c.Value
	}
	slices.Sort(values)
	return max(0, values[len(values)/10])
}
