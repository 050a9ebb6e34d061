package perf

import (
	"github.com/loopscope/loopscope/internal/profile"
)

// A call chain has markers that say whose addresses follow.
const (
	markerKernel   = 1<<64 - 128
	markerUser     = 1<<64 - 512
	markerDeferred = 1<<64 - 640 // a cookie follows, and the user's part comes in a record of its own
	lowestMarker   = 1<<64 - 4095
)

// take is the second pass.
func (s *session) take(r record) {
	switch r.kind {
	case recordDeferred:
		s.takeDeferred(r)
	case recordSample:
		a := s.sampleAttr(r.body)
		if a == nil || !s.sample.parse(r, a) {
			s.tally.unreadable++
			return
		}
		s.takeSample(&s.sample)
	}
}

func (s *session) takeSample(sm *sample) {
	if !s.timed {
		sm.time = s.position
	}
	if s.weigh(sm); len(s.costs) == 0 {
		return
	}
	thread := s.running(sm.pid, sm.tid, sm.time)
	chain := splitChain(sm.chain)
	s.frames = s.frames[:0]
	switch sm.mode {
	case modeKernel:
		s.addChain(&s.kernel.image, sm.time, sm.ip, chain.kernel)
	case modeUser:
	default:
		s.frames = append(s.frames, s.b.Missed(profile.NoModule, profile.NoMapping))
	}
	if chain.deferred {
		s.await(sm, thread, chain.cookie)
		return
	}
	if !s.addUserFrames(sm, thread.image, chain) {
		s.addStop()
	}
	s.charge(thread.context, sm.time, sm.cpu, s.costs)
}

// A counterKey tells counters apart. One that is inherited counts for each thread by itself.
type counterKey struct {
	id  uint64
	tid int32
}

// weigh lists a sample's costs. The events of a group each get what they counted since the last sample.
func (s *session) weigh(sm *sample) {
	s.costs = s.costs[:0]
	if len(sm.counters) == 0 && !sm.attr.isDummy() {
		s.costs = append(s.costs, profile.Sample{Event: sm.attr.event, Count: 1, Value: float64(sm.period)})
	}
	for _, c := range sm.counters {
		a, key := s.byID[c.id], counterKey{id: c.id}
		if a == nil || a.isDummy() {
			continue
		}
		if sm.attr.flags&flagInherit != 0 {
			key.tid = sm.tid
		}
		before := s.counts[key]
		if before > c.value { // a new thread has an old one's number
			before = 0
		}
		if s.counts[key] = c.value; c.value > before {
			s.costs = append(s.costs, profile.Sample{Event: a.event, Count: 1, Value: float64(c.value - before)})
		}
	}
}

func (s *session) charge(context profile.ContextID, time uint64, cpu int32, costs []profile.Sample) {
	if !s.timed {
		time = 0
	}
	node := s.b.Stack(s.frames)
	for _, cost := range costs {
		cost.Context, cost.Node = context, node
		s.emitted = profile.RawSample{Sample: cost, Time: profile.Time(time), CPU: cpu}
		s.b.Emit(&s.emitted)
	}
}

// A callChain is what the kernel found by following frame pointers. Each part starts with an interrupted address.
type callChain struct {
	kernel, user words
	deferred     bool
	cookie       uint64
}

func splitChain(all words) (chain callChain) {
	marker := uint64(markerUser)
	for all.len() > 0 {
		n := 0
		for n < all.len() && all.at(n) < lowestMarker {
			n++
		}
		switch {
		case marker == markerKernel:
			chain.kernel = all.before(n)
		case marker == markerUser:
			chain.user = all.before(n)
		case marker == markerDeferred && n > 0:
			chain.deferred, chain.cookie = true, all.at(0)
		}
		// Whatever follows the user's marker is the user's, even garbage that looks like another.
		if n == all.len() || marker == markerUser && n > 0 {
			break
		}
		marker, all = all.at(n), all.from(n+1)
	}
	return chain
}

// addChain adds pc, which is exact and stands for the chain's first entry, and then the callers.
func (s *session) addChain(in *image, time, pc uint64, chain words) {
	s.frames = append(s.frames, s.place(in, time, pc).frame)
	s.addCallers(in, time, chain.from(min(1, chain.len())))
}

func (s *session) addCallers(in *image, time uint64, returns words) {
	for i := range returns.len() {
		s.frames = append(s.frames, s.caller(in, time, returns.at(i)).frame)
	}
}

// caller returns the place of the call before a return address. A signal handler
// returns to the first instruction of the code that ends it, which no call precedes.
func (s *session) caller(in *image, time, returnAddress uint64) *place {
	if p := s.place(in, time, returnAddress-1); !p.beforeSignalEnd {
		return p
	}
	return s.place(in, time, returnAddress)
}

func (s *session) addStop() {
	if s.stopped == nil {
		s.stopped = new(s.b.Missed(profile.NoModule, profile.UnwindStopped))
	}
	s.frames = append(s.frames, *s.stopped)
}

// addUserFrames adds the frames outside the kernel, and reports whether no caller is known to be lost.
func (s *session) addUserFrames(sm *sample, in *image, chain callChain) (whole bool) {
	pc, inUser := s.userPC(sm, chain)
	if !inUser {
		return chain.kernel.len() != sm.attr.maxStack
	}
	// Until execve returns, the registers are still those of the program that called it.
	if sm.mode == modeKernel && in.before != nil {
		if _, _, mapped := in.Find(sm.time, pc); !mapped {
			in = in.before
		}
	}
	start := s.place(in, sm.time, pc)
	if start.file == nil && sm.mode == modeKernel && chain.user.len() == 0 {
		return false
	}
	s.frames = append(s.frames, start.frame)
	switch {
	case sm.attr.branchType&branchCallStack != 0 && sm.branches.len() > 0:
		return s.addBranchCallers(sm, in)
	case sm.attr.has(hasUserStack) && chain.user.len() <= 1:
		return s.addUnwoundCallers(sm, in)
	case chain.user.len() > 0:
		s.addChainCallers(sm, in, pc, chain.user.from(1))
	}
	return chain.kernel.len()+chain.user.len() != sm.attr.maxStack
}

// userPC returns where the thread was in its own code. A thread of the kernel has no such place.
func (s *session) userPC(sm *sample, chain callChain) (uint64, bool) {
	switch {
	case sm.mode == modeUser:
		return sm.ip, true
	case chain.user.len() > 0:
		return chain.user.at(0), true
	case sm.attr.has(hasUserStack) && s.processor != nil:
		return sm.register(s.processor.pc)
	}
	return 0, false
}

// addBranchCallers reads the processor's record of the calls in progress. Its addresses are the calls' own.
func (s *session) addBranchCallers(sm *sample, in *image) (whole bool) {
	depth := sm.branches.len() / branchWidth
	for i := range depth {
		s.frames = append(s.frames, s.place(in, sm.time, sm.branches.at(i*branchWidth)).frame)
	}
	return depth != s.maxBranches
}
