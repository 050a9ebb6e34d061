package attribute

import "github.com/loopscope/loopscope/internal/profile"

// A stackEditor adds frames and stacks to the builder's own copy of the profile.
// Those that were there keep their IDs. A new stack may equal an old one: the
// cost tree joins them, since it goes by scopes.
type stackEditor struct {
	b        *builder
	children map[profile.Node]profile.NodeID
	frames   map[Location]profile.FrameID
}

func (b *builder) editStacks() *stackEditor {
	return &stackEditor{b, map[profile.Node]profile.NodeID{}, map[Location]profile.FrameID{}}
}

func (e *stackEditor) child(parent profile.NodeID, frame profile.FrameID) profile.NodeID {
	p, node := e.b.p, profile.Node{Parent: parent, Frame: frame}
	if e.children[node] == profile.Root {
		e.children[node], p.Nodes = profile.NodeID(len(p.Nodes)), append(p.Nodes, node)
	}
	return e.children[node]
}

// frameAt adds a frame whose location is known.
func (e *stackEditor) frameAt(frame profile.Frame, at Location) profile.FrameID {
	if _, known := e.frames[at]; !known {
		e.frames[at] = profile.FrameID(len(e.b.p.Frames))
		e.b.p.Frames, e.b.locations = append(e.b.p.Frames, frame), append(e.b.locations, at)
	}
	return e.frames[at]
}
