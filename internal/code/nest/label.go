package nest

import (
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
)

// A Label names the user's code that a library's loop belongs to.
type Label struct {
	Function string // readable
	LinkName string
	// Position is where the function starts if it is inside the loop, and its call
	// into the library if it is around it.
	Position inline.Position
	Inside   bool // as a lambda that the loop calls

	Node inline.NodeID // of that call
}

// Text gives "[runs FUNCTION at FILE:LINE]" for code inside the loop, and
// "[from FUNCTION at FILE:LINE]" for code around it, with a short name and path.
func (l *Label) Text(noDemangle bool) string {
	if noDemangle && l.LinkName != "" {
		return l.Format(l.LinkName, Where(l.Position, false))
	}
	return l.Format(Brief(l.Function), Where(l.Position, false))
}

// Brief shortens a function's name for use beside its place, which tells
// lambdas apart: their call operators are all "lambda in FUNCTION".
func Brief(readable string) string {
	short := names.Short(readable)
	if !strings.HasSuffix(short, "::operator()") {
		return short
	}
	if m := lambdaCall().FindStringSubmatch(short); m != nil {
		return "lambda in " + Brief(m[1])
	}
	return short
}

var lambdaCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(.+)::(?:\{lambda[^{}]*\}|\$_\d+)::operator\(\)$`)
})

// Format is Text with the function and the place in the caller's own form.
func (l *Label) Format(function, place string) string {
	if l.Inside {
		return "[runs " + function + " at " + place + "]"
	}
	return "[from " + function + " at " + place + "]"
}

// A body is what is known of the code in a node and below it.
type body struct {
	bytes uint64
	// The lowest line of the node's own statements, loops and call sites: where
	// a callee is, when the debug info does not say so.
	file inline.StringID
	line int32
	// The user's nearest callee that a library's code calls from here, and through how many calls.
	callback inline.NodeID
	distance int32
}

func (b *body) see(file inline.StringID, line int32) {
	if file != 0 && line != 0 && (b.line == 0 || line < b.line) {
		b.file, b.line = file, line
	}
}

// body describes a node; the first call does so for all of them.
func (n *Nest) body(node inline.NodeID) *body {
	if n.bodies == nil {
		n.describeBodies()
	}
	return &n.bodies[node]
}

func (n *Nest) describeBodies() {
	tree := &n.Proc.Tree
	n.bodies = make([]body, tree.Len())
	for _, s := range tree.Stmts() {
		n.bodies[s.Node].bytes += s.Len()
		n.bodies[s.Node].see(s.File, s.Line)
	}
	for node := inline.NodeID(tree.Len() - 1); node != inline.Root; node-- {
		here, parent := &n.bodies[node], &n.bodies[tree.Parent(node)]
		parent.bytes += here.bytes
		callback, distance := here.callback, here.distance
		if call, ok := tree.Call(node); !ok {
			loop, _ := tree.Loop(node)
			parent.see(loop.File, loop.Line)
		} else {
			parent.see(call.File, call.Line)
			distance++
			// A call that the user's own line makes was moved into the loop, not made by it.
			if n.ownFile(call.File) {
				continue
			}
			if n.own.File(n.declaration(node).File) {
				callback, distance = node, 1
			}
		}
		if callback != inline.Root && n.nearer(callback, distance, parent) {
			parent.callback, parent.distance = callback, distance
		}
	}
}

// nearer reports whether a callback beats the one that b has: fewer calls away, then more code.
func (n *Nest) nearer(callback inline.NodeID, distance int32, b *body) bool {
	if b.callback == inline.Root || distance != b.distance {
		return b.callback == inline.Root || distance < b.distance
	}
	return n.bodies[callback].bytes >= n.bodies[b.callback].bytes
}

func (n *Nest) ownFile(file inline.StringID) bool { return n.own.File(n.Proc.Strings.Get(file)) }

// declaration tells where the callee of a call node is. gcc gives no place for a lambda.
func (n *Nest) declaration(node inline.NodeID) inline.Position {
	if call, _ := n.Proc.Tree.Call(node); call.DeclFile != 0 && call.DeclLine != 0 {
		return n.Proc.Position(call.DeclFile, call.DeclLine)
	}
	b := n.body(node)
	return n.Proc.Position(b.file, b.line)
}

// label finds the user's nearest frame. At equal distance the one inside wins,
// since kernels that one line launches differ only there.
func (n *Nest) label(loop *Loop) *Label {
	if loop.Position.File == "" || n.own.File(loop.Position.File) {
		return nil
	}
	around, distance := n.callerAround(loop.Node)
	if b := n.body(loop.Node); b.callback != inline.Root && b.distance <= distance {
		callee := n.Step(b.callback)
		return &Label{callee.Function, callee.LinkName, n.declaration(b.callback), true, b.callback}
	}
	if around == inline.Root {
		return nil
	}
	name, linkName := n.Function(around)
	return &Label{name, linkName, n.Step(around).Position, false, around}
}

// callerAround finds the innermost call above node that the user's code makes,
// and counts the calls from there down.
func (n *Nest) callerAround(node inline.NodeID) (inline.NodeID, int32) {
	distance := int32(0)
	for ; node != inline.Root; node = n.Proc.Tree.Parent(node) {
		if call, ok := n.Proc.Tree.Call(node); ok {
			distance++
			if n.ownFile(call.File) {
				return node, distance
			}
		}
	}
	return inline.Root, math.MaxInt32
}

// Library reports whether node is an inlined call of a function that is not the user's.
func (n *Nest) Library(node inline.NodeID) bool {
	_, isCall := n.Proc.Tree.Call(node)
	return isCall && !n.own.File(n.declaration(node).File)
}

// Wrapper reports whether node is an inlined call from a library's code to a
// library's code. Views fold it into the call above it.
func (n *Nest) Wrapper(node inline.NodeID) bool {
	call, _ := n.Proc.Tree.Call(node)
	return n.Library(node) && !n.ownFile(call.File)
}
