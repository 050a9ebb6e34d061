package modules

import (
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/profile"
)

// A tolerance is how many distinct addresses may fail to fit the right binary.
// In another build about four in five do.
type tolerance struct {
	count int
	share float64
	fits  func(fit) bool
}

var (
	// hpcrun's stacks are exact, but for the frames that a signal interrupted.
	exactCallers = tolerance{0, 0.1, fit.atCall}
	// A walk of frame pointers picks up stray words in code that keeps none.
	looseCallers = tolerance{3, 0.5, fit.atCall}
	// A sample is at the start of an instruction, but data amid the code can put a scan out of step.
	strayedSamples = tolerance{1, 0.05, fit.atInstruction}
	movedSamples   = tolerance{1, 0.05, fit.nearInstruction}
	grossMisfit    = tolerance{3, 0.5, fit.atInstruction}
)

func (t tolerance) exceeded(misfits, all int) bool {
	return misfits > t.count && float64(misfits) > t.share*float64(all)
}

// Measured reports whether a binary can be the one that hpcrun measured: nearly
// all distinct calling frames must fall on or just after a call, and nearly all
// sampled addresses at the start of an instruction. Either list may be empty,
// and code that cannot be decoded passes. The error is a [*Miss].
func Measured(b *banal.Binary, callers, sampled []uint64) error {
	return checkFit(b, callers, exactCallers, sampled, strayedSamples)
}

// check tests how samples fit the binary, unless something else proves it.
func (s *Structure) check(format profile.Format, sites []Site, by proof) error {
	if by == certain {
		return nil
	}
	callers := s.addresses(sites, func(s Site) bool { return s.Calls })
	sampled := s.addresses(sites, func(s Site) bool { return s.Runs })
	if by == byLateID { // only a gross misfit outweighs it
		return checkFit(s.Binary, nil, tolerance{}, sampled, grossMisfit)
	}
	switch format {
	case profile.HPCRun:
		return Measured(s.Binary, callers, sampled)
	case profile.Perf:
		return checkFit(s.Binary, callers, looseCallers, sampled, strayedSamples)
	case profile.Pprof: // some writers move every address back a byte
		return checkFit(s.Binary, callers, looseCallers, sampled, movedSamples)
	case profile.Plain:
		return checkFit(s.Binary, nil, tolerance{}, sampled, grossMisfit)
	case profile.V8: // a native caller is the entry of the function called
		return checkFit(s.Binary, nil, looseCallers, sampled, strayedSamples)
	}
	return nil
}

func checkFit(b *banal.Binary, callers []uint64, ofCallers tolerance, sampled []uint64, ofSampled tolerance) error {
	if b.Decoder() == nil {
		return nil
	}
	differs := func(what string, misfits, all int) error {
		return &Miss{Reason: NotMeasured, Detail: fmt.Sprintf("%s is not the binary that was measured: %d of %d %s", b.Path(), misfits, all, what)}
	}
	if misfits := countMisfits(b, callers, ofCallers.fits); ofCallers.exceeded(misfits, len(callers)) {
		return differs("calling frames fall at no call", misfits, len(callers))
	}
	if misfits := countMisfits(b, sampled, ofSampled.fits); ofSampled.exceeded(misfits, len(sampled)) {
		return differs("sampled addresses fall at no instruction", misfits, len(sampled))
	}
	return nil
}

// A fit is how an address lies among the instructions.
type fit struct{ starts, ends, inCall, afterCall bool }

func (f fit) atCall() bool { return f.inCall || f.afterCall }

// atInstruction allows a call, to which metrics of allocation and I/O are charged.
func (f fit) atInstruction() bool { return f.starts || f.inCall }

func (f fit) nearInstruction() bool { return f.atInstruction() || f.ends }

// countMisfits decodes each procedure once, from its start up to its last address.
func countMisfits(b *banal.Binary, addresses []uint64, fits func(fit) bool) int {
	misfits := 0
	var s scan
	for _, address := range slices.Sorted(slices.Values(addresses)) {
		if !s.extent.Contains(address) {
			s = startScan(b, address)
		}
		if !fits(s.advance(b.Decoder(), address)) {
			misfits++
		}
	}
	return misfits
}

// A scan steps through one range of a procedure.
type scan struct {
	extent    inline.Range
	code      []byte // from pc on
	pc        uint64
	afterCall bool
}

func startScan(b *banal.Binary, address uint64) scan {
	if proc, ok := b.ProcAt(address); ok {
		for _, r := range proc.Ranges() {
			if r.Contains(address) {
				code, _ := b.Code(r) // nothing fits a file that has changed
				return scan{extent: r, code: code, pc: r.Start}
			}
		}
	}
	return scan{}
}

func (s *scan) advance(decoder isa.Decoder, address uint64) fit {
	for len(s.code) > 0 {
		inst := decoder.Decode(s.code, s.pc)
		if address < s.pc+uint64(inst.Len) {
			return fit{address == s.pc, address+1 == s.pc+uint64(inst.Len), inst.Flow.IsCall(), address == s.pc && s.afterCall}
		}
		s.code, s.pc, s.afterCall = s.code[inst.Len:], s.pc+uint64(inst.Len), inst.Flow.IsCall()
	}
	return fit{}
}
