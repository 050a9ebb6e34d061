// Package nest describes the loops of one procedure as users think of them:
// which source loop each machine loop comes from, where it stands in the nest,
// and which of the user's code it belongs to when its line is a library's.
//
// Every order here depends only on the procedure's structure. A Nest refers to
// the analysis that it was built from, and lasts only as long as that does.
package nest

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/loops"
)

// Where words a position for a listing of loops, with the file's whole path or its base name.
func Where(p inline.Position, wholePath bool) string {
	switch {
	case p.File == "":
		return "unknown line"
	case !wholePath:
		p.File = path.Base(p.File)
	}
	if p.Line == 0 {
		return p.File + ":?"
	}
	return p.File + ":" + strconv.Itoa(int(p.Line))
}

// A Nest is the loops of one procedure.
type Nest struct {
	// Analysis has no Binary if only a structure file or a listing is at hand.
	banal.Analysis
	// Loops has each loop before those inside it. Neighbours are in source
	// order, with the versions of one source loop together.
	Loops []*Loop

	own         *Own
	countErr    error
	flow        flow
	all         []Loop               // by node
	byNode      []*Loop              // by node: the innermost loop at or around it
	bodies      []body               // by node; empty until a label or a fold needs it
	lines       [][]inline.Position  // by node; empty until Lines is called
	vectorLines map[sourceLine]*Loop // nil until LoopBeside is called
	inner       [][]inline.NodeID    // by node: the children that lead to loops, in source order
}

// A Loop is one loop of the machine code, with all that is known of it. The
// cost tree and the views refer to it, and copy nothing from it.
type Loop struct {
	Nest        *Nest
	Node        inline.NodeID
	Position    inline.Position
	Header      uint64
	Irreducible bool
	Rule        string // the evidence that placed it; empty if read from a file

	Parent    *Loop // nil for an outermost loop
	Depth     int   // 1 for an outermost loop
	Innermost bool  // no version of its source loop has a loop inside
	// Number tells the source loop within its procedure: "2.1" is the first
	// loop inside the second. Versions share it.
	Number string
	// Versions are the machine loops of this source loop under the same
	// parent, by address. This loop is one of them.
	Versions []*Loop
	Version  int // its number among them, from 1
	// Label is the user's nearest frame. It is nil if the loop stands in the
	// user's own code, or none of that is inside or around it.
	Label *Label

	Ranges []inline.Range  // its own code, without that of the loops inside
	blocks []loops.BlockID // see Blocks

	// Set by Measure.
	Facts    *facts.Facts // of Ranges; nil without the code, or on other processors
	GPUFacts *facts.GPU   // in place of Facts, for a GPU
	Role     Role

	Choice Choice // set by Choose
}

// Build describes the loops of a procedure. The analysis may have no more than its Proc.
func Build(a banal.Analysis, own *Own) *Nest {
	n := &Nest{Analysis: a, own: own, flow: flow{graph: a.Graph}}
	if n.Proc.Tree.NumLoops() == 0 {
		return n
	}
	n.findLoops()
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

// LoopAt returns the innermost loop that holds an address, or nil.
func (n *Nest) LoopAt(addr uint64) *Loop {
	if s, ok := n.Proc.Tree.Find(addr); ok {
		return n.LoopAround(s.Node)
	}
	return nil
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
	n.all = make([]Loop, 0, tree.NumLoops())
	n.byNode = make([]*Loop, tree.Len())
	n.inner = make([][]inline.NodeID, tree.Len())
	for node := inline.Root + 1; int(node) < tree.Len(); node++ {
		parent := n.byNode[tree.Parent(node)]
		n.byNode[node] = parent
		found, ok := tree.Loop(node)
		if !ok {
			continue
		}
		n.all = append(n.all, Loop{Nest: n, Node: node, Position: n.Proc.Position(found.File, found.Line), Header: found.Header,
			Irreducible: found.Irreducible, Rule: found.Rule, Parent: parent, Depth: 1, Innermost: true})
		loop := &n.all[len(n.all)-1]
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

// A sortKey orders the children of a node.
type sortKey struct {
	at     inline.Position
	callee string // empty for a loop
	header uint64
}

func (n *Nest) sortKey(node inline.NodeID) sortKey {
	if loop := n.loopAt(node); loop != nil {
		return sortKey{at: loop.Position, header: loop.Header}
	}
	call, _ := n.Proc.Tree.Call(node)
	return sortKey{at: n.Proc.Position(call.File, call.Line), callee: n.Proc.Strings.Get(call.Callee)}
}

func (n *Nest) sortBySource(nodes []inline.NodeID) {
	if len(nodes) > 1 {
		slices.SortStableFunc(nodes, func(left, right inline.NodeID) int {
			a, b := n.sortKey(left), n.sortKey(right)
			return cmp.Or(strings.Compare(a.at.File, b.at.File), cmp.Compare(a.at.Line, b.at.Line),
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
	Position inline.Position // of the call site, or of the loop
	Loop     *Loop           // nil for a call
	Function string          // the callee's readable name
	LinkName string          // the callee's link name, or its readable one where it has none
}

// Step describes a node other than the root.
func (n *Nest) Step(node inline.NodeID) Step {
	if loop := n.loopAt(node); loop != nil {
		return Step{Position: loop.Position, Loop: loop}
	}
	call, _ := n.Proc.Tree.Call(node)
	return Step{Position: n.Proc.Position(call.File, call.Line),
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

// Frame returns the innermost inlined call at or around a node, or the root.
func (n *Nest) Frame(node inline.NodeID) inline.NodeID {
	for n.loopAt(node) != nil {
		node = n.Proc.Tree.Parent(node)
	}
	return node
}
