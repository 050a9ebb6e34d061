package facts

import (
	"strconv"

	"github.com/loopscope/loopscope/internal/base/text"
)

// Differences words those counts that most often explain a change of speed, as "2 divides, was 0", where they differ from the base's.
func (f *Facts) Differences(base *Facts) (phrases []string) {
	add := func(noun string, now, base int) {
		if now != base {
			phrases = append(phrases, text.Count(now, noun)+", was "+strconv.Itoa(base))
		}
	}
	add("instruction", f.Instructions, base.Instructions)
	add("stack load", f.StackLoads, base.StackLoads)
	add("stack store", f.StackStores, base.StackStores)
	add("FMA", f.FMA, base.FMA)
	add("divide", f.Divides, base.Divides)
	add("square root", f.SquareRoots, base.SquareRoots)
	add("gather", f.Gathers, base.Gathers)
	add("scatter", f.Scatters, base.Scatters)
	add("atomic", f.Atomics, base.Atomics)
	return phrases
}

// A KindOfWork is what neither vectorizing nor unrolling adds to a loop or takes from it.
type KindOfWork struct{ stores, arithmetic, divides, squareRoots, atomics, calls bool }

// KindOfWork returns that of the code.
func (f *Facts) KindOfWork() KindOfWork {
	return KindOfWork{f.Stores > f.StackStores, f.ScalarFP+f.PackedFP > 0, f.Divides > 0, f.SquareRoots > 0, f.Atomics > 0, len(f.Calls) > 0}
}
