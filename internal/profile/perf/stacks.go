package perf

import (
	"math"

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
		if s.weigh(&s.sample); len(s.costs) > 0 {
			s.takeSample(&s.sample)
		}
	case perfdata.RecordRead:
		if s.options.Registers && s.isOurs() && s.sample.Parse(r.Uncounted(), s.Attrs[0]) {
			s.costs = append(s.costs[:0], profile.Sample{Event: profile.NoEvent})
			s.takeSample(&s.sample)
		}
	}
}

// takeSample emits a sample whose costs are at hand.
func (s *session) takeSample(sm *perfdata.Sample) {
	raw := profile.RawSample{CPU: sm.CPU}
	if !s.timed {
		sm.Time = s.position
	} else if sm.Time <= math.MaxInt64 { // past that it is a sum of --off-cpu
		raw.Time = profile.Time(sm.Time)
	}
	thread := s.threadOf(sm)
	raw.Context = thread.context
	chain := perfdata.SplitChain(sm.Chain)
	s.frames = s.frames[:0]
	switch sm.Mode {
	case perfdata.ModeKernel:
		if s.lumpsKernel(sm.Attr) {
			s.frames = append(s.frames, s.wholeKernel())
		} else {
			s.addKernelFrames(sm.Time, sm.IP, chain.Kernel)
		}
	case perfdata.ModeUser:
	default:
		s.frames = append(s.frames, s.b.Missed(profile.NoModule, profile.NoMapping))
	}
	if chain.Deferred {
		s.await(sm, thread.image, &raw, chain.Cookie)
		return
	}
	if !s.addUserFrames(sm, thread.image, chain) {
		s.addStop()
	}
	raw.Registers = s.userRegisters(sm)
	s.emit(&raw, s.costs)
}

func (s *session) threadOf(sm *perfdata.Sample) *running {
	if s.unordered {
		return s.runningUnordered(sm)
	}
	// Some versions of perf swap the two numbers in a sample of --off-cpu.
	if sm.Attr.IsOffCPU() {
		if name, _, known := s.tasks.names[sm.PID].At(sm.Time); known && name.pid == sm.TID {
			sm.PID, sm.TID = sm.TID, sm.PID
		}
	}
	return s.running(sm.PID, sm.TID, sm.Time)
}

// emit gives a sample the frames at hand, and emits it for each of its costs.
func (s *session) emit(raw *profile.RawSample, costs []profile.Sample) {
	raw.Node = s.b.Stack(s.frames)
	for _, cost := range costs {
		s.emitted = *raw
		s.emitted.Event, s.emitted.Count, s.emitted.Value = cost.Event, cost.Count, cost.Value
		s.b.Emit(&s.emitted)
	}
}

// addKernelFrames adds pc, which is exact and stands for the chain's first entry, and then the callers.
func (s *session) addKernelFrames(time, pc uint64, chain perfdata.Words) {
	s.frames = append(s.frames, s.resolve(&s.kernel.image, time, pc).frame)
	for i := 1; i < chain.Len(); i++ {
		s.frames = append(s.frames, s.caller(&s.kernel.image, time, chain.At(i)).frame)
	}
}

// caller returns the place of the call before a return address. A signal handler
// returns to the first instruction of the code that ends it, which no call precedes.
func (s *session) caller(in *image, time, returnAddress uint64) *resolvedAddress {
	if p := s.resolve(in, time, returnAddress-1); !p.beforeSignalEnd {
		return p
	}
	return s.resolve(in, time, returnAddress)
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
	start := s.resolve(in, sm.Time, pc)
	if start.file == nil && sm.Mode == perfdata.ModeKernel && chain.User.Len() == 0 {
		return false
	}
	s.frames = append(s.frames, start.frame)
	switch {
	case sm.Attr.BranchType&perfdata.BranchCallStack != 0 && sm.Branches.Len() > 0:
		return s.addBranchCallers(sm, in)
	case sm.Attr.Has(perfdata.HasUserStack) && chain.User.Len() <= 1:
		return s.addUnwoundCallers(sm, in)
	case chain.User.Len() > 0 && !s.addChainCallers(sm, in, pc, chain.User.From(1)):
		return false
	case sm.Attr.IsUnwound():
		return true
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
		s.frames = append(s.frames, s.resolve(in, sm.Time, sm.Branches.At(i*perfdata.BranchWidth)).frame)
	}
	return depth != s.MaxBranches(sm.Attr)
}
