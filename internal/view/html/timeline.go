package html

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/timeline"
)

const (
	maxIntervals = 500       // about as many as a window has room to tell apart
	maxCells     = 1_000_000 // rows times intervals
	// costsPerNode is how many costs in time a page holds for each node that it may have.
	costsPerNode = 2
)

// buildTimeline gives the subject a timeline, if its samples have times.
func (s *subject) buildTimeline() error {
	if s.r.Times == nil || s.r.Origin == nil || len(s.members.Names) == 0 {
		return nil
	}
	intervals, err := timeline.Supported(s.r, min(maxIntervals, maxCells/len(s.members.Names)))
	if err != nil {
		return err
	}
	s.timeline, err = timeline.Build(s.r, timeline.NewAxis(s.r, intervals))
	return err
}

// addTimeline adds the picture, and the costs that a range of it is summed from.
func (e *encoder) addTimeline() error {
	t := e.timeline
	if t == nil {
		return nil
	}
	sums := newTimeSums(costsPerNode*e.limit, len(e.r.Events), t.Count, len(e.members.Names) > 1)
	err := e.r.Ticks(func(tick attribute.Tick) {
		sums.add(timeKey{e.tree.of[tick.Node], int32(tick.Event), e.members.Of[tick.Thread], int32(t.Interval(tick.Time))}, tick.Amount)
	})
	if err != nil {
		return err
	}
	for i, costs := range sums.byEvent() {
		e.data.Events[i].InTime = costs
	}
	d := &timelineData{Start: t.Start.Seconds(), Step: t.Step.Seconds(), Count: t.Count, Grain: sums.grain,
		OneClock: e.r.Times.OneClock, ByProcedure: e.r.Times.ByProcedure, Activities: []activity{}}
	numbers := map[int32]int32{timeline.NoActivity: timeline.NoActivity}
	for _, cells := range t.Cells {
		for _, cell := range cells {
			if _, known := numbers[cell.Activity]; !known {
				numbers[cell.Activity] = int32(len(d.Activities))
				d.Activities = append(d.Activities, e.activity(cell.Activity))
			}
			d.Held = append(d.Held, numbers[cell.Activity])
		}
	}
	e.data.Timeline = d
	return nil
}

func (e *encoder) activity(index int32) activity {
	row := e.timeline.Activities.Rows[index]
	if !e.timeline.IsWait(index) {
		return activity{Scope: e.scope(row.Scope)}
	}
	return activity{Wait: rowTitle(row)}
}

type timeKey struct {
	node                    nodeID
	event, member, interval int32
}

// timeSums sum costs by node and time within a budget of entries. They are kept by member too for as long as
// that fits; then they are kept for all members together, and if need be for several intervals together.
type timeSums struct {
	budget   int
	grain    int32 // how many intervals an entry has
	byMember bool
	values   map[timeKey]float64
	samples  [][]int64 // by event and interval
}

func newTimeSums(budget, events, intervals int, byMember bool) *timeSums {
	s := &timeSums{budget: budget, grain: 1, byMember: byMember, values: map[timeKey]float64{}}
	for range events {
		s.samples = append(s.samples, make([]int64, intervals))
	}
	return s
}

func (s *timeSums) add(key timeKey, amount attribute.Amount) {
	s.samples[key.event][key.interval] += amount.Samples
	s.values[s.coarsen(key)] += amount.Value
	for len(s.values) > s.budget && (s.byMember || int(s.grain) < len(s.samples[0])) {
		if s.byMember {
			s.byMember = false
		} else {
			s.grain *= 2
		}
		old := s.values
		s.values = map[timeKey]float64{}
		for _, key := range sortedKeys(old) { // in a fixed order, as sums of fractions depend on it
			s.values[s.coarsen(key)] += old[key]
		}
	}
}

func (s *timeSums) coarsen(key timeKey) timeKey {
	if key.interval -= key.interval % s.grain; !s.byMember {
		key.member = attribute.NoMember
	}
	return key
}

func sortedKeys(values map[timeKey]float64) []timeKey {
	return slices.SortedFunc(maps.Keys(values), func(a, b timeKey) int {
		return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.event, b.event), cmp.Compare(a.member, b.member), cmp.Compare(a.interval, b.interval))
	})
}

func (s *timeSums) byEvent() []*costsInTime {
	events := make([]*costsInTime, len(s.samples))
	for i := range events {
		events[i] = &costsInTime{Samples: s.samples[i], ByMember: s.byMember, Interval: []int32{}, spread: newSpread()}
	}
	for _, key := range sortedKeys(s.values) {
		c := events[key.event]
		c.add(key.node, key.member, s.values[key])
		c.Interval = append(c.Interval, key.interval)
	}
	return events
}
