package loops_test

import (
	"slices"
	"testing"

	"github.com/loopscope/loopscope/loops"
)

func TestMergeGivesTheParentBlocksAndInnerLoops(t *testing.T) {
	// Three nested loops with the headers 1, 2 and 3, and then one at 6.
	var graph loops.Graph
	var edges []loops.Edge
	for _, e := range [][2]loops.BlockID{{0, 1}, {1, 2}, {2, 3}, {3, 3}, {3, 4}, {4, 2}, {4, 5}, {5, 1}, {5, 6}, {6, 6}, {6, 7}} {
		edges = append(edges, loops.Edge{From: e[0], To: e[1]})
	}
	graph.Reset(8, edges)
	forest := new(loops.Finder).Find(&graph, 0)
	if forest.Merge(func(l loops.LoopID) bool { return forest.Loops[l].Depth == 1 }) {
		t.Error("an outermost loop was merged")
	}
	if !forest.Merge(func(l loops.LoopID) bool { return forest.Loops[l].Header == 2 }) {
		t.Fatal("nothing was merged")
	}
	want := []loops.Loop{
		{Header: 1, Parent: loops.None, End: 2, Depth: 1, Merged: true},
		{Header: 3, Parent: 0, End: 2, Depth: 2},
		{Header: 6, Parent: loops.None, End: 3, Depth: 1},
	}
	if !slices.Equal(forest.Loops, want) {
		t.Errorf("got %+v, want %+v", forest.Loops, want)
	}
	if got := forest.Blocks(0); !slices.Equal(got, []loops.BlockID{1, 2, 4, 5, 3}) || forest.Innermost(4) != 0 || forest.Innermost(6) != 2 {
		t.Errorf("the merged loop has the blocks %v", got)
	}
}
