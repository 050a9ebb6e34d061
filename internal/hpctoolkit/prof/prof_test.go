package prof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/costs/pipeline"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database/databasetest"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/merge"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

var nearly = cmpopts.EquateApprox(1e-9, 0)

// newMaker sees none of this machine's libraries, and finds /demo among the fixtures.
func newMaker(t *testing.T, structures ...string) *Maker {
	finder := &modules.Finder{Structures: structures, Options: banal.Options{SymFS: t.TempDir(),
		ReplacePaths: []banal.Replacement{{Old: "/demo", New: testenv.Fixture("heat")}}}}
	t.Cleanup(func() { _ = finder.Close() })
	return &Maker{Steps: pipeline.Pipeline{Finder: finder}, Statistics: database.Statistics{Sum: true}, Say: func(message string) { t.Log(message) }}
}

func write(t *testing.T, m *Maker, profiles ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "database")
	if err := m.Write(t.Context(), profiles, Destination{Path: dir}); err != nil {
		t.Fatal(err)
	}
	return dir
}

// sums returns a metric's summed values in one scope, by path.
func sums(db *databasetest.Database, metric, scope string) map[string]float64 {
	byPath := map[string]float64{}
	for k, value := range db.Values {
		if k.Thread == "sum $$" && k.Metric == metric && k.Scope == scope {
			byPath[k.Path] = value
		}
	}
	return byPath
}

func measurements(t *testing.T, threads ...*hpcruntest.Builder) string {
	dir := t.TempDir()
	for _, thread := range threads {
		if err := thread.WriteIn(dir); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

var mainBase, threadBase = hpcruntest.At(hpcrun.MainBase), hpcruntest.At(hpcrun.ThreadBase)

func inGone(address uint64) hpcruntest.Frame { return hpcruntest.Frame{Module: "/gone", Addr: address} }

func TestEveryValueIsThatOfHpcprof(t *testing.T) {
	want, err := os.ReadFile(testenv.Fixture("heat", "hpcprof-values.txt"))
	if err != nil {
		t.Fatal(err)
	}
	m := newMaker(t, testenv.Fixture("heat", "heat.hpcstruct"))
	if diff := gocmp.Diff(string(want), databasetest.Read(t, write(t, m, testenv.Fixture("heat", "heat.m"))).String()); diff != "" {
		t.Error(diff)
	}
}

func TestStacksStartAtTheEntryPointsOfHpcprof(t *testing.T) {
	thread := hpcruntest.New(0, 0, "n").
		Add(1, mainBase, inGone(0x10), inGone(0x20)).
		Add(2, threadBase, hpcruntest.At("OMP Idle")).
		Add(4, hpcruntest.At(hpcrun.Partial), inGone(0x20)).
		Add(8, inGone(0x30)).
		Add(16, mainBase, hpcruntest.At(hpcrun.Unnormalized)).
		Add(32, mainBase, hpcruntest.At("Whatever")).
		Add(64, hpcruntest.At(hpcrun.NoActivity))
	db := databasetest.Read(t, write(t, newMaker(t), measurements(t, thread)))
	want := map[string]float64{
		"main thread;gone+0x10;gone+0x20": 1, "application thread;call <omp idle>": 2, "unknown entry;gone+0x20": 4,
		"unknown entry;gone+0x30": 8, "main thread;call ?": 16, "main thread;call Whatever": 32, "": 64,
	}
	if diff := gocmp.Diff(want, sums(db, "n", "function")); diff != "" {
		t.Error(diff)
	}
}

func TestTracesAreSortedAndIdleIsNoContext(t *testing.T) {
	thread := hpcruntest.New(0, 0, "n").Add(1, mainBase, inGone(0x10)).Add(0, mainBase, inGone(0x20)).Add(0, hpcruntest.At(hpcrun.NoActivity))
	id := func(value int) uint32 { return thread.Nodes[thread.Values[value].Node].ID }
	trace := hpcrun.TraceBytes([]hpcrun.TraceRecord{{Time: 30, NodeID: id(2)}, {Time: 10, NodeID: id(0)}, {Time: 20, NodeID: id(1)}, {Time: 40, NodeID: 999}})
	thread.Values = thread.Values[:1]
	dir := measurements(t, thread)
	paths, _ := hpcrun.Profiles(dir)
	if err := os.WriteFile(hpcrun.TracePath(paths[0]), trace, 0o666); err != nil {
		t.Fatal(err)
	}
	m := newMaker(t)
	want := map[string][]databasetest.Point{"THREAD 0": {{Time: 10, Path: "main thread;gone+0x10"}, {Time: 20, Path: "main thread;gone+0x20"}, {Time: 30}}}
	if diff := gocmp.Diff(want, databasetest.Read(t, write(t, m, dir)).Traces); diff != "" {
		t.Error(diff)
	}
	if m.NoTraces = true; databasetest.Read(t, write(t, m, dir)).Traces != nil {
		t.Error("NoTraces left the traces in")
	}
}

func TestHostsAndCoresAreNumberedDensely(t *testing.T) {
	var threads []*hpcruntest.Builder
	for rank, place := range [][2]uint64{{700, 12}, {300, 12}, {700, 5}} {
		thread := hpcruntest.New(rank, 0, "n").Add(1, mainBase, inGone(0x10))
		thread.Identifiers = []hpcrun.Identifier{{Kind: hpcrun.Host, Numbering: hpcrun.CountedInRun, Physical: place[0]},
			{Kind: hpcrun.Core, Numbering: hpcrun.CountedInParent, Physical: place[1]}}
		threads = append(threads, thread)
	}
	want := []string{"NODE 0 CORE 0", "NODE 1 CORE 0", "NODE 0 CORE 1"}
	if diff := gocmp.Diff(want, databasetest.Read(t, write(t, newMaker(t), measurements(t, threads...))).Threads); diff != "" {
		t.Error(diff)
	}
}

func TestRunsOfOneProgramShareTheirContexts(t *testing.T) {
	structure, err := os.ReadFile(testenv.Fixture("heat", "heat.hpcstruct"))
	if err != nil {
		t.Fatal(err)
	}
	var runs []string
	for _, metric := range []string{"a", "b"} {
		dir := measurements(t, hpcruntest.New(0, 0, metric).Add(1, mainBase, inGone(0x10), hpcruntest.Frame{Module: "/demo/heat", Addr: 0x13e0}))
		if err := os.CopyFS(dir, fstest.MapFS{"structs/heat.hpcstruct": {Data: structure}}); err != nil {
			t.Fatal(err)
		}
		runs = append(runs, dir)
	}
	one, both := databasetest.Read(t, write(t, newMaker(t), runs[0])), databasetest.Read(t, write(t, newMaker(t), runs...))
	if both.Contexts != one.Contexts || len(both.Threads) != 2 || len(both.Metrics) != 2 {
		t.Errorf("%d contexts for %d, threads %v, metrics %v", both.Contexts, one.Contexts, both.Threads, both.Metrics)
	}
}

func TestTheTopLevelOfAScriptIsALineThatIsCalled(t *testing.T) {
	const table = "logical/python.00000001"
	record := func(id byte, function string) string {
		return fmt.Sprintf("\x00\x00\x00%c\x00\x00\x00%c%s\x00\x00\x00\x00\x04a.py\x00\x00\x00\x01", id, len(function), function)
	}
	dir := measurements(t, hpcruntest.New(0, 0, "n").Add(1, mainBase, hpcruntest.Frame{Module: table, Addr: 1<<32 | 7}, hpcruntest.Frame{Module: table, Addr: 2<<32 | 3}))
	if err := os.CopyFS(dir, fstest.MapFS{table: {Data: []byte("HPCLOGICAL" + record(1, "") + record(2, "f"))}}); err != nil {
		t.Fatal(err)
	}
	want := map[string]float64{"main thread;line a.py:7;call f;line a.py:3": 1}
	if diff := gocmp.Diff(want, sums(databasetest.Read(t, write(t, newMaker(t), dir)), "n", "point")); diff != "" {
		t.Error(diff)
	}
}

func TestFormulasAreLeftToTheViewer(t *testing.T) {
	thread := hpcruntest.New(0, 0, "n").Add(1, mainBase, inGone(0x10))
	thread.Metrics = append(thread.Metrics, hpcrun.Metric{Name: "half", Formula: "#0/2", Flags: hpcrun.FloatFlags()},
		hpcrun.Metric{Name: "broken", Formula: "#7", Flags: hpcrun.FloatFlags()})
	dir := write(t, newMaker(t), measurements(t, thread))
	taxonomy, _ := os.ReadFile(filepath.Join(dir, "metrics", "default.yaml"))
	if text := string(taxonomy); !strings.Contains(text, `standard: {"/": [*metric0-summary0-execution, 2]}`) || strings.Contains(text, "broken") {
		t.Errorf("the taxonomy is:\n%s", text)
	}
	if got := databasetest.Read(t, dir).Metrics; !slices.Equal(got, []string{"n"}) {
		t.Errorf("the metrics are %v", got)
	}
}

// gpuStructure has functions of 0x100 bytes from 0x100 on. Each makes its calls at 0x10, 0x20 and so on, from lines 1, 2 and so on.
func gpuStructure(t *testing.T, names string, calls map[byte]string) string {
	var text strings.Builder
	text.WriteString(`<HPCToolkitStructure i="0" version="4.7" n=""><LM i="1" n="gpubins/a.gpubin" has-calls="1" v="{}"><F i="2" n="a.cu">`)
	for i, name := range []byte(names) {
		entry := 0x100 * (i + 1)
		fmt.Fprintf(&text, `<P i="3" n="%c" l="1" v="{[%#x-%#x)}"><S i="4" l="9" v="{[%#[2]x-%#[4]x)}"/>`, name, entry, entry+1, entry+0x10)
		for n, callee := range []byte(calls[name]) {
			site := entry + 0x10*(n+1)
			fmt.Fprintf(&text, `<C i="5" l="%d" v="{[%#x-%#x)}" t="%#x"/>`, n+1, site, site+0x10, 0x100*(strings.IndexByte(names, callee)+1))
		}
		text.WriteString("</P>\n")
	}
	path := filepath.Join(t.TempDir(), "a.hpcstruct")
	if err := os.WriteFile(path, []byte(text.String()+"</F></LM></HPCToolkitStructure>"), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestGPUSamplesAreSharedAmongTheirCallers(t *testing.T) {
	const launch = "main thread;call <gpu kernel>;"
	for name, c := range map[string]struct {
		calls   map[byte]string
		samples map[uint64]float64
		want    map[string]float64 // exclusive, of the functions but k
	}{
		"by the samples at the calls": {map[byte]string{'k': "aa"}, map[uint64]float64{0x110: 1, 0x120: 3, 0x200: 8},
			map[string]float64{"call k;line a.cu:1;call a": 2, "call k;line a.cu:2;call a": 6}},
		"evenly without them": {map[byte]string{'k': "ab", 'a': "b"}, map[uint64]float64{0x300: 8},
			map[string]float64{"call k;line a.cu:1;call a;line a.cu:1;call b": 4, "call k;line a.cu:2;call b": 4}},
		"not with a kernel that was not launched": {map[byte]string{'k': "b", 'a': "b"}, map[uint64]float64{0x300: 8},
			map[string]float64{"call k;line a.cu:1;call b": 8}},
		"one level of recursion": {map[byte]string{'k': "a", 'a': "ab", 'b': "a"}, map[uint64]float64{0x200: 2, 0x300: 8},
			map[string]float64{"call k;line a.cu:1;call a": 2, "call k;line a.cu:1;call b": 8}},
		"recursion that is entered at its second member": {map[byte]string{'k': "b", 'a': "b", 'b': "a"}, map[uint64]float64{0x200: 2, 0x300: 8},
			map[string]float64{"call k;line a.cu:1;call a": 2, "call k;line a.cu:1;call b": 8}},
		"none is lost without a known call": {nil, map[uint64]float64{0x200: 2, 0x900: 8},
			map[string]float64{"call a": 2, "call ?;a.gpubin+0x900": 8}},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(address uint64, flat bool) []hpcruntest.Frame {
				return []hpcruntest.Frame{mainBase, hpcruntest.At(hpcrun.GPUKernel), {Module: "gpubins/a.gpubin", Addr: address, Flat: flat}}
			}
			thread := hpcruntest.New(0, 0, "GINS").Add(1, at(0x100, false)...)
			thread.Metrics = append(thread.Metrics, hpcrun.Metric{Name: "GKER:COUNT", Flags: hpcrun.FloatFlags(), Period: 1})
			thread.Values[0].Metric = 1
			for _, address := range slices.Sorted(maps.Keys(c.samples)) {
				thread.Add(c.samples[address], at(address, true)...)
			}
			got := map[string]float64{}
			for path, value := range sums(databasetest.Read(t, write(t, newMaker(t, gpuStructure(t, "kab", c.calls)), measurements(t, thread))), "GINS", "function") {
				if last := path[strings.LastIndex(path, ";")+1:]; last != "call k" && !strings.HasPrefix(last, "line") {
					got[strings.TrimPrefix(path, launch)] = value
				}
			}
			if diff := gocmp.Diff(c.want, got, nearly); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func sameBytes(t *testing.T, a, b string) {
	t.Helper()
	for _, name := range []string{"meta.db", "profile.db", "cct.db", "trace.db", "metrics/default.yaml"} {
		x, _ := os.ReadFile(filepath.Join(a, name))
		if y, _ := os.ReadFile(filepath.Join(b, name)); !slices.Equal(x, y) {
			t.Errorf("%s differs", name)
		}
	}
}

func TestRanksTogetherWriteTheBytesOfOneProcess(t *testing.T) {
	replicated := t.TempDir()
	if err := hpcruntest.Replicate(replicated, testenv.Fixture("heat", "heat.m"), 10, nil); err != nil {
		t.Fatal(err)
	}
	recordings := []string{testenv.Fixture("report", "before", "app.data"), testenv.Fixture("report", "after", "app.data")}
	for _, profiles := range [][]string{{replicated}, recordings} {
		const ranks = 3
		to := Destination{Path: filepath.Join(t.TempDir(), "database")}
		var group sync.WaitGroup
		for rank := range ranks {
			m := newMaker(t)
			group.Go(func() {
				if err := m.WriteTogether(context.Background(), profiles, merge.Shard{Index: rank, Count: ranks}, to.Path, func() (Destination, error) { return to, nil }); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		sameBytes(t, write(t, newMaker(t), profiles...), to.Path)
		if left, _ := os.ReadDir(filepath.Dir(to.Path)); len(left) != 1 {
			t.Errorf("beside the database lie %v", left)
		}
	}
}

func TestARecordingHasTheTotalsOfReportUnderTheMainThread(t *testing.T) {
	profiles := []string{testenv.Fixture("report", "before", "app.data"), testenv.Fixture("report", "after", "app.data")}
	m := newMaker(t)
	db := databasetest.Read(t, write(t, m, profiles...))
	m.Steps.Attribution.Own, _ = nest.NewOwn(nil)
	report, err := m.Steps.Run(t.Context(), profiles, nil)
	if err != nil {
		t.Fatal(err)
	}
	total := report.Events[0].Total
	if got := sums(db, cpuTime, "execution")["main thread"]; math.Abs(got-total.Value/1e9) > 1e-9 {
		t.Errorf("the main thread has %v s, and report %v ns", got, total.Value)
	}
	if want := []string{"RANK 0 THREAD 0", "RANK 1 THREAD 0"}; !slices.Equal(db.Threads, want) {
		t.Errorf("the threads are %v", db.Threads)
	}
	running := 0
	for _, trace := range db.Traces {
		if !slices.IsSortedFunc(trace, func(a, b databasetest.Point) int { return cmp.Compare(a.Time, b.Time) }) || trace[len(trace)-1].Path != "" {
			t.Error("a trace is out of order, or never ends")
		}
		running += len(slices.DeleteFunc(trace, func(p databasetest.Point) bool { return p.Path == "" }))
	}
	if int64(running) != total.Samples {
		t.Errorf("the traces have %d samples of %d", running, total.Samples)
	}
}

func TestAThreadIsIdleInLongGaps(t *testing.T) {
	tracer := newTracer(1, 1000)
	for at := range 2 * pointsPerPiece {
		tracer.add(0, time.Duration(10*at), 1)
	}
	tracer.add(0, 9000, 2)
	trace, err := tracer.Trace(0)
	const last = 1000 + 10*(2*pointsPerPiece-1)
	want := []database.TracePoint{{Time: last, Context: 1}, {Time: last + 10}, {Time: 10000, Context: 2}, {Time: 10010}}
	if err != nil || !slices.Equal(trace[2*pointsPerPiece-1:], want) {
		t.Errorf("the trace ends in %v: %v", trace[2*pointsPerPiece-1:], err)
	}
}

func TestOneEventHasANameThatHatchetTakesForTime(t *testing.T) {
	ns := func(name string) attribute.Event { return attribute.Event{Name: name, Unit: profile.Nanoseconds} }
	for want, events := range map[string][]attribute.Event{
		"page-faults,CPUTIME (sec)":         {{Name: "page-faults"}, ns("cpu-clock:u")},
		"CPUTIME (sec),task-clock (sec)":    {ns("cpu-clock"), ns("task-clock")},
		"perf::cycles,CPUTIME (sec)":        {{Name: "cycles"}, ns("task-clock")},
		"cycles,instructions:u":             {{Name: "cpu/cycles/u"}, {Name: "instructions:u"}},
		"cycles:k,cycles":                   {{Name: "cycles:k"}, {Name: "cycles"}},
		"REALTIME (ticks)":                  {{Name: "ticks"}},
		"cpu-clock:u_samples,CPUTIME (sec)": {{Name: "cpu-clock:u_samples"}, ns("cpu-clock:u")},
		"samples,REALTIME (sec)":            {{Name: "samples"}, ns("wall")},
		"alloc_space (B),cpu":               {{Name: "alloc_space", Unit: profile.Bytes}, {Name: "cpu"}},
	} {
		if names, _ := metricNames(events); strings.Join(names, ",") != want {
			t.Errorf("got %q, want %s", names, want)
		}
	}
}

func TestDefaultNamesAreThoseOfHpcprof(t *testing.T) {
	for profiles, want := range map[string]string{
		"hpctoolkit-app-measurements/":       "hpctoolkit-app-database",
		"runs/hpctoolkit-a-measurements-123": "runs/hpctoolkit-a-database-123",
		"hpctoolkit-measurements":            "hpctoolkit-database",
		"hpctoolkit-a-measurements-old":      "hpctoolkit-a-measurements-old-database",
		"runs/perf.data":                     "runs/perf.data-database",
		"a.m b.m":                            "hpctoolkit-database",
	} {
		if got := DefaultName(strings.Fields(profiles)); got != want {
			t.Errorf("%s: got %s, want %s", profiles, got, want)
		}
	}
}
