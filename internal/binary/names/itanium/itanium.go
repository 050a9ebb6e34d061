// Package itanium demangles, without allocating, the part of the Itanium C++ ABI
// that programs commonly use, and declines the rest.
//
// A name is parsed into a flat array of nodes, in which a substitution is just an
// index. Printing only appends, so a node that is met again is copied from where
// it was first printed. The text is that of github.com/ianlancetaylor/demangle,
// which takes over what is declined here; where that library departs from GNU's
// demangler by mistake, as with empty packs, it is GNU's.
package itanium

import "strings"

const (
	maxDepth   = 512     // of recursion, in parsing and in printing
	maxSteps   = 1 << 20 // of walks that print nothing, which the length cap cannot stop
	maxRetries = 64      // of ambiguous names, each of which may hold more
)

// A Demangler is scratch space for one goroutine. The zero value is ready.
type Demangler struct {
	tree
	parser
	printer
	depth  int
	failed bool
}

// Append appends the demangled form of link, which has no clone suffix, to dst.
// It stops soon after limit bytes. When it declines, it returns dst and false.
func (d *Demangler) Append(dst []byte, link string, limit int) ([]byte, bool) {
	if !strings.HasPrefix(link, "_Z") {
		return dst, false
	}
	d.depth, d.failed = 0, false
	d.reset()
	d.parser = parser{in: link, pos: len("_Z"), substitutions: d.substitutions[:0], pending: d.pending[:0]}
	d.printer = printer{out: dst, limit: len(dst) + limit, element: noElement, modifiers: d.modifiers[:0]}
	root := d.encoding(false)
	if !d.failed && d.pos == len(link) {
		d.print(root, noScope)
	} else {
		d.failed = true
	}
	out := d.out
	d.in, d.out = "", nil
	clear(d.nodes) // they point into link, which may be in a file that gets unmapped
	if d.failed {
		return dst, false
	}
	return out, true
}

// decline gives the name up. It moves to the end of the input, which ends parsing.
func (d *Demangler) decline() nodeID {
	d.failed = true
	d.pos = len(d.in)
	return none
}

// A nodeID indexes tree.nodes.
type nodeID int32

const none nodeID = 0

// A scopeID says what template parameters stand for: an index of tree.scopes, or
// one of the constants.
type scopeID int32

const (
	noScope     scopeID = 0
	lambdaScope scopeID = -1 // in a lambda's signature they are its "auto" parameters
)

type scope struct {
	arguments list
	outer     scopeID // the scope in which the arguments were written
}

// A list is a run of tree.items.
type list struct{ first, count int32 }

type kind uint8

// The comments give the printed form, or the fields in use.
const (
	kindName        kind = iota // text
	kindBuiltin                 // text
	kindOperator                // "operator" text
	kindQualified               // a::b
	kindLocal                   // a::b, where a is a function
	kindTemplate                // a<list>
	kindTagged                  // a[abi:text]
	kindSuffixed                // a text
	kindPrefixed                // text a
	kindConstructor             // text a; b is the base of an inherited one
	kindConversion              // "operator" a
	kindClosure                 // {lambda(list)#number}
	kindUnnamed                 // {unnamed type#number}
	kindEncoding                // name a in scope number, with signature b in scope list.first
	kindPack                    // list
	kindExpansion               // a...
	kindDecltype                // decltype (a)
	kindLiteral                 // (a)text
	kindArgument                // {parm#number}
	kindUnary                   // text a
	kindCast                    // (a)b
	kindNamedCast               // text<a>(b)
	kindSizeofType              // sizeof (a)
	kindPackSize                // the length of the pack in a
	kindBinary                  // a text b
	kindCall                    // a b
	kindConditional             // list[0]?list[1] : list[2]
	kindExpressions             // list
	kindBraced                  // a{list}

	// From here on, kinds take part in declarators.
	kindParameter // the template argument with this number
	kindPointer   // a*
	kindReference // a&
	kindRvalue    // a&&
	kindQualifier // a qualifiers
	kindMember    // a b::*
	kindVector    // a __vector(b)
	kindArray     // a [b]
	kindFunction  // a (list) qualifiers
)

type qualifiers uint8

const (
	qualConst qualifiers = 1 << iota
	qualVolatile
	qualRestrict
	qualNoexcept
	qualReference
	qualRvalue
)

type node struct {
	text       string
	a, b       nodeID
	list       list
	number     int32
	start, end int32   // where it was last printed, if end > 0
	printedIn  scopeID // and in which scope, which matters if it is open
	kind       kind
	qualifiers qualifiers
	open       bool // it holds a template parameter, so its text depends on the scope
}

type tree struct {
	nodes  []node
	items  []nodeID
	scopes []scope
}

func (t *tree) reset() {
	t.nodes = append(t.nodes[:0], node{})
	t.scopes = append(t.scopes[:0], scope{})
	t.items = t.items[:0]
}

// add makes a node. The pointer is good until the next is made.
func (t *tree) add(k kind) (nodeID, *node) {
	id := len(t.nodes)
	t.nodes = append(t.nodes, node{})
	n := &t.nodes[id]
	n.kind = k
	return nodeID(id), n
}

func (t *tree) leaf(k kind, text string) nodeID {
	id, n := t.add(k)
	n.text = text
	return id
}

func (t *tree) numbered(k kind, number int) nodeID {
	id, n := t.add(k)
	n.number = int32(number)
	return id
}

func (t *tree) pair(k kind, a, b nodeID) nodeID {
	id, n := t.add(k)
	n.a, n.b, n.open = a, b, t.nodes[a].open || t.nodes[b].open
	return id
}

func (t *tree) labelled(k kind, text string, a, b nodeID) nodeID {
	id := t.pair(k, a, b)
	t.nodes[id].text = text
	return id
}

func (t *tree) listed(k kind, a nodeID, l list) nodeID {
	id, n := t.add(k)
	n.a, n.list, n.open = a, l, t.nodes[a].open
	for _, item := range t.members(l) {
		n.open = n.open || t.nodes[item].open
	}
	return id
}

func (t *tree) members(l list) []nodeID { return t.items[l.first : l.first+l.count] }
