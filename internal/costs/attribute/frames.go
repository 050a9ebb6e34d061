package attribute

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/profile"
)

// A frameKey joins the frames that have no structure.
type frameKey struct {
	kind    Kind
	module  ModuleID
	name    string
	at      Position
	parent  ScopeID
	address uint64
}

// addProcedures adds the scopes of a module's procedures to the result, and returns the location of each address.
func (b *builder) addProcedures(module ModuleID, found []description) map[uint64]Location {
	scopes, addresses := 0, 0
	for _, d := range found {
		scopes, addresses = scopes+len(d.scopes), addresses+len(d.locations)
	}
	b.r.Scopes = slices.Grow(b.r.Scopes, scopes+scopes/8) // with room for the smaller modules
	locations := make(map[uint64]Location, addresses)
	for _, d := range found {
		shift := ScopeID(len(b.r.Scopes)) - procedureScope
		for _, scope := range d.scopes[procedureScope:] {
			if scope.Module = module; scope.Parent != NoScope {
				scope.Parent += shift
			}
			b.r.addScope(scope)
		}
		for _, at := range d.locations {
			at.Scope += shift
			locations[at.Address] = at
		}
	}
	return locations
}

func (r *Result) addScope(scope Scope) ScopeID {
	if scope.Parent == NoScope {
		scope.Runtime = runtimeOf(r.Modules[scope.Module].Name, &scope)
	}
	if scope.Runtime == "" {
		scope.Runtime = r.waitOf(&scope)
	}
	r.Scopes = append(r.Scopes, scope)
	return ScopeID(len(r.Scopes) - 1)
}

// sharedScope returns the one scope that all equal frames without structure have.
func (b *builder) sharedScope(scope Scope) ScopeID {
	key := frameKey{scope.Kind, scope.Module, scope.link, scope.Position, scope.Parent, scope.Address}
	if b.shared[key] == NoScope {
		scope.Library = !b.o.Own.File(scope.File)
		b.shared[key] = b.r.addScope(scope)
	}
	return b.shared[key]
}

func (b *builder) unknownScope(module ModuleID, reason Reason) ScopeID {
	name := "<" + string(reason) + ">"
	scope := Scope{Kind: KindUnknown, Module: module, Reason: reason, link: name}
	if module != NoModule {
		name += " [" + strings.Trim(b.r.Modules[module].Name, "[]") + "]"
	}
	scope.Name, scope.FullName = name, name
	return b.sharedScope(scope)
}

func (b *builder) namedScope(frame *profile.Frame) ScopeID {
	module := b.module(frame.Module)
	scope := Scope{Kind: KindMarker, Module: module, Name: frame.Name, FullName: frame.Name, link: frame.Name}
	switch frame.Kind {
	case profile.Missed:
		return b.unknownAt(module, frame.Reason, frame)
	case profile.Placeholder:
		return b.sharedScope(scope)
	}
	scope.Kind, scope.File = KindProcedure, frame.File
	if b.r.Modules[module].Kind != profile.Generated || strings.HasPrefix(frame.Name, "_Z") {
		scope.setNames(names.Readable(frame.Name), frame.Name, b.o.NoDemangle)
	}
	if scope.Line = frame.FirstLine; b.p.Format == profile.V8 { // its line is the function's, not the sample's
		scope.Line = frame.Line
		return b.sharedScope(scope)
	}
	id := b.sharedScope(scope)
	if b.o.MachineScopes && b.r.Modules[module].Kind == profile.Kernel {
		return b.sharedScope(Scope{Kind: KindLine, Parent: id, Module: module, Address: uint64(frame.Address)})
	}
	if frame.File == "" || frame.Line == 0 {
		return id
	}
	return b.sharedScope(Scope{Kind: KindLine, Parent: id, Module: module, Position: Position{File: frame.File, Line: frame.Line}})
}
