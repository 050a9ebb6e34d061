package profile

import (
	"fmt"
	"slices"
)

// A Builder fills a Profile, and gives equal things one index.
// Indexes follow the order of first mention. It is not safe for concurrent use.
type Builder struct {
	profile  Profile
	events   map[Event]EventID
	modules  map[Module]ModuleID
	frames   map[Frame]FrameID
	contexts map[Context]ContextID
	firsts   []firsts          // by NodeID
	children map[uint64]NodeID // by parent and frame
	samples  map[sampleKey]int32

	consumer Consumer // the first of those that emitted samples go to
	staged   bool     // there are others than the one that sums
	clock    Clock
	tracer   tracer
	runs     map[ContextID]runState // nil until a sample has registers
	sum      RawSample              // scratch for EmitSum
}

// firsts holds a node's first child and first sample. Most nodes have no
// others, and only the others go into the maps.
type firsts struct {
	child      NodeID
	childFrame FrameID
	sample     int32 // index plus one
}

type sampleKey struct {
	context ContextID
	node    NodeID
	event   EventID
}

// NewBuilder starts an empty profile.
func NewBuilder(path string, format Format) *Builder {
	b := &Builder{
		profile:  Profile{Path: path, Format: format, Nodes: []Node{{Frame: -1}}},
		events:   map[Event]EventID{},
		modules:  map[Module]ModuleID{},
		frames:   map[Frame]FrameID{},
		contexts: map[Context]ContextID{},
		firsts:   []firsts{{}},
		children: map[uint64]NodeID{},
		samples:  map[sampleKey]int32{},
	}
	b.consumer = summer{b}
	return b
}

// Profile returns the profile as it stands. Later calls of the Builder change it.
func (b *Builder) Profile() *Profile { return &b.profile }

func intern[T comparable, ID ~int32](index map[T]ID, list *[]T, item T) ID {
	id, known := index[item]
	if !known {
		id = ID(len(*list))
		index[item] = id
		*list = append(*list, item)
	}
	return id
}

// Event returns the index of an event.
func (b *Builder) Event(e Event) EventID { return intern(b.events, &b.profile.Events, e) }

// DistinctEvent adds an event that stays apart from others of its name, by a number after it.
func (b *Builder) DistinctEvent(e Event) EventID {
	if _, taken := b.events[e]; taken {
		e.Name = fmt.Sprintf("%s#%d", e.Name, len(b.profile.Events)+1)
		return b.DistinctEvent(e)
	}
	return b.Event(e)
}

// Context returns the index of a context.
func (b *Builder) Context(c Context) ContextID { return intern(b.contexts, &b.profile.Contexts, c) }

// Module returns the index of a module. Mapping is no part of its identity: the first one stays.
func (b *Builder) Module(m Module) ModuleID {
	identity := m
	identity.Mapping, identity.Evidence = Mapping{}, Evidence{LateID: m.Evidence.LateID}
	known := len(b.profile.Modules)
	id := intern(b.modules, &b.profile.Modules, identity)
	if int(id) == known {
		b.profile.Modules[id] = m
	} else if kept := &b.profile.Modules[id].Evidence; m.Evidence.Precedes(*kept) {
		*kept = m.Evidence
	}
	return id
}

// Frame returns the index of any frame. The methods below are shorthands.
func (b *Builder) Frame(f Frame) FrameID { return intern(b.frames, &b.profile.Frames, f) }

// AtAddress returns the frame at a link-time address.
func (b *Builder) AtAddress(m ModuleID, address Address) FrameID {
	return b.Frame(Frame{Kind: AtAddress, Module: m, Address: address})
}

// AtOffset returns the frame at a file offset.
func (b *Builder) AtOffset(m ModuleID, offset Offset) FrameID {
	return b.Frame(Frame{Kind: AtOffset, Module: m, Offset: offset})
}

// Named returns a frame of which only the procedure's name is known.
func (b *Builder) Named(m ModuleID, name string) FrameID {
	return b.Frame(Frame{Kind: Named, Module: m, Name: name})
}

// Placeholder returns a frame that stands for no code.
func (b *Builder) Placeholder(name string) FrameID {
	return b.Frame(Frame{Kind: Placeholder, Module: NoModule, Name: name})
}

// Missed returns the frame for all that is lost for one reason in a module, or in NoModule.
func (b *Builder) Missed(m ModuleID, why Reason) FrameID {
	return b.Frame(Frame{Kind: Missed, Module: m, Reason: why})
}

// Child returns the stack in which parent called frame.
func (b *Builder) Child(parent NodeID, frame FrameID) NodeID {
	first, fresh := &b.firsts[parent], NodeID(len(b.profile.Nodes))
	switch {
	case first.child == Root:
		first.child, first.childFrame = fresh, frame
	case first.childFrame == frame:
		return first.child
	default:
		key := uint64(parent)<<32 | uint64(frame)
		if id, known := b.children[key]; known {
			return id
		}
		b.children[key] = fresh
	}
	b.profile.Nodes = append(b.profile.Nodes, Node{parent, frame})
	b.firsts = append(b.firsts, firsts{})
	return fresh
}

// Stack returns the node of frames, which are given innermost first.
func (b *Builder) Stack(frames []FrameID) NodeID {
	node := Root
	for _, frame := range slices.Backward(frames) {
		node = b.Child(node, frame)
	}
	return node
}

func (b *Builder) nonEmpty(stack NodeID) NodeID {
	if stack == Root {
		return b.Child(Root, b.Missed(NoModule, NoMapping))
	}
	return stack
}

// Add sums a cost into the profile, past all consumers. A reader calls [Builder.Emit] instead.
func (b *Builder) Add(s Sample) { b.add(s) }

// add returns the index of the sum.
func (b *Builder) add(s Sample) int32 {
	s.Node = b.nonEmpty(s.Node)
	i, known := b.findSample(s)
	if known {
		b.profile.Samples[i].Count += s.Count
		b.profile.Samples[i].Value += s.Value
		return i
	}
	i, b.profile.Samples = int32(len(b.profile.Samples)), append(b.profile.Samples, s)
	if first := &b.firsts[s.Node].sample; *first == 0 {
		*first = i + 1
	} else {
		b.samples[sampleKey{s.Context, s.Node, s.Event}] = i
	}
	return i
}

func (b *Builder) findSample(s Sample) (index int32, known bool) {
	first := b.firsts[s.Node].sample
	if first == 0 {
		return 0, false
	}
	if old := &b.profile.Samples[first-1]; old.Context == s.Context && old.Event == s.Event {
		return first - 1, true
	}
	index, known = b.samples[sampleKey{s.Context, s.Node, s.Event}]
	return index, known
}

// Warn adds a warning, unless the profile has it already.
func (b *Builder) Warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(b.profile.Warnings, warning) {
		b.profile.Warnings = append(b.profile.Warnings, warning)
	}
}

// Formula adds a formula, unless the profile has one of its name.
func (b *Builder) Formula(f Formula) {
	if !slices.ContainsFunc(b.profile.Formulas, func(known Formula) bool { return known.Name == f.Name }) {
		b.profile.Formulas = append(b.profile.Formulas, f)
	}
}
