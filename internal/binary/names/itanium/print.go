package itanium

import (
	"math"
	"strconv"
)

const noElement = -1

type printer struct {
	out       []byte
	limit     int
	steps     int
	element   int32      // which member of a pack an expansion has reached
	modifiers []modifier // of the types being printed, outermost first
}

func (p *printer) write(s string)   { p.out = append(p.out, s...) }
func (p *printer) writeByte(c byte) { p.out = append(p.out, c) }
func (p *printer) writeInt(n int32) { p.out = strconv.AppendInt(p.out, int64(n), 10) }

func (p *printer) last() byte {
	if len(p.out) == 0 {
		return 0
	}
	return p.out[len(p.out)-1]
}

// print appends a node's text, copying it if it was printed before.
func (d *Demangler) print(id nodeID, s scopeID) {
	n := &d.nodes[id]
	if n.kind <= kindBuiltin {
		d.write(n.text)
		return
	}
	if len(d.out) > d.limit || d.failed {
		return
	}
	reusable := !n.open || d.element == noElement
	if n.end > 0 && reusable && (!n.open || n.printedIn == s) {
		d.out = append(d.out, d.out[n.start:n.end]...)
		return
	}
	if !d.step() || !d.descend() {
		return
	}
	start := len(d.out)
	if n.kind >= kindParameter {
		d.printType(id, s, len(d.modifiers))
	} else {
		d.printName(n, s)
	}
	d.depth--
	if reusable && len(d.out) <= math.MaxInt32 {
		n.start, n.end, n.printedIn = int32(start), int32(len(d.out)), s
	}
}

func (d *Demangler) step() bool {
	if d.steps++; d.steps > maxSteps {
		d.decline()
	}
	return !d.failed
}

func (d *Demangler) printName(n *node, s scopeID) {
	switch n.kind {
	case kindQualified, kindLocal:
		d.print(n.a, s)
		d.out = append(d.out, ':', ':')
		d.print(n.b, s)
	case kindTemplate:
		d.printTemplate(n, s)
	case kindEncoding:
		d.printFunction(n)
	case kindOperator:
		d.write("operator")
		d.write(n.text)
	case kindConstructor, kindPrefixed:
		d.write(n.text)
		d.print(n.a, s)
	case kindSuffixed:
		d.print(n.a, s)
		d.write(n.text)
	case kindTagged:
		d.print(n.a, s)
		d.write("[abi:")
		d.write(n.text)
		d.writeByte(']')
	case kindConversion:
		d.write("operator ")
		d.print(n.a, s)
	case kindClosure:
		d.write("{lambda(")
		d.printList(n.list, lambdaScope)
		d.write(")#")
		d.writeInt(n.number)
		d.writeByte('}')
	case kindUnnamed:
		d.write("{unnamed type#")
		d.writeInt(n.number)
		d.writeByte('}')
	case kindPack, kindExpressions:
		d.printList(n.list, s)
	case kindExpansion:
		d.printExpansion(n, s)
	default:
		d.printExpression(n, s)
	}
}

func (d *Demangler) printTemplate(n *node, s scopeID) {
	d.print(n.a, s)
	if d.last() == '<' {
		d.writeByte(' ')
	}
	d.writeByte('<')
	d.printList(n.list, s)
	if d.last() == '>' {
		d.writeByte(' ')
	}
	d.writeByte('>')
}

// printList joins with commas, leaving out empty packs.
func (d *Demangler) printList(l list, s scopeID) {
	start := len(d.out)
	for _, id := range d.members(l) {
		before := len(d.out)
		if before > d.limit {
			return
		}
		if before > start {
			d.out = append(d.out, ',', ' ')
		}
		after := len(d.out)
		if d.print(id, s); len(d.out) == after {
			d.out = d.out[:before]
		}
	}
}

// resolve follows template parameters to their argument, and returns that with
// its scope. In an expansion a pack stands for its current member. A lambda's
// "auto" parameter stays as it is.
func (d *Demangler) resolve(id nodeID, s scopeID) (nodeID, scopeID) {
	for d.nodes[id].kind == kindParameter && s != lambdaScope {
		id, s = d.argument(id, s)
		if n := &d.nodes[id]; n.kind == kindPack && d.element != noElement {
			if n.open || d.element >= n.list.count {
				return d.decline(), noScope
			}
			id = d.members(n.list)[d.element]
		} else if n.open && d.element != noElement {
			return d.decline(), noScope
		}
	}
	return id, s
}

func (d *Demangler) argument(parameter nodeID, s scopeID) (nodeID, scopeID) {
	number, bound := d.nodes[parameter].number, d.scopes[s]
	if number >= bound.arguments.count {
		return d.decline(), noScope
	}
	return d.members(bound.arguments)[number], bound.outer
}

func (d *Demangler) printExpansion(n *node, s scopeID) {
	pack := d.findPack(n.a, s)
	if pack == none {
		d.printOperand(n.a, s)
		d.write("...")
		return
	}
	outer := d.element
	for i := range d.nodes[pack].list.count {
		if len(d.out) > d.limit {
			break
		}
		if i > 0 {
			d.write(", ")
		}
		d.element = i
		d.print(n.a, s)
	}
	d.element = outer
}

// findPack returns the first pack that a parameter under id stands for.
func (d *Demangler) findPack(id nodeID, s scopeID) nodeID {
	n := &d.nodes[id]
	if !n.open || n.kind == kindExpansion || s == lambdaScope || !d.step() {
		return none
	}
	if n.kind == kindParameter {
		if argument, _ := d.argument(id, s); d.nodes[argument].kind == kindPack {
			return argument
		}
		return none
	}
	if !d.descend() {
		return none
	}
	pack := d.findPack(n.a, s)
	if pack == none {
		pack = d.findPack(n.b, s)
	}
	for _, member := range d.members(n.list) {
		if pack == none {
			pack = d.findPack(member, s)
		}
	}
	d.depth--
	return pack
}
