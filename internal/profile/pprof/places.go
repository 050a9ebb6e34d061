package pprof

import (
	"cmp"
	"math"
	"slices"
	"strings"

	google "github.com/google/pprof/profile"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// places turns locations into frames.
type places struct {
	b        *profile.Builder
	binaries profile.Binaries
	known    map[*google.Location][]profile.FrameID
	readable map[*google.Mapping]bool
}

func newPlaces(b *profile.Builder, binaries profile.Binaries) *places {
	return &places{b, binaries, map[*google.Location][]profile.FrameID{}, map[*google.Mapping]bool{}}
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
	if m == nil || moduleOf(m).Kind != profile.Native || p.binaries == nil {
		return false
	}
	readable, known := p.readable[m]
	if !known {
		_, err := p.binaries.Object(moduleOf(m))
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
		module = p.b.Module(moduleOf(l.Mapping))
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
		return p.b.AtAddress(p.b.Module(moduleOf(m)), profile.Address(l.Address))
	case m.Start <= l.Address && l.Address < m.Limit:
		return p.b.InMapping(moduleOf(m), l.Address)
	}
	return p.b.Missed(profile.NoModule, profile.NoMapping)
}

func moduleOf(m *google.Mapping) profile.Module {
	path, deleted := strings.CutSuffix(m.File, addrspace.DeletedSuffix)
	module := profile.MappedModule(path)
	if id := strings.ToLower(m.BuildID); strings.Trim(id, "0123456789abcdef") == "" {
		module.BuildID = id
	}
	module.Replaced = deleted && module.BuildID == ""
	module.Mapping = profile.Mapping{Start: m.Start, End: m.Limit, Bias: m.Start - m.Offset}
	return module
}
