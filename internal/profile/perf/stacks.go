package perf

import (
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// take is the second pass.
func (s *session) take(r perfdata.Record) {
	switch r.Kind {
	case perfdata.RecordDeferred:
		s.takeDeferred(r)
	case perfdata.RecordSample:
		a := s.SampleAttr(r.Body)
		if a == nil || !s.sample.Parse(r, a) {
			s.tally.unreadable++
			return
		}
		s.takeSample(&s.sample)
	}
}

func (s *session) takeSample(sm *perfdata.Sample) {
	if !s.timed {
		sm.Time = s.position
	}
	if s.weigh(sm); len(s.costs) == 0 {
		return
	}
	thread := s.running(sm.PID, sm.TID, sm.Time)
	chain := perfdata.SplitChain(sm.Chain)
	s.frames = s.frames[:0]
	switch sm.Mode {
	case perfdata.ModeKernel:
		s.addChain(&s.kernel.image, sm.Time, sm.IP, chain.Kernel)
	case perfdata.ModeUser:
	default:
		s.frames = append(s.frames, s.b.Missed(profile.NoModule, profile.NoMapping))
	}
	if chain.Deferred {
		s.await(sm, thread, chain.Cookie)
		return
	}
	if !s.addUserFrames(sm, thread.image, chain) {
		s.addStop()
	}
	s.charge(thread.context, sm.Time, sm.CPU, s.costs)
}

// A counterKey tells counters apart. One that is inherited counts for each thread by itself.
type counterKey struct {
	id  uint64
	tid int32
}

// weigh lists a sample's costs. The events of a group each get what they counted since the last sample.
func (s *session) weigh(sm *perfdata.Sample) {
	s.costs = s.costs[:0]
	if len(sm.Counters) == 0 && !sm.Attr.IsDummy() {
		s.costs = append(s.costs, profile.Sample{Event: s.events[sm.Attr.Index], Count: 1, Value: float64(sm.Period)})
	}
	for _, c := range sm.Counters {
		a, key := s.ByID[c.ID], counterKey{id: c.ID}
		if a == nil || a.IsDummy() {
			continue
		}
		if sm.Attr.Flags&perfdata.FlagInherit != 0 {
			key.tid = sm.TID
		}
		before := s.counts[key]
		if before > c.Value { // a new thread has an old one's number
			before = 0
		}
		if s.counts[key] = c.Value; c.Value > before {
			s.costs = append(s.costs, profile.Sample{Event: s.events[a.Index], Count: 1, Value: float64(c.Value - before)})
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

// addChain adds pc, which is exact and stands for the chain's first entry, and then the callers.
func (s *session) addChain(in *image, time, pc uint64, chain perfdata.Words) {
	s.frames = append(s.frames, s.place(in, time, pc).frame)
	s.addCallers(in, time, chain.From(min(1, chain.Len())))
}

func (s *session) addCallers(in *image, time uint64, returns perfdata.Words) {
	for i := range returns.Len() {
		s.frames = append(s.frames, s.caller(in, time, returns.At(i)).frame)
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
func (s *session) addUserFrames(sm *perfdata.Sample, in *image, chain perfdata.CallChain) (whole bool) {
	pc, inUser := s.userPC(sm, chain)
	if !inUser {
		return chain.Kernel.Len() != sm.Attr.MaxStack
	}
	// Until execve returns, the registers are still those of the program that called it.
	if sm.Mode == perfdata.ModeKernel && in.Before != nil {
		if _, _, mapped := in.Find(sm.Time, pc); !mapped {
			in = in.Before
		}
	}
	start := s.place(in, sm.Time, pc)
	if start.file == nil && sm.Mode == perfdata.ModeKernel && chain.User.Len() == 0 {
		return false
	}
	s.frames = append(s.frames, start.frame)
	switch {
	case sm.Attr.BranchType&perfdata.BranchCallStack != 0 && sm.Branches.Len() > 0:
		return s.addBranchCallers(sm, in)
	case sm.Attr.Has(perfdata.HasUserStack) && chain.User.Len() <= 1:
		return s.addUnwoundCallers(sm, in)
	case chain.User.Len() > 0:
		s.addChainCallers(sm, in, pc, chain.User.From(1))
	}
	return chain.Kernel.Len()+chain.User.Len() != sm.Attr.MaxStack
}

// userPC returns where the thread was in its own code. A thread of the kernel has no such place.
func (s *session) userPC(sm *perfdata.Sample, chain perfdata.CallChain) (uint64, bool) {
	switch {
	case sm.Mode == perfdata.ModeUser:
		return sm.IP, true
	case chain.User.Len() > 0:
		return chain.User.At(0), true
	case sm.Attr.Has(perfdata.HasUserStack) && s.walker != nil:
		return sm.Register(s.walker.PerfPC)
	}
	return 0, false
}

// addBranchCallers reads the processor's record of the calls in progress. Its addresses are the calls' own.
func (s *session) addBranchCallers(sm *perfdata.Sample, in *image) (whole bool) {
	depth := sm.Branches.Len() / perfdata.BranchWidth
	for i := range depth {
		s.frames = append(s.frames, s.place(in, sm.Time, sm.Branches.At(i*perfdata.BranchWidth)).frame)
	}
	return depth != s.MaxBranches
}
