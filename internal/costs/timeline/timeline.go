// Package timeline says which loop or wait held each interval of a run, for each rank or thread.
//
// It replays the samples and keeps none, so its memory follows the intervals shown.
package timeline

import (
	"time"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// An Axis cuts a run's time into equal intervals. The window from Edge(i) to
// Edge(j) has exactly the samples of the intervals from i up to j.
type Axis struct {
	Start, Step time.Duration
	Count       int
}

// NewAxis returns the finest axis of at most limit intervals whose step is 1, 2
// or 5 times a power of ten. The result must have Times.
func NewAxis(r *attribute.Result, limit int) Axis {
	start, length := r.Times.From, r.Times.To-r.Times.From
	for power := time.Microsecond; ; power *= 10 {
		for _, step := range []time.Duration{power, 2 * power, 5 * power} {
			if count := (length + step - 1) / step; count <= time.Duration(limit) || power > 1e17 {
				return Axis{start, step, int(count)}
			}
		}
	}
}

// Interval returns the interval that holds a tick's time.
func (a Axis) Interval(t time.Duration) int { return min(int((t-a.Start)/a.Step), a.Count-1) }

// Edge returns the start of an interval.
func (a Axis) Edge(interval int) time.Duration { return a.Start + time.Duration(interval)*a.Step }

// Supported lowers a number of intervals to what the samples can fill. Finer
// intervals would be empty by chance, and look like idle time.
func Supported(r *attribute.Result, limit int) (int, error) {
	const ticksPerInterval = 2
	ticks, most := make([]int, len(r.Threads)), 0
	err := r.Ticks(func(t attribute.Tick) {
		if t.Event == 0 {
			ticks[t.Thread]++
			most = max(most, ticks[t.Thread])
		}
	})
	return max(1, min(limit, most/ticksPerInterval)), err
}

// A Timeline is of a result's first event.
type Timeline struct {
	Axis
	Activities *table.Table // the loops and waits, by falling cost
	Members    attribute.Members
	Cells      [][]Cell // by member and interval
}

// A Cell is one interval of one rank or thread.
type Cell struct {
	// Activity is the row that held it, or NoActivity if there is no sample. That is
	// the costliest wait if waits took half of the cost, and otherwise the costliest work.
	Activity     int32
	Value, Total float64 // of that row, and of all
}

// NoActivity stands for an interval without samples.
const NoActivity = -1

// Build needs a result with Times and an Origin.
func Build(r *attribute.Result, axis Axis) (*Timeline, error) {
	t := &Timeline{Axis: axis, Members: r.Members()}
	var rowOf []int32
	t.Activities, rowOf = table.Activities(r)
	open := make([]openInterval, len(t.Members.Names))
	t.Cells = make([][]Cell, len(open))
	for member := range t.Cells {
		t.Cells[member] = make([]Cell, axis.Count)
		for i := range t.Cells[member] {
			t.Cells[member][i].Activity = NoActivity
		}
	}
	err := r.Ticks(func(tick attribute.Tick) {
		member := t.Members.Of[tick.Thread]
		if tick.Event != 0 || member == attribute.NoMember || rowOf[tick.Node] < 0 {
			return
		}
		// A member's ticks come in order of time.
		if interval := axis.Interval(tick.Time); interval != open[member].interval {
			t.settle(member, &open[member])
			open[member].interval = interval
		}
		open[member].add(rowOf[tick.Node], tick.Value)
	})
	for member := range open {
		t.settle(int32(member), &open[member])
	}
	return t, err
}

// An openInterval sums the costs of a member's latest interval.
type openInterval struct {
	interval int
	rows     []int32 // in order of first tick, so that sums do not depend on a map's order
	values   map[int32]float64
}

func (o *openInterval) add(row int32, value float64) {
	if o.values == nil {
		o.values = map[int32]float64{}
	}
	if _, known := o.values[row]; !known {
		o.rows = append(o.rows, row)
	}
	o.values[row] += value
}

// settle turns an open interval into its cell, and empties it.
func (t *Timeline) settle(member int32, o *openInterval) {
	if len(o.rows) == 0 {
		return
	}
	work, wait := Cell{Activity: NoActivity}, Cell{Activity: NoActivity}
	for _, row := range o.rows {
		best, value := &work, o.values[row]
		if t.IsWait(row) {
			best = &wait
		}
		if best.Total += value; best.Activity == NoActivity || value > best.Value || value == best.Value && row < best.Activity {
			best.Activity, best.Value = row, value
		}
	}
	held := work
	if work.Activity == NoActivity || wait.Activity != NoActivity && wait.Total >= work.Total {
		held = wait
	}
	held.Total = work.Total + wait.Total
	t.Cells[member][o.interval], o.rows = held, o.rows[:0]
	clear(o.values)
}

// IsWait reports whether an activity is time in a runtime or asleep.
func (t *Timeline) IsWait(activity int32) bool {
	return t.Activities.Rows[activity].Class == table.OfRuntime
}
