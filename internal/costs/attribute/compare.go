package attribute

import (
	"fmt"
	"path"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// Compare makes base the Base of r, and leaves both runs with the events that
// they share. Both must have been built as Comparable, and base is used up.
//
// Edits shift lines and rebuilds shift addresses, so a procedure is matched by
// name, and what is in it by its position in the nest.
func (r *Result) Compare(base *Result) error {
	if err := r.shareEvents(base); err != nil {
		return err
	}
	scopeOf := r.adoptScopes(base, r.adoptModules(base))
	d := newTreeBuilder()
	for _, node := range r.Nodes[1:] {
		d.child(node.Parent, node.Scope, node.Site)
	}
	only := onlyCalls(r.Nodes)
	nodeOf := make([]NodeID, len(base.Nodes))
	for n := 1; n < len(nodeOf); n++ {
		node := base.Nodes[n]
		parent, scope, site := nodeOf[node.Parent], scopeOf[node.Scope], scopeOf[node.Site]
		// A call whose line has no match is still the one call of that procedure from there.
		if nodeOf[n] = only[Node{Parent: parent, Scope: scope}]; nodeOf[n] == Root || !r.Scopes[site].BaseOnly {
			nodeOf[n] = d.child(parent, scope, site)
		}
	}
	for e := range base.Events {
		event := &base.Events[e]
		for i := range event.Costs {
			event.Costs[i].Node = nodeOf[event.Costs[i].Node]
		}
		event.Code = nil // its addresses are another build's
	}
	var moved []NodeID
	r.Nodes, moved = d.finish()
	r.Base = &base.Run
	r.renumberNodes(moved)
	r.Base.moveCosts(moved)
	for _, warning := range base.Warnings {
		r.Warnings = append(r.Warnings, "base: "+warning)
	}
	return nil
}

// onlyCalls finds the frames that their parent calls from one line, by parent and scope.
func onlyCalls(nodes []Node) map[Node]NodeID {
	only := map[Node]NodeID{}
	for n, node := range nodes {
		if node.Site == NoScope {
			continue
		}
		key := Node{Parent: node.Parent, Scope: node.Scope}
		if _, known := only[key]; known {
			only[key] = Root
		} else {
			only[key] = NodeID(n)
		}
	}
	return only
}

func (r *Result) shareEvents(base *Result) error {
	var events, baseEvents []Event
	names := base.EventNames()
	for _, e := range r.Events {
		i := FindEvent(names, e.Name)
		if i < 0 || base.Events[i].Unit != e.Unit {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the base has no %s, so that event is left out", e.Name))
			continue
		}
		events, baseEvents = append(events, e), append(baseEvents, base.Events[i])
		names[i] = ""
	}
	if len(events) == 0 {
		return fmt.Errorf("the base measured %s, which cannot be compared with %s",
			strings.Join(base.EventNames(), ", "), strings.Join(r.EventNames(), ", "))
	}
	r.Events, base.Events = events, baseEvents
	return nil
}

// pair matches what is still unmatched by each key in turn, where just one
// item on either side has that key. It leaves 0 in match for the rest of old.
func pair[ID ~int32, K comparable](now, old []ID, match []ID, keys ...func(id ID, isOld bool) (K, bool)) {
	const several = -1
	taken := map[ID]bool{}
	for _, key := range keys {
		sides := map[K][2]ID{}
		note := func(id ID, side int) {
			if k, ok := key(id, side == 1); ok {
				both := sides[k]
				if both[side] != 0 {
					id = several
				}
				both[side] = id
				sides[k] = both
			}
		}
		for _, id := range now {
			if !taken[id] {
				note(id, 0)
			}
		}
		for _, id := range old {
			if match[id] == 0 {
				note(id, 1)
			}
		}
		for _, both := range sides {
			if both[0] > 0 && both[1] > 0 {
				match[both[1]], taken[both[0]] = both[0], true
			}
		}
	}
}

// adoptModules gives each of the base's modules its ID in r.
func (r *Result) adoptModules(base *Result) []ModuleID {
	by := func(key func(*Result, *Module) string) func(ModuleID, bool) (string, bool) {
		return func(id ModuleID, isOld bool) (string, bool) {
			side := r
			if isOld {
				side = base
			}
			k := key(side, &side.Modules[id])
			return k, k != ""
		}
	}
	match := make([]ModuleID, len(base.Modules))
	pair(indices[ModuleID](len(r.Modules))[1:], indices[ModuleID](len(match))[1:], match,
		by(func(_ *Result, m *Module) string { return m.Path }),
		by(func(_ *Result, m *Module) string { return m.Name }),
		by(func(_ *Result, m *Module) string { return libraryStem(m.Name) }),
		by(func(_ *Result, m *Module) string { // perf-PID.map
			if m.Kind == profile.Generated {
				return path.Ext(m.Name)
			}
			return ""
		}),
		by(func(side *Result, m *Module) string { // the program, under whatever name
			if side.IsProgram(m) {
				return "program"
			}
			return ""
		}))
	for id := 1; id < len(match); id++ {
		if match[id] == NoModule {
			match[id] = ModuleID(len(r.Modules))
			r.Modules = append(r.Modules, base.Modules[id])
		}
	}
	return match
}

// IsProgram reports whether a module is the executable that the run is named for.
func (run *Run) IsProgram(m *Module) bool {
	const commLength = 15 // the kernel cuts names there
	return m.Name == run.Title || len(run.Title) == commLength && strings.HasPrefix(m.Name, run.Title)
}

// A matchKey is what two scopes have in common if they match.
type matchKey struct {
	kind   Kind
	module ModuleID
	name   string
	a, b   int64
}

// adoptScopes gives each of the base's scopes its ID in r, adding those that have no match.
func (r *Result) adoptScopes(base *Result, moduleOf []ModuleID) []ScopeID {
	for id := range base.Scopes {
		base.Scopes[id].Module = moduleOf[base.Scopes[id].Module]
	}
	inner, baseInner := innerScopes(r.Scopes), innerScopes(base.Scopes)
	match := make([]ScopeID, len(base.Scopes))
	frameKeys, innerKeys := bind(r, base, frameRules), bind(r, base, innerRules)
	pair(inner[NoScope], baseInner[NoScope], match, frameKeys...)
	for id := 1; id < len(match); id++ {
		if match[id] != NoScope {
			pair(inner[match[id]], baseInner[id], match, innerKeys...)
			continue
		}
		scope := base.Scopes[id]
		scope.Parent, scope.BaseOnly = match[scope.Parent], true
		match[id] = ScopeID(len(r.Scopes))
		r.Scopes = append(r.Scopes, scope)
	}
	return match
}

func innerScopes(scopes []Scope) [][]ScopeID {
	inner := make([][]ScopeID, len(scopes))
	for id := 1; id < len(scopes); id++ {
		inner[scopes[id].Parent] = append(inner[scopes[id].Parent], ScopeID(id))
	}
	return inner
}

// A rule gives a scope's key, if it has one.
type rule func(s, parent *Scope) (matchKey, bool)

func bind(r, base *Result, rules []rule) []func(ScopeID, bool) (matchKey, bool) {
	keys := make([]func(ScopeID, bool) (matchKey, bool), len(rules))
	for i, rule := range rules {
		keys[i] = func(id ScopeID, isOld bool) (matchKey, bool) {
			scopes := r.Scopes
			if isOld {
				scopes = base.Scopes
			}
			key, ok := rule(&scopes[id], &scopes[scopes[id].Parent])
			key.kind = scopes[id].Kind
			return key, ok
		}
	}
	return keys
}

// frameRules go from the most exact name to one that outlasts a new
// signature, a compiler's clone or a move to another module.
var frameRules = []rule{
	func(s, _ *Scope) (matchKey, bool) {
		return matchKey{module: s.Module, name: s.link + "\x00" + path.Base(s.File)}, true
	},
	func(s, _ *Scope) (matchKey, bool) { return matchKey{module: s.Module, name: s.link}, true },
	func(s, _ *Scope) (matchKey, bool) {
		return matchKey{module: s.Module, name: untagged(s.FullName)}, true
	},
	func(s, _ *Scope) (matchKey, bool) { return matchKey{module: s.Module, name: untagged(s.Name)}, true },
	func(s, _ *Scope) (matchKey, bool) { return matchKey{name: s.link}, s.Reason == "" },
}

func untagged(name string) string {
	name, _, _ = strings.Cut(name, " [clone ")
	for _, tag := range []string{".constprop.", ".isra.", ".lto_priv.", ".llvm."} {
		name, _, _ = strings.Cut(name, tag)
	}
	return name
}

// innerRules trust the position while the number of neighbours is the same.
// Otherwise a loop is known by its shape, and anything by its distance from its parent's line.
var innerRules = []rule{
	func(s, _ *Scope) (matchKey, bool) {
		return matchKey{name: s.Name, a: int64(s.sibling.index), b: int64(s.sibling.of)}, s.sibling.of > 0
	},
	func(s, _ *Scope) (matchKey, bool) { return matchKey{a: int64(s.sibling.shape)}, s.sibling.shape != 0 },
	func(s, parent *Scope) (matchKey, bool) {
		at := s.positionInParent()
		if path.Base(at.File) == path.Base(parent.File) {
			at.Line -= parent.Line
		}
		return matchKey{name: s.Name + "\x00" + path.Base(at.File), a: int64(at.Line), b: int64(s.sibling.loops)}, at.File != ""
	},
}

// positionInParent gives the position that a scope has within its parent.
func (s *Scope) positionInParent() Position {
	if s.Kind == KindInline {
		return s.Call
	}
	return s.Position
}
