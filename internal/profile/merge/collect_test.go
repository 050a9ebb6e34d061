package merge

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func measurements(t testing.TB, count int) string {
	dir := t.TempDir()
	must(t, hpcruntest.Replicate(dir, testenv.Fixture("heat", "heat.m"), count, nil))
	return dir
}

func writeParts(t testing.TB, c Collector, args []string, count int) []string {
	dir := t.TempDir()
	for index := range count {
		must(t, c.WritePart(t.Context(), args, Shard{index, count}, dir))
	}
	parts, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	return parts
}

// stacks spells out every sample, so that profiles compare whatever their numbering.
func stacks(p *profile.Profile) (list []string) {
	for _, s := range p.Samples {
		line := fmt.Sprint(p.Contexts[s.Context], p.Events[s.Event], s.Count, s.Value)
		for _, frame := range p.Stack(s.Node) {
			if frame.Module != profile.NoModule {
				line += p.Modules[frame.Module].Path
			}
			frame.Module = 0
			line += fmt.Sprint(frame)
		}
		list = append(list, line)
	}
	return list
}

func withTimes() Collector { return Collector{Options: profile.Options{Times: new(spool.Spool)}} }

func ticks(t testing.TB, p *profile.Profile) (list []profile.Tick) {
	if replay := profile.NewReplay(p); replay != nil {
		must(t, replay.Run(func(tick profile.Tick) { list = append(list, tick) }, func() {}))
	}
	return list
}

func TestPartsJoinIntoTheProfileOfOneRun(t *testing.T) {
	recording := testenv.Fixture("report", "after", "app.data")
	for _, args := range [][]string{{measurements(t, 10)}, {recording, testenv.Fixture("perf", "tasks.data"), testenv.Fixture("report", "before", "app.data")}} {
		whole, err := withTimes().Collect(t.Context(), args)
		must(t, err)
		for _, count := range []int{1, 3, 4, 13} { // the last leaves some shards nothing
			joined, err := withTimes().Collect(t.Context(), []string{filepath.Dir(writeParts(t, withTimes(), args, count)[0])})
			must(t, err)
			if diff := cmp.Diff(stacks(whole), stacks(joined)) + cmp.Diff(whole.Contexts, joined.Contexts) + cmp.Diff(ticks(t, whole), ticks(t, joined)); diff != "" {
				t.Errorf("%d shards of %v:\n%s", count, args, diff)
			}
		}
	}
}

func TestPartsThatAreNotOneWholeRunAreRefused(t *testing.T) {
	run := []string{measurements(t, 6)}
	parts := writeParts(t, Collector{}, run, 3)
	edited := func(edit func([]byte) []byte) string {
		data, err := os.ReadFile(parts[2])
		must(t, err)
		path := filepath.Join(t.TempDir(), "edited")
		must(t, os.WriteFile(path, edit(data), 0o666))
		return path
	}
	for _, c := range []struct{ last, want string }{
		{"", "run --shard 2/3"},
		{writeParts(t, Collector{}, run, 3)[1], "are both part 1/3"},
		{writeParts(t, Collector{}, run, 4)[2], "it is one of 4"},
		{writeParts(t, Collector{}, []string{measurements(t, 8)}, 3)[2], "foreign part"},
		{writeParts(t, Collector{Options: profile.Options{Kallsyms: "k"}}, run, 3)[2], "foreign part"},
		{edited(func(b []byte) []byte { b[len(partMagic)]++; return b }), "format version 2"},
		{edited(func(b []byte) []byte { return b[:len(b)-3] }), "damaged"},
		{edited(func(b []byte) []byte { b[len(b)/2] ^= 1; return b }), "damaged"},
		{run[0], "cannot be reported with"},
	} {
		_, err := Collector{}.Collect(t.Context(), append(parts[:2:2], strings.Fields(c.last)...))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestParseShard(t *testing.T) {
	for _, c := range []struct {
		spec, environment string
		want              Shard // zero for an error
	}{
		{"0/4", "", Shard{0, 4}}, {" 3 / 4", "", Shard{3, 4}}, {"4/4", "", Shard{}}, {"-1/4", "", Shard{}}, {"0/0", "", Shard{}}, {"2", "", Shard{}},
		{"auto", "", Shard{}},
		{"auto", "SLURM_PROCID=2 SLURM_NTASKS=8", Shard{2, 8}},
		{"auto", "SLURM_PROCID=2 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=4", Shard{2, 4}},
		{"auto", "SLURM_PROCID=0 SLURM_NTASKS=8 PMI_RANK=1 PMI_SIZE=2", Shard{1, 2}},
		{"AUTO", "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6", Shard{5, 6}},
		{"auto", "PMI_RANK=x PMI_SIZE=2", Shard{}},
	} {
		environment := map[string]string{}
		for pair := range strings.FieldsSeq(c.environment) {
			name, value, _ := strings.Cut(pair, "=")
			environment[name] = value
		}
		got, err := ParseShard(c.spec, func(name string) string { return environment[name] })
		if got != c.want || (err != nil) != (c.want == Shard{}) {
			t.Errorf("%q with %q: got %v, %v", c.spec, c.environment, got, err)
		}
	}
}

// fill gives every field within v a value that is not zero, and is a valid index or kind.
func fill(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i))
			}
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(1))
	case v.Kind() == reflect.String:
		v.SetString("text")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

// A field that is added to the model needs a place in stored.go, or shards would lose it.
func TestPartsKeepEveryFieldOfTheModel(t *testing.T) {
	want := new(profile.Profile)
	fill(reflect.ValueOf(want).Elem())
	want.Traces, want.Verbatim = nil, nil // they are stored apart
	// Registers are measured only where the whole run is read at once.
	if diff := cmp.Diff(want, store(want).restore(), cmpopts.IgnoreFields(profile.Profile{}, "Snapshots")); diff != "" {
		t.Error(diff)
	}
}

func FuzzReadPart(f *testing.F) {
	part, err := os.ReadFile(writeParts(f, withTimes(), []string{testenv.Fixture("report", "after", "app.data")}, 1)[0])
	must(f, err)
	f.Add(part)
	verbatim := withTimes()
	verbatim.Verbatim = true
	part, err = os.ReadFile(writeParts(f, verbatim, []string{testenv.Fixture("heat", "heat.m")}, 1)[0])
	must(f, err)
	f.Add(part)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := readPart(bytes.NewReader(data), new(spool.Spool))
		if err != nil {
			return
		}
		for _, tick := range ticks(t, p.Profile) {
			_ = p.Profile.Samples[tick.Sample]
		}
		m := newMerger()
		if _, err := m.add(p.Profile); err != nil || len(m.Profile().Events) < len(p.Profile.Events) {
			return // it has two events of one name
		}
		if diff := cmp.Diff(stacks(p.Profile), stacks(m.Profile()), cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
