package itanium

import "strings"

type parser struct {
	in            string
	pos           int
	substitutions []nodeID
	pending       []nodeID   // the members of the lists being read
	scope         scopeID    // of the text being read
	method        qualifiers // of the name just read
	retries       int        // of names that can be read in two ways
}

// peek returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	if uint(p.pos) < uint(len(p.in)) {
		return p.in[p.pos]
	}
	return 0
}

func (p *parser) peekSecond() byte {
	if p.pos+1 < len(p.in) {
		return p.in[p.pos+1]
	}
	return 0
}

func (p *parser) eat(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) eatCode(code string) bool {
	if !strings.HasPrefix(p.in[p.pos:], code) {
		return false
	}
	p.pos += len(code)
	return true
}

func (d *Demangler) expect(c byte) {
	if !d.eat(c) {
		d.decline()
	}
}

// more reports whether a list goes on, and takes the byte that ends it if not.
func (d *Demangler) more(end byte) bool { return !d.failed && !d.eat(end) }

func (p *parser) remember(id nodeID) nodeID {
	p.substitutions = append(p.substitutions, id)
	return id
}

func (d *Demangler) push(id nodeID) { d.pending = append(d.pending, id) }

// finish makes a list of what was pushed since pending had length from.
func (d *Demangler) finish(from int) list {
	l := list{int32(len(d.items)), int32(len(d.pending) - from)}
	d.items = append(d.items, d.pending[from:]...)
	d.pending = d.pending[:from]
	return l
}

// descend counts a level of recursion, which the caller ends by lowering depth.
func (d *Demangler) descend() bool {
	if d.depth >= maxDepth {
		d.decline()
		return false
	}
	d.depth++
	return true
}

func (d *Demangler) number() int {
	const maxDigits = 8
	in, start := d.in, d.pos
	n, i := 0, start
	for ; i < len(in) && isDigit(in[i]); i++ {
		n = n*10 + int(in[i]-'0')
	}
	if i == start || i-start > maxDigits {
		d.decline()
		return 0
	}
	d.pos = i
	return n
}

// ordinal reads "_" as 0, "0_" as 1, and so on.
func (d *Demangler) ordinal() int {
	if d.eat('_') {
		return 0
	}
	n := d.number()
	d.expect('_')
	return n + 1
}

func (d *Demangler) identifier() string {
	n := d.number()
	if n == 0 || n > len(d.in)-d.pos {
		d.decline()
		return ""
	}
	d.pos += n
	id := d.in[d.pos-n : d.pos]
	if n > 10 && id[0] == '_' && id[9] == 'N' && strings.HasPrefix(id, "_GLOBAL_") && strings.IndexByte("._$", id[8]) >= 0 {
		return "(anonymous namespace)"
	}
	return id
}

func isDigit(c byte) bool { return c-'0' <= 9 }
func isLower(c byte) bool { return c-'a' < 26 }
func isUpper(c byte) bool { return c-'A' < 26 }

// encoding reads a function with its signature, a variable or a special name.
// The return type is not shown for the function around a local name.
func (d *Demangler) encoding(aroundLocal bool) nodeID {
	if !d.descend() {
		return none
	}
	var id nodeID
	if c := d.peek(); c == 'T' || c == 'G' {
		id = d.special()
	} else {
		id = d.function(aroundLocal)
	}
	d.depth--
	return id
}

func (d *Demangler) function(aroundLocal bool) nodeID {
	name := d.name()
	method := d.method
	d.method = 0
	if c := d.peek(); c == 0 || c == 'E' {
		if method != 0 || d.nodes[name].open {
			return d.decline()
		}
		return name
	}
	outer := d.scope
	template, returns := d.ownTemplate(name)
	if template != none {
		d.scopes = append(d.scopes, scope{d.nodes[template].list, outer})
		d.scope = scopeID(len(d.scopes) - 1)
	}
	inner := d.scope
	result := none
	if returns {
		result = d.typ()
	}
	if aroundLocal {
		result = none
	}
	signature := d.listed(kindFunction, result, d.parameters())
	d.nodes[signature].qualifiers = method
	d.scope = outer
	if outer == lambdaScope && (d.nodes[name].open || template == none && d.nodes[signature].open) {
		return d.decline()
	}
	// Its parameters are bound here, wherever a substitution repeats it.
	id, n := d.add(kindEncoding)
	n.a, n.b, n.number, n.list.first = name, signature, int32(outer), int32(inner)
	return id
}

// ownTemplate finds the template whose arguments a function's signature refers
// to, and tells whether that signature starts with a return type.
func (d *Demangler) ownTemplate(name nodeID) (template nodeID, returns bool) {
	for d.nodes[name].kind == kindLocal {
		name = d.nodes[name].b
	}
	n := &d.nodes[name]
	if n.kind == kindTemplate {
		last := &d.nodes[n.a]
		for last.kind == kindQualified || last.kind == kindLocal {
			last = &d.nodes[last.b]
		}
		for last.kind == kindTagged {
			last = &d.nodes[last.a]
		}
		return name, last.kind != kindConstructor && last.kind != kindConversion
	}
	if n.kind == kindQualified {
		if last := &d.nodes[n.b]; last.kind == kindConstructor && last.b != none {
			template, _ = d.ownTemplate(last.b)
		}
	}
	return template, false
}

func (d *Demangler) special() nodeID {
	var prefix string
	var subject nodeID
	switch {
	case d.eatCode("TV"):
		prefix, subject = "vtable for ", d.typ()
	case d.eatCode("TT"):
		prefix, subject = "VTT for ", d.typ()
	case d.eatCode("TI"):
		prefix, subject = "typeinfo for ", d.typ()
	case d.eatCode("TS"):
		prefix, subject = "typeinfo name for ", d.typ()
	case d.eatCode("GV"):
		prefix, subject = "guard variable for ", d.plainName()
	case d.eatCode("GTt"):
		prefix, subject = "transaction clone for ", d.encoding(false)
	case d.eatCode("Th"):
		d.thunkOffset()
		prefix, subject = "non-virtual thunk to ", d.encoding(false)
	case d.eatCode("Tv"):
		d.thunkOffset()
		d.thunkOffset()
		prefix, subject = "virtual thunk to ", d.encoding(false)
	default:
		return d.decline()
	}
	if d.nodes[subject].open {
		return d.decline()
	}
	return d.labelled(kindPrefixed, prefix, subject, none)
}

func (d *Demangler) thunkOffset() {
	d.eat('n')
	d.number()
	d.expect('_')
}
