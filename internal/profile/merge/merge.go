package merge

import "github.com/loopscope/loopscope/internal/profile"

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

func (m merger) add(p *profile.Profile) IDs {
	all := m.Profile()
	if all.Format == "" {
		all.Path, all.Format = p.Path, p.Format
	}
	if all.Command == "" {
		all.Command = p.Command
	}
	all.Warnings = append(all.Warnings, p.Warnings...)

	events := translate(p.Events, m.Event)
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
	// Not through Add: profiles seldom share a thread, so its index would only cost memory.
	for _, s := range p.Samples {
		s.Context, s.Node, s.Event = contexts[s.Context], nodes[s.Node], events[s.Event]
		all.Samples = append(all.Samples, s)
	}
	return IDs{events, contexts, nodes}
}

func translate[T, ID any](items []T, id func(T) ID) []ID {
	ids := make([]ID, len(items))
	for i, item := range items {
		ids[i] = id(item)
	}
	return ids
}
