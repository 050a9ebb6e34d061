package loops_test

import (
	"fmt"

	"github.com/loopscope/loopscope/loops"
)

func ExampleFind() {
	// Block 1 heads a loop. Inside it, 2 and 3 form a cycle that is entered at both.
	g := loops.NewGraph(6, []loops.Edge{
		{From: 0, To: 1},
		{From: 1, To: 2}, {From: 1, To: 3},
		{From: 2, To: 3}, {From: 3, To: 2},
		{From: 3, To: 4},
		{From: 4, To: 1}, {From: 4, To: 5},
	})
	forest := loops.Find(g, 0)
	for id, loop := range forest.Loops {
		fmt.Printf("depth %d, header %d, irreducible %t, own blocks %v\n",
			loop.Depth, loop.Header, loop.Irreducible, forest.OwnBlocks(loops.LoopID(id)))
	}
	// Output:
	// depth 1, header 1, irreducible false, own blocks [1 4]
	// depth 2, header 2, irreducible true, own blocks [2 3]
}
