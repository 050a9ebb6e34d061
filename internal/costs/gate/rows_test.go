package gate_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/costs/table"
)

var builds = []string{"base/gcc-O2", "base/gcc-O3", "base/clang", "edited/gcc-O3"}

// The statements differ in cost, so a row that is compared with another's source shows a change.
var uneven = map[string]float64{"inner": 3, "callee": 2, "sum": 5, "divide": 2, "chase": 0, "hash": 0}

func TestNoRowChangesIfNoStatementDoes(t *testing.T) {
	for _, now := range builds {
		for _, base := range builds {
			r := compare(t, []run{{build: now, factors: uneven}}, []run{{build: base, factors: uneven}})
			for _, row := range table.HotSpots(r, table.Options{}).Rows {
				if m := row.Cells[0].Own; m.Samples != m.Base.Samples {
					t.Errorf("%s against %s: %s has %d samples, and %d in the base", now, base, r.Title(row.Scope), m.Samples, m.Base.Samples)
				}
			}
		}
	}
}

func TestRowsSayWhatHappened(t *testing.T) {
	for pair, want := range map[[2]string]map[string]string{
		{"base/gcc-O3", "base/gcc-O2"}: {
			"loop at kernels.c:8":  "AVX2 256-bit, was scalar; loop at kernels.c:10 is now unrolled",
			"loop at kernels.c:20": "volume is now inlined",
			"loop at kernels.c:27": "7 instructions, was 8",
		},
		{"base/gcc-O2", "base/gcc-O3"}: {
			"loop at kernels.c:8":  "scalar, was AVX2 256-bit; loop at kernels.c:10 was unrolled",
			"loop at kernels.c:20": "volume was inlined",
		},
		{"edited/gcc-O3", "base/gcc-O3"}: {
			"loop at kernels.c:28":        "",
			"loop at kernels.c:35":        "scalar, was AVX2 256-bit",
			"loop at kernels.c:40":        "AVX2 256-bit, was AVX 256-bit; now 1 loop, was 2",
			"loop at kernels.c:48":        "new",
			"loop at kernels.c:46 (base)": "gone",
		},
	} {
		r, got := compare(t, []run{{build: pair[0]}}, []run{{build: pair[1]}}), map[string]string{}
		for _, row := range table.HotSpots(r, table.Options{}).Rows {
			title := r.Title(row.Scope)
			if r.Scopes[row.Scope].BaseOnly {
				title += " (base)"
			}
			if _, isWanted := want[title]; isWanted {
				got[title] = strings.TrimPrefix(row.Cells[0].Own.Change.String()+r.Matches[row.Scope].Text(), "~")
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s against %s:\n%s", pair[0], pair[1], diff)
		}
	}
}

func TestALoopWithoutSamplesIsStillInTheBuild(t *testing.T) {
	r := compare(t, []run{{build: "edited/gcc-O3", factors: map[string]float64{"scale": 0, "hash": 0}}},
		[]run{{build: "base/gcc-O3", factors: map[string]float64{"chase": 0}}})
	rows := table.Changes(r, table.Options{}).Rows
	if len(rows) != 1 || r.Scopes[rows[0].Scope].BaseOnly || r.Title(rows[0].Scope) != "loop at kernels.c:35" {
		t.Errorf("%d rows changed, of which the first is %+v", len(rows), r.Scopes[rows[0].Scope])
	}
}
