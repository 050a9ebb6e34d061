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

// locations turns the locations of a pprof profile into frames.
type locations struct {
	b        *profile.Builder
	binaries profile.Binaries
	evidence profile.Evidence
	known    map[*google.Location][]profile.FrameID
	readable map[*google.Mapping]bool
}

func newLocations(b *profile.Builder, binaries profile.Binaries, evidence profile.Evidence) *locations {
	return &locations{b, binaries, evidence, map[*google.Location][]profile.FrameID{}, map[*google.Mapping]bool{}}
}

// frames returns a location's frames, outermost first: one, unless the profile's own names stand in.
func (ls *locations) frames(l *google.Location) []profile.FrameID {
	frames, known := ls.known[l]
	if !known {
		if len(l.Line) > 0 && (l.Address == 0 || !ls.hasBinary(l.Mapping)) {
			frames = ls.named(l)
		} else {
			frames = []profile.FrameID{ls.located(l)}
		}
		ls.known[l] = frames
	}
	return frames
}

func (ls *locations) hasBinary(m *google.Mapping) bool {
	if m == nil || ls.moduleOf(m).Kind != profile.Native || ls.binaries == nil {
		return false
	}
	readable, known := ls.readable[m]
	if !known {
		_, err := ls.binaries.Object(ls.moduleOf(m))
		if readable = err == nil; !readable {
			ls.b.Warn("%v: its procedures have the profile's own names, and no loops", err)
		}
		ls.readable[m] = readable
	}
	return readable
}

func (ls *locations) named(l *google.Location) (frames []profile.FrameID) {
	module := profile.NoModule
	if l.Mapping != nil && l.Mapping.File != "" {
		module = ls.b.Module(ls.moduleOf(l.Mapping))
	}
	for _, line := range slices.Backward(l.Line) {
		frame := profile.Frame{Kind: profile.Missed, Module: module, Reason: profile.NoSymbol}
		if f := line.Function; f != nil && cmp.Or(f.Name, f.SystemName) != "" {
			frame = profile.Frame{Kind: profile.Named, Module: module, Name: cmp.Or(f.Name, f.SystemName),
				File: f.Filename, Line: int32(line.Line), FirstLine: int32(f.StartLine)}
		}
		frames = append(frames, ls.b.Frame(frame))
	}
	return frames
}

func (ls *locations) located(l *google.Location) profile.FrameID {
	m := l.Mapping
	switch {
	case m == nil || m.File == "":
	case m.Start == 0 && m.Offset == 0 && (m.Limit == 0 || m.Limit == math.MaxUint64):
		// A mapping without an extent says that the addresses need no moving.
		return ls.b.AtAddress(ls.b.Module(ls.moduleOf(m)), profile.Address(l.Address))
	case m.Start <= l.Address && l.Address < m.Limit:
		return ls.b.InMapping(ls.moduleOf(m), l.Address)
	}
	return ls.b.Missed(profile.NoModule, profile.NoMapping)
}

func (ls *locations) moduleOf(m *google.Mapping) profile.Module {
	path, deleted := strings.CutSuffix(m.File, addrspace.DeletedSuffix)
	module := profile.MappedModule(path)
	if id := strings.ToLower(m.BuildID); strings.Trim(id, "0123456789abcdef") == "" {
		module.BuildID = id
	}
	if module.BuildID == "" {
		module.Replaced, module.Evidence = deleted, ls.evidence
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
