package merge

import (
	"slices"

	"github.com/loopscope/loopscope/internal/profile"
)

// The types in this file are the layout of a part on disk, and stay as they are
// when the profile model changes. gob matches fields by name and leaves absent
// ones zero. So a field may be added if zero is right for older parts, but none
// may be renamed, removed or given another meaning.
type (
	storedPart struct {
		Profile  *storedProfile
		Dirs     []string
		Traces   []storedTrace
		Verbatim *storedVerbatim // only in the parts that prof writes
	}
	storedProfile struct {
		Path, Format, Command string
		Processor             storedProcessor

		Events   []storedEvent
		Modules  []storedModule
		Frames   []storedFrame
		Nodes    []storedNode
		Contexts []storedContext
		Samples  []storedSample
		Warnings []string

		Formulas               []storedFormula
		DropFrames, KeepFrames string
	}
	storedFormula struct {
		Name, Text string
		Operands   []string
	}
	storedProcessor struct {
		ID, Description string
		Hertz           float64
	}
	storedEvent struct {
		Name, Unit        string
		Counted, Internal bool
	}
	storedModule struct {
		Path, BuildID string
		Kind          uint8 // an index into storedModuleKinds
		File, Image   string
		Replaced      bool
		Measurements  string
		Mapping       storedMapping
		Evidence      storedEvidence
	}
	storedEvidence struct {
		LateID                    bool
		Host                      string
		Device, Inode, Generation uint64
		Mapped, Ended, Copied     int64
		Dated                     bool
	}
	storedMapping struct{ Start, End, Bias uint64 }
	storedFrame   struct {
		Kind                    uint8 // an index into storedFrameKinds
		Flat                    bool
		Module, Line, FirstLine int32
		Address, Offset         uint64
		Name, File, Reason      string
	}
	storedNode    struct{ Parent, Frame int32 }
	storedContext struct {
		Comm           string
		PID, TID, Rank int32
		State          string
	}
	storedSample struct {
		Context, Node, Event int32
		Count                int64
		Value                float64
	}
)

// New kinds go at the end of these lists.
var (
	storedModuleKinds = []profile.ModuleKind{profile.Native, profile.Kernel, profile.VDSO, profile.Generated, profile.GPU}
	storedFrameKinds  = []profile.FrameKind{profile.AtAddress, profile.AtOffset, profile.Named, profile.Placeholder, profile.Missed}
)

func store(p *profile.Profile) *storedProfile {
	return &storedProfile{
		Path: p.Path, Format: string(p.Format), Command: p.Command, Processor: storedProcessor{p.Processor.ID, p.Processor.Description, p.Processor.Hertz},
		Warnings: p.Warnings, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
		Formulas: translate(p.Formulas, func(f profile.Formula) storedFormula { return storedFormula{f.Name, f.Text, f.Operands} }),
		Events: translate(p.Events, func(e profile.Event) storedEvent {
			return storedEvent{Name: e.Name, Unit: string(e.Unit), Counted: e.Counted, Internal: e.Internal}
		}),
		Modules: translate(p.Modules, func(m profile.Module) storedModule {
			return storedModule{Path: m.Path, BuildID: m.BuildID, Kind: uint8(slices.Index(storedModuleKinds, m.Kind)),
				File: m.File, Image: m.Image, Replaced: m.Replaced, Measurements: m.Measurements,
				Evidence: storedEvidence(m.Evidence), Mapping: storedMapping{m.Start, m.End, m.Bias}}
		}),
		Frames: translate(p.Frames, func(f profile.Frame) storedFrame {
			return storedFrame{Kind: uint8(slices.Index(storedFrameKinds, f.Kind)), Flat: f.Flat, Module: int32(f.Module), Line: f.Line, FirstLine: f.FirstLine,
				Address: uint64(f.Address), Offset: uint64(f.Offset), Name: f.Name, File: f.File, Reason: string(f.Reason)}
		}),
		Nodes: translate(p.Nodes, func(n profile.Node) storedNode { return storedNode{int32(n.Parent), int32(n.Frame)} }),
		Contexts: translate(p.Contexts, func(c profile.Context) storedContext {
			return storedContext{Comm: c.Comm, PID: c.PID, TID: c.TID, Rank: c.Rank, State: c.State}
		}),
		Samples: translate(p.Samples, func(s profile.Sample) storedSample {
			return storedSample{Context: int32(s.Context), Node: int32(s.Node), Event: int32(s.Event), Count: s.Count, Value: s.Value}
		}),
	}
}

// restore needs a profile that is consistent.
func (p *storedProfile) restore() *profile.Profile {
	return &profile.Profile{
		Path: p.Path, Format: profile.Format(p.Format), Command: p.Command,
		Processor: profile.Processor{ID: p.Processor.ID, Description: p.Processor.Description, Hertz: p.Processor.Hertz},
		Warnings:  p.Warnings, DropFrames: p.DropFrames, KeepFrames: p.KeepFrames,
		Formulas: translate(p.Formulas, func(f storedFormula) profile.Formula {
			return profile.Formula{Name: f.Name, Text: f.Text, Operands: f.Operands}
		}),
		Events: translate(p.Events, func(e storedEvent) profile.Event {
			return profile.Event{Name: e.Name, Unit: profile.Unit(e.Unit), Counted: e.Counted, Internal: e.Internal}
		}),
		Modules: translate(p.Modules, func(m storedModule) profile.Module {
			return profile.Module{Path: m.Path, BuildID: m.BuildID, Kind: storedModuleKinds[m.Kind],
				File: m.File, Image: m.Image, Replaced: m.Replaced, Measurements: m.Measurements,
				Evidence: profile.Evidence(m.Evidence), Mapping: profile.Mapping{Start: m.Mapping.Start, End: m.Mapping.End, Bias: m.Mapping.Bias}}
		}),
		Frames: translate(p.Frames, func(f storedFrame) profile.Frame {
			return profile.Frame{Kind: storedFrameKinds[f.Kind], Flat: f.Flat, Module: profile.ModuleID(f.Module), Line: f.Line, FirstLine: f.FirstLine,
				Address: profile.Address(f.Address), Offset: profile.Offset(f.Offset), Name: f.Name, File: f.File, Reason: profile.Reason(f.Reason)}
		}),
		Nodes: translate(p.Nodes, func(n storedNode) profile.Node {
			return profile.Node{Parent: profile.NodeID(n.Parent), Frame: profile.FrameID(n.Frame)}
		}),
		Contexts: translate(p.Contexts, func(c storedContext) profile.Context {
			return profile.Context{Comm: c.Comm, PID: c.PID, TID: c.TID, Rank: c.Rank, State: c.State}
		}),
		Samples: translate(p.Samples, func(s storedSample) profile.Sample {
			return profile.Sample{Context: profile.ContextID(s.Context), Node: profile.NodeID(s.Node), Event: profile.EventID(s.Event), Count: s.Count, Value: s.Value}
		}),
	}
}

// consistent reports whether every index is in range.
func (p *storedProfile) consistent() bool {
	for _, f := range p.Frames {
		if int(f.Kind) >= len(storedFrameKinds) {
			return false
		}
		kind := storedFrameKinds[f.Kind]
		located := kind == profile.AtAddress || kind == profile.AtOffset
		if (located || profile.ModuleID(f.Module) != profile.NoModule) && !within(f.Module, len(p.Modules)) {
			return false
		}
	}
	for n := 1; n < len(p.Nodes); n++ {
		if !within(p.Nodes[n].Parent, n) || !within(p.Nodes[n].Frame, len(p.Frames)) {
			return false
		}
	}
	return !slices.ContainsFunc(p.Modules, func(m storedModule) bool { return int(m.Kind) >= len(storedModuleKinds) }) &&
		!slices.ContainsFunc(p.Samples, func(s storedSample) bool {
			return s.Node == 0 || !within(s.Node, len(p.Nodes)) || !within(s.Context, len(p.Contexts)) || !within(s.Event, len(p.Events))
		})
}

func within(index int32, n int) bool { return 0 <= index && int(index) < n }
