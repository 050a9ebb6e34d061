package pprof

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	google "github.com/google/pprof/profile"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// places turns locations into frames.
type places struct {
	b        *profile.Builder
	binaries profile.Binaries
	evidence profile.Evidence
	known    map[*google.Location][]profile.FrameID
	readable map[*google.Mapping]bool
}

func newPlaces(b *profile.Builder, binaries profile.Binaries, evidence profile.Evidence) *places {
	return &places{b, binaries, evidence, map[*google.Location][]profile.FrameID{}, map[*google.Mapping]bool{}}
}

// frames returns a location's frames, outermost first: one, unless the profile's own names stand in.
func (p *places) frames(l *google.Location) []profile.FrameID {
	frames, known := p.known[l]
	if !known {
		if len(l.Line) > 0 && (l.Address == 0 || !p.hasBinary(l.Mapping)) {
			frames = p.named(l)
		} else {
			frames = []profile.FrameID{p.located(l)}
		}
		p.known[l] = frames
	}
	return frames
}

func (p *places) hasBinary(m *google.Mapping) bool {
	if m == nil || p.moduleOf(m).Kind != profile.Native || p.binaries == nil {
		return false
	}
	readable, known := p.readable[m]
	if !known {
		_, err := p.binaries.Object(p.moduleOf(m))
		if readable = err == nil; !readable {
			p.b.Warn("%v: its procedures have the profile's own names, and no loops", err)
		}
		p.readable[m] = readable
	}
	return readable
}

func (p *places) named(l *google.Location) (frames []profile.FrameID) {
	module := profile.NoModule
	if l.Mapping != nil && l.Mapping.File != "" {
		module = p.b.Module(p.moduleOf(l.Mapping))
	}
	for _, line := range slices.Backward(l.Line) {
		frame := profile.Frame{Kind: profile.Missed, Module: module, Reason: profile.NoSymbol}
		if f := line.Function; f != nil && cmp.Or(f.Name, f.SystemName) != "" {
			frame = profile.Frame{Kind: profile.Named, Module: module, Name: cmp.Or(f.Name, f.SystemName), File: f.Filename, Line: int32(line.Line)}
		}
		frames = append(frames, p.b.Frame(frame))
	}
	return frames
}

func (p *places) located(l *google.Location) profile.FrameID {
	m := l.Mapping
	switch {
	case m == nil || m.File == "":
	case m.Start == 0 && m.Offset == 0 && (m.Limit == 0 || m.Limit == math.MaxUint64):
		// A mapping without an extent says that the addresses need no moving.
		return p.b.AtAddress(p.b.Module(p.moduleOf(m)), profile.Address(l.Address))
	case m.Start <= l.Address && l.Address < m.Limit:
		return p.b.InMapping(p.moduleOf(m), l.Address)
	}
	return p.b.Missed(profile.NoModule, profile.NoMapping)
}

func (p *places) moduleOf(m *google.Mapping) profile.Module {
	path, deleted := strings.CutSuffix(m.File, addrspace.DeletedSuffix)
	module := profile.MappedModule(path)
	if id := strings.ToLower(m.BuildID); strings.Trim(id, "0123456789abcdef") == "" {
		module.BuildID = id
	}
	if module.BuildID == "" {
		module.Replaced, module.Evidence = deleted, p.evidence
	}
	module.Mapping = profile.Mapping{Start: m.Start, End: m.Limit, Bias: m.Start - m.Offset}
	return module
}

// evidenceOf dates the run by the profile's own clock, where it has one.
func evidenceOf(source *google.Profile, written filestat.Info) profile.Evidence {
	e := profile.EvidenceOf(written, time.Duration(source.DurationNanos))
	if source.TimeNanos > 0 {
		const writing = int64(time.Second)
		ended := source.TimeNanos + max(source.DurationNanos, 0) + writing
		if e.Mapped == 0 || ended < e.Mapped {
			e.Mapped = ended
		} else if !written.KeptItsDate() { // it was written as the run ended
			e.Copied, e.Dated = 0, true
		}
	}
	return e
}
