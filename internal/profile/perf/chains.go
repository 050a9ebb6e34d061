package perf

import (
	"debug/elf"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/regnum"

	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// addChainCallers adds the callers of pc, given the return addresses in a sample's chain.
// It reports whether no outer caller is known to be lost.
func (s *session) addChainCallers(sm *perfdata.Sample, in *image, pc uint64, returns perfdata.Words) (whole bool) {
	check, interrupted := s.walker != nil && !sm.Attr.IsUnwound(), true
	switch {
	case strings.HasPrefix(s.Arch, "ppc64"):
		returns = s.addPOWERLink(in, sm.Time, pc, returns)
	case check && s.walker.Machine == elf.EM_AARCH64:
		// A procedure need not store its return address, and only its unwind rule tells whether it has.
		link, recorded := sm.Register(regnum.ARM64_LR)
		if link = s.walker.Address(link); !recorded || !s.stepAt(s.resolve(in, sm.Time, pc)).ReturnsByRegister() {
			break
		}
		if returns.Len() > 0 && returns.At(0) == link {
			returns = returns.From(1)
		}
		p := s.caller(in, sm.Time, link)
		s.frames, pc, interrupted = append(s.frames, p.frame), p.addr, false
	}
	return s.followChain(in, sm.Time, pc, returns, check, interrupted)
}

// addPOWERLink settles the start of a chain. The kernel lists the link register, and then what the callers' frames hold.
func (s *session) addPOWERLink(in *image, time, pc uint64, returns perfdata.Words) (rest perfdata.Words) {
	if returns.Len() <= 1 {
		return returns
	}
	switch rule := s.stepAt(s.resolve(in, time, pc)).Rule; {
	case rule == nil || !rule.HasFrame():
		return returns
	case rule.SavesReturn():
		return returns.From(1)
	}
	s.frames = append(s.frames, s.caller(in, time, returns.At(0)).frame)
	return returns.From(2) // the first slot is not written yet
}

// followChain adds callers as far as they can be believed. With check, the unwind rules are asked
// whether each procedure keeps a frame pointer. One that leaves the register alone has its caller
// skipped by the chain, and after one that uses it for something else the chain is stray words.
func (s *session) followChain(in *image, time, pc uint64, returns perfdata.Words, check, interrupted bool) (whole bool) {
	p, mapped := s.resolve(in, time, pc), len(s.frames)
	for i := 0; ; i, interrupted = i+1, false {
		use, callee, calleeAddr := unwind.Kept, p.mapping, p.addr
		if check {
			use = s.stepAt(p).FramePointer(interrupted)
		}
		ended := i == returns.Len() || returns.At(i) == 0
		if use != unwind.Kept {
			if callee.file.table.StartsThread(p.step, calleeAddr-callee.Bias) {
				return true
			} else if ended || use == unwind.Reused {
				return false
			}
		}
		if ended { // unmapped addresses at the end are stray words too
			whole, s.frames = mapped == len(s.frames), s.frames[:mapped]
			return whole
		}
		if p = s.caller(in, time, returns.At(i)); use == unwind.Untouched {
			s.frames = append(s.frames, s.skippedCaller(callee, calleeAddr, p))
		}
		if s.frames = append(s.frames, p.frame); p.file != nil {
			mapped = len(s.frames)
		}
	}
}

// skippedCaller returns the frame that a chain left out between an address and an outer call.
func (s *session) skippedCaller(callee mapping, addr uint64, outer *resolvedAddress) profile.FrameID {
	if outer.file == callee.file {
		if offset, found := callee.file.table.SkippedCall(outer.addr-outer.Bias, addr-callee.Bias); found {
			return s.b.AtOffset(callee.file.id, profile.Offset(offset))
		}
	}
	if s.skipped == nil {
		s.skipped = new(s.b.Missed(profile.NoModule, profile.CallersSkipped))
	}
	return *s.skipped
}
