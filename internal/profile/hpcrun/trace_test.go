package hpcrun

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
)

// tracedRun has two procedures, at 0x100 and 0x200. The first runs for 1000 records and then the second for 10.
func tracedRun(t *testing.T, metric string) (dir, trace string) {
	dir = t.TempDir()
	b := hpcruntest.New(0, 0, metric).Add(6, hpcruntest.At(hpcrun.MainBase), frame{Module: "/app", Addr: 0x110})
	sibling := func(id uint32, addr uint64, cost float64) {
		if cost > 0 {
			b.Values = append(b.Values, hpcrun.Value{Node: int32(len(b.Nodes)), Bits: math.Float64bits(cost)})
		}
		b.Nodes = append(b.Nodes, hpcrun.Node{ID: id, Parent: 1, Module: 1, Addr: addr, Unwound: true})
	}
	sibling(101, 0x100, 0)
	sibling(102, 0x120, 2)
	sibling(201, 0x200, 0)
	sibling(202, 0x210, 1)
	must(t, b.WriteIn(dir))
	records := []hpcrun.TraceRecord{{Time: 5000, NodeID: 999}} // of a node that the profile lacks
	for i := range int64(1010) {
		records = append(records, hpcrun.TraceRecord{Time: 5000 + i, NodeID: uint32(101 + 100*(i/1000))})
	}
	written, _ := filepath.Glob(filepath.Join(dir, "*"))
	trace = hpcrun.TracePath(written[0])
	must(t, os.WriteFile(trace, hpcrun.TraceBytes(records), 0o666))
	return dir, trace
}

func readTimed(t *testing.T, dir string) *profile.Profile {
	p, err := Read(t.Context(), dir, profile.Options{Times: new(spool.Spool), AllTimes: true})
	must(t, err)
	return p
}

func TestAProceduresCostsAreSpreadOverItsRecords(t *testing.T) {
	dir, _ := tracedRun(t, "CPUTIME (sec)")
	p := readTimed(t, dir)
	for _, c := range []struct {
		from, to profile.Time
		want     [3]float64
		margin   float64
	}{{0, 1010, [3]float64{6, 2, 1}, 1e-9}, {1000, 1010, [3]float64{0, 0, 1}, 1e-9}, {100, 350, [3]float64{1.5, 0.5, 0}, 0.03}} {
		var got [3]float64
		must(t, profile.NewReplay(p).Run(func(tick profile.Tick) {
			if c.from <= tick.Time && tick.Time < c.to {
				got[tick.Sample] += tick.Value
			}
		}, func() {}))
		for i := range got {
			if math.Abs(got[i]-c.want[i]) > c.margin {
				t.Errorf("from %d to %d the costs are %v, want %v", c.from, c.to, got, c.want)
			}
		}
	}
}

func TestOnlySomeMetricsAreTraced(t *testing.T) {
	for metric, want := range map[string]bool{"REALTIME (sec)": true, "cycles": true, "perf::PERF_COUNT_HW_CPU_CYCLES:u": true,
		"PAPI_TOT_CYC": true, "stalled-cycles-backend": false, "GKER (sec)": false} {
		dir, _ := tracedRun(t, metric)
		if got := len(readTimed(t, dir).Traces) > 0; got != want {
			t.Errorf("%s has times: %v", metric, got)
		}
	}
}

func TestATraceThatIsCutShortGivesNoTimes(t *testing.T) {
	dir, trace := tracedRun(t, "CPUTIME (sec)")
	must(t, os.Truncate(trace, 1001))
	p := readTimed(t, dir)
	if profiletest.WantWarning(t, p, "the trace is cut short"); len(p.Traces) > 0 {
		t.Error("it has times")
	}
}
