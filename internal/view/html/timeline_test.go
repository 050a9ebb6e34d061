package html

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// Whatever the budget, a range that ends on the grain has its exact cost.
func TestCoarseTimesKeepSums(t *testing.T) {
	const intervals, nodes = 37, 5
	testenv.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(nodes, 300).Draw(t, "budget")
		sums := newTimeSums(budget, 1, intervals, true)
		var byInterval [intervals][nodes]float64
		for _, n := range rapid.SliceOfN(rapid.Int32Range(0, 1<<20), 1, 400).Draw(t, "ticks") {
			key := timeKey{node: nodeID(n % nodes), member: n % 11, interval: n % intervals}
			sums.add(key, attribute.Amount{Value: float64(n)})
			byInterval[key.interval][key.node] += float64(n)
		}
		costs := sums.byEvent()[0]
		if len(costs.Value) > budget {
			t.Fatalf("%d entries are kept", len(costs.Value))
		}
		var got, want [intervals][nodes]float64
		for i, value := range costs.Value {
			got[costs.Interval[i]][costs.Node[i]] += value
		}
		for interval, values := range byInterval {
			for node, value := range values {
				want[interval-interval%int(sums.grain)][node] += value
			}
		}
		if got != want {
			t.Fatalf("with a grain of %d the sums are %v, not %v", sums.grain, got, want)
		}
	})
}
