package gate_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/gate"
)

type factors = map[string]float64

func faultsOf(t *testing.T, r *attribute.Result, conditions string) string {
	t.Helper()
	c, err := gate.Parse(strings.Split(conditions, ","))
	if err != nil {
		t.Fatal(err)
	}
	v, err := gate.Check(r, c)
	if err != nil {
		t.Fatal(err)
	}
	var faults []string
	for _, f := range v.Faults {
		if f.Scope == attribute.NoScope {
			faults = append(faults, "total")
		} else {
			faults = append(faults, strings.TrimPrefix(r.Title(f.Scope), "loop at kernels.c:")+" "+f.Condition)
		}
	}
	return strings.Join(faults, ", ")
}

func TestSlower(t *testing.T) {
	const o2, o3, edited = "base/gcc-O2", "base/gcc-O3", "edited/gcc-O3"
	scale := func(factor float64) factors { return factors{"scale": factor} }
	for name, c := range map[string]struct {
		now, base []run
		want      string
	}{
		"a rerun":                             {[]run{{build: o3}}, []run{{build: o3}}, ""},
		"a loop within the limit":             {[]run{{build: o3, factors: scale(1.12)}}, []run{{build: o3}}, ""},
		"more iterations of one loop":         {[]run{{build: o3, factors: scale(1.33)}}, []run{{build: o3}}, "34 slower"},
		"a recompiled loop":                   {[]run{{build: edited, factors: scale(1.33)}}, []run{{build: o3}}, "35 slower"},
		"a rerun on a busy machine":           {[]run{{build: o3, machine: 1.3, factors: scale(1.6)}}, []run{{build: o3}}, ""},
		"a recompiled loop on a busy one":     {[]run{{build: edited, machine: 1.05, factors: scale(1.25)}}, []run{{build: o3}}, "35 slower"},
		"a recompiled loop on a faster one":   {[]run{{build: edited, machine: 0.85, factors: scale(1.33)}}, []run{{build: o3}}, "35 slower"},
		"a loop that only missed a gain":      {[]run{{build: edited, machine: 0.5, factors: scale(2)}}, []run{{build: o3}}, ""},
		"a loop that another's gain hides":    {[]run{{build: o3, factors: factors{"divide": 1.5, "square": 0.5}}}, []run{{build: o2}}, "39 slower"},
		"a loop that does not matter":         {[]run{{build: o3, factors: scale(0.1)}}, []run{{build: o3, factors: scale(0.05)}}, ""},
		"an unrolled loop in the one outside": {[]run{{build: o3, factors: factors{"inner": 1.7}}}, []run{{build: o2}}, "8 slower"},
		"a loop that adds work":               {[]run{{build: edited}}, []run{{build: o3, factors: factors{"chase": 0}}}, "48 slower"},
		"a loop beside little unchanged code": {[]run{{build: o3, factors: factors{"scale": 1.33, "chase": 0.15}}}, []run{{build: o2, factors: factors{"chase": 0.1}}}, "34 slower"},
		"repeats that scatter": {
			[]run{{build: edited, factors: scale(1)}, {build: edited, factors: scale(1.7)}},
			[]run{{build: o3, factors: scale(0.8)}, {build: o3, factors: scale(1.2)}}, "",
		},
		"repeats that scatter with the machine": {
			[]run{{build: edited, machine: 0.8, factors: scale(1.33)}, {build: edited, machine: 1.2, factors: scale(1.33)}},
			[]run{{build: o3, machine: 0.8}, {build: o3, machine: 1.2}}, "35 slower",
		},
	} {
		if got := faultsOf(t, compare(t, c.now, c.base), "slower=10"); got != c.want {
			t.Errorf("%s: the faults are %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyARerunMayBeSlowerThroughout(t *testing.T) {
	for name, now := range map[string]run{
		"another build":         {build: "base/gcc-O3", machine: 1.3},
		"other arguments":       {build: "base/gcc-O2", machine: 1.3, command: "--steps 130"},
		"more than any machine": {build: "base/gcc-O2", machine: 2},
	} {
		got := faultsOf(t, compare(t, []run{now}, []run{{build: "base/gcc-O2"}}), "slower=10")
		if !strings.Contains(got, "34 slower") || !strings.HasSuffix(got, "total") {
			t.Errorf("%s: the faults are %q", name, got)
		}
	}
}

func TestDevectorized(t *testing.T) {
	cold := factors{"scale": 0.05}
	for want, sides := range map[string][2]run{
		"35 devectorized": {{build: "edited/gcc-O3"}, {build: "base/gcc-O3"}},
		"":                {{build: "edited/gcc-O3", factors: cold}, {build: "base/gcc-O3", factors: cold}},
	} {
		if got := faultsOf(t, compare(t, sides[:1], sides[1:]), "devectorized"); got != want {
			t.Errorf("the faults are %q, want %q", got, want)
		}
	}
	if got := faultsOf(t, compare(t, []run{{build: "base/clang"}}, []run{{build: "base/gcc-O3"}}), "devectorized"); got != "" {
		t.Errorf("narrower vectors are the faults %q", got)
	}
}

func TestParse(t *testing.T) {
	good := map[string]string{"slower=10": "slower=10", "Devectorized, SLOWER = 2.5%": "slower=2.5,devectorized"}
	for _, words := range slices.AppendSeq([]string{"", "slower", "slower=-1", "slower=nan", "slower=inf", "faster=3", "devectorized=1"}, maps.Keys(good)) {
		c, err := gate.Parse(strings.Split(words, ","))
		if want, isGood := good[words]; isGood != (err == nil) || isGood && c.String() != want {
			t.Errorf("%q gives %v, %v", words, c, err)
		}
	}
}

func TestALibraryThatOnlyOneRunSampledMakesNoOtherBuild(t *testing.T) {
	r := compare(t, []run{{build: "base/gcc-O3", library: "base/clang"}}, []run{{build: "base/gcc-O3", library: "base/gcc-O2"}})
	if !r.IsRerun() {
		t.Error("it is no rerun")
	}
}

func TestAGateSaysHowMuchScatteredRepeatsHide(t *testing.T) {
	reach := func(machines ...float64) float64 {
		var runs []run
		for _, machine := range machines {
			runs = append(runs, run{build: "base/gcc-O3", machine: machine})
		}
		v, err := gate.Check(compare(t, runs, runs), gate.Conditions{Slower: new(10.0)})
		if err != nil || len(v.Faults) > 0 {
			t.Fatalf("the same runs fail: %v, %v", v, err)
		}
		return v.TotalReach
	}
	// Runs that differ by a fifth have a standard error of 0.163, and Student's t for four degrees of freedom is 2.78.
	if steady, scattered := reach(1, 1, 1), reach(0.8, 1, 1.2); steady < 10 || steady > 15 || scattered < 70 || scattered > 76 {
		t.Errorf("the total fails from %+.0f%% in steady runs, and from %+.0f%% in scattered ones", steady, scattered)
	}
}
