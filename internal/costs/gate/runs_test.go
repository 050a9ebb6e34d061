package gate_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A run is a made-up profile of a build in testdata/compare. Each statement that the source
// marks as work has the same samples in every build, so the true change of any row is known.
type run struct {
	build   string
	factors map[string]float64 // by the name of the work; 1 if absent
	machine float64            // a factor for all of it; 1 if zero
	command string
	library string // another build, loaded under its own name, which gets one sample
}

const samplesOfWork = 2000

// work returns the name of the work on each line of the build's source.
func (r run) work(t *testing.T) map[int32]string {
	t.Helper()
	text, err := os.ReadFile(testenv.Fixture("compare", filepath.Dir(r.build), "kernels.c"))
	if err != nil {
		t.Fatal(err)
	}
	names := map[int32]string{}
	for i, line := range strings.Split(string(text), "\n") {
		if _, name, isWork := strings.Cut(line, "// work: "); isWork {
			names[int32(i+1)] = name
		}
	}
	return names
}

// addresses gives each work the largest piece of its code, in a loop if it has any there, and in the most vectorized one.
func (r run) addresses(t *testing.T, path string) map[string]uint64 {
	t.Helper()
	b, err := banal.Open(path, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = b.Close() }()
	names, addresses, best := r.work(t), map[string]uint64{}, map[string]int{}
	for plan, i := b.Plan(b.Procs()), 0; i < plan.Len() && err == nil; i++ {
		err = plan.BatchAnalyses(i, func(a banal.Analysis) error {
			n := nest.Build(a, new(nest.Own))
			err := n.Measure()
			for _, stmt := range n.Proc.Tree.Stmts() {
				rank := int(stmt.Len())
				if loop := n.LoopAround(stmt.Node); loop != nil {
					rank += 1_000_000*(loop.Depth+1) + 1000*loop.Facts.Vector.Bits
				}
				if name := names[stmt.Line]; name != "" && rank > best[name] {
					addresses[name], best[name] = stmt.Start, rank
				}
			}
			return err
		})
	}
	if err != nil || len(addresses) != len(names) {
		t.Fatalf("%s has code for %v of %v: %v", r.build, addresses, names, err)
	}
	return addresses
}

func (r run) attribute(t *testing.T, o attribute.Options) *attribute.Result {
	t.Helper()
	path := testenv.Fixture("compare", r.build+".so")
	b := profile.NewBuilder("test", profile.Plain)
	b.Profile().Command = "app " + r.command
	module, event := b.Module(profile.Module{Path: "kernels.so", File: path}), b.Event(profile.Event{Name: "cpu-clock", Unit: profile.Seconds, Counted: true})
	for name, address := range r.addresses(t, path) {
		samples := float64(samplesOfWork)
		if factor, isGiven := r.factors[name]; isGiven {
			samples *= factor
		}
		if r.machine != 0 {
			samples *= r.machine
		}
		if samples = math.Round(samples); samples > 0 {
			b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: b.Child(profile.Root, b.AtAddress(module, profile.Address(address))),
				Event: event, Count: int64(samples), Value: samples / 1000})
		}
	}
	if r.library != "" {
		path := testenv.Fixture("compare", r.library+".so")
		frame := b.AtAddress(b.Module(profile.Module{Path: path}), profile.Address(run{build: r.library}.addresses(t, path)["sum"]))
		b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: b.Child(profile.Root, frame), Event: event, Count: 1, Value: 0.001})
	}
	o.Finder = new(modules.Finder)
	t.Cleanup(func() { _ = o.Finder.Close() })
	result, err := attribute.Build(t.Context(), b.Profile(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// compare takes the runs of each side for repeats.
func compare(t *testing.T, now, base []run) *attribute.Result {
	t.Helper()
	o := attribute.Options{KeepNests: true, Own: new(nest.Own)}
	var sides [2]*attribute.Result
	for side, runs := range [][]run{now, base} {
		var results []*attribute.Result
		for _, r := range runs {
			results = append(results, r.attribute(t, o))
		}
		if err := results[0].AddRepeats(results[1:]); err != nil {
			t.Fatal(err)
		}
		sides[side] = results[0]
	}
	if err := sides[0].Compare(t.Context(), sides[1], o); err != nil {
		t.Fatal(err)
	}
	return sides[0]
}
