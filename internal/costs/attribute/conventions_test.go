package attribute_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/merge"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func collect(t *testing.T, paths ...string) *profile.Profile {
	t.Helper()
	p, err := merge.Collector{}.Collect(t.Context(), paths)
	must(t, err)
	return p
}

func wantOwn(t *testing.T, r *attribute.Result, event int, want map[string]float64) {
	t.Helper()
	if diff := cmp.Diff(want, byPath(r, r.Own(&r.Events[event]))); diff != "" {
		t.Errorf("%s (-want +got):\n%s", r.Events[event].Name, diff)
	}
}

// named makes a profile of stacks such as "main;solve".
func named(costs map[string]float64) *profile.Profile {
	b := profile.NewBuilder("test", profile.Pprof)
	for stack, cost := range costs {
		node := profile.Root
		for name := range strings.SplitSeq(stack, ";") {
			node = b.Child(node, b.Named(profile.NoModule, name))
		}
		b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: node, Event: b.Event(profile.Event{Name: "n"}), Value: cost})
	}
	return b.Profile()
}

func TestDroppedFramesAreChargedToTheirCallers(t *testing.T) {
	p := named(map[string]float64{"main;parse;malloc;sbrk": 1, "main;parse;_Znwm": 2, "malloc;hook": 4, "main;malloc_pool": 8, "main;my_malloc": 16})
	p.DropFrames, p.KeepFrames = "malloc.*|operator new", ".*_pool"
	wantOwn(t, build(t, p, attribute.Options{}), 0, map[string]float64{"main;parse": 3, "malloc;hook": 4, "main;malloc_pool": 8, "main;my_malloc": 16})
}

func TestFramesAreDroppedByTheirNamesInTheBinary(t *testing.T) {
	o := attribute.Options{Events: []string{"cpu-clock"}}
	p := read(t, "report", "before", "app.data")
	p.DropFrames = "norm|blend" // the first is inlined
	r := build(t, p, o)
	own := byPath(r, r.Own(&r.Events[0]))
	if atCall, atInline := ending(own, "main;loop at app.c:21;app.c:22"), ending(own, "total;app.c:15"); atCall != 1622e6 || atInline != 64e6 {
		t.Errorf("the calling lines have %v and %v in %v", atCall, atInline, own)
	}
}

func TestSharesOfADifferenceAreOfGainsAndLosses(t *testing.T) {
	e := build(t, named(map[string]float64{"main;a": -5, "main;b": 6}), attribute.Options{}).Events[0]
	if e.Total.Value != 1 || e.Whole() != 11 {
		t.Errorf("the total is %v, and the whole %v", e.Total.Value, e.Whole())
	}
}

func TestLogicalFramesOfAllRanksAreOne(t *testing.T) {
	const table = "HPCLOGICAL" +
		"\x00\x00\x00\x01" + "\x00\x00\x00\x00" + "\x00" + "\x00\x00\x00\x04a.py" + "\x00\x00\x00\x00" +
		"\x00\x00\x00\x02" + "\x00\x00\x00\x08_Z4axpyi" + "\x01" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "logical"), 0o777))
	for rank, name := range []string{"logical/python.6b8b4567", "logical/python.327b23c6"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(table), 0o666))
		must(t, hpcruntest.New(rank, 0, "N").Add(1, hpcruntest.At(hpcrun.MainBase),
			hpcruntest.Frame{Module: name, Addr: 1<<32 | 20}, hpcruntest.Frame{Module: name, Addr: 2 << 32}).WriteIn(dir))
	}
	r := build(t, collect(t, dir), attribute.Options{})
	wantOwn(t, r, 0, map[string]float64{"<program root>;<top level of a.py>;axpy": 2})
	if last := r.Nodes[len(r.Nodes)-1]; len(r.Nodes) != 4 || r.Title(last.Site) != "a.py:20" {
		t.Errorf("the nodes are %v", r.Nodes)
	}
}

func TestFormulas(t *testing.T) {
	dir, root := t.TempDir(), hpcruntest.At(hpcrun.MainBase)
	b := hpcruntest.New(0, 0, "Allocated").Add(8, root, hpcruntest.At("Leaky   ")).Add(5, root, hpcruntest.At("Tidy    "))
	for _, metric := range [][2]string{{"Freed", ""}, {"Leaked", "#0-#1"}, {"Share", "100*#1/#0"}, {"Broken", "#0-#9"}} {
		b.Metrics = append(b.Metrics, hpcrun.Metric{Name: metric[0], Flags: hpcrun.FloatFlags(), Period: 1, Formula: metric[1]})
	}
	b.Values = append(b.Values, hpcrun.Value{Node: b.Values[1].Node, Metric: 1, Bits: math.Float64bits(5)})
	must(t, b.WriteIn(dir))

	r := build(t, collect(t, dir), attribute.Options{})
	wantOwn(t, r, 2, map[string]float64{"<program root>;<Leaky>": 8})
	if len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "left out Broken") {
		t.Errorf("the warnings are %q", r.Warnings)
	}
	r = build(t, collect(t, dir), attribute.Options{Events: []string{"share"}})
	totals := map[string]float64{r.Events[0].Name: r.Events[0].Total.Value, r.Events[1].Name: r.Events[1].Total.Value}
	if got := r.Formulas[0].Eval(func(event string) float64 { return totals[event] }); got != 500.0/13 {
		t.Errorf("the share is %v of %v", got, totals)
	}
}
