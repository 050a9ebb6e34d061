package itanium

// A modifier is one step from a declared name towards its base type. C++ writes
// the base first and the steps around the name, as in "int (*name)(char)".
type modifier struct {
	id         nodeID
	scope      scopeID
	kind       kind
	qualifiers qualifiers
}

func (d *Demangler) printFunction(n *node) {
	element := d.element
	d.element = noElement
	from := len(d.modifiers)
	d.modifiers = append(d.modifiers, modifier{id: n.a, scope: scopeID(n.number), kind: kindEncoding})
	d.printType(n.b, scopeID(n.list.first), from)
	d.element = element
}

// printType prints a type around the modifiers from this index on.
func (d *Demangler) printType(id nodeID, s scopeID, from int) {
	id, s = d.collectModifiers(id, s, from)
	switch n := &d.nodes[id]; {
	case n.kind == kindParameter:
		d.write("auto:")
		d.writeInt(n.number + 1)
	case len(d.modifiers) > from && (n.kind == kindPack || n.kind == kindExpansion):
		d.decline()
	default:
		d.print(id, s)
	}
	d.printModifiers(from, len(d.modifiers), id != none)
	d.modifiers = d.modifiers[:from]
}

// collectModifiers walks to the base type, which is none for a function without
// a return type. It collapses references, and moves an array's qualifiers to its
// elements.
func (d *Demangler) collectModifiers(id nodeID, s scopeID, from int) (nodeID, scopeID) {
	var pending qualifiers
	for d.step() {
		id, s = d.resolve(id, s)
		n := &d.nodes[id]
		if n.kind == kindQualifier {
			pending |= n.qualifiers
			id = n.a
			continue
		}
		if pending != 0 && n.kind != kindArray {
			if n.kind == kindFunction {
				break
			}
			d.modifiers = append(d.modifiers, modifier{kind: kindQualifier, qualifiers: pending})
			pending = 0
		}
		if n.kind <= kindParameter {
			return id, s
		}
		if last := len(d.modifiers) - 1; isReference(n.kind) && last >= from && isReference(d.modifiers[last].kind) {
			d.modifiers[last].kind = min(d.modifiers[last].kind, n.kind) // & wins over &&
		} else {
			d.modifiers = append(d.modifiers, modifier{id: id, scope: s, kind: n.kind})
		}
		id = n.a
	}
	return d.decline(), noScope
}

func isReference(k kind) bool { return k == kindReference || k == kindRvalue }

// printModifiers prints modifiers[from:to], the last first.
func (d *Demangler) printModifiers(from, to int, afterBase bool) {
	if !d.descend() {
		return
	}
	for i := to - 1; i >= from && len(d.out) <= d.limit; i-- {
		switch m := d.modifiers[i]; m.kind {
		case kindFunction:
			if afterBase {
				d.writeByte(' ')
			}
			d.printSignature(m, from, i)
			i = from
		case kindArray:
			d.printArray(m, from, i)
			i = from
		default:
			d.printModifier(m)
		}
	}
	d.depth--
}

func (d *Demangler) printModifier(m modifier) {
	switch m.kind {
	case kindEncoding:
		d.print(m.id, m.scope)
	case kindPointer:
		d.writeByte('*')
	case kindReference:
		d.writeByte('&')
	case kindRvalue:
		d.write("&&")
	case kindQualifier:
		d.printQualifiers(m.qualifiers)
	case kindVector:
		d.write(" __vector(")
		d.print(d.nodes[m.id].b, m.scope)
		d.writeByte(')')
	case kindMember:
		if d.last() != '(' {
			d.writeByte(' ')
		}
		d.print(d.nodes[m.id].b, m.scope)
		d.write("::*")
	}
}

// printSignature prints a function's parameters after modifiers[from:to].
func (d *Demangler) printSignature(m modifier, from, to int) {
	bracketed := to > from && d.modifiers[to-1].kind != kindEncoding
	if bracketed {
		last := d.last()
		if last != ' ' && (d.modifiers[to-1].kind == kindMember || last != '(' && last != '*') {
			d.writeByte(' ')
		}
		d.writeByte('(')
	}
	d.printModifiers(from, to, false)
	if bracketed {
		d.writeByte(')')
	}
	n := &d.nodes[m.id]
	d.writeByte('(')
	d.printList(n.list, m.scope)
	d.writeByte(')')
	d.printQualifiers(n.qualifiers)
}

// printArray prints an array's length after modifiers[from:to].
func (d *Demangler) printArray(m modifier, from, to int) {
	switch {
	case to == from:
		d.writeByte(' ')
	case d.modifiers[to-1].kind == kindArray:
		d.printModifiers(from, to, false)
	default:
		d.write(" (")
		d.printModifiers(from, to, false)
		d.write(") ")
	}
	d.writeByte('[')
	d.print(d.nodes[m.id].b, m.scope)
	d.writeByte(']')
}

var qualifierSpellings = [...]string{" const", " volatile", " restrict", " noexcept", " &", " &&"}

func (d *Demangler) printQualifiers(q qualifiers) {
	for i := 0; q != 0; i, q = i+1, q>>1 {
		if q&1 != 0 {
			d.write(qualifierSpellings[i])
		}
	}
}
