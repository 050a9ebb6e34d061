package table

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
)

// sketch attributes lines of "RANK.THREAD SAMPLES FRAME...", outermost frame first.
// A frame is NAME, in the program, or MODULE:NAME; @LINE after it gives the line that it is at.
func sketch(t *testing.T, lines ...string) *attribute.Result {
	b := profile.NewBuilder("test", profile.Perf)
	number := func(s string) int32 { n, _ := strconv.Atoi(s); return int32(n) }
	for _, line := range lines {
		words := strings.Fields(line)
		rank, thread, _ := strings.Cut(words[0], ".")
		sample := profile.Sample{Context: b.Context(profile.Context{Rank: number(rank), PID: 0, TID: number(thread)}),
			Event: b.Event(profile.Event{Name: "n", Counted: true}), Count: int64(number(words[1])), Value: float64(number(words[1]))}
		for _, word := range words[2:] {
			word, at, _ := strings.Cut(word, "@")
			frame := profile.Frame{Kind: profile.Named, Module: b.Module(profile.Module{Path: "app"}), Name: word, File: "/src/app.c", Line: number(at)}
			if module, name, ok := strings.Cut(word, ":"); ok {
				frame.Module, frame.Name, frame.File = b.Module(profile.Module{Path: module}), name, ""
			}
			sample.Node = b.Child(sample.Node, b.Frame(frame))
		}
		if sample.Count > 0 {
			b.Add(sample)
		}
	}
	own, _ := nest.NewOwn(nil)
	r, err := attribute.Build(context.Background(), b.Profile(), attribute.Options{Finder: new(modules.Finder), Own: own, Jobs: 1})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func hotSpot(t *testing.T, r *attribute.Result, name string) Measure {
	t.Helper()
	for _, row := range HotSpots(r, Options{}).Rows {
		if row.Name == name || row.Name == "" && r.Scopes[row.Scope].Name == name {
			return row.Cells[0].Own
		}
	}
	t.Fatalf("there is no row %s", name)
	return Measure{}
}

func TestSpreadIsOverTheThreadsThatTakePart(t *testing.T) {
	workers := []string{"0.0 300 main work", "0.1 300 worker work"}
	for third, want := range map[string]Spread{
		"0.2 0":                                    {300, 300, 300},
		"0.2 1 monitor":                            {300, 300, 300},
		"0.2 300 monitor libc.so.6:__libc_pause":   {300, 300, 300},
		"0.2 300 libopen-pal.so.40:progress":       {300, 300, 300},
		"0.2 90 libopenblas.so:blas_thread_server": {300, 300, 300},
		"0.2 1 libgomp.so.1:barrier":               {0, 200, 300},
		"0.2 30 worker other":                      {0, 200, 300},
	} {
		if got := hotSpot(t, sketch(t, append(workers, third)...), "work").Spread; *got != want {
			t.Errorf("with %s the spread is %v, want %v", third, *got, want)
		}
	}
}

func TestManyShortLivedWorkersTakePart(t *testing.T) {
	lines := []string{"0.0 1000 main work"}
	for thread := range 50 {
		lines = append(lines, "0."+strconv.Itoa(thread+1)+" 5 worker work")
	}
	if r := sketch(t, lines...); r.Helpers() != 0 {
		t.Errorf("%d threads are taken for helpers", r.Helpers())
	}
}

func TestHybridSpreadNamesTheLeastEvenRank(t *testing.T) {
	got := hotSpot(t, sketch(t, "0.0 100 work", "0.1 100 work", "1.0 50 work", "1.1 250 work", "1.2 0"), "work")
	if *got.Spread != (Spread{200, 250, 300}) || *got.Threads != (RankSpread{1, Spread{50, 150, 250}}) {
		t.Errorf("over ranks %v, over threads %v", *got.Spread, *got.Threads)
	}
}

func TestMPITimeIsByCallSiteAndFunction(t *testing.T) {
	r := sketch(t, "0.0 5 main@7 libmpi.so.40:PMPI_Barrier libopen-pal.so.40:progress", "0.0 6 main@8 libmpi.so.40:PMPI_Barrier",
		"0.0 7 main@9 libmpi_mpifh.so.40:ompi_allreduce_f libmpi.so.40:PMPI_Allreduce libc.so.6:memcpy",
		"0.0 8 main@10 libmpi.so.40:ompi_request_wait", "0.0 9 libmpi.so.40:ompi_request_wait")
	for name, want := range map[string]float64{"MPI_Barrier at app.c:7": 5, "MPI_Barrier at app.c:8": 6,
		"MPI_Allreduce at app.c:9": 7, "<MPI runtime> at app.c:10": 8, "<MPI runtime>": 9} {
		if got := hotSpot(t, r, name).Value; got != want {
			t.Errorf("%s has %g, want %g", name, got, want)
		}
	}
}

func TestOwnNodesAddUpToTheirRow(t *testing.T) {
	r := sketch(t, "0.0 5 main@7 libmpi.so.40:PMPI_Barrier libopen-pal.so.40:progress", "0.0 6 main@8", "0.0 7 main@9 work")
	own := r.Own(&r.Events[0])
	for _, row := range HotSpots(r, Options{}).Rows {
		sum := 0.0
		for n := range row.OwnNodes() {
			sum += own[n].Value
		}
		if sum == 0 || sum != row.Cells[0].Own.Value {
			t.Errorf("the nodes of %v sum to %g", row, sum)
		}
	}
}

func TestImbalanceIsJudgedInEachCallingContext(t *testing.T) {
	const region = " libgomp.so.1:GOMP_parallel work"
	for name, c := range map[string]struct {
		lines []string
		want  []Imbalance
	}{
		"turns": {[]string{"0.0 200 main@1 work", "1.0 200 main@2 work"},
			[]Imbalance{{Saving: 200, Contexts: 2, Slowest: "rank 0", SlowestShare: 0.5}}},
		"straggler": {[]string{"0.0 20 main work", "1.0 200 main work", "0.0 180 main libmpi.so:PMPI_Barrier"},
			[]Imbalance{{Saving: 90, Contexts: 1, Slowest: "rank 1", SlowestShare: 1}}},
		"within a rank": {[]string{"0.0 200 main" + region, "0.1 200 main" + region, "1.0 100 main" + region, "1.1 300 main" + region},
			[]Imbalance{{Saving: 100, AmongThreads: 50, Contexts: 1, Slowest: "rank 1", SlowestShare: 1}}},
		"serial": {[]string{"0.0 200 main setup", "0.1 200 libgomp.so.1:wait"},
			[]Imbalance{{Saving: 100, Contexts: 1, Slowest: "thread 0", SlowestShare: 1, Serial: true}}},
		"sampling error":       {[]string{"0.0 103 main@1 work", "1.0 97 main@1 work", "0.0 2 main@2 work", "1.0 2 main@3 work"}, nil},
		"two roots":            {[]string{"0.0 200 main work", "0.1 200 start_thread work"}, nil},
		"other runtime frames": {[]string{"0.0 200 main" + region, "0.1 200 main libgomp.so.1:gomp_thread_start work"}, nil},
	} {
		var got []Imbalance
		for _, row := range Imbalances(sketch(t, c.lines...), Options{}).Rows {
			got = append(got, *row.Imbalance)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
