package pprof

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/google/go-cmp/cmp"
	google "github.com/google/pprof/profile"

	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// example has a frame in a binary that is here, called from two that were inlined in one that is not.
func example() *google.Profile {
	here := &google.Mapping{ID: 1, Start: 0x5000, Limit: 0x6000, Offset: 0x1000, File: testenv.Fixture("heat", "heat")}
	gone := &google.Mapping{ID: 2, Start: 0x8000, Limit: 0x9000, File: "/gone/lib.so", BuildID: "ABCD"}
	inner, outer := &google.Function{ID: 1, Name: "inner"}, &google.Function{ID: 2, Name: "outer"}
	l := []*google.Location{
		{ID: 1, Mapping: here, Address: 0x52a0, Line: []google.Line{{Function: inner}}},
		{ID: 2, Mapping: gone, Address: 0x8010, Line: []google.Line{{Function: inner}, {Function: outer}}},
		{ID: 3, Mapping: gone, Address: 0x8020},
		{ID: 4, Address: 0x30},
	}
	return &google.Profile{
		SampleType: []*google.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "microseconds"}},
		Mapping:    []*google.Mapping{here, gone}, Function: []*google.Function{inner, outer}, Location: l,
		Sample: []*google.Sample{
			{Location: l[:3], Value: []int64{2, 20}, NumLabel: map[string][]int64{"tid": {7}}},
			{Location: l[3:], Value: []int64{1, 10}},
			{Value: []int64{1, 10}},
		},
	}
}

func encoded(t testing.TB, compress bool) []byte {
	var out bytes.Buffer
	write := example().WriteUncompressed
	if compress {
		write = example().Write
	}
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func read(t *testing.T, data []byte) *profile.Profile {
	finder := &modules.Finder{}
	defer func() { _ = finder.Close() }()
	p, err := Read("in", bytes.NewReader(data), profile.Options{Binaries: finder})
	if err != nil || !Is(data) {
		t.Fatalf("not read or not recognised: %v", err)
	}
	return p
}

func TestAddressesBeatNamesWhereTheBinaryIsHere(t *testing.T) {
	for _, compress := range []bool{true, false} {
		p := read(t, encoded(t, compress))
		profiletest.WantStacks(t, p, map[string]float64{"lib.so+0x20;lib.so:outer;lib.so:inner;heat+0x12a0": 20e3, "<no mapping>": 20e3})
		profiletest.WantWarning(t, p, "/gone/lib.so")
		want := []profile.Event{{Name: "cpu", Unit: profile.Nanoseconds, Counted: true}, {Name: "samples", Unit: profile.Count, Counted: true}}
		if diff := cmp.Diff(want, p.Events); diff != "" {
			t.Error(diff)
		}
		if count, _ := p.Total(0); count != 4 || p.Contexts[0].TID != 7 || p.Modules[0].BuildID != "abcd" {
			t.Errorf("%d samples, contexts %+v, modules %+v", count, p.Contexts, p.Modules)
		}
	}
}

// gperftools writes plain return addresses, and the library moves them back.
func TestGperftoolsCallersAreMovedBackOnce(t *testing.T) {
	data, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, 3, 0, 1000, 0, 5, 2, 0x7f0000001100, 0x7f0000001201, 1, 2, 0x7f0000001100, 0x7f0000001301, 0, 1, 0})
	data = append(data, "7f0000001000-7f0000002000 r-xp 00001000 fe:00 1 /bin/a\n"...)
	profiletest.WantStacks(t, read(t, data), map[string]float64{"a+0x1200;a+0x1100": 5e6, "a+0x1300;a+0x1100": 1e6})
}

func TestGperftoolsPathsMayHoldSpaces(t *testing.T) {
	const maps = "7f0000001000-7f0000002000 r-xp 00001000 fe:00 1   /my dir/a 1\n7f0000002000-7f0000003000 r-xp 00002000 fe:00 2   /my dir/b (deleted)\n"
	cpu, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, 3, 0, 1000, 0, 5, 1, 0x7f0000001100, 1, 1, 0x7f0000002100, 0, 1, 0})
	heap := "heap profile: 2: 16 [2: 16] @ heapprofile\n1: 8 [1: 8] @ 0x7f0000001101\n1: 8 [1: 8] @ 0x7f0000002101\n\nMAPPED_LIBRARIES:\n"
	for _, data := range []string{string(cpu) + maps, heap + maps} {
		m := read(t, []byte(data)).Modules
		if len(m) != 2 || m[0].Path != "/my dir/a 1" || m[1].Path != "/my dir/b" || m[0].Replaced || !m[1].Replaced {
			t.Errorf("the modules are %+v", m)
		}
	}
}

func TestUnits(t *testing.T) {
	for name, want := range map[string]float64{"ms": 1e6, "Milliseconds": 1e6, "µs": 1e3, "us": 1e3, "s": 1, "seconds": 1, "kilobytes": 1024, "MB": 1 << 20} {
		if unit, scale := unitOf(name); scale != want || !unit.IsTime() && unit != profile.Bytes {
			t.Errorf("%s is %v %s", name, scale, unit)
		}
	}
}

func TestRefusals(t *testing.T) {
	whole := encoded(t, true)
	_, err := Read("in", bytes.NewReader(whole[:len(whole)/2]), profile.Options{})
	profiletest.WantError(t, err, "in: cannot read it as a pprof profile: the file is cut short")
}

func FuzzRead(f *testing.F) {
	f.Add(encoded(f, false))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := Read("in", bytes.NewReader(data), profile.Options{}); err == nil {
			profiletest.Check(t, p)
		}
	})
}
