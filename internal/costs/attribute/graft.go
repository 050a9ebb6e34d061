package attribute

import (
	"path"
	"slices"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/match"
)

// A grafter adds the cost tree of another run to a result's. A scope of the
// other becomes the one with the same source, or else a new one.
type grafter struct {
	r, other *Result
	asBase   bool
	rebuilt  []bool       // by r's ModuleID: the other run has another build of it
	match    *match.Match // of those modules

	tree    *treeBuilder
	scopeOf []ScopeID // by the other's ScopeID; for all but frames, as in the last context
	nodeOf  []NodeID  // by the other's NodeID
	inner   map[innerKey]ScopeID
	calls   map[callKey]NodeID // Root where there are several
	// The nodes of functions that one run calls and the other has inlined.
	calledNow, inlinedNow map[NodeID]bool
}

// An innerKey finds a scope in its parent. Fields that a lookup does not go by are zero.
type innerKey struct {
	parent ScopeID
	kind   Kind
	name   string
	at     Position // with a base name
	group  *match.Group
}

type callKey struct {
	parent   NodeID
	frame    ScopeID
	function string
}

const ambiguous ScopeID = -1

// graft leaves the other's costs in r's nodes.
func (g *grafter) graft() {
	r, other := g.r, g.other
	g.tree, g.nodeOf = newTreeBuilder(), make([]NodeID, len(other.Nodes))
	g.calledNow, g.inlinedNow = map[NodeID]bool{}, map[NodeID]bool{}
	g.indexScopes()
	g.adoptFrames()
	g.indexNodes()
	for n := 1; n < len(other.Nodes); n++ {
		g.nodeOf[n] = g.counterpart(other.Nodes[n])
	}
	var moved []NodeID
	r.Nodes, moved = g.tree.finish()
	r.renumberNodes(moved)
	for n, node := range g.nodeOf {
		g.nodeOf[n] = moved[node]
	}
	for _, set := range []*map[NodeID]bool{&g.calledNow, &g.inlinedNow} {
		old := *set
		*set = map[NodeID]bool{}
		for node := range old {
			(*set)[moved[node]] = true
		}
	}
	other.moveCosts(g.nodeOf, len(r.Nodes))
}

func (g *grafter) indexNodes() {
	g.calls = map[callKey]NodeID{}
	for n, node := range g.r.Nodes[1:] {
		g.tree.child(node.Parent, node.Scope, node.Site)
		if frame := &g.r.Scopes[node.Scope]; node.Site != NoScope && g.rebuilt[g.r.Scopes[node.Site].Module] {
			for _, key := range []callKey{{parent: node.Parent, frame: node.Scope}, {parent: node.Parent, function: match.Function(frame.Name)}} {
				if _, known := g.calls[key]; known {
					g.calls[key] = Root
				} else {
					g.calls[key] = NodeID(n + 1)
				}
			}
		}
	}
}

// keys are the ways to find a scope, the most exact first. Its position is the new source's.
func (g *grafter) keys(s *Scope, at Position) []innerKey {
	if at.File != "" {
		at.File = path.Base(at.File)
	}
	switch group := g.groupOf(s); {
	case s.Kind == KindLine:
		return []innerKey{{kind: KindLine, at: at}}
	case group != nil:
		return []innerKey{{kind: KindLoop, group: group}}
	case s.Kind == KindLoop:
		return []innerKey{{kind: KindLoop, name: s.Number}}
	case !g.rebuilt[s.Module]:
		return []innerKey{{kind: KindInline, name: s.link, at: at}}
	}
	function := match.Function(s.Name)
	return []innerKey{{kind: KindInline, name: s.link, at: at}, {kind: KindProcedure, name: function, at: at}, {kind: KindProcedure, name: function}}
}

func (g *grafter) loopOf(s *Scope) *match.Loop {
	if g.match == nil || len(s.Versions) == 0 {
		return nil
	}
	return g.match.Loop(s.Versions[0].Loop)
}

func (g *grafter) groupOf(s *Scope) *match.Group {
	if loop := g.loopOf(s); loop != nil {
		return loop.Group
	}
	return nil
}

// isExtra reports whether a loop has its statements in the other build directly in what is around it.
func (g *grafter) isExtra(s *Scope) bool {
	loop := g.loopOf(s)
	return loop != nil && (loop.Group.Outside || loop.Around != nil && loop.Around.Group == loop.Group)
}

func (g *grafter) indexScopes() {
	scopes := g.r.Scopes
	g.inner = make(map[innerKey]ScopeID, len(scopes))
	for id := range scopes {
		if s := &scopes[id]; s.Parent != NoScope {
			for _, key := range g.keys(s, s.positionInParent()) {
				if key.parent = s.Parent; g.inner[key] == NoScope {
					g.inner[key] = ScopeID(id)
				} else if key.kind == KindProcedure {
					g.inner[key] = ambiguous
				}
			}
		}
	}
	for id := range scopes {
		s := &scopes[id]
		for around := s.Parent; g.isExtra(&scopes[around]); around = scopes[around].Parent {
			for _, key := range g.keys(s, s.positionInParent()) {
				if key.parent = scopes[around].Parent; g.inner[key] == NoScope {
					g.inner[key] = ScopeID(id)
				}
			}
		}
	}
}

// positionInParent gives the line that a scope has within its parent.
func (s *Scope) positionInParent() Position {
	if s.Kind == KindInline {
		return s.Call
	}
	return s.Position
}

// moved gives a position of the other run in the new source, and whether that still has it.
func (g *grafter) moved(module ModuleID, at Position) (Position, bool) {
	if !g.rebuilt[module] {
		return at, true
	}
	now, kept := g.match.Position(at)
	if !kept {
		now.Line = -at.Line // equal to no line of the new source
	}
	return now, kept
}

func (g *grafter) find(parent ScopeID, s *Scope) ScopeID {
	at, _ := g.moved(s.Module, s.positionInParent())
	for _, key := range g.keys(s, at) {
		if key.parent = parent; g.inner[key] > NoScope {
			return g.inner[key]
		}
	}
	return NoScope
}

// counterpart returns the node that takes the costs of one of the other's.
func (g *grafter) counterpart(node Node) NodeID {
	parent, s := g.nodeOf[node.Parent], &g.other.Scopes[node.Scope]
	if s.Parent == NoScope {
		return g.call(parent, node)
	}
	around := g.tree.nodes[parent].Scope
	id := g.find(around, s)
	if id == NoScope && s.Kind == KindInline {
		if frame := g.calls[callKey{parent: parent, function: match.Function(s.Name)}]; frame != Root {
			g.calledNow[frame] = true
			return frame
		}
	}
	if group := g.groupOf(s); id == NoScope && group != nil && (group.Outside || group == g.groupOf(&g.r.Scopes[g.r.LoopAround(around)])) {
		return parent // the new build has its statements, and no loop for them
	}
	if id == NoScope {
		id = g.adopt(around, s)
	}
	g.scopeOf[node.Scope] = id
	return g.descend(parent, id)
}

// descend returns the node of a scope that lies at or below the scope of another node.
func (g *grafter) descend(from NodeID, to ScopeID) NodeID {
	if g.tree.nodes[from].Scope == to {
		return from
	}
	return g.tree.child(g.descend(from, g.r.Scopes[to].Parent), to, NoScope)
}

// call returns the counterpart of a frame's node.
func (g *grafter) call(parent NodeID, node Node) NodeID {
	frame := g.scopeOf[node.Scope]
	if node.Site == NoScope {
		return g.tree.child(parent, frame, NoScope)
	}
	around, line := g.tree.nodes[parent].Scope, &g.other.Scopes[node.Site]
	site := g.find(around, line)
	if site != NoScope {
		if same := g.tree.find(Node{Parent: g.descend(parent, g.r.Scopes[site].Parent), Scope: frame, Site: site}); same != Root {
			return same
		}
	}
	if g.rebuilt[line.Module] {
		callee := &g.other.Scopes[node.Scope]
		if id := g.find(around, &Scope{Kind: KindInline, Module: line.Module, Name: callee.Name, link: callee.link, Call: line.Position}); id != NoScope {
			inlined := g.descend(parent, id)
			g.inlinedNow[inlined] = true
			return inlined
		}
		// Compilers differ in which line of a statement they give its call.
		if only := g.calls[callKey{parent: parent, frame: frame}]; only != Root {
			return only
		}
	}
	if site == NoScope {
		site = g.adopt(around, line)
	}
	return g.tree.child(g.descend(parent, g.r.Scopes[site].Parent), frame, site)
}

// adopt adds a scope that r lacks, because its source is gone or because it was not sampled.
func (g *grafter) adopt(parent ScopeID, from *Scope) ScopeID {
	r, s := g.r, *from
	at, kept := g.moved(s.Module, s.positionInParent())
	key := g.keys(from, at)[0]
	if loop := g.loopOf(from); loop != nil {
		procedure := r.Scopes[r.Frame(parent)].Nest
		i := slices.IndexFunc(loop.Group.Now, func(l *match.Loop) bool { return l.Nest == procedure })
		if kept = i >= 0; kept {
			now := loop.Group.Now[i]
			at, s.Number, s.Versions = now.Position, now.Number, nil
			s.setVersions(slices.Clone(now.Copies))
		}
	}
	s.Parent, s.Module, s.BaseOnly = parent, r.Scopes[parent].Module, !kept || r.Scopes[parent].BaseOnly
	switch {
	case s.BaseOnly:
	case s.Kind == KindInline:
		if declared, ok := g.moved(from.Module, s.Position); ok {
			s.Position = declared
		}
		s.Call = at
	default:
		s.Position = at
	}
	key.parent, r.Scopes = parent, append(r.Scopes, s)
	g.inner[key] = ScopeID(len(r.Scopes) - 1)
	return g.inner[key]
}

// adoptFrames matches procedures by name, and adds those that have no match.
func (g *grafter) adoptFrames() {
	frames := func(scopes []Scope) []ScopeID {
		return slices.DeleteFunc(indices[ScopeID](len(scopes))[1:], func(id ScopeID) bool { return scopes[id].Parent != NoScope })
	}
	by := func(key func(s *Scope, line int32) (frameName, bool)) func(ScopeID, bool) (frameName, bool) {
		return func(id ScopeID, isOther bool) (frameName, bool) {
			s, line := (*Scope)(nil), int32(0)
			if isOther {
				s = &g.other.Scopes[id]
				at, _ := g.moved(s.Module, s.Position)
				line = at.Line
			} else {
				s, line = &g.r.Scopes[id], g.r.Scopes[id].Line
			}
			name, ok := key(s, line)
			name.kind = s.Kind
			return name, ok
		}
	}
	named := func(name func(s *Scope) string) func(ScopeID, bool) (frameName, bool) {
		return by(func(s *Scope, _ int32) (frameName, bool) { return frameName{module: s.Module, name: name(s)}, true })
	}
	others := frames(g.other.Scopes)
	g.scopeOf = make([]ScopeID, len(g.other.Scopes))
	// The keys go from the most exact to those that outlast a new signature, a compiler's clone or a move to another module.
	pair(frames(g.r.Scopes), others, g.scopeOf,
		by(func(s *Scope, _ int32) (frameName, bool) {
			return frameName{module: s.Module, name: s.link, number: int64(s.Address)}, !g.rebuilt[s.Module]
		}),
		by(func(s *Scope, line int32) (frameName, bool) { // the link name of a region only counts it
			_, isRegion := names.Region(s.link)
			return frameName{module: s.Module, name: match.Function(s.FullName), number: int64(line)}, isRegion
		}),
		named(func(s *Scope) string { return s.link + "\x00" + path.Base(s.File) }),
		named(func(s *Scope) string { return s.link }),
		named(func(s *Scope) string { return match.WithoutClone(s.FullName) }),
		named(func(s *Scope) string { return match.WithoutClone(s.Name) }),
		by(func(s *Scope, _ int32) (frameName, bool) { return frameName{name: s.link}, s.Reason == "" }))
	for _, id := range others {
		if g.scopeOf[id] == NoScope {
			g.scopeOf[id], g.r.Scopes = ScopeID(len(g.r.Scopes)), append(g.r.Scopes, g.other.Scopes[id])
			g.r.Scopes[g.scopeOf[id]].BaseOnly = g.asBase && g.rebuilt[g.other.Scopes[id].Module]
		}
	}
}

// A frameName is what two frames have in common if they match.
type frameName struct {
	kind   Kind
	module ModuleID
	name   string
	number int64
}
