package attribute

import (
	"regexp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// dropFrames charges the functions that a pprof profile calls uninteresting,
// and all that they call, to the line that called them. It works on scopes
// because a heap profile's frames have no names until their binaries are read.
func (b *builder) dropFrames() {
	isDropped, err := b.dropRule()
	if err != nil {
		b.warnOfDamage("%s: no frame is dropped: %v", b.p.Path, err)
		return
	}
	stacks, count := b.editStacks(), len(b.p.Nodes)
	moved := make([]profile.NodeID, count)
	// As in pprof, nothing goes before the first frame that stays, so that no stack is emptied.
	cut, belowKept := make([]bool, count), make([]bool, count)
	for n := 1; n < count; n++ {
		node := b.p.Nodes[n]
		if !b.needed[n] {
			continue
		}
		if cut[node.Parent] {
			moved[n], cut[n] = moved[node.Parent], true
			continue
		}
		dropped := NoScope // the outermost of the frame and its inlined calls
		for id := b.locations[node.Frame].Scope; id != NoScope; id = b.r.Scopes[id].Parent {
			if isDropped(id) {
				dropped = id
			}
		}
		moved[n], belowKept[n] = profile.NodeID(n), belowKept[node.Parent] || dropped == NoScope
		switch {
		case dropped == NoScope:
		case b.r.Scopes[dropped].Kind == KindInline:
			at := b.locations[node.Frame]
			at.Scope = b.callLine(dropped)
			moved[n], cut[n] = stacks.child(node.Parent, stacks.frameAt(b.p.Frames[node.Frame], at)), true
		case belowKept[node.Parent]:
			moved[n], cut[n] = node.Parent, true
		}
	}
	b.p.Samples = slices.Clone(b.p.Samples)
	for i, s := range b.p.Samples {
		if moved[s.Node] != profile.Root {
			b.p.Samples[i].Node = moved[s.Node]
		}
	}
}

func (b *builder) dropRule() (isDropped func(ScopeID) bool, err error) {
	drop, err := regexp.Compile("^(" + b.p.DropFrames + ")$")
	if err != nil {
		return nil, err
	}
	keep, err := regexp.Compile("^(" + b.p.KeepFrames + ")$")
	known := map[ScopeID]bool{}
	return func(id ScopeID) bool {
		scope := &b.r.Scopes[id]
		if _, seen := known[id]; !seen && (scope.Kind == KindProcedure || scope.Kind == KindInline) {
			name := withoutArguments(scope.readableName())
			known[id] = drop.MatchString(name) && !keep.MatchString(name)
		}
		return known[id]
	}, err
}

// withoutArguments cuts a name as pprof does before it matches it.
func withoutArguments(name string) string {
	for i := 0; i < len(name); i++ {
		switch rest := name[i:]; {
		case strings.HasPrefix(rest, "operator()"):
			i += len("operator(")
		case rest[0] == '(' && !strings.HasPrefix(rest, "(anonymous namespace)"):
			return name[:i]
		}
	}
	return name
}

// callLine returns the scope of the line that holds an inlined call.
func (b *builder) callLine(call ScopeID) ScopeID {
	inlined := b.r.Scopes[call]
	if inlined.Call.Line == 0 {
		return inlined.Parent
	}
	// A procedure's scopes lie together, after its own.
	for id := inlined.Parent + 1; int(id) < len(b.r.Scopes) && b.r.Scopes[id].Parent != NoScope; id++ {
		if s := &b.r.Scopes[id]; s.Kind == KindLine && s.Parent == inlined.Parent && s.Position == inlined.Call {
			return id
		}
	}
	return b.sharedScope(Scope{Kind: KindLine, Parent: inlined.Parent, Module: inlined.Module, Position: inlined.Call})
}
