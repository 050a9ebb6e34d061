package database_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database/databasetest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A run is a database in which each context has a path of its own, and its threads.
type run struct {
	database.Database
	paths  []string
	costs  [][]database.Cost
	traces [][]database.TracePoint
}

func (r *run) Costs(thread int) ([]database.Cost, error)       { return r.costs[thread], nil }
func (r *run) Trace(thread int) ([]database.TracePoint, error) { return r.traces[thread], nil }

func (r *run) write(t *testing.T, o database.Options) (string, error) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	return dir, r.Write(t.Context(), root, func() database.ThreadReader { return r }, o)
}

func newRun() *run {
	return &run{paths: []string{"", "main thread"}, Database: database.Database{
		Modules: []string{"", "app"}, Files: []database.File{{}, {Path: "a.c"}}, Functions: make([]database.Function, 1), KindNames: []string{"THREAD"},
		Contexts: []database.Context{{}, {Entry: database.MainThread}},
	}}
}

func (r *run) addThread(costs []database.Cost, trace []database.TracePoint) {
	r.Threads = append(r.Threads, []database.Identifier{{Logical: uint32(len(r.Threads))}})
	r.costs, r.traces = append(r.costs, costs), append(r.traces, trace)
	for _, cost := range costs {
		r.Measured[cost.Metric] = append(r.Measured[cost.Metric], cost.Context)
	}
}

func randomRun(t *rapid.T) *run {
	r := newRun()
	r.Statistics = database.Statistics{Sum: true, Normal: true, Extrema: true}
	for id := 2; id < rapid.IntRange(2, 80).Draw(t, "contexts"); id++ {
		c := database.Context{Parent: database.ContextID(rapid.IntRange(1, id-1).Draw(t, "parent")), File: 1, Module: 1, Line: int32(id)}
		name := rapid.SampledFrom([]string{"call ", "inline ", "loop a.c:", "line a.c:"}).Draw(t, "kind")
		c.Kind = map[string]database.Kind{"loop a.c:": database.InLoop, "line a.c:": database.AtLine}[name]
		c.Relation = map[string]database.Relation{"call ": database.Called, "inline ": database.Inlined}[name]
		c.Function, r.Functions = database.FunctionID(len(r.Functions)), append(r.Functions, database.Function{Name: fmt.Sprint(id)})
		r.Contexts, r.paths = append(r.Contexts, c), append(r.paths, fmt.Sprint(r.paths[c.Parent], ";", name, id))
	}
	r.Metrics = []database.Metric{{Name: "both", Inclusive: true, Exclusive: true}, {Name: "own", Exclusive: true}, {Name: "all", Inclusive: true}}
	r.Measured = make([][]database.ContextID, len(r.Metrics))
	cost := rapid.Custom(func(t *rapid.T) database.Cost {
		return database.Cost{Context: database.ContextID(rapid.IntRange(0, len(r.Contexts)-1).Draw(t, "context")),
			Metric: database.MetricID(rapid.IntRange(0, 2).Draw(t, "metric")), Value: float64(rapid.IntRange(1, 9).Draw(t, "value")), Below: rapid.Bool().Draw(t, "below")}
	})
	for range rapid.IntRange(0, 5).Draw(t, "threads") {
		r.addThread(rapid.SliceOfN(cost, 0, 30).Draw(t, "costs"), nil)
	}
	return r
}

// want climbs from each cost to the top, and adds it wherever the scopes' definitions say.
func (r *run) want() map[databasetest.Key]float64 {
	all := map[databasetest.Key]float64{}
	for thread, costs := range r.costs {
		own := map[databasetest.Key]float64{}
		for _, cost := range costs {
			m, called, inInnerLoop := r.Metrics[cost.Metric], false, false
			for id := cost.Context; ; id = r.Contexts[id].Parent {
				c := r.Contexts[id]
				add := func(scope string, exists, counts bool) {
					if key := (databasetest.Key{Metric: m.Name, Scope: scope, Path: r.paths[id]}); exists && counts {
						own[key] += cost.Value
					} else if exists {
						own[key] += 0 // the thread counts here all the same
					}
				}
				add("point", true, id == cost.Context && !cost.Below)
				add("function", m.Exclusive, !called)
				add("lex_aware", m.Exclusive, !called && (c.Kind != database.InLoop || !inInnerLoop))
				if add("execution", m.Inclusive, true); id == database.Global {
					break
				}
				called, inInnerLoop = called || c.Relation != database.Within || c.Parent == database.Global, inInnerLoop || c.Kind == database.InLoop
			}
		}
		for key, value := range own {
			as := func(thread string) databasetest.Key { key.Thread = thread; return key }
			if all[as("sum 1")]++; value != 0 {
				all[as(fmt.Sprint("THREAD ", thread))] = value
				all[as("sum $$")] += value
				all[as("sum ($$^2)")] += value * value
				if least, known := all[as("min $$")]; !known || value < least {
					all[as("min $$")] = value
				}
				all[as("max $$")] = max(all[as("max $$")], value)
			}
		}
	}
	return all
}

func TestValuesFollowTheDefinitionsWhateverTheJobsAndTheBuffer(t *testing.T) {
	testenv.Check(t, func(rt *rapid.T) {
		r := randomRun(rt)
		whole, err := r.write(t, database.Options{Jobs: 1})
		inRuns, errInRuns := r.write(t, database.Options{Jobs: 3, Buffer: 20})
		if err != nil || errInRuns != nil {
			rt.Fatal(err, errInRuns)
		}
		if diff := cmp.Diff(r.want(), databasetest.Read(rt, whole).Values); diff != "" {
			rt.Fatal(diff)
		}
		entries, _ := os.ReadDir(inRuns)
		for _, entry := range entries {
			a, _ := os.ReadFile(filepath.Join(whole, entry.Name()))
			if b, _ := os.ReadFile(filepath.Join(inRuns, entry.Name())); !slices.Equal(a, b) {
				rt.Fatalf("%s differs", entry.Name())
			}
		}
	})
}

func TestTracesNeverRepeatIdleness(t *testing.T) {
	r := newRun()
	r.HasTraces = true
	r.addThread(nil, nil)
	r.addThread(nil, []database.TracePoint{{Time: 1}, {Time: 2}, {Time: 3, Context: 1}, {Time: 4, Context: 1}, {Time: 5}, {Time: 6}})
	dir, err := r.write(t, database.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string][]databasetest.Point{"THREAD 1": {{Time: 1}, {Time: 3, Path: "main thread"}, {Time: 4, Path: "main thread"}, {Time: 5}}}
	if diff := cmp.Diff(want, databasetest.Read(t, dir).Traces); diff != "" {
		t.Error(diff)
	}
}

func TestNamesStayText(t *testing.T) {
	r := newRun()
	r.Title, r.Statistics.Sum = "a\x00b\xff", true
	r.Metrics, r.Measured = []database.Metric{{Name: "x\": *y\n- z\xff", Inclusive: true}}, make([][]database.ContextID, 1)
	dir, err := r.write(t, database.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := databasetest.Read(t, dir).Title; got != "a\uFFFDb\uFFFD" {
		t.Errorf("the title is %q", got)
	}
	if taxonomy, _ := os.ReadFile(filepath.Join(dir, "metrics", "default.yaml")); !strings.Contains(string(taxonomy), `- name: "x\": *y\n- z`+"\uFFFD\"\n") {
		t.Errorf("the metric's name is not quoted:\n%s", taxonomy)
	}
}

func TestMoreMetricsThanIDsAreRefused(t *testing.T) {
	r := newRun()
	r.Metrics = make([]database.Metric, 1<<14+1)
	if _, err := r.write(t, database.Options{}); err == nil || !strings.Contains(err.Error(), "holds 16384") {
		t.Errorf("got %v", err)
	}
}
