package itanium

// builtins are the types of one lower-case letter.
var builtins = ['z' + 1]string{
	'a': "signed char", 'b': "bool", 'c': "char", 'd': "double",
	'e': "long double", 'f': "float", 'g': "__float128", 'h': "unsigned char",
	'i': "int", 'j': "unsigned int", 'l': "long", 'm': "unsigned long",
	'n': "__int128", 'o': "unsigned __int128", 's': "short",
	't': "unsigned short", 'v': "void", 'w': "wchar_t", 'x': "long long",
	'y': "unsigned long long", 'z': "...",
}

const nullptrType = "decltype(nullptr)"

// typ reads a type and enters it, where the ABI says so, as a substitution.
func (d *Demangler) typ() nodeID {
	c := d.peek()
	if isLower(c) && builtins[c] != "" {
		d.pos++
		return d.leaf(kindBuiltin, builtins[c])
	}
	if !d.descend() {
		return none
	}
	id, substitutable := d.compoundType(c)
	d.depth--
	if substitutable {
		d.remember(id)
	}
	return id
}

func (d *Demangler) compoundType(c byte) (id nodeID, substitutable bool) {
	switch c {
	case 'N', 'Z', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return d.plainName(), true
	case 'S':
		if d.peekSecond() == 't' {
			return d.plainName(), true
		}
		if id = d.substitution(); d.peek() != 'I' {
			return id, false
		}
		return d.template(id), true
	case 'T':
		if id = d.parameter(); d.peek() == 'I' {
			id = d.template(d.remember(id))
		}
		return id, true
	case 'P':
		d.pos++
		return d.pair(kindPointer, d.typ(), none), true
	case 'R':
		return d.reference(kindReference), true
	case 'O':
		return d.reference(kindRvalue), true
	case 'r', 'V', 'K', 'F':
		return d.qualifiedType(), true
	case 'A':
		return d.array(), true
	case 'M':
		d.pos++
		class := d.typ()
		return d.pair(kindMember, d.typ(), class), true
	case 'D':
		return d.extendedType()
	}
	return d.decline(), false
}

func (d *Demangler) reference(k kind) nodeID {
	d.pos++
	to := d.typ()
	if k := d.nodes[to].kind; k == kindReference || k == kindRvalue {
		return d.decline()
	}
	return d.pair(k, to, none)
}

func (d *Demangler) cvQualifiers() qualifiers {
	var q qualifiers
	if d.eat('r') {
		q |= qualRestrict
	}
	if d.eat('V') {
		q |= qualVolatile
	}
	if d.eat('K') {
		q |= qualConst
	}
	return q
}

// qualifiedType reads a type with qualifiers, or a function type, whose
// qualifiers are part of it and make no substitution of their own.
func (d *Demangler) qualifiedType() nodeID {
	q := d.cvQualifiers()
	if d.eatCode("Do") {
		q |= qualNoexcept
	}
	if d.eat('F') {
		return d.functionType(q)
	}
	if c := d.peek(); q&qualNoexcept != 0 || c == 'r' || c == 'V' || c == 'K' {
		return d.decline()
	}
	id := d.pair(kindQualifier, d.typ(), none)
	d.nodes[id].qualifiers = q
	return id
}

func (d *Demangler) functionType(q qualifiers) nodeID {
	d.eat('Y') // extern "C"
	result := d.typ()
	id := d.listed(kindFunction, result, d.parameters())
	if d.eat('R') {
		q |= qualReference
	} else if d.eat('O') {
		q |= qualRvalue
	}
	d.expect('E')
	d.nodes[id].qualifiers = q
	return id
}

func (d *Demangler) parameters() list {
	from := len(d.pending)
	for {
		c := d.peek()
		if c == 0 || c == 'E' || (c == 'R' || c == 'O') && d.peekSecond() == 'E' {
			break
		}
		d.push(d.typ())
	}
	switch read := d.pending[from:]; {
	case len(read) == 0:
		d.decline()
	case len(read) == 1 && d.nodes[read[0]].kind == kindBuiltin && d.nodes[read[0]].text == "void":
		d.pending = d.pending[:from]
	}
	return d.finish(from)
}

func (d *Demangler) array() nodeID {
	d.pos++
	length := d.dimension()
	return d.pair(kindArray, d.typ(), length)
}

func (d *Demangler) dimension() nodeID {
	start := d.pos
	for isDigit(d.peek()) {
		d.pos++
	}
	var id nodeID
	if d.pos > start || d.peek() == '_' {
		id = d.leaf(kindName, d.in[start:d.pos])
	} else {
		id = d.expression()
	}
	d.expect('_')
	return id
}

// extendedType reads the types that start with "D".
func (d *Demangler) extendedType() (id nodeID, substitutable bool) {
	c := d.peekSecond()
	if c == 'o' {
		return d.qualifiedType(), true
	}
	d.pos = min(d.pos+2, len(d.in))
	switch c {
	case 'p':
		return d.pair(kindExpansion, d.typ(), none), true
	case 'T', 't':
		id = d.pair(kindDecltype, d.expression(), none)
		d.expect('E')
		return id, true
	case 'v':
		if c := d.peek(); c < '1' || c > '9' {
			break
		}
		lanes := d.dimension()
		return d.pair(kindVector, d.typ(), lanes), true
	case 'a':
		return d.leaf(kindName, "auto"), false
	case 'c':
		return d.leaf(kindName, "decltype(auto)"), false
	case 'n':
		return d.leaf(kindBuiltin, nullptrType), false
	case 'u':
		return d.leaf(kindBuiltin, "char8_t"), false
	case 's':
		return d.leaf(kindBuiltin, "char16_t"), false
	case 'i':
		return d.leaf(kindBuiltin, "char32_t"), false
	}
	return d.decline(), false
}
