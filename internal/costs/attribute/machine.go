package attribute

import (
	"cmp"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/structxml"
)

// A machineDescriber makes the scopes of Options.MachineScopes for one procedure.
type machineDescriber struct {
	description
	proc   *inline.Proc
	label  string // stands for the file of code that has none
	byNode []ScopeID
}

func describeMachine(proc *inline.Proc, addresses []uint64, module *structxml.Module, o *Options) description {
	d := machineDescriber{proc: proc, label: module.Label(), byNode: make([]ScopeID, proc.Tree.Len())}
	frame := procedureOf(proc, o)
	frame.File, frame.StructureName = cmp.Or(frame.File, d.label), module.Title(proc)
	d.entry, d.scopes, d.byNode[inline.Root] = proc.Entry, append(make([]Scope, 0, 2+2*len(addresses)), Scope{}, frame), procedureScope
	for _, address := range addresses {
		line := Scope{Kind: KindLine, Parent: procedureScope, Address: address}
		if stmt, found := proc.Tree.Find(address); found {
			line.Parent = d.scope(stmt.Node)
			line.Position = d.linePosition(stmt, d.scopes[line.Parent].File)
		}
		d.locations = append(d.locations, Location{Scope: ScopeID(len(d.scopes)), HasAddress: true, Address: address})
		d.scopes = append(d.scopes, line)
	}
	return d.description
}

func (d *machineDescriber) position(file inline.StringID, line int32, otherwise string) Position {
	return Position{File: cmp.Or(d.proc.Strings.Get(file), otherwise), Line: max(line, 0)}
}

func (d *machineDescriber) linePosition(stmt inline.Stmt, scopeFile string) Position {
	if stmt.Line == 0 || strings.HasPrefix(scopeFile, "[") {
		return d.position(stmt.File, stmt.Line, scopeFile)
	}
	return d.position(stmt.File, stmt.Line, structxml.UnknownFile)
}

func (d *machineDescriber) scope(node inline.NodeID) ScopeID {
	if d.byNode[node] != NoScope {
		return d.byNode[node]
	}
	scope := Scope{Parent: d.scope(d.proc.Tree.Parent(node))}
	if loop, isLoop := d.proc.Tree.Loop(node); isLoop {
		scope.Kind, scope.Position, scope.Address = KindLoop, d.position(loop.File, loop.Line, d.label), loop.Header
	} else {
		call, _ := d.proc.Tree.Call(node)
		scope.Kind, scope.StructureName = KindInline, cmp.Or(d.proc.Strings.Get(call.Name), structxml.UnknownFile)
		scope.Call, scope.Position = d.position(call.File, call.Line, structxml.UnknownFile), d.position(call.DeclFile, call.DeclLine, structxml.UnknownFile)
		scope.setNames(scope.StructureName, d.proc.Strings.Get(call.Callee), false)
	}
	d.byNode[node], d.scopes = ScopeID(len(d.scopes)), append(d.scopes, scope)
	return d.byNode[node]
}

// unknownAt is unknownScope for one instruction, which stays apart from the others in hpcrun's own trees.
func (b *builder) unknownAt(module ModuleID, reason Reason, frame *profile.Frame) ScopeID {
	id := b.unknownScope(module, reason)
	if b.p.Verbatim == nil || module == NoModule {
		return id
	}
	scope := b.r.Scopes[id]
	scope.Address = uint64(frame.Address)
	return b.sharedScope(scope)
}
