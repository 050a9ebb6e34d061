package timeline

import (
	"cmp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
)

// run has ranks whose millisecond i is spent in the procedure that at(rank, i) names, or in none for "".
func run(t *testing.T, ranks, milliseconds int, window attribute.Window, at func(rank, i int) string) *attribute.Result {
	b := profile.NewStream("test", profile.Perf, profile.Options{Times: new(spool.Spool)})
	app, event := b.Module(profile.Module{Path: "app"}), b.Event(profile.Event{Name: "n"})
	main, stacks := b.Child(profile.Root, b.Named(app, "main")), map[string]profile.NodeID{}
	for rank := range ranks {
		b.SetClock(profile.Clock{Start: 1, Host: "host"}, 0)
		raw := profile.RawSample{Sample: profile.Sample{Context: b.Context(profile.Context{Rank: int32(rank)}), Event: event, Value: 1}}
		for i := range milliseconds {
			name := at(rank, i)
			if stacks[name] == profile.Root {
				stacks[name] = b.Child(main, b.Named(app, name))
			}
			if raw.Node, raw.Time = stacks[name], 1+profile.Time(i)*1e6; name != "" {
				b.Emit(&raw)
			}
		}
		b.EndTrace()
	}
	own, _ := nest.NewOwn(nil)
	r, err := attribute.Build(t.Context(), b.Profile(), attribute.Options{Finder: new(modules.Finder), Own: own, KeepOrigin: true, Window: window})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func drawn(t *testing.T, r *attribute.Result, limit int) string {
	line, err := Build(r, NewAxis(r, limit))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, cells := range line.Cells {
		for _, cell := range cells {
			name := "-"
			if cell.Activity != NoActivity {
				row := line.Activities.Rows[cell.Activity]
				name = cmp.Or(row.Name, r.Title(row.Scope))
			}
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

func TestWhatHoldsAnInterval(t *testing.T) {
	intervals := [][]string{
		{"a", "b", "b", "", ""},
		{"MPI_Wait", "MPI_Wait", "a", "b", "c"}, // the wait is the largest, but most of it is work
		{"MPI_Wait", "MPI_Wait", "MPI_Send", "a", "a"},
		{"", "", "", "", ""},
		{"", "", "", "", "c"},
	}
	at := func(_, i int) string { return intervals[i/5][i%5] }
	if got, want := drawn(t, run(t, 1, 25, attribute.Window{}, at), 5), "b,a,MPI_Wait from main,-,c"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	window := attribute.Window{From: time.Millisecond, To: 6 * time.Millisecond, HasEnd: true}
	if got, want := drawn(t, run(t, 1, 25, window, at), 5), "b,b,-,-,MPI_Wait from main"; got != want {
		t.Errorf("in the window got %s, want %s", got, want)
	}
}

func TestIntervalsAreNoFinerThanTheSamples(t *testing.T) {
	r := run(t, 3, 40, attribute.Window{}, func(int, int) string { return "a" })
	limit, err := Supported(r, 100)
	if axis := NewAxis(r, limit); err != nil || axis != (Axis{0, 2 * time.Millisecond, 20}) {
		t.Errorf("the axis is %+v: %v", axis, err)
	}
}

func TestMemoryFollowsIntervalsAndNotSamples(t *testing.T) {
	const ranks = 1000
	heapOf := func(milliseconds int) int64 {
		r := run(t, ranks, milliseconds, attribute.Window{}, func(rank, i int) string { return []string{"a", "b"}[(rank+2*i/milliseconds)%2] })
		line, err := Build(r, NewAxis(r, 100))
		if err != nil || len(line.Cells) != ranks || line.Cells[0][0].Activity != line.Cells[ranks-1][line.Count-1].Activity {
			t.Fatal(err)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		runtime.KeepAlive(r)
		runtime.KeepAlive(line)
		return int64(stats.HeapAlloc)
	}
	if few, many := heapOf(500), heapOf(2000); many-few > 1<<20 {
		t.Errorf("500,000 samples take %d bytes, and 2,000,000 take %d", few, many)
	}
}
