package merge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

const notOneRun = "so they are not the ranks of one run: report each alone, or compare them with --base"

// A merger adds whole profiles to one. Time and memory follow their sizes.
type merger struct{ *profile.Builder }

func newMerger() merger { return merger{profile.NewBuilder("", "")} }

// IDs gives, for each index of one input, that in the merged profile.
type IDs struct {
	Events   []profile.EventID
	Contexts []profile.ContextID
	Nodes    []profile.NodeID
}

func sameIDs(p *profile.Profile) IDs {
	return IDs{upTo[profile.EventID](len(p.Events)), upTo[profile.ContextID](len(p.Contexts)), upTo[profile.NodeID](len(p.Nodes))}
}

func upTo[ID ~int32](n int) []ID {
	ids := make([]ID, n)
	for i := range ids {
		ids[i] = ID(i)
	}
	return ids
}

// checkOneRun refuses a profile that cannot be another rank of those added so far.
// hpcrun's threads and GPU streams may each have their own metrics.
func (m merger) checkOneRun(p *profile.Profile) error {
	all := m.Profile()
	switch {
	case all.Format == "" || p.Format == "": // a shard's share may be empty
	case p.Format != all.Format:
		return fmt.Errorf("%s is in the %s format and %s in the %s format, %s", all.Path, all.Format, p.Path, p.Format, notOneRun)
	case p.Format != profile.HPCRun && len(p.Events) > 0 && len(all.Events) > 0 &&
		!slices.ContainsFunc(p.Events, func(e profile.Event) bool { return m.findEvent(e.Name) >= 0 }):
		return fmt.Errorf("%s measured %s and %s measured %s, %s",
			all.Path, strings.Join(all.EventNames(), ", "), p.Path, strings.Join(p.EventNames(), ", "), notOneRun)
	}
	return nil
}

func (m merger) findEvent(name string) profile.EventID {
	return profile.EventID(slices.IndexFunc(m.Profile().Events, func(e profile.Event) bool { return e.Name == name }))
}

// addEvents matches a profile's events by name, and converts it to the units of the first that had them.
func (m merger) addEvents(p *profile.Profile) ([]profile.EventID, error) {
	all, ids := m.Profile(), make([]profile.EventID, len(p.Events))
	for e := range p.Events {
		if ids[e] = m.findEvent(p.Events[e].Name); ids[e] < 0 {
			ids[e] = m.Event(p.Events[e])
		}
		known := &all.Events[ids[e]]
		if p.ConvertEvent(profile.EventID(e), known.Unit); p.Events[e].Unit != known.Unit {
			return nil, fmt.Errorf("%s has %s in %s and %s has it in %s, %s", all.Path, known.Name, known.Unit, p.Path, p.Events[e].Unit, notOneRun)
		}
		known.Counted = known.Counted && p.Events[e].Counted
	}
	return ids, nil
}

func (m merger) add(p *profile.Profile) (IDs, error) {
	if err := m.checkOneRun(p); err != nil {
		return IDs{}, err
	}
	all := m.Profile()
	if all.Format == "" {
		all.Path, all.Format, all.DropFrames, all.KeepFrames = p.Path, p.Format, p.DropFrames, p.KeepFrames
	}
	if all.Processor == (profile.Processor{}) {
		all.Processor = p.Processor
	}
	if all.Command == "" {
		all.Command = p.Command
	}
	all.Warnings = append(all.Warnings, p.Warnings...)
	for _, formula := range p.Formulas {
		m.Formula(formula)
	}

	events, err := m.addEvents(p)
	if err != nil {
		return IDs{}, err
	}
	modules := translate(p.Modules, m.Module)
	contexts := translate(p.Contexts, m.Context)
	frames := translate(p.Frames, func(f profile.Frame) profile.FrameID {
		if f.Module != profile.NoModule {
			f.Module = modules[f.Module]
		}
		return m.Frame(f)
	})
	nodes := make([]profile.NodeID, len(p.Nodes))
	for n := 1; n < len(nodes); n++ {
		nodes[n] = m.Child(nodes[p.Nodes[n].Parent], frames[p.Nodes[n].Frame])
	}
	if p.Verbatim != nil {
		if err := m.addVerbatim(p.Verbatim, events, nodes); err != nil {
			return IDs{}, fmt.Errorf("%s: %w", p.Path, err)
		}
	}
	for _, trace := range p.Traces {
		trace.Context, trace.FirstSample = contexts[trace.Context], trace.FirstSample+int32(len(all.Samples))
		all.Traces = append(all.Traces, trace)
	}
	all.Snapshots.Merge(p.Snapshots, contexts, nodes)
	// Not through Add: profiles seldom share a thread, so its index would only cost memory.
	for _, s := range p.Samples {
		s.Context, s.Node, s.Event = contexts[s.Context], nodes[s.Node], events[s.Event]
		all.Samples = append(all.Samples, s)
	}
	return IDs{events, contexts, nodes}, nil
}

func translate[T, ID any](items []T, id func(T) ID) []ID {
	ids := make([]ID, len(items))
	for i, item := range items {
		ids[i] = id(item)
	}
	return ids
}
