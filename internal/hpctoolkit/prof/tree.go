package prof

import (
	"cmp"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A tree gives the cost tree the shape that hpcviewer expects. There a call hangs
// under the line that makes it, the instructions of a line are one context, and stacks start at entry points.
type tree struct {
	database.Database
	r        *attribute.Result
	verbatim bool
	places   []place // by attribute.NodeID

	entries   [3]database.ContextID // by database.Entry
	lines     map[lineKey]database.ContextID
	modules   []database.ModuleID   // by attribute.ModuleID
	functions []database.FunctionID // by attribute.ScopeID
	files     map[string]database.FileID
	namedBy   []attribute.ModuleID // by database.FileID: the first module that has code of it
}

// A place is what a node of the cost tree became.
type place struct {
	context database.ContextID
	frame   database.ContextID // that of its machine frame
	below   bool               // the node is an instruction of the context
	// lines is how the context leads to its lines. The top level of a script has no function, so its lines are called.
	lines database.Relation
}

// A lineKey has no padding, which makes it quick to hash.
type lineKey struct {
	parent         database.ContextID
	file           database.FileID
	line, relation int32
}

func newTree(r *attribute.Result) *tree {
	t := &tree{r: r, verbatim: r.Origin.Profile.Verbatim != nil, places: make([]place, len(r.Nodes)),
		lines: make(map[lineKey]database.ContextID, len(r.Nodes)/2), files: map[string]database.FileID{}, namedBy: make([]attribute.ModuleID, 1),
		modules: make([]database.ModuleID, len(r.Modules)), functions: make([]database.FunctionID, len(r.Scopes))}
	t.Modules, t.Files, t.Functions = make([]string, 1), make([]database.File, 1), make([]database.Function, 1)
	t.Contexts = make([]database.Context, 1, 2*len(r.Nodes))
	for n := 1; n < len(r.Nodes); n++ {
		t.places[n] = t.place(r.Nodes[n])
	}
	return t
}

func (t *tree) place(node attribute.Node) place {
	scope, around := &t.r.Scopes[node.Scope], t.places[node.Parent]
	switch scope.Kind {
	case attribute.KindLine:
		isInstruction := t.r.Modules[scope.Module].Kind != profile.Generated
		return place{context: t.line(around, scope.Position, scope.Module), frame: around.frame, below: isInstruction}
	case attribute.KindLoop:
		return place{frame: around.frame, context: t.add(database.Context{Parent: around.context, Kind: database.InLoop,
			File: t.file(scope.File, scope.Module), Line: scope.Line, Module: t.module(scope.Module), Address: scope.Address})}
	case attribute.KindInline:
		return place{frame: around.frame, context: t.add(database.Context{Parent: t.line(around, scope.Call, scope.Module),
			Relation: database.Inlined, Function: t.function(node.Scope)})}
	}
	site := &t.r.Scopes[node.Site]
	caller := t.line(around, site.Position, site.Module)
	if t.verbatim && t.r.Modules[scope.Module].Kind == profile.Generated && scope.FullName == "" && caller != database.Global {
		return place{context: caller, frame: caller, lines: database.Called}
	}
	frame := t.frame(caller, node.Scope)
	return place{context: frame, frame: frame}
}

func (t *tree) frame(caller database.ContextID, id attribute.ScopeID) database.ContextID {
	scope := &t.r.Scopes[id]
	if caller == database.Global {
		entry, isEntry := t.entryOf(scope)
		if caller = t.entry(entry); isEntry {
			return caller
		}
	}
	call := database.Context{Parent: caller, Relation: database.Called}
	switch {
	case scope.Kind != attribute.KindUnknown || !t.verbatim:
		call.Function = t.function(id)
	case scope.Module != attribute.NoModule && t.r.Modules[scope.Module].Kind != profile.Generated:
		call.Kind, call.Module, call.Address = database.AtInstruction, t.module(scope.Module), scope.Address
	}
	return t.add(call)
}

// entryOf returns the entry point of an outermost frame, and whether the frame only stands for that.
// All stacks of other profilers start at the main thread's, since Hatchet reads no other.
func (t *tree) entryOf(scope *attribute.Scope) (entry database.Entry, isEntry bool) {
	is := func(base hpcrun.Placeholder) bool {
		label, _ := base.Label()
		return scope.Kind == attribute.KindMarker && scope.Name == label
	}
	switch {
	case !t.verbatim:
		return database.MainThread, false
	case is(hpcrun.MainBase):
		return database.MainThread, true
	case is(hpcrun.ThreadBase):
		return database.OtherThread, true
	}
	return database.UnknownEntry, scope.Kind == attribute.KindUnknown && scope.Module == attribute.NoModule
}

func (t *tree) entry(entry database.Entry) database.ContextID {
	if t.entries[entry] == database.Global {
		t.entries[entry] = t.add(database.Context{Relation: database.Called, Entry: entry})
	}
	return t.entries[entry]
}

func (t *tree) add(c database.Context) database.ContextID {
	t.Contexts = append(t.Contexts, c)
	return database.ContextID(len(t.Contexts) - 1)
}

// line returns the context of a line, or the one around it if the position is unknown.
func (t *tree) line(around place, at attribute.Position, module attribute.ModuleID) database.ContextID {
	if at.File == "" {
		return around.context
	}
	key := lineKey{around.context, t.file(at.File, module), at.Line, int32(around.lines)}
	id, known := t.lines[key]
	if !known {
		id = t.add(database.Context{Parent: key.parent, Kind: database.AtLine, Relation: around.lines, File: key.file, Line: key.line})
		t.lines[key] = id
	}
	return id
}

func (t *tree) function(id attribute.ScopeID) database.FunctionID {
	if t.functions[id] == 0 {
		s := &t.r.Scopes[id]
		t.functions[id] = database.FunctionID(len(t.Functions))
		t.Functions = append(t.Functions, database.Function{Name: cmp.Or(s.StructureName, s.FullName), Entry: s.Address,
			Module: t.module(s.Module), File: t.file(s.File, s.Module), Line: s.Line})
	}
	return t.functions[id]
}

func (t *tree) module(id attribute.ModuleID) database.ModuleID {
	if t.modules[id] == 0 && id != attribute.NoModule {
		m := &t.r.Modules[id]
		t.modules[id], t.Modules = database.ModuleID(len(t.Modules)), append(t.Modules, m.Path)
		if t.verbatim && m.Kind == profile.Generated {
			t.Modules[t.modules[id]] = "<logical " + m.Name + ">"
		}
	}
	return t.modules[id]
}

func (t *tree) file(path string, module attribute.ModuleID) database.FileID {
	id, known := t.files[path]
	if !known && path != "" {
		id = database.FileID(len(t.Files))
		t.files[path], t.Files, t.namedBy = id, append(t.Files, database.File{Path: path}), append(t.namedBy, module)
	}
	return id
}

// isStandIn reports whether a file's name only says that there is none, as "[libc.so.6]" and "<unknown>" do.
func isStandIn(path string) bool { return strings.HasPrefix(path, "[") || strings.HasPrefix(path, "<") }
