package html

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/view/report"
)

// An encoder turns a subject into the data of a page that has a limit on its nodes.
type encoder struct {
	*subject
	limit    int
	tree     *prunedTree
	isCoarse bool // some nodes have no costs by rank or thread
	data     data
	strings  *stringTable

	scopeIDs  []scopeID           // by attribute.ScopeID; 0 while it is not in the page
	scopes    []attribute.ScopeID // those in the page, in order of first use
	functions map[function]scopeID
	remainder scopeID
}

// A function is what the bottom-up view tells callers apart by.
type function struct {
	module attribute.ModuleID
	name   string
}

func newEncoder(s *subject, limit int) *encoder {
	e := &encoder{subject: s, limit: limit, tree: prune(s.r, s.ranks, limit), strings: newStringTable(),
		scopeIDs: make([]scopeID, len(s.r.Scopes)), functions: map[function]scopeID{}}
	e.addScope(&attribute.Scope{Name: "whole program"}, "root")
	e.remainder = e.addScope(&attribute.Scope{Name: "smaller scopes, pruned"}, "remainder")
	e.addNodes()
	e.data.Events = e.events()
	e.data.Changed = e.changed()
	e.data.Uneven, e.data.Matches = e.imbalances(), e.matches()
	return e
}

// finish completes the data. With listings, loops get their instructions.
func (e *encoder) finish(cover *coverage, listings bool) *data {
	d := &e.data
	for _, id := range e.scopes {
		d.Scopes.LastLine[e.scopeIDs[id]] = cover.lastLines[id]
	}
	e.addVersions(listings)
	d.Diagnoses = e.diagnoses()
	d.Roofline = e.roofline()
	d.Measured, d.Pruned, d.Strings = e.measured, e.tree.pruned, e.strings.list
	d.Members = members{e.members.Kind, e.memberNames()}
	d.Notes = []string{}
	if e.r.Base != nil {
		if drift := report.DriftSentence(e.r); drift != "" {
			d.Notes = append(d.Notes, drift)
		}
		if d.BaseTitle = "the base run"; e.r.Base.Title != "" && e.r.Base.Title != e.r.Run.Title {
			d.BaseTitle = shown(e.r.Base.Title)
		}
	}
	for _, warning := range e.r.Warnings {
		d.Notes = append(d.Notes, shown(warning))
	}
	if d.Pruned > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("To keep the page small, the %s that cost least, of %d, are summed into remainder rows. "+
			"The list of loops, the costly lines and the top-down view stay exact; other sums over contexts lack what was pruned.",
			text.Count(d.Pruned, "scope"), len(e.r.Nodes)))
	}
	return d
}

func (e *encoder) position(file string, line int32) position {
	return position{int32(e.strings.id(file)), line}
}

// memberNames adds to a thread's number the name that it was given, if any.
func (e *encoder) memberNames() []string {
	names := append([]string{}, e.members.Names...)
	for i, thread := range e.r.Threads {
		if member := e.members.Of[i]; !thread.Helper && e.members.Kind == "thread" && thread.Comm != "" && thread.Comm != e.r.Run.Title {
			names[member] = e.members.Names[member] + " (" + shown(thread.Comm) + ")"
		}
	}
	return names
}

func (e *encoder) addNodes() {
	columns, runtimes := &e.data.Nodes, e.r.Runtimes()
	for _, node := range e.tree.nodes {
		scope, site, runtime := e.remainder, scopeID(0), ""
		if from := e.r.Nodes[node.from]; !node.isRemainder {
			scope, site, runtime = e.scope(from.Scope), e.scope(from.Site), runtimes[node.from]
		}
		columns.Depth = append(columns.Depth, node.depth)
		columns.Scope = append(columns.Scope, scope)
		columns.Site = append(columns.Site, site)
		columns.Starts = append(columns.Starts, node.starts)
		columns.Runtime = append(columns.Runtime, e.strings.id(runtime))
	}
}

// scope returns a scope's number in the page, adding it and those around it as needed.
func (e *encoder) scope(id attribute.ScopeID) scopeID {
	var missing []attribute.ScopeID
	for at := id; at != attribute.NoScope && e.scopeIDs[at] == 0; at = e.r.Scopes[at].Parent {
		missing = append(missing, at)
	}
	for _, at := range slices.Backward(missing) {
		s := e.r.Scopes[at]
		// The front end spells out the places that have a line.
		if (s.Kind == attribute.KindLoop || s.Kind == attribute.KindLine) && (s.File == "" || s.Line == 0) {
			s.Name = e.r.Where(at)
		}
		e.scopeIDs[at] = e.addScope(&s, s.Kind.String())
		e.scopes = append(e.scopes, at)
	}
	return e.scopeIDs[id]
}

func (e *encoder) addScope(s *attribute.Scope, kind string) scopeID {
	c, str := &e.data.Scopes, e.strings.id
	id := scopeID(len(c.Kind))
	tag := cmp.Or(string(s.Reason), s.Runtime)
	if s.BaseOnly {
		tag = "base only"
	}
	c.Kind = append(c.Kind, str(kind))
	c.Parent = append(c.Parent, e.scopeIDs[s.Parent])
	c.Same = append(c.Same, e.firstCopy(s, id))
	c.Module = append(c.Module, str(e.r.Modules[s.Module].Name))
	c.Name = append(c.Name, str(s.Name))
	c.FullName = append(c.FullName, str(s.FullName))
	c.File = append(c.File, str(s.File))
	c.Line = append(c.Line, s.Line)
	c.LastLine = append(c.LastLine, 0)
	c.CallFile = append(c.CallFile, str(s.Call.File))
	c.CallLine = append(c.CallLine, s.Call.Line)
	c.Label = append(c.Label, str(s.Label))
	c.Vector = append(c.Vector, str(s.Vector))
	c.Tag = append(c.Tag, str(tag))
	c.Library = append(c.Library, bitOf(s.Library))
	c.Wrapper = append(c.Wrapper, bitOf(s.Wrapper))
	c.BaseOnly = append(c.BaseOnly, bitOf(s.BaseOnly))
	return id
}

// firstCopy returns the earlier scope that is the same function, or 0.
func (e *encoder) firstCopy(s *attribute.Scope, id scopeID) scopeID {
	if s.FullName == "" || s.Kind == attribute.KindLoop || s.Kind == attribute.KindLine {
		return 0
	}
	key := function{s.Module, s.FullName}
	first, ok := e.functions[key]
	if !ok {
		e.functions[key] = id
	}
	return first
}
