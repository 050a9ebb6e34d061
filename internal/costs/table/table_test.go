package table

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A sample is a stack of addresses in heat, outermost first. Stacks repeat frames freely, as recursion does.
type sample struct {
	rank  int
	stack []uint64
	value float64
}

const ranks = 3

// places are in main, its two loops, atoi, the parallel region's loops and inlines, energy, and no procedure.
var places = []uint64{0x10b0, 0x1160, 0x1138, 0x119f, 0x13a3, 0x13e0, 0x1470, 0x140b, 0x1510, 0x1529, 0x9000}

func drawSamples(t *rapid.T) []sample {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) sample {
		return sample{rapid.IntRange(0, ranks-1).Draw(t, "rank"),
			rapid.SliceOfN(rapid.SampledFrom(places), 1, 5).Draw(t, "stack"), float64(rapid.IntRange(1, 9).Draw(t, "value"))}
	}), 1, 12).Draw(t, "samples")
}

func attributed(t *rapid.T, samples []sample) *attribute.Result {
	b := profile.NewBuilder("test", profile.Plain)
	for rank := range int32(ranks) {
		b.Context(profile.Context{Rank: rank})
	}
	for _, s := range samples {
		node := profile.Root
		for _, address := range s.stack {
			node = b.Child(node, b.AtAddress(b.Module(profile.Module{Path: testenv.Fixture("heat", "heat")}), profile.Address(address)))
		}
		b.Add(profile.Sample{Context: profile.ContextID(s.rank), Node: node, Event: b.Event(profile.Event{Name: "n"}), Value: s.value})
	}
	finder := new(modules.Finder)
	t.Cleanup(func() { _ = finder.Close() })
	own, _ := nest.NewOwn(nil)
	r, err := attribute.Build(context.Background(), b.Profile(), attribute.Options{Finder: finder, Own: own, Jobs: 1, KeepNests: true})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// functions gives the inline chain of each place by another way than attribution, the procedure first.
func functions(t *testing.T) map[uint64][]string {
	binary, err := banal.Open(testenv.Fixture("heat", "heat"), banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close() //nolint:errcheck // it was only read
	chains := map[uint64][]string{}
	for _, address := range places {
		frames, err := binary.Lookup(address)
		if err != nil {
			t.Fatal(err)
		}
		for _, frame := range frames {
			chains[address] = append(chains[address], frame.Name)
		}
		if len(frames) == 0 {
			chains[address] = []string{"<no symbol> [heat]"}
		}
	}
	return chains
}

type costs struct{ Own, Inclusive [ranks]float64 }

// bruteForce sums straight from the stacks.
func bruteForce(samples []sample, chains map[uint64][]string) map[string]costs {
	want := map[string]costs{}
	for _, s := range samples {
		var names []string
		for _, address := range s.stack {
			names = append(names, chains[address]...)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			c := want[name]
			if c.Inclusive[s.rank] += s.value; name == names[len(names)-1] {
				c.Own[s.rank] += s.value
			}
			want[name] = c
		}
	}
	return want
}

func spreadOf(values [ranks]float64) Measure {
	sum := values[0] + values[1] + values[2]
	return Measure{Amount: attribute.Amount{Value: sum}, Spread: &Spread{slices.Min(values[:]), sum / ranks, slices.Max(values[:])}}
}

func TestFlatCountsRecursionOnceAndIdleRanksAsZero(t *testing.T) {
	chains := functions(t)
	testenv.Check(t, func(t *rapid.T) {
		samples := drawSamples(t)
		r := attributed(t, samples)
		want, wantByRank := map[string]Cell{}, map[string]float64{}
		for name, c := range bruteForce(samples, chains) {
			for rank, own := range c.Own {
				wantByRank[strconv.Itoa(rank)+name] = own
			}
			if !strings.HasPrefix(name, "<") || c.Own != [ranks]float64{} {
				want[name] = Cell{spreadOf(c.Own), spreadOf(c.Inclusive)}
			}
		}
		got, gotByRank := map[string]Cell{}, map[string]float64{}
		for _, row := range Flat(r, []Key{Inline}, Options{}).Rows {
			got[row.Values[0].Full] = row.Cells[0]
		}
		for _, row := range Flat(r, []Key{Rank, Inline}, Options{}).Rows {
			gotByRank[row.Values[0].Full+row.Values[1].Full] = row.Cells[0].Own.Value
		}
		for _, sums := range []map[string]float64{wantByRank, gotByRank} {
			maps.DeleteFunc(sums, func(_ string, value float64) bool { return value == 0 })
		}
		if diff := cmp.Diff(want, got) + cmp.Diff(wantByRank, gotByRank); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEveryViewAccountsForEverySampleOfBothRuns(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		r := attributed(t, drawSamples(t))
		if err := r.Compare(t.Context(), attributed(t, drawSamples(t)), attribute.Options{}); err != nil {
			t.Fatal(err)
		}
		total, baseTotal := r.Events[0].Total.Value, r.Base.Events[0].Total.Value
		cut := Options{Threshold: rapid.Float64Range(0, 60).Draw(t, "threshold")}
		whole := Options{Fold: rapid.Bool().Draw(t, "fold")}
		bottomUp := BottomUp(r, whole)
		bottomUp.Rows = slices.DeleteFunc(bottomUp.Rows, func(row Row) bool { return row.Depth > 0 })
		for name, table := range map[string]*Table{
			"loops": Loops(r, cut), "hot spots": HotSpots(r, cut), "flat": Flat(r, []Key{Rank, Loop, Line}, cut),
			"top-down": TopDown(r, whole), "bottom-up": bottomUp, "source": Source(r, whole),
		} {
			own, base := 0.0, 0.0
			for _, row := range table.Rows {
				cell := row.Cells[0]
				own, base = own+cell.Own.Value, base+cell.Own.Base.Value
				if !table.OwnOnly && (cell.Inclusive.Value < cell.Own.Value || cell.Inclusive.Value > total) {
					t.Fatalf("%s: %+v, of %v", name, cell, total)
				}
			}
			if own != total || base != baseTotal {
				t.Fatalf("%s adds up to %v and %v, want %v and %v", name, own, base, total, baseTotal)
			}
		}
	})
}

func TestARunEqualsItselfAsBase(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		samples := drawSamples(t)
		r := attributed(t, samples)
		if err := r.Compare(t.Context(), attributed(t, samples), attribute.Options{}); err != nil {
			t.Fatal(err)
		}
		for _, row := range TopDown(r, Options{}).Rows {
			if c := row.Cells[0].Inclusive; c.Amount != c.Base {
				t.Fatalf("%s: %+v", r.Title(row.Scope), c)
			}
		}
	})
}

func TestBottomUpDividesAHotSpotAmongItsCallers(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		a, b := float64(rapid.IntRange(10, 19).Draw(t, "a")), float64(rapid.IntRange(1, 9).Draw(t, "b"))
		r := attributed(t, []sample{{0, []uint64{0x1160, 0x1510}, a}, {1, []uint64{0x10b0, 0x1510}, b}})
		var got []string
		for _, row := range BottomUp(r, Options{}).Rows {
			got = append(got, line(row.Depth, r.Title(row.Scope), row.Cells[0].Own.Value))
		}
		want := []string{line(0, "loop at heat.c:26", a+b), line(1, "loop at heat.c:25", a+b), line(2, "energy", a+b),
			line(3, "loop at heat.c:34", a), line(4, "main", a), line(3, "main", b)}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func line(depth int, title string, value float64) string {
	return strings.Repeat(" ", depth) + title + " " + strconv.Itoa(int(value))
}
