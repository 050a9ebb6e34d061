package itanium

// name reads any name, and leaves a method's qualifiers in d.method.
func (d *Demangler) name() nodeID {
	var id nodeID
	switch {
	case d.eat('N'):
		return d.nestedName()
	case d.eat('Z'):
		return d.localName()
	case d.peek() == 'U':
		return d.unqualifiedName()
	case d.peek() != 'S':
		id = d.unqualifiedName()
	case d.peekSecond() == 't':
		d.pos += 2
		id = d.inStd(d.unqualifiedName())
	default:
		if id = d.substitution(); d.peek() == 'I' {
			return d.template(id)
		}
		return id
	}
	if d.peek() == 'I' {
		return d.template(d.remember(id))
	}
	return id
}

// plainName reads a name that is not a method's.
func (d *Demangler) plainName() nodeID {
	id := d.name()
	if d.method != 0 {
		return d.decline()
	}
	return id
}

func (d *Demangler) inStd(id nodeID) nodeID {
	return d.pair(kindQualified, d.leaf(kindName, "std"), id)
}

func (d *Demangler) nestedName() nodeID {
	method := d.cvQualifiers()
	if d.eat('R') {
		method |= qualReference
	} else if d.eat('O') {
		method |= qualRvalue
	}
	id := none
	for d.more('E') {
		c := d.peek()
		switch {
		case c == 'I' && id != none:
			id = d.template(id)
		case c == 'M' && id != none: // the variable that a lambda initializes
			d.pos++
			continue
		case id == none:
			id = d.firstComponent()
		case c == 'C' || c == 'D':
			id = d.pair(kindQualified, id, d.constructor(id))
		default:
			id = d.pair(kindQualified, id, d.unqualifiedName())
		}
		if c != 'S' && d.peek() != 'E' {
			d.remember(id)
		}
	}
	if id == none {
		return d.decline()
	}
	d.method = method
	return id
}

func (d *Demangler) firstComponent() nodeID {
	var id nodeID
	switch c, second := d.peek(), d.peekSecond(); {
	case c == 'S':
		id = d.substitution()
		if next := d.peek(); isLower(second) && (next == 'C' || next == 'D') {
			return d.spelledOut(second, id)
		}
	case c == 'T':
		id = d.parameter()
	case c == 'D' && (second == 'T' || second == 't'):
		id = d.typ()
	default:
		id = d.unqualifiedName()
	}
	return id
}

// spelledOut gives an abbreviation the name that its constructors have.
func (d *Demangler) spelledOut(code byte, short nodeID) nodeID {
	name, arguments := "", "<char, std::char_traits<char> >"
	switch code {
	case 's':
		name, arguments = "basic_string", "<char, std::char_traits<char>, std::allocator<char> >"
	case 'i':
		name = "basic_istream"
	case 'o':
		name = "basic_ostream"
	case 'd':
		name = "basic_iostream"
	default:
		return short
	}
	return d.labelled(kindSuffixed, arguments, d.inStd(d.leaf(kindName, name)), none)
}

// constructor reads a constructor or destructor of class.
func (d *Demangler) constructor(class nodeID) nodeID {
	tilde := ""
	if !d.eat('C') {
		d.pos++
		tilde = "~"
	}
	inherited := tilde == "" && d.eat('I')
	if c := d.peek(); c < '0' || c > '5' {
		return d.decline()
	}
	d.pos++
	base := none
	if inherited {
		if base = d.typ(); d.nodes[base].open {
			return d.decline()
		}
	}
	return d.abiTags(d.labelled(kindConstructor, tilde, d.ownName(class), base))
}

// ownName strips scopes, template arguments and tags from a name.
func (d *Demangler) ownName(id nodeID) nodeID {
	for {
		switch n := &d.nodes[id]; n.kind {
		case kindQualified, kindLocal:
			id = n.b
		case kindTemplate, kindTagged, kindSuffixed:
			id = n.a
		case kindName, kindClosure, kindUnnamed:
			return id
		default:
			return d.decline()
		}
	}
}

func (d *Demangler) unqualifiedName() nodeID {
	var id nodeID
	switch c := d.peek(); {
	case isDigit(c):
		id = d.leaf(kindName, d.identifier())
	case isLower(c):
		id = d.operatorName()
	case d.eat('L'):
		id = d.leaf(kindName, d.identifier())
		d.discriminator()
	case d.eatCode("Ul"):
		id = d.closure()
	case d.eatCode("Ut"):
		id = d.remember(d.numbered(kindUnnamed, d.ordinal()+1))
	default:
		return d.decline()
	}
	if d.peek() == 'B' {
		return d.abiTags(id)
	}
	return id
}

func (d *Demangler) abiTags(id nodeID) nodeID {
	for d.eat('B') {
		id = d.labelled(kindTagged, d.identifier(), id, none)
	}
	return id
}

func (d *Demangler) operatorName() nodeID {
	if d.eatCode("cv") {
		start := len(d.nodes)
		to := d.typ()
		for i := start; i < len(d.nodes); i++ {
			if d.nodes[i].open { // it refers ahead, to the operator's own template arguments
				return d.decline()
			}
		}
		if d.nodes[to].open {
			return d.decline()
		}
		return d.pair(kindConversion, to, none)
	}
	spelling, _ := d.operator()
	return d.leaf(kindOperator, spelling)
}

func (d *Demangler) closure() nodeID {
	if d.peek() == 'T' && isLower(d.peekSecond()) { // a template head
		return d.decline()
	}
	outer := d.scope
	d.scope = lambdaScope
	parameters := d.parameters()
	d.scope = outer
	d.expect('E')
	id := d.numbered(kindClosure, d.ordinal()+1)
	d.nodes[id].list = parameters
	return id
}

func (d *Demangler) localName() nodeID {
	if !d.descend() {
		return none
	}
	function := d.encoding(true)
	d.expect('E')
	var entity nodeID
	switch {
	case d.eat('s'):
		entity = d.leaf(kindName, "string literal")
	case d.peek() == 'd': // in a default argument
		d.decline()
	default:
		entity = d.name()
	}
	d.discriminator()
	d.depth--
	return d.pair(kindLocal, function, entity)
}

// discriminator skips the number that parts local entities of one name.
func (d *Demangler) discriminator() {
	if !d.eat('_') {
		return
	}
	bracketed := d.eat('_')
	if d.number() >= 10 && bracketed {
		d.expect('_')
	}
}

func (d *Demangler) substitution() nodeID {
	d.pos++
	if c := d.peek(); isLower(c) {
		d.pos++
		return d.abbreviation(c)
	}
	index := 0
	if !d.eat('_') {
		for ; !d.eat('_'); d.pos++ {
			switch c := d.peek(); {
			case index > len(d.substitutions):
				return d.decline()
			case isDigit(c):
				index = index*36 + int(c-'0')
			case isUpper(c):
				index = index*36 + int(c-'A') + 10
			default:
				return d.decline()
			}
		}
		index++
	}
	if index >= len(d.substitutions) {
		return d.decline()
	}
	return d.substitutions[index]
}

func (d *Demangler) abbreviation(code byte) nodeID {
	var name string
	switch code {
	case 't':
		return d.leaf(kindName, "std")
	case 'a':
		name = "allocator"
	case 'b':
		name = "basic_string"
	case 's':
		name = "string"
	case 'i':
		name = "istream"
	case 'o':
		name = "ostream"
	case 'd':
		name = "iostream"
	}
	if name == "" || d.peek() == 'B' {
		return d.decline()
	}
	return d.inStd(d.leaf(kindName, name))
}

// template reads the arguments of the template with this name.
func (d *Demangler) template(name nodeID) nodeID {
	return d.listed(kindTemplate, name, d.templateArguments())
}

func (d *Demangler) templateArguments() list {
	if !d.descend() {
		return list{}
	}
	d.pos++
	from := len(d.pending)
	for d.more('E') {
		if d.eat('Q') { // a requires clause, which is not shown
			d.expression()
			continue
		}
		d.push(d.templateArgument())
	}
	d.depth--
	return d.finish(from)
}

func (d *Demangler) templateArgument() nodeID {
	switch d.peek() {
	case 'L':
		return d.literal()
	case 'X':
		d.pos++
		id := d.expression()
		d.expect('E')
		return id
	case 'I', 'J':
		return d.listed(kindPack, none, d.templateArguments())
	case 'T':
		if isLower(d.peekSecond()) {
			return d.declaredArgument()
		}
	}
	return d.typ()
}

// declaredArgument reads an argument that clang precedes with the declaration of
// its parameter, which is not shown.
func (d *Demangler) declaredArgument() nodeID {
	d.eatCode("Tp") // a pack
	if d.eatCode("Tn") {
		d.typ()
	} else if !d.eatCode("Ty") {
		return d.decline()
	}
	if d.peek() == 'T' && isLower(d.peekSecond()) {
		return d.decline()
	}
	return d.templateArgument()
}

func (d *Demangler) parameter() nodeID {
	d.pos++
	id := d.numbered(kindParameter, d.ordinal())
	d.nodes[id].open = true
	return id
}
