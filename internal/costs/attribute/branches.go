package attribute

import "github.com/loopscope/loopscope/internal/profile"

// A region can choose among its loops by an argument, as a matrix-vector product
// does by its coefficients. If its callers take turns faster than samples come, time
// alone would show each with the others' loops. The forking threads' samples tell whose a loop is.

// A regionLoop is a loop that runs within a region, in the region's own code or in what that calls.
type regionLoop struct{ region, loop ScopeID }

// branches knows which of a region's loops each of its callers runs. Callers are numbered by their paths.
type branches struct {
	regionSamples map[ScopeID]map[int32]int64    // the forking threads' samples, by region and path
	loopSamples   map[regionLoop]map[int32]int64 // and those whose innermost loop is this one
	notRunBy      map[regionLoop]map[int32]bool  // the paths that never run a loop
}

func (w *workerStacks) learnBranches() {
	w.branches = branches{map[ScopeID]map[int32]int64{}, map[regionLoop]map[int32]int64{}, map[regionLoop]map[int32]bool{}}
	for _, s := range w.b.p.Samples {
		if fork := w.of(s.Node).fork; fork.body != profile.Root && !w.isWorker(s) {
			path, region, count := w.path(w.site(fork)), w.frameOf(fork.body), w.countOf(s)
			entryOf(w.regionSamples, region)[path] += count
			if loop := w.loopWithin(fork.body, s.Node); loop != NoScope {
				entryOf(w.loopSamples, regionLoop{region, loop})[path] += count
			}
		}
	}
	for key, byPath := range w.loopSamples {
		var inLoop, inRegion int64 // under the paths that do run the loop
		for path, count := range byPath {
			inLoop, inRegion = inLoop+count, inRegion+w.regionSamples[key.region][path]
		}
		for path, count := range w.regionSamples[key.region] {
			if expected := count * inLoop / inRegion; byPath[path] == 0 && expected >= enoughToExclude {
				entryOf(w.notRunBy, key)[path] = true
			}
		}
	}
}

func entryOf[K, L comparable, V any](maps map[K]map[L]V, key K) map[L]V {
	if maps[key] == nil {
		maps[key] = map[L]V{}
	}
	return maps[key]
}

// loopWithin returns a stack's innermost loop from the frame of a region's body inward, or NoScope.
func (w *workerStacks) loopWithin(body, stack profile.NodeID) ScopeID {
	for n := stack; ; n = w.b.p.Nodes[n].Parent {
		if loop := w.b.r.LoopAround(w.b.locations[w.b.p.Nodes[n].Frame].Scope); loop != NoScope || n == body {
			return loop
		}
	}
}
