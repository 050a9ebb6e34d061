package html

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

// Whatever the budget, a range that ends on the grain has its exact cost.
func TestCoarseTimesKeepSums(t *testing.T) {
	const intervals, nodes = 37, 5
	testenv.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(nodes, 300).Draw(t, "budget")
		sums := newTimeSums(budget, 1, intervals, true)
		var byInterval [intervals][nodes]float64
		for _, n := range rapid.SliceOfN(rapid.Int32Range(0, 1<<20), 1, 400).Draw(t, "ticks") {
			key := timeKey{node: nodeID(n % nodes), member: n % 11, interval: n % intervals}
			sums.add(key, attribute.Amount{Value: float64(n)})
			byInterval[key.interval][key.node] += float64(n)
		}
		costs := sums.byEvent()[0]
		if len(costs.Value) > budget {
			t.Fatalf("%d entries are kept", len(costs.Value))
		}
		var got, want [intervals][nodes]float64
		for i, value := range costs.Value {
			got[costs.Interval[i]][costs.Node[i]] += value
		}
		for interval, values := range byInterval {
			for node, value := range values {
				want[interval-interval%int(sums.grain)][node] += value
			}
		}
		if got != want {
			t.Fatalf("with a grain of %d the sums are %v, not %v", sums.grain, got, want)
		}
	})
}

// thousandRanks has a sample of each rank in each millisecond of a second. Within each of
// its four phases the procedures come at random, which is the worst case for a page's size.
func thousandRanks(t testing.TB) *attribute.Result {
	const ranks, milliseconds, phases, procedures = 1000, 1000, 4, 50
	b := profile.NewStream("test", profile.Perf, profile.Options{Times: new(spool.Spool)})
	app, event := b.Module(profile.Module{Path: "app"}), b.Event(profile.Event{Name: "n"})
	var stacks []profile.NodeID
	for i := range phases * procedures {
		stacks = append(stacks, b.Child(profile.Root, b.Named(app, fmt.Sprint("solve", i))))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for rank := range int32(ranks) {
		b.SetClock(profile.Clock{Start: 1, Host: "host"}, 0)
		raw := profile.RawSample{Sample: profile.Sample{Context: b.Context(profile.Context{Rank: rank}), Event: event, Value: 1}}
		for i := range milliseconds {
			raw.Node, raw.Time = stacks[i*phases/milliseconds*procedures+random.IntN(procedures)], 1+profile.Time(i)*1e6
			b.Emit(&raw)
		}
		b.EndTrace()
	}
	r, err := attribute.Build(t.Context(), b.Profile(), attribute.Options{Finder: new(modules.Finder), Own: new(nest.Own), KeepOrigin: true})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func timelineOfAThousandRanks(t *testing.T, b *browsertest.Browser) {
	path, size := writePage(t, newSubject(thousandRanks(t), true), maxNodes)
	if size >= 10_000_000 {
		t.Errorf("the page has %d bytes", size)
	}
	b.Open(path, "#view=timeline&time=0.25,0.5")
	if got, want := b.Text("#timeline-grain"), "1,000 ranks in intervals of 2.00 ms"; got != want {
		t.Errorf("the timeline says %q, not %q", got, want)
	}
	if total, rows := b.Text("#total"), b.Rows(); total != "250 k" || len(rows) == 0 {
		t.Errorf("the second phase has %s in %d rows", total, len(rows))
	}
}

// BenchmarkTimeline times, in the browser, what a reader does with a timeline of 1,000 ranks.
func BenchmarkTimeline(b *testing.B) {
	browser := browsertest.Start(b)
	path, size := writePage(b, newSubject(thousandRanks(b), true), maxNodes)
	var opening, ranging float64
	for b.Loop() {
		browser.Open(path, "#view=timeline")
		opening += browsertest.Eval[float64](browser, `new Promise((done) => requestAnimationFrame(() => done(performance.now())))`)
		ranging += browsertest.Eval[float64](browser, `(async () => {
			const input = document.querySelector("#time-from"), ranges = 20, start = performance.now();
			for (let i = 1; i <= ranges; i++) {
				input.value = i / 25;
				input.dispatchEvent(new Event("change"));
				await new Promise(requestAnimationFrame);
			}
			return (performance.now() - start) / ranges;
		})()`)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/1e6, "MB")
	b.ReportMetric(opening/float64(b.N), "ms-to-open")
	b.ReportMetric(ranging/float64(b.N), "ms/range")
}
