package attribute

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/profile"
)

// A description is the sampled scopes of one procedure. Its IDs are its own:
// scopes[0] stands for NoScope, and scopes[1] is the procedure.
type description struct {
	entry     uint64
	scopes    []Scope
	locations []Location // of the addresses asked for
}

// A scopeKey joins the copies that a compiler made of one piece of source.
type scopeKey struct {
	parent ScopeID
	kind   Kind
	at     Position
	name   string // a callee's link name, or a loop's number
}

// A describer makes the scopes of one procedure as they are asked for.
type describer struct {
	description
	o      *Options
	proc   *inline.Proc
	nest   *nest.Nest
	byNode []ScopeID
	byKey  map[scopeKey]ScopeID
}

const procedureScope ScopeID = 1

func newDescriber(n *nest.Nest, o *Options) *describer {
	d := &describer{o: o, proc: n.Proc, nest: n, byNode: make([]ScopeID, n.Proc.Tree.Len()), byKey: map[scopeKey]ScopeID{}}
	d.entry, d.scopes, d.byNode[inline.Root] = n.Proc.Entry, []Scope{{}, procedureOf(n.Proc, o)}, procedureScope
	return d
}

// describe finds the scopes that hold some addresses of a procedure.
func describe(a banal.Analysis, addresses []uint64, o *Options) (description, error) {
	keep := o.KeepNests || slices.ContainsFunc(addresses, func(address uint64) bool { return inLoop(&a.Proc.Tree, address) }) ||
		nest.MayHaveLeftovers(a.Proc, addresses)
	if keep {
		a = a.Clone()
	}
	d := newDescriber(nest.Build(a, o.Own), o)
	for _, address := range addresses {
		d.locations = append(d.locations, d.locate(address))
	}
	if keep {
		d.scopes[procedureScope].Nest = d.nest
		if err := d.nest.Measure(); err != nil {
			return description{}, err
		}
	}
	d.addVersions()
	return d.description, nil
}

func inLoop(tree *inline.Tree, address uint64) (found bool) {
	stmt, _ := tree.Find(address)
	for node := stmt.Node; node != inline.Root && !found; node = tree.Parent(node) {
		_, found = tree.Loop(node)
	}
	return found
}

func procedureOf(proc *inline.Proc, o *Options) Scope {
	scope := Scope{Kind: KindProcedure, Position: proc.Position(proc.File, proc.Line), Address: proc.Entry}
	scope.setNames(proc.Name, proc.LinkName, o.NoDemangle)
	scope.Library = !o.Own.File(scope.File)
	if strings.HasPrefix(proc.Name, inline.UnknownProc) {
		scope.Reason = profile.NoSymbol
	}
	return scope
}

func (s *Scope) setNames(readable, link string, noDemangle bool) {
	s.link = cmp.Or(link, readable)
	if noDemangle {
		s.Name, s.FullName = s.link, s.link
	} else {
		s.Name, s.FullName = names.Short(readable), readable
	}
}

// readableName gives a function's whole name, demangled even if the user asked for link names.
func (s *Scope) readableName() string { return names.Readable(s.FullName) }

func (d *describer) locate(address uint64) Location {
	at := Location{Scope: procedureScope, HasAddress: true, Address: address}
	if stmt, ok := d.proc.Tree.Find(address); ok {
		at.Scope = d.line(stmt)
		if loop := d.nest.LoopAround(stmt.Node); loop != nil {
			at.Header = loop.Header
		}
	}
	return at
}

// add returns the ID for a key, and the scope too if it is new.
func (d *describer) add(key scopeKey) (ScopeID, *Scope) {
	if id, known := d.byKey[key]; known {
		return id, nil
	}
	id := ScopeID(len(d.scopes))
	d.byKey[key] = id
	d.scopes = append(d.scopes, Scope{Kind: key.kind, Parent: key.parent, Position: key.at})
	return id, &d.scopes[id]
}

// line returns the scope of a statement's line, or the scope around it if it has none.
func (d *describer) line(stmt inline.Stmt) ScopeID {
	parent, at := d.scope(stmt.Node), d.chargedLine(stmt.Node, stmt.File, stmt.Line)
	if at.File == "" || at.Line == 0 {
		return parent
	}
	id, scope := d.add(scopeKey{parent: parent, kind: KindLine, at: at})
	if scope != nil {
		scope.Library = !d.o.Own.File(at.File)
	}
	return id
}

// chargedLine gives the line that a position within a node is charged to.
func (d *describer) chargedLine(node inline.NodeID, file inline.StringID, line int32) Position {
	if d.o.ChargeOwn {
		if own, _, ok := d.o.Own.OwnLine(d.proc, inline.Stmt{File: file, Line: line, Node: node}); ok {
			return own
		}
	}
	return d.proc.Position(file, line)
}

// absorbed reports whether a node is a library's inlined call that is charged to the user's line.
func (d *describer) absorbed(node inline.NodeID) bool {
	if !d.o.ChargeOwn || !d.nest.Library(node) {
		return false
	}
	_, _, hasOwnLine := d.o.Own.OwnLine(d.proc, inline.Stmt{Node: node})
	return hasOwnLine
}

func (d *describer) scope(node inline.NodeID) ScopeID {
	if d.byNode[node] == NoScope {
		parent := d.scope(d.proc.Tree.Parent(node))
		call, isCall := d.proc.Tree.Call(node)
		switch {
		case !isCall:
			d.byNode[node] = d.loop(parent, d.nest.LoopAround(node))
		case d.absorbed(node):
			d.byNode[node] = parent
		default:
			d.byNode[node] = d.inlined(parent, node, call)
		}
	}
	return d.byNode[node]
}

func (d *describer) inlined(parent ScopeID, node inline.NodeID, call inline.Call) ScopeID {
	site, link := d.chargedLine(d.proc.Tree.Parent(node), call.File, call.Line), d.proc.Strings.Get(call.Callee)
	id, scope := d.add(scopeKey{parent, KindInline, site, link})
	if scope != nil {
		scope.Call, scope.Position = site, d.proc.Position(call.DeclFile, call.DeclLine)
		scope.setNames(cmp.Or(d.proc.Strings.Get(call.Name), link), link, d.o.NoDemangle)
		scope.Library, scope.Wrapper = d.nest.Library(node), d.nest.Wrapper(node)
	}
	return id
}

func (d *describer) loop(parent ScopeID, loop *nest.Loop) ScopeID {
	id, scope := d.add(scopeKey{parent, KindLoop, loop.Position, loop.Number})
	if scope != nil {
		scope.Number, scope.Library = loop.Number, !d.o.Own.File(loop.Position.File)
		if loop.Label != nil {
			scope.Label = loop.Label.Text(d.o.NoDemangle)
		}
	}
	return id
}

// addVersions gives each loop all its machine loops, sampled or not, and the widest one's vector width.
func (d *describer) addVersions() {
	byNumber := map[string][]*nest.Loop{}
	for _, loop := range d.nest.Loops {
		byNumber[loop.Number] = append(byNumber[loop.Number], loop)
	}
	for i := range d.scopes {
		if scope := &d.scopes[i]; scope.Kind == KindLoop {
			scope.setVersions(byNumber[scope.Number])
		}
	}
}

func (s *Scope) setVersions(loops []*nest.Loop) {
	slices.SortFunc(loops, func(a, b *nest.Loop) int { return cmp.Compare(a.Header, b.Header) })
	var widths []facts.Vector
	for _, loop := range loops {
		if s.Versions = append(s.Versions, Version{Loop: loop}); loop.Facts != nil {
			widths = append(widths, loop.Facts.Vector)
		}
	}
	if s.Address = loops[0].Header; len(widths) > 0 {
		s.Vector = slices.MaxFunc(widths, func(a, b facts.Vector) int {
			return cmp.Or(cmp.Compare(a.Set, b.Set), cmp.Compare(a.Bits, b.Bits))
		}).String()
	}
}
