package loops

import "github.com/loopscope/loopscope/internal/base/scratch"

// Merge joins to its parent each loop for which join holds, for a caller who
// knows that the two cycles are one loop of the source. The parent keeps its
// header and gains the blocks and the inner loops. The remaining loops keep
// their order and get new IDs; join is asked with the old ones, before any changes.
// Merge reports whether it joined any.
func (f *Forest) Merge(join func(LoopID) bool) bool {
	f.renumbered = scratch.Resized(f.renumbered, len(f.Loops))
	kept := LoopID(0)
	for id, loop := range f.Loops {
		if loop.Parent != None && join(LoopID(id)) {
			f.renumbered[id] = f.renumbered[loop.Parent]
		} else {
			f.renumbered[id], kept = kept, kept+1
		}
	}
	if int(kept) == len(f.Loops) {
		return false
	}
	all := f.Loops
	f.Loops = all[:0]
	for id, loop := range all {
		if to := f.renumbered[id]; int(to) < len(f.Loops) {
			f.Loops[to].Merged = true
		} else {
			f.add(loop, f.renumbered)
		}
	}
	for b, loop := range f.innermost {
		if loop != None {
			f.innermost[b] = f.renumbered[loop]
		}
	}
	f.index()
	return true
}
