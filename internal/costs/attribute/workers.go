package attribute

import (
	"maps"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/profile"
)

// The frames that hold what OpenMP's workers did under no known caller.
const (
	WorkersUnplaced = "<OpenMP workers, caller unknown>"
	WorkersInTasks  = "<OpenMP tasks, caller unknown>"
	WorkersWaiting  = "<OpenMP workers waiting>"
)

// workerStacks moves the stacks of OpenMP's workers under the calls that forked
// their regions. It knows which calls fork which regions; a forkMatcher chooses among them by time.
type workerStacks struct {
	stackShapes
	dispatches
	branches
	edit      *stackEditor
	processOf []int32   // by ContextID
	isMain    []bool    // by ContextID
	forks     []bool    // by ContextID: the thread forks regions, and is no worker itself
	least     []float64 // by EventID: the smallest sum; nil until needed

	regionsAt map[profile.FrameID][]ScopeID // the regions that a call forks
	// through has the runtime's frames between a call and a region, as the forking thread has them.
	through map[siteRegion]runtimeCall
	sites   map[processKey[ScopeID]][]profile.NodeID // the stacks that fork a region, one for each path
	holders map[processKey[string]][]holder          // nil until needed

	// lostCallers has, by region, the main threads' samples whose stacks end within the runtime.
	lostCallers map[ScopeID]int64

	regionJobs map[ScopeID][]job // those that workers have
	jobSites   map[processKey[job]][]profile.NodeID
	forkJobs   map[runtimeCall][]job

	paths   map[pathStep]int32
	pathOf  map[profile.NodeID]int32
	grafted map[[2]profile.NodeID]profile.NodeID
}

type siteRegion struct {
	site   profile.FrameID
	region ScopeID
}

type processKey[K comparable] struct {
	process int32
	key     K
}

// numberProcesses gives each context its process, and says which processes have several threads.
func numberProcesses(contexts []profile.Context) (processOf []int32, threaded []bool) {
	numbers := map[[2]int32]int32{}
	var firstThread []int32
	for _, c := range contexts {
		key := [2]int32{c.Rank, c.PID}
		if _, known := numbers[key]; !known {
			numbers[key], firstThread, threaded = int32(len(threaded)), append(firstThread, c.TID), append(threaded, false)
		}
		process := numbers[key]
		processOf, threaded[process] = append(processOf, process), threaded[process] || c.TID != firstThread[process]
	}
	return processOf, threaded
}

// needForkingThreads marks all the stacks of each process with threads that has a
// sample in the result, since a thread that is filtered out may have forked those that are not.
func (b *builder) needForkingThreads() {
	if b.o.KeepWorkerStacks || !b.o.Filter.active() && !slices.Contains(b.eventOf, -1) {
		return
	}
	processOf, threaded := numberProcesses(b.p.Contexts)
	counts := make([]bool, len(threaded))
	for s := range b.samples() {
		counts[processOf[s.Context]] = threaded[processOf[s.Context]]
	}
	for _, s := range b.p.Samples {
		for n := s.Node; counts[processOf[s.Context]] && !b.needed[n]; n = b.p.Nodes[n].Parent {
			b.needed[n], b.neededMore = true, true
		}
	}
}

// findWorkers returns nil if the profile has no worker of OpenMP.
func (b *builder) findWorkers() *workerStacks {
	if b.o.KeepWorkerStacks || !slices.ContainsFunc(b.r.Scopes, func(s Scope) bool { return s.Runtime == OpenMP }) {
		return nil
	}
	w := &workerStacks{stackShapes: stackShapes{b: b}, forks: make([]bool, len(b.p.Contexts)),
		lostCallers: map[ScopeID]int64{}, regionsAt: map[profile.FrameID][]ScopeID{}, through: map[siteRegion]runtimeCall{},
		sites:      map[processKey[ScopeID]][]profile.NodeID{},
		regionJobs: map[ScopeID][]job{}, jobSites: map[processKey[job]][]profile.NodeID{}, forkJobs: map[runtimeCall][]job{},
		paths: map[pathStep]int32{}, pathOf: map[profile.NodeID]int32{}, grafted: map[[2]profile.NodeID]profile.NodeID{}}
	w.processOf, _ = numberProcesses(b.p.Contexts)
	for _, c := range b.p.Contexts {
		w.isMain = append(w.isMain, c.TID == c.PID || c.TID == profile.Unknown || c.TID == 0 && b.p.Format == profile.HPCRun)
	}
	if !slices.ContainsFunc(b.p.Samples, w.isWorker) {
		return nil
	}
	w.edit = b.editStacks()
	w.learnDispatches()
	w.learnBranches()
	w.learnForks()
	return w
}

func (w *workerStacks) isWorker(s profile.Sample) bool {
	return !w.isMain[s.Context] && w.of(s.Node).pool.entry != profile.Root
}

func (w *workerStacks) siteFrame(call runtimeCall) profile.FrameID {
	return w.b.p.Nodes[w.site(call)].Frame
}

// learnForks finds which calls fork which regions, and by which paths each process reaches them.
func (w *workerStacks) learnForks() {
	seen := map[processKey[runtimeCall]]bool{}
	sitesOfCall := map[processKey[profile.FrameID]][]profile.NodeID{}
	for _, s := range w.b.p.Samples {
		shape, process := w.of(s.Node), w.processOf[s.Context]
		if w.isWorker(s) && shape.pool.body != profile.Root && !shape.isTask() {
			j := w.jobOf(s.Node)
			w.regionJobs[j.region] = withElement(w.regionJobs[j.region], j)
		}
		if !w.isWorker(s) && shape.pool.body != profile.Root {
			w.lostCallers[w.frameOf(shape.pool.body)] += w.countOf(s)
		}
		w.forks[s.Context] = w.forks[s.Context] || shape.fork.entry != profile.Root && !w.isWorker(s)
		for call := shape.fork; call.entry != profile.Root && !seen[processKey[runtimeCall]{process, call}]; call = w.outerFork(call) {
			if call.body != profile.Root {
				w.associate(call, w.frameOf(call.body))
			}
			// A worker that forks a nested region has no path of its own yet.
			if key := (processKey[profile.FrameID]{process, w.siteFrame(call)}); !w.isWorker(s) {
				seen[processKey[runtimeCall]{process, call}] = true
				sitesOfCall[key] = append(sitesOfCall[key], w.site(call))
			}
		}
	}
	w.associateByName()
	for key, sites := range sitesOfCall {
		for _, region := range w.regionsAt[key.key] {
			of := processKey[ScopeID]{key.process, region}
			w.sites[of] = append(w.sites[of], sites...)
		}
	}
	for key, sites := range w.sites {
		slices.Sort(sites)
		paths := map[int32]bool{}
		w.sites[key] = slices.DeleteFunc(sites, func(site profile.NodeID) bool {
			defer func() { paths[w.path(site)] = true }()
			return paths[w.path(site)]
		})
	}
}

// hidesCallers reports whether most of the forking threads' stacks in a region stop short of
// the fork, as frame pointers do in LLVM's runtime. The few paths that are known then prove nothing.
func (w *workerStacks) hidesCallers(region ScopeID) bool {
	lost := w.lostCallers[region]
	for _, known := range w.regionSamples[region] {
		lost -= known
	}
	return lost > 0
}

func (w *workerStacks) associate(call runtimeCall, region ScopeID) {
	key := siteRegion{w.siteFrame(call), region}
	if _, known := w.through[key]; !known {
		w.through[key], w.regionsAt[key.site] = call, append(w.regionsAt[key.site], region)
	}
}

// associateByName serves the regions in which the forking thread only waited.
// Such a region goes with the calls in its own function that have no other.
func (w *workerStacks) associateByName() {
	associated := map[ScopeID]bool{}
	for key := range w.through {
		associated[key.region] = true
	}
	byHolder := map[string][]ScopeID{}
	for _, region := range slices.Sorted(maps.Keys(w.regionJobs)) {
		if !associated[region] {
			byHolder[w.holderName(region)] = append(byHolder[w.holderName(region)], region)
		}
	}
	for n := profile.Root + 1; len(byHolder) > 0 && int(n) < len(w.b.p.Nodes); n++ {
		call := w.of(n).fork
		if call.entry != n || w.site(call) == profile.Root || len(w.regionsAt[w.siteFrame(call)]) > 0 {
			continue
		}
		for id := w.b.locations[w.siteFrame(call)].Scope; id != NoScope; id = w.b.r.Scopes[id].Parent {
			for _, region := range byHolder[w.functionName(id)] {
				w.associate(call, region)
			}
		}
	}
}

// functionName gives the short name of a procedure or an inlined call, and "" for any other scope.
func (w *workerStacks) functionName(id ScopeID) string {
	switch scope := &w.b.r.Scopes[id]; {
	case scope.Kind != KindProcedure && scope.Kind != KindInline:
		return ""
	case w.b.o.NoDemangle:
		return match.WithoutClone(names.Short(scope.readableName()))
	default:
		return match.WithoutClone(scope.Name)
	}
}

// holderName gives the function that a region is written in, or a name that no function has.
func (w *workerStacks) holderName(region ScopeID) string {
	if name, _, found := strings.Cut(w.functionName(region), " [OpenMP region"); found {
		return name
	}
	return "?"
}

// A pathStep numbers the paths of scopes. Stacks that differ only in addresses have one path.
type pathStep struct {
	parent int32
	scope  ScopeID
}

func (w *workerStacks) path(n profile.NodeID) int32 {
	if n != profile.Root && w.pathOf[n] == 0 {
		node := w.b.p.Nodes[n]
		w.pathOf[n] = w.step(w.path(node.Parent), w.b.locations[node.Frame].Scope)
	}
	return w.pathOf[n]
}

func (w *workerStacks) step(parent int32, scope ScopeID) int32 {
	step := pathStep{parent, scope}
	if w.paths[step] == 0 {
		w.paths[step] = int32(len(w.paths) + 1)
	}
	return w.paths[step]
}

// A holder is a function in one calling context, whose frame is the innermost of a stack.
type holder struct {
	stack profile.NodeID
	scope ScopeID
	path  int32
}

// soleHolder returns the function that a region is written in, if the process reached it by only one path.
func (w *workerStacks) soleHolder(process int32, region ScopeID) (holder, bool) {
	if w.holders == nil {
		w.holders = map[processKey[string]][]holder{}
		seen := map[processKey[profile.NodeID]]bool{}
		for _, s := range w.b.retimer.samples {
			at := processKey[profile.NodeID]{w.processOf[s.Context], s.Node}
			for ; at.key != profile.Root && !seen[at] && !w.isWorker(s); at.key = w.b.p.Nodes[at.key].Parent {
				seen[at] = true
				w.addHolders(at.process, at.key)
			}
		}
	}
	found := w.holders[processKey[string]{process, w.holderName(region)}]
	if len(found) != 1 {
		return holder{}, false
	}
	return found[0], true
}

// addHolders notes the functions of a stack's innermost frame. Two paths to one are enough to know.
func (w *workerStacks) addHolders(process int32, n profile.NodeID) {
	node := w.b.p.Nodes[n]
	for id := w.b.locations[node.Frame].Scope; id != NoScope; id = w.b.r.Scopes[id].Parent {
		key := processKey[string]{process, w.functionName(id)}
		if known := w.holders[key]; key.key != "" && len(known) < 2 {
			if h := (holder{n, id, w.step(w.path(node.Parent), id)}); len(known) == 0 || known[0].path != h.path {
				w.holders[key] = append(known, h)
			}
		}
	}
}

// placeUntimed returns the stack of a sample for which no time chooses a fork.
func (w *workerStacks) placeUntimed(s profile.Sample) profile.NodeID {
	shape, process := w.of(s.Node), w.processOf[s.Context]
	switch {
	case !w.isWorker(s):
		return s.Node
	case shape.pool.body == profile.Root:
		return w.underMarker(WorkersWaiting, s.Node)
	case shape.isTask():
		return w.underMarker(WorkersInTasks, s.Node)
	}
	j := w.jobOf(s.Node)
	if sites := w.sitesOf(process, j); len(sites) == 1 {
		return w.inRegion(sites[0], s.Node)
	}
	if len(w.sites[processKey[ScopeID]{process, j.region}]) == 0 && !w.hidesCallers(j.region) {
		if h, ok := w.soleHolder(process, j.region); ok {
			node := w.b.p.Nodes[h.stack]
			frame := w.edit.frameAt(w.b.p.Frames[node.Frame], Location{Scope: h.scope})
			return w.graft(w.edit.child(node.Parent, frame), shape.pool.body, s.Node)
		}
	}
	return w.underMarker(WorkersUnplaced, s.Node)
}

// inRegion puts a worker's stack where the thread that forked at site has the region.
func (w *workerStacks) inRegion(site, stack profile.NodeID) profile.NodeID {
	body := w.of(stack).pool.body
	call := w.through[siteRegion{w.b.p.Nodes[site].Frame, w.frameOf(body)}]
	last := call.entry
	if call.body != profile.Root {
		last = w.b.p.Nodes[call.body].Parent
	}
	return w.graft(w.graft(site, call.entry, last), body, stack)
}

// waitingIn puts the stack of a worker that waits under the call that the forking thread is in.
func (w *workerStacks) waitingIn(call runtimeCall, stack profile.NodeID) profile.NodeID {
	return w.graft(call.entry, w.of(stack).pool.entry, stack)
}

// underMarker leaves alone a stack that says itself that its callers are lost.
func (w *workerStacks) underMarker(name string, stack profile.NodeID) profile.NodeID {
	top := w.of(stack).pool.entry
	for w.b.p.Nodes[top].Parent != profile.Root {
		top = w.b.p.Nodes[top].Parent
	}
	if w.b.p.Frames[w.b.p.Nodes[top].Frame].Reason == profile.UnwindStopped {
		return stack
	}
	marker := profile.Frame{Kind: profile.Placeholder, Module: profile.NoModule, Name: name}
	frame := w.edit.frameAt(marker, Location{Scope: w.b.namedScope(&marker)})
	return w.graft(w.edit.child(profile.Root, frame), top, stack)
}

// graft returns base with the frames of a stack on it, from top inward.
func (w *workerStacks) graft(base, top, stack profile.NodeID) profile.NodeID {
	node := w.b.p.Nodes[stack]
	if stack == top {
		return w.edit.child(base, node.Frame)
	}
	key := [2]profile.NodeID{base, stack}
	if w.grafted[key] == profile.Root {
		parent := w.graft(base, top, node.Parent)
		w.grafted[key] = w.edit.child(parent, node.Frame)
	}
	return w.grafted[key]
}
