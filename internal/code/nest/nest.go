// Package nest describes the loops of one procedure as users think of them:
// which source loop each machine loop comes from, where it stands in the nest,
// and which of the user's code it belongs to when its line is a library's.
//
// Every order here depends only on the procedure's structure. A Nest refers to
// the inline.Proc that it was built from, and lasts only as long as that does.
package nest

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/facts"
)

// A Place is a line of source. Either part may be unknown, and is then zero.
type Place struct {
	File string
	Line int
}

func placeOf(p *inline.Proc, file inline.StringID, line int32) Place {
	return Place{p.Strings.Get(file), int(line)}
}

// String gives the file's whole path and the line.
func (p Place) String() string {
	switch {
	case p.File == "":
		return "unknown line"
	case p.Line == 0:
		return p.File + ":?"
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Short gives the file's base name and the line.
func (p Place) Short() string {
	if p.File != "" {
		p.File = path.Base(p.File)
	}
	return p.String()
}

// A Nest is the loops of one procedure.
type Nest struct {
	Proc *inline.Proc
	// Loops has each loop before those inside it. Neighbours are in source
	// order, with the versions of one source loop together.
	Loops []*Loop

	own    *Own
	byNode []*Loop           // by node: the innermost loop at or around it
	bodies []body            // by node; empty until a label or a fold needs it
	inner  [][]inline.NodeID // by node: the children that lead to loops, in source order
}

// A Loop is one loop of the machine code.
type Loop struct {
	Node        inline.NodeID
	Place       Place
	Header      uint64
	Irreducible bool
	Rule        string // the evidence that placed it; empty if read from a file

	Parent    *Loop // nil for an outermost loop
	Depth     int   // 1 for an outermost loop
	Innermost bool
	// Position numbers the source loop within its procedure: "2.1" is the first
	// loop inside the second. Versions share it. It holds no line, so it
	// survives edits that only move code.
	Position string
	// Versions are the machine loops of this source loop under the same
	// parent, by address. This loop is one of them.
	Versions []*Loop
	Version  int // its number among them, from 1
	// Label is the user's nearest frame. It is nil if the loop stands in the
	// user's own code, or none of that is inside or around it.
	Label *Label

	Ranges []inline.Range // its own code, without that of the loops inside

	// Set by Measure.
	Facts *facts.Facts // of Ranges; nil without the code, or on other processors
	Role  Role

	Choice Choice // set by Choose
}

// Build describes the loops of p.
func Build(p *inline.Proc, own *Own) *Nest {
	n := &Nest{Proc: p, own: own}
	if p.Tree.NumLoops() == 0 {
		return n
	}
	n.findLoops()
	for _, children := range n.inner {
		n.sortBySource(children)
	}
	n.number()
	for _, loop := range n.Loops {
		loop.Label = n.label(loop)
	}
	return n
}

// LoopAround returns the innermost loop at or around a node, or nil.
func (n *Nest) LoopAround(node inline.NodeID) *Loop {
	if len(n.byNode) == 0 {
		return nil
	}
	return n.byNode[node]
}

// Inner returns the children of a node that are loops or lead to some, in source order.
func (n *Nest) Inner(node inline.NodeID) []inline.NodeID {
	if len(n.inner) == 0 {
		return nil
	}
	return n.inner[node]
}

// Inlined returns the calls directly under a node that hold no loop, in source order.
func (n *Nest) Inlined(node inline.NodeID) []inline.NodeID {
	var calls []inline.NodeID
	for child := range n.Proc.Tree.Children(node) {
		if n.loopAt(child) == nil && len(n.Inner(child)) == 0 {
			calls = append(calls, child)
		}
	}
	n.sortBySource(calls)
	return calls
}

// findLoops fills byNode and inner, and gives each loop its code.
func (n *Nest) findLoops() {
	tree := &n.Proc.Tree
	loops := make([]Loop, 0, tree.NumLoops())
	n.byNode = make([]*Loop, tree.Len())
	n.inner = make([][]inline.NodeID, tree.Len())
	for node := inline.Root + 1; int(node) < tree.Len(); node++ {
		parent := n.byNode[tree.Parent(node)]
		n.byNode[node] = parent
		found, ok := tree.Loop(node)
		if !ok {
			continue
		}
		loops = append(loops, Loop{Node: node, Place: placeOf(n.Proc, found.File, found.Line), Header: found.Header,
			Irreducible: found.Irreducible, Rule: found.Rule, Parent: parent, Depth: 1, Innermost: true})
		loop := &loops[len(loops)-1]
		if parent != nil {
			loop.Depth, parent.Innermost = parent.Depth+1, false
		}
		n.byNode[node] = loop
		n.linkToRoot(node)
	}
	for _, s := range tree.Stmts() {
		if loop := n.byNode[s.Node]; loop != nil {
			loop.Ranges = appendRange(loop.Ranges, s.Range)
		}
	}
}

// linkToRoot enters a loop and the calls above it in inner, as far as they are missing.
func (n *Nest) linkToRoot(node inline.NodeID) {
	for linked := false; !linked; node = n.Proc.Tree.Parent(node) {
		parent := n.Proc.Tree.Parent(node)
		linked = parent == inline.Root || len(n.inner[parent]) > 0 || n.loopAt(parent) != nil
		n.inner[parent] = append(n.inner[parent], node)
	}
}

// loopAt returns the loop that node stands for, or nil for a call or the root.
func (n *Nest) loopAt(node inline.NodeID) *Loop {
	if loop := n.LoopAround(node); loop != nil && loop.Node == node {
		return loop
	}
	return nil
}

func appendRange(ranges []inline.Range, r inline.Range) []inline.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].End == r.Start {
		ranges[last].End = r.End
		return ranges
	}
	return append(ranges, r)
}

// A branch is what orders the children of a node.
type branch struct {
	place  Place
	callee string // empty for a loop
	header uint64
}

func (n *Nest) branch(node inline.NodeID) branch {
	if loop := n.loopAt(node); loop != nil {
		return branch{place: loop.Place, header: loop.Header}
	}
	call, _ := n.Proc.Tree.Call(node)
	return branch{place: placeOf(n.Proc, call.File, call.Line), callee: n.Proc.Strings.Get(call.Callee)}
}

func (n *Nest) sortBySource(nodes []inline.NodeID) {
	if len(nodes) > 1 {
		slices.SortStableFunc(nodes, func(left, right inline.NodeID) int {
			a, b := n.branch(left), n.branch(right)
			return cmp.Or(strings.Compare(a.place.File, b.place.File), cmp.Compare(a.place.Line, b.place.Line),
				strings.Compare(a.callee, b.callee), cmp.Compare(a.header, b.header))
		})
	}
}

// Path returns the calls and loops from the procedure down to the loop, the
// loop included. This is its identity: loops with one line differ in their paths.
func (n *Nest) Path(loop *Loop) []Step {
	nodes := n.Proc.Tree.Path(loop.Node)
	steps := make([]Step, len(nodes))
	for i, node := range nodes {
		steps[i] = n.Step(node)
	}
	return steps
}

// A Step is an inlined call or a loop on the way to a loop.
type Step struct {
	Place    Place  // of the call site, or of the loop
	Loop     *Loop  // nil for a call
	Function string // the callee's readable name
	LinkName string // the callee's link name, or its readable one where it has none
}

// Step describes a node other than the root.
func (n *Nest) Step(node inline.NodeID) Step {
	if loop := n.loopAt(node); loop != nil {
		return Step{Place: loop.Place, Loop: loop}
	}
	call, _ := n.Proc.Tree.Call(node)
	return Step{Place: placeOf(n.Proc, call.File, call.Line),
		Function: n.Proc.Strings.Get(call.Name), LinkName: n.Proc.Strings.Get(call.Callee)}
}

// Function gives the readable name and the link name of the function whose
// body holds a node: the nearest inlined callee above it, or the procedure.
func (n *Nest) Function(node inline.NodeID) (name, linkName string) {
	for node != inline.Root {
		node = n.Proc.Tree.Parent(node)
		if call, ok := n.Proc.Tree.Call(node); ok {
			return n.Proc.Strings.Get(call.Name), n.Proc.Strings.Get(call.Callee)
		}
	}
	return n.Proc.Name, n.Proc.LinkName
}
