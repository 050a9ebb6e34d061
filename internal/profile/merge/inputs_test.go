package merge

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	google "github.com/google/pprof/profile"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestRanksComeFromNames(t *testing.T) {
	for names, want := range map[string]string{
		"perf.data.0 perf.data.2 perf.data.10":                           "[0 2 10]",
		"run7/rank3.data run7/rank1.data":                                "[3 1]",
		"perf.data.n12.4.9001 perf.data.n13.5.8000":                      "[4 5]",
		"perf.data.login.3 perf.data.nid-17.4":                           "[3 4]",
		"r4/perf.data r6/perf.data":                                      "[4 6]",
		"after.data before.data":                                         "[0 1]",
		"perf.data perf.data.5":                                          "[0 1]",
		"a/perf.data.5 b/perf.data.5":                                    "[0 1]",
		"perf.data.3":                                                    "[3]",
		"O3.data":                                                        "[-1]",
		"p.2027010219355902 p.2027010219355800":                          "[-1]",
		"p.4.2027010219355902 p.2.2027010219355902 p.4.2027010219355800": "[4 2]",
	} {
		inputs := joinSlices(translate(strings.Fields(names), func(name string) recording { return recording{path: name} }))
		numberRanks(inputs)
		if got := fmt.Sprint(translate(inputs, func(r recording) int32 { return r.rank })); got != want || !slices.IsSorted(inputs[0].slices) {
			t.Errorf("%s have the ranks %s, want %s; %v", names, got, want, inputs)
		}
	}
}

func copyFixture(t *testing.T, to string, fixture ...string) string {
	data, err := os.ReadFile(testenv.Fixture(fixture...))
	must(t, err)
	must(t, os.WriteFile(to, data, 0o666))
	return to
}

func total(t *testing.T, args ...string) float64 {
	t.Helper()
	p, err := Collector{}.Collect(t.Context(), args)
	must(t, err)
	_, value := p.Total(0)
	return value
}

func TestAnInputNamedTwiceCountsOnce(t *testing.T) {
	m, run, link := measurements(t, 4), t.TempDir(), filepath.Join(t.TempDir(), "link")
	one, _ := filepath.Glob(filepath.Join(m, "*"))
	recorded := copyFixture(t, filepath.Join(run, "perf.data.1"), "report", "after", "app.data")
	copyFixture(t, filepath.Join(run, "perf.data.1.old"), "report", "after", "app.data")
	must(t, os.Symlink(recorded, link))
	for _, args := range [][]string{{m, m + "/."}, {m, one[1]}, {recorded, link}, {recorded, run}, {run, recorded}} {
		if once, twice := total(t, args[0]), total(t, args...); once != twice {
			t.Errorf("%v have %v, and the first alone %v", args, twice, once)
		}
	}
}

func writePprof(t *testing.T, event, unit string, value int64) string {
	var data bytes.Buffer
	p := google.Profile{SampleType: []*google.ValueType{{Type: event, Unit: unit}}, Sample: []*google.Sample{{Value: []int64{value}}}}
	must(t, p.Write(&data))
	path := filepath.Join(t.TempDir(), "profile")
	must(t, os.WriteFile(path, data.Bytes(), 0o666))
	return path
}

func TestProfilesOfDifferentRunsAreRefused(t *testing.T) {
	cpu := writePprof(t, "cpu", "seconds", 1)
	for want, args := range map[string][]string{
		"in the hpcrun format": {testenv.Fixture("perf", "tasks.data"), measurements(t, 2)},
		"both have rank 0":     {measurements(t, 2), measurements(t, 4)},
		"measured space":       {cpu, writePprof(t, "space", "bytes", 1)},
		"has it in count":      {cpu, writePprof(t, "cpu", "count", 1)},
	} {
		_, err := Collector{}.Collect(t.Context(), args)
		profiletest.WantError(t, err, want)
	}
}

func TestEventsOfOneNameAreConverted(t *testing.T) {
	p, err := Collector{}.Collect(t.Context(), []string{writePprof(t, "cpu", "seconds", 2), writePprof(t, "cpu", "ms", 500)})
	must(t, err)
	if _, value := p.Total(0); len(p.Events) != 1 || p.Events[0].Unit != profile.Seconds || value != 2.5 {
		t.Errorf("%v of %v", value, p.Events)
	}
}

func TestARecordingThatChangesBetweenShardsIsRefusedAndACopyIsNot(t *testing.T) {
	fill := func() string {
		run := t.TempDir()
		for rank := range 4 {
			copyFixture(t, filepath.Join(run, fmt.Sprint("perf.data.", rank)), "report", "after", "app.data")
		}
		return run
	}
	first, copied := writeParts(t, Collector{}, []string{fill()}, 2)[0], fill()
	total(t, first, writeParts(t, Collector{}, []string{copied}, 2)[1])

	changed := filepath.Join(copied, "perf.data.1")
	data, err := os.ReadFile(changed)
	must(t, err)
	data[len(data)/3] ^= 1
	must(t, os.WriteFile(changed, data, 0o666))
	_, err = Collector{}.Collect(t.Context(), []string{first, writeParts(t, Collector{}, []string{copied}, 2)[1]})
	profiletest.WantError(t, err, "a profile changed")
}
