package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// The kernels counted and timed their own work while they were recorded.
func TestMeasuredFiguresAreTheKernelsOwn(t *testing.T) {
	type figures struct {
		Trips      float64
		Iterations float64 `json:"iterations_per_second"`
		FLOPs      float64 `json:"flops_per_second"`
	}
	var report struct {
		Rows []struct {
			Procedure string
			Accesses  []struct{ Stride int64 }
			Measured  struct {
				figures
				Uncertainty figures
			}
		}
	}
	out := testenv.Output(t, exec.Command("loopscope", "report", testenv.Fixture("rates", "run"), "--view", "loops", "--format", "json"))
	truth, err := os.ReadFile(testenv.Fixture("rates", "run.txt"))
	if err != nil || json.Unmarshal([]byte(out), &report) != nil || strings.Count(string(truth), "\n") != 5 {
		t.Fatal(err, out)
	}
	for line := range strings.Lines(string(truth)) {
		var name string
		var trips, iterations, seconds, flops float64
		var stride int64
		if _, err := fmt.Sscan(line, &name, &trips, &iterations, &seconds, &flops, &stride); err != nil {
			t.Fatal(err)
		}
		at := 0
		for report.Rows[at].Procedure != name { // its inner loop is its costliest
			at++
		}
		got, margin := report.Rows[at].Measured.figures, report.Rows[at].Measured.Uncertainty
		check := func(figure string, got, margin, want, share float64) {
			if off := math.Abs(got - want); off > margin || off > share*want {
				t.Errorf("%s: %s is %g ± %g, want %g", name, figure, got, margin, want)
			}
		}
		check("trips", got.Trips, margin.Trips, trips, 0.05)
		check("iterations", got.Iterations, margin.Iterations, iterations/seconds, 0.15)
		check("FLOPs", got.FLOPs, margin.FLOPs, flops*iterations/seconds, 0.15)
		if strides := fmt.Sprint(report.Rows[at].Accesses); !strings.Contains(strides, fmt.Sprintf("{%d}", stride)) {
			t.Errorf("%s: strides %s, want %d", name, strides, stride)
		}
	}
}
