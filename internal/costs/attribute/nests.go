package attribute

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/profile"
)

// Nests makes a Result of loop nests that have no profile, with the scopes
// that a profile would give them. Each scope has one node, and the one event counts loops.
type Nests struct {
	o        Options
	r        *Result
	children [][]ScopeID // by ScopeID
}

// NewNests starts a result. Of the options, only Own and NoDemangle apply.
func NewNests(o Options) *Nests {
	return &Nests{o: o, r: &Result{Modules: make([]Module, 1), Scopes: make([]Scope, 1)}, children: make([][]ScopeID, 1)}
}

// AddModule makes m the module of the procedures that follow.
func (ns *Nests) AddModule(m Module) { ns.r.Modules = append(ns.r.Modules, m) }

// Add adds a procedure with those of its loops that are not omitted.
func (ns *Nests) Add(n *nest.Nest) {
	d := newDescriber(n, &ns.o)
	d.scopes[procedureScope].Nest = n
	for _, loop := range n.Loops {
		if loop.Choice != nest.Omitted {
			d.scope(loop.Node)
		}
	}
	d.addVersions()
	shift := ScopeID(len(ns.r.Scopes)) - procedureScope
	for _, scope := range d.scopes[procedureScope:] {
		if scope.Module = ModuleID(len(ns.r.Modules) - 1); scope.Parent != NoScope {
			scope.Parent += shift
		}
		ns.children[scope.Parent] = append(ns.children[scope.Parent], ScopeID(len(ns.r.Scopes)))
		ns.r.Scopes, ns.children = append(ns.r.Scopes, scope), append(ns.children, nil)
	}
}

// Result finishes the result.
func (ns *Nests) Result(title string) *Result {
	r, loops := ns.r, Event{Name: "loops", Unit: profile.Count}
	for pending := []Node{{}}; len(pending) > 0; {
		id, node := NodeID(len(r.Nodes)), pending[len(pending)-1]
		node.End = id + 1
		r.Nodes, pending = append(r.Nodes, node), pending[:len(pending)-1]
		for _, child := range slices.Backward(ns.children[node.Scope]) {
			pending = append(pending, Node{Parent: id, Scope: child})
		}
		if r.Scopes[node.Scope].Kind == KindLoop {
			loops.Costs = append(loops.Costs, Cost{Node: id, Amount: Amount{Value: 1}})
			loops.Total.Value++
		}
	}
	for n := len(r.Nodes) - 1; n > 0; n-- {
		parent := &r.Nodes[r.Nodes[n].Parent]
		parent.End = max(parent.End, r.Nodes[n].End)
	}
	r.Run = Run{Title: title, Threads: make([]Thread, 1), Events: []Event{loops}}
	return r
}
