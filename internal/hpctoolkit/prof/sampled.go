package prof

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// The names under which hpcrun has time, and Hatchet looks for it.
const (
	cpuTime    = "CPUTIME (sec)"
	realTime   = "REALTIME (sec)"
	v8Ticks    = "REALTIME (ticks)"
	cycles     = "cycles"
	alsoCycles = "perf::cycles" // hpcrun's other name, which Hatchet does not take for time
)

// sampled leads from the threads of any other profile to the database.
type sampled struct {
	costs [][]database.Cost // by thread
	*tracer
}

// addSampled adds the metrics and threads of the cost tree itself.
func (t *tree) addSampled(all *profile.Profile, withTraces bool) (func() database.ThreadReader, error) {
	threadOf := t.addSampledThreads()
	s := &sampled{costs: make([][]database.Cost, len(t.Threads))}
	names, timeEvent := metricNames(t.r.Events)
	t.Measured = make([][]database.ContextID, len(t.r.Events))
	for e, event := range t.r.Events {
		t.Metrics = append(t.Metrics, database.Metric{Name: names[e], Description: event.Name, Inclusive: true, Exclusive: true})
		for _, cost := range event.Costs {
			if event.Unit.IsTime() {
				cost.Value = event.Unit.Convert(cost.Value, profile.Seconds)
			}
			at, thread := t.places[cost.Node], threadOf[cost.Thread]
			s.costs[thread] = append(s.costs[thread], database.Cost{Context: at.context, Metric: database.MetricID(e), Value: cost.Value, Below: at.below})
			t.Measured[e] = append(t.Measured[e], at.context)
		}
	}
	var err error
	if withTraces && t.r.Times != nil {
		s.tracer = newTracer(len(t.Threads), startOfRun(all.Traces))
		err = t.r.Ticks(func(tick attribute.Tick) {
			if tick.Event == timeEvent {
				s.add(threadOf[tick.Thread], tick.Time, t.places[tick.Node].context)
				t.HasTraces = true
			}
		})
	}
	return func() database.ThreadReader { return s }, err
}

func (s *sampled) Costs(thread int) ([]database.Cost, error) { return s.costs[thread], nil }

// addSampledThreads numbers the threads that have a cost from 0 in each rank, and returns the
// database's thread for each of the result's. Where there are no ranks, each process stands for one.
func (t *tree) addSampledThreads() (threadOf []int) {
	threads := t.r.Threads
	busy := make([]bool, len(threads))
	for _, event := range t.r.Events {
		for _, cost := range event.Costs {
			busy[cost.Thread] = true
		}
	}
	logical := func(kind hpcrun.Kind, n int) database.Identifier {
		return database.Identifier{Kind: uint8(kind), Logical: uint32(n), Physical: uint64(n)}
	}
	t.KindNames, threadOf = kindNames[:], make([]int, len(threads))
	var last *attribute.Thread
	rank, number := -1, 0
	for i := range threads {
		if !busy[i] {
			continue
		}
		thread := &threads[i]
		if last == nil || thread.Rank != last.Rank || thread.PID != last.PID || thread.TID != last.TID { // and not just its name
			if number++; last == nil || thread.Rank != last.Rank || thread.Rank == profile.Unknown && thread.PID != last.PID {
				rank, number = max(thread.Rank, rank+1), 0
			}
			t.Threads = append(t.Threads, []database.Identifier{logical(hpcrun.Rank, rank), logical(hpcrun.Thread, number)})
		}
		threadOf[i], last = len(t.Threads)-1, thread
	}
	return threadOf
}

// metricNames names the events as HPCToolkit would, and says which one stands for time, or else is first.
func metricNames(events []attribute.Event) (names []string, timeEvent int) {
	for _, event := range events {
		names = append(names, event.Name)
	}
	find := func(isTime bool, stems ...string) int {
		candidates := make([]string, len(events))
		for e, event := range events {
			if event.Unit.IsTime() == isTime {
				candidates[e] = event.Name
			}
		}
		for _, stem := range stems {
			if e := attribute.FindEvent(candidates, stem); e >= 0 {
				return e
			}
		}
		return -1
	}
	cpu, wall, cycle := find(true, "cpu-clock", "task-clock", "cpu"), find(true, "wall"), find(false, cycles, "cpu-cycles")
	for e, event := range events {
		switch {
		case event.Unit.IsTime():
			names[e] += " (sec)"
		case event.Unit == profile.Bytes:
			names[e] += " (B)"
		}
	}
	timeEvent, name := 0, names[0]
	switch {
	case cpu >= 0:
		timeEvent, name = cpu, cpuTime
	case wall >= 0:
		timeEvent, name = wall, realTime
	case cycle >= 0:
		timeEvent, name = cycle, cycles
	case name == "ticks":
		name = v8Ticks
	}
	if other := slices.Index(names, cycles); other >= 0 {
		names[other] = alsoCycles
	}
	names[timeEvent] = name
	return names, timeEvent
}

// startOfRun returns its date in nanoseconds, or else the time on the clock of the first recording.
func startOfRun(traces []profile.Trace) int64 {
	start := func(t profile.Trace) int64 {
		if t.Clock.Epoch.IsZero() {
			return int64(t.Clock.Start)
		}
		return t.Clock.Epoch.UnixNano() + int64(t.Clock.Start)
	}
	return start(slices.MinFunc(traces, func(a, b profile.Trace) int { return cmp.Compare(start(a), start(b)) }))
}
