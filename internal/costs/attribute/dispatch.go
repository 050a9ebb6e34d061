package attribute

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/profile"
)

// One region can serve a whole program, as that of a parallel_for which calls each
// caller's function through a pointer. Such callers take turns faster than samples
// come, so time alone would put one's function under another. The function itself tells.

// A job is what a worker does: a region, and perhaps the function that a call within it went to, or its loop.
type job struct {
	region ScopeID
	call   profile.FrameID
	target ScopeID // NoScope if no call tells the region's callers apart
	loop   ScopeID // NoScope if every caller may run the loop
}

// A pathCall is a call instruction within a region that one path forked.
type pathCall struct {
	path int32
	call profile.FrameID
}

// callTargets is where the forking threads' samples show a pathCall to go.
type callTargets struct {
	targets []ScopeID
	samples int64
}

// enoughToExclude is how many samples must show a call to go elsewhere, and none otherwise, to rule a target out.
const enoughToExclude = 5

// hpcrunPeriod is the time between hpcrun's samples by default, in seconds.
const hpcrunPeriod = 0.005

// countOf returns how many samples a sum surely has. hpcrun keeps no counts, but no sum of time is
// less than its period, and a period below the default only means more samples.
func (w *workerStacks) countOf(s profile.Sample) int64 {
	if s.Count > 0 || w.b.p.Events[s.Event].Unit != profile.Seconds {
		return max(1, s.Count)
	}
	if w.least == nil {
		w.least = slices.Repeat([]float64{math.Inf(1)}, len(w.b.p.Events))
		for _, s := range w.b.p.Samples {
			w.least[s.Event] = min(w.least[s.Event], s.Value)
		}
	}
	return max(1, int64(s.Value/max(w.least[s.Event], hpcrunPeriod)))
}

// dispatches knows the calls within regions that go to different functions for different callers.
type dispatches struct {
	byPath  map[pathCall]callTargets
	targets map[profile.FrameID][]ScopeID // over all paths
	jobs    map[profile.NodeID]job
}

func (w *workerStacks) learnDispatches() {
	w.dispatches = dispatches{map[pathCall]callTargets{}, map[profile.FrameID][]ScopeID{}, map[profile.NodeID]job{}}
	nodes := w.b.p.Nodes
	samples := make([]int64, len(nodes))
	for _, s := range w.b.p.Samples {
		if !w.isWorker(s) {
			samples[s.Node] += w.countOf(s)
		}
	}
	for n := profile.NodeID(len(nodes) - 1); n > profile.Root; n-- {
		samples[nodes[n].Parent] += samples[n]
		fork := w.of(n).fork
		if samples[n] == 0 || fork.body == profile.Root || fork.body == n || w.role(w.frameOf(n)) != programFrame {
			continue
		}
		key, target := pathCall{w.path(w.site(fork)), nodes[nodes[n].Parent].Frame}, w.frameOf(n)
		w.byPath[key] = callTargets{withElement(w.byPath[key].targets, target), w.byPath[key].samples + samples[n]}
		w.targets[key.call] = withElement(w.targets[key.call], target)
	}
}

func withElement[T comparable](list []T, element T) []T {
	if slices.Contains(list, element) {
		return list
	}
	return append(list, element)
}

// jobOf returns the job of a worker's stack that is in a region.
func (w *workerStacks) jobOf(n profile.NodeID) job {
	j := w.dispatchOf(n)
	if len(w.notRunBy) > 0 {
		if loop := w.loopWithin(w.of(n).pool.body, n); w.notRunBy[regionLoop{j.region, loop}] != nil {
			j.loop = loop
		}
	}
	return j
}

// dispatchOf is jobOf without the loop. It goes by the outermost call that has several targets.
func (w *workerStacks) dispatchOf(n profile.NodeID) job {
	j, known := w.jobs[n]
	switch parent := w.b.p.Nodes[n].Parent; {
	case known:
		return j
	case n == w.of(n).pool.body:
		j = job{region: w.frameOf(n)}
	default:
		call := w.b.p.Nodes[parent].Frame
		if j = w.dispatchOf(parent); j.target == NoScope && len(w.targets[call]) > 1 && slices.Contains(w.targets[call], w.frameOf(n)) {
			j.call, j.target = call, w.frameOf(n)
		}
	}
	w.jobs[n] = j
	return j
}

// mayRun is false if the region, when forked at site, always has the job's call go to one other
// function, or never runs the job's loop.
func (w *workerStacks) mayRun(site profile.NodeID, j job) bool {
	if w.notRunBy[regionLoop{j.region, j.loop}][w.path(site)] || w.hidesCallers(j.region) {
		return false
	}
	if j.target == NoScope {
		return true
	}
	seen := w.byPath[pathCall{w.path(site), j.call}]
	return seen.samples < enoughToExclude || len(seen.targets) > 1 || seen.targets[0] == j.target
}

// sitesOf returns the stacks by which a process may have forked a job, one for each path.
func (w *workerStacks) sitesOf(process int32, j job) []profile.NodeID {
	key := processKey[job]{process, j}
	sites, known := w.jobSites[key]
	if !known {
		sites = slices.DeleteFunc(slices.Clone(w.sites[processKey[ScopeID]{process, j.region}]),
			func(site profile.NodeID) bool { return !w.mayRun(site, j) })
		w.jobSites[key] = sites
	}
	return sites
}

// jobsAt returns the jobs of workers that a fork may have started. If the
// forking thread is not in the region's body, that is any region of the fork's call.
func (w *workerStacks) jobsAt(fork runtimeCall) []job {
	jobs, known := w.forkJobs[fork]
	if known {
		return jobs
	}
	regions := w.regionsAt[w.siteFrame(fork)]
	if fork.body != profile.Root {
		regions = []ScopeID{w.frameOf(fork.body)}
	}
	for _, region := range regions {
		for _, j := range w.regionJobs[region] {
			if w.mayRun(w.site(fork), j) {
				jobs = append(jobs, j)
			}
		}
	}
	w.forkJobs[fork] = jobs
	return jobs
}
