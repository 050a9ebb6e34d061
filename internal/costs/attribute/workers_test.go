package attribute_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A step is one sample of a thread. Thread 1 is the main one.
type step struct {
	millisecond, thread int
	stack               string
}

// Short names for the frames of the runtimes.
var ompFrames = strings.NewReplacer(
	"FORK", "libgomp.so.1:GOMP_parallel",
	"END", "libgomp.so.1:gomp_team_end",
	"POOL", "libc.so.6:start_thread libgomp.so.1:gomp_thread_start",
	"BARRIER", "libgomp.so.1:gomp_barrier_wait_end",
	"KMPPOOL", "libc.so.6:start_thread libomp.so:__kmp_launch_thread",
)

// threadsProfile makes a profile in which each step costs 1.
func threadsProfile(timed bool, steps ...step) *profile.Profile {
	b := profile.NewStream("test", profile.Perf, profile.Options{Times: new(spool.Spool)})
	const start = profile.Time(time.Hour)
	b.SetClock(profile.Clock{Start: start}, 0)
	for _, s := range steps {
		raw := profile.RawSample{Sample: profile.Sample{Context: b.Context(profile.Context{PID: 1, TID: int32(s.thread)}),
			Event: b.Event(profile.Event{Name: "n"}), Count: 1, Value: 1}}
		for frame := range strings.FieldsSeq(ompFrames.Replace(s.stack)) {
			if address, err := strconv.ParseUint(frame, 0, 64); err == nil {
				heat := b.Module(profile.Module{Path: testenv.Fixture("heat", "heat")})
				raw.Node = b.Child(raw.Node, b.AtAddress(heat, profile.Address(address)))
				continue
			}
			module, name, found := strings.Cut(frame, ":")
			if !found {
				module, name = "app", strings.Replace(frame, "@", " [OpenMP region]", 1)
			}
			raw.Node = b.Child(raw.Node, b.Named(b.Module(profile.Module{Path: module}), name))
		}
		if timed {
			raw.Time = start + profile.Time(s.millisecond)*profile.Time(time.Millisecond)
		}
		b.Emit(&raw)
	}
	p, _ := b.Finish()
	return p
}

func TestWorkersArePlaced(t *testing.T) {
	const underA, underB = "main;a;f;GOMP_parallel;f [OpenMP region]", "main;b;f;GOMP_parallel;f [OpenMP region]"
	const pool = ";start_thread;gomp_thread_start;"
	inA, inB := "main a f FORK f@", "main b f FORK f@"
	for _, c := range []struct {
		name  string
		timed bool
		steps []step
		want  map[string]float64 // of the workers alone
	}{
		{"a region with two callers is divided as it ran", true,
			[]step{{0, 1, inA}, {1, 2, "POOL f@"}, {10, 1, inA}, {11, 2, "POOL f@"}, {19, 2, "POOL f@"}, {20, 1, inB}},
			map[string]float64{underA: 2, underB: 1}},
		{"a worker outlasts a forking thread that sleeps", true,
			[]step{{0, 1, inA}, {10, 2, "POOL f@"}, {20, 2, "POOL f@"}, {30, 2, "POOL f@"}, {40, 2, "POOL f@"}, {49, 1, inB}},
			map[string]float64{underA: 4}},
		{"a region that has ended takes no more", true,
			[]step{{0, 1, inA}, {1, 1, "main"}, {2, 2, "POOL f@"}, {9, 1, inB}},
			map[string]float64{underB: 1}},
		{"the wait at a region's end shows its caller", true,
			[]step{{0, 1, inA}, {10, 1, "main b f FORK END"}, {11, 2, "POOL f@"}, {20, 1, inA}},
			map[string]float64{underB: 1}},
		{"a worker waits in the region that the forking thread is in, or in none", true,
			[]step{{0, 1, inA}, {1, 2, "POOL BARRIER"}, {10, 1, "main"}, {11, 2, "POOL BARRIER"}},
			map[string]float64{"main;a;f;GOMP_parallel;gomp_thread_start;gomp_barrier_wait_end": 1,
				attribute.WorkersWaiting + pool + "gomp_barrier_wait_end": 1}},
		{"a nested region", true,
			[]step{{0, 1, inA}, {1, 2, "POOL f@ g FORK g@"}, {2, 3, "POOL g@"}, {10, 1, inB}, {11, 2, "POOL f@ g FORK g@"}, {12, 3, "POOL g@"}},
			map[string]float64{underA + ";g;GOMP_parallel;g [OpenMP region]": 2, underB + ";g;GOMP_parallel;g [OpenMP region]": 2}},
		{"without times, one path is enough", false, []step{{0, 1, inA}, {0, 2, "POOL f@"}}, map[string]float64{underA: 1}},
		{"without times, two paths are too many", false, []step{{0, 1, inA}, {0, 1, inB}, {0, 2, "POOL f@"}},
			map[string]float64{attribute.WorkersUnplaced + pool + "f [OpenMP region]": 1}},
		{"the forking thread only waited", false, []step{{0, 1, "main a f FORK END"}, {0, 2, "POOL f@"}}, map[string]float64{underA: 1}},
		{"the forking thread was never in the runtime", true, []step{{0, 1, "main a f"}, {1, 2, "POOL f@"}},
			map[string]float64{"main;a;f;f [OpenMP region]": 1}},
		{"a task", true, []step{{0, 1, inA}, {1, 2, "POOL BARRIER task"}},
			map[string]float64{attribute.WorkersInTasks + pool + "gomp_barrier_wait_end;task": 1}},
		{"LLVM's and Intel's runtimes", false,
			[]step{{0, 1, "main libiomp5.so:__kmpc_fork_call libiomp5.so:__kmp_invoke_microtask f@"},
				{0, 2, "KMPPOOL libomp.so:__kmp_invoke_microtask f@"}, {0, 2, "KMPPOOL libomp.so:__kmp_invoke_task task"}},
			map[string]float64{"main;__kmpc_fork_call;__kmp_invoke_microtask;f [OpenMP region]": 1,
				attribute.WorkersInTasks + ";start_thread;__kmp_launch_thread;__kmp_invoke_task;task": 1}},
		{"a runtime that is linked in", false, []step{{0, 1, "main a f GOMP_parallel f@"}, {0, 2, "__clone3 start_thread gomp_thread_start f@"}},
			map[string]float64{underA: 1}},
		{"a thread of the program's own stays", true, []step{{0, 1, inA}, {1, 2, "libc.so.6:start_thread run f FORK f@"}},
			map[string]float64{"start_thread;run;f;GOMP_parallel;f [OpenMP region]": 1}},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := attribute.Options{Filter: attribute.Filter{TIDs: attribute.Numbers{{2, 9}}}, KeepOrigin: true}
			r := build(t, threadsProfile(c.timed, c.steps...), o)
			wantOwn(t, r, 0, c.want)
			replayed := make([]attribute.Amount, len(r.Nodes))
			must(t, r.Ticks(func(tick attribute.Tick) { replayed[tick.Node].Add(tick.Amount) }))
			if diff := cmp.Diff(c.want, byPath(r, replayed)); c.timed && diff != "" {
				t.Errorf("the ticks differ:\n%s", diff)
			}
		})
	}
}

// The callers take turns faster than the samples come, and the worker is always out of step.
func TestAWorkersFunctionTellsTheCallersOfOneRegionApart(t *testing.T) {
	var steps []step
	for turn := range 6 {
		steps = append(steps, step{20 * turn, 1, "main a FORK each@ of_a"}, step{20*turn + 1, 2, "POOL each@ of_b"},
			step{20*turn + 10, 1, "main b FORK each@ of_b"}, step{20*turn + 11, 2, "POOL each@ of_a"})
	}
	for _, timed := range []bool{true, false} {
		wantOwn(t, build(t, threadsProfile(timed, steps...), attribute.Options{}), 0,
			map[string]float64{"main;a;GOMP_parallel;each [OpenMP region];of_a": 12, "main;b;GOMP_parallel;each [OpenMP region];of_b": 12})
	}
}

// The two addresses are in different loops of the example's region.
func TestAWorkersLoopTellsTheCallersOfOneRegionApart(t *testing.T) {
	var steps, alone []step
	for turn := range 6 {
		steps = append(steps, step{20 * turn, 1, "main a FORK 0x13a3"}, step{20*turn + 1, 2, "POOL 0x13e0"},
			step{20*turn + 10, 1, "main b FORK 0x13e0"}, step{20*turn + 11, 2, "POOL 0x13a3"})
		alone = append(alone, slices.Repeat([]step{{0, 1, "main a FORK 0x13a3"}, {0, 1, "main b FORK 0x13e0"}}, 2)...)
	}
	want := build(t, threadsProfile(false, alone...), attribute.Options{})
	for _, timed := range []bool{true, false} {
		got := build(t, threadsProfile(timed, steps...), attribute.Options{})
		if len(got.Nodes) != len(want.Nodes) {
			t.Errorf("with times %v: %d contexts, and %d if the forking thread does all the work", timed, len(got.Nodes), len(want.Nodes))
		}
	}
}

// hpcrun has one sum of seconds for each stack, and no count.
func TestSumsOfTimeTellTheCallersOfOneRegionApart(t *testing.T) {
	p := threadsProfile(false, step{0, 1, "main"}, step{0, 1, "main a FORK each@ of_a"}, step{0, 1, "main b FORK each@ of_b"}, step{0, 2, "POOL each@ of_b"})
	p.Events[0].Unit = profile.Seconds
	for i := range p.Samples {
		p.Samples[i].Count = 0
	}
	p.Samples[0].Value = 0.125
	wantOwn(t, build(t, p, attribute.Options{}), 0,
		map[string]float64{"main": 0.125, "main;a;GOMP_parallel;each [OpenMP region];of_a": 1, "main;b;GOMP_parallel;each [OpenMP region];of_b": 2})
}

func TestOneStraySampleDoesNotNameTheCallerOfARegion(t *testing.T) {
	const inRegion = "libomp.so:__kmp_invoke_microtask solve@"
	for _, stray := range []string{"main a solve", "main a solve libomp.so:__kmpc_fork_call"} {
		r := build(t, threadsProfile(true, step{0, 1, stray}, step{1, 1, inRegion}, step{2, 2, inRegion}), attribute.Options{})
		wantOwn(t, r, 0, map[string]float64{
			strings.ReplaceAll(strings.ReplaceAll(stray, "libomp.so:", ""), " ", ";"):   1,
			"__kmp_invoke_microtask;solve [OpenMP region]":                              1,
			attribute.WorkersUnplaced + ";__kmp_invoke_microtask;solve [OpenMP region]": 1,
		})
	}
}

func TestWorkersShareTheNodesOfTheForkingThread(t *testing.T) {
	r := build(t, threadsProfile(true, step{0, 1, "main f FORK f@"}, step{1, 2, "POOL f@"}), attribute.Options{})
	if costs := r.Events[0].Costs; len(costs) != 2 || costs[0].Node != costs[1].Node || costs[0].Thread == costs[1].Thread {
		t.Errorf("want one node with two threads: %v", costs)
	}
}

func TestAWindowDoesNotChangeWhereAWorkerStands(t *testing.T) {
	p := threadsProfile(true, step{0, 1, "main a FORK f@"}, step{10, 2, "POOL f@"}, step{20, 2, "POOL f@"}, step{50, 1, "main b FORK f@"})
	r := build(t, p, attribute.Options{Window: attribute.Window{From: 20 * time.Millisecond}})
	wantOwn(t, r, 0, map[string]float64{"main;a;GOMP_parallel;f [OpenMP region]": 1, "main;b;GOMP_parallel;f [OpenMP region]": 1})
	if r.Events[0].Filtered.Value != 2 {
		t.Errorf("%v is left out", r.Events[0].Filtered)
	}
}

func TestWorkersNeedNotWaitForEverForTheForkingThread(t *testing.T) {
	const many = 70_000
	steps := []step{{0, 1, "main b FORK f@"}, {1, 1, "main a FORK f@"}}
	for i := range many {
		steps = append(steps, step{2 + i, 2, "POOL f@"})
	}
	r := build(t, threadsProfile(true, append(steps, step{many + 9, 1, "main b FORK f@"})...), attribute.Options{})
	wantOwn(t, r, 0, map[string]float64{"main;a;GOMP_parallel;f [OpenMP region]": many + 1, "main;b;GOMP_parallel;f [OpenMP region]": 2})
}
