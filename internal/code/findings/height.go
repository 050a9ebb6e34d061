package findings

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/nest"
)

// maxHeight is how many levels of loops an analysed loop may hold. Its analysis reads them all,
// so a generated nest of hundreds of levels would take time by the square of its size.
const maxHeight = 16

// heightsOf returns how many levels of loops each loop holds.
func heightsOf(n *nest.Nest) map[*nest.Loop]int {
	heights := map[*nest.Loop]int{}
	for _, loop := range slices.Backward(n.Loops) {
		heights[loop.Parent] = max(heights[loop.Parent], heights[loop]+1)
	}
	return heights
}
