package itanium

// operator reads an operator's code, and gives its spelling and how many plain
// operands follow it in an expression: 0 for those with a syntax of their own.
func (d *Demangler) operator() (spelling string, operands int) {
	if d.pos+2 <= len(d.in) {
		code := d.in[d.pos : d.pos+2]
		d.pos += 2
		if spelling = binaryOperator(code); spelling != "" {
			return spelling, 2
		}
		if spelling, operands = otherOperator(code); spelling != "" {
			return spelling, operands
		}
	}
	d.decline()
	return "?", 0
}

func binaryOperator(code string) string {
	const table = "aS=   eq==  ne!=  lt<   gt>   le<=  ge>=  ss<=> pl+   mi-   ml*   dv/   rm%   " +
		"an&   or|   eo^   ls<<  rs>>  aa&&  oo||  pL+=  mI-=  mL*=  dV/=  rM%=  " +
		"aN&=  oR|=  eO^=  lS<<= rS>>= cm,   pm->* ds.*  ix[]  "
	const width = 6
	for i := 0; i < len(table); i += width {
		if table[i] == code[0] && table[i+1] == code[1] {
			end := i + 3
			for table[end] != ' ' {
				end++
			}
			return table[i+2 : end]
		}
	}
	return ""
}

func otherOperator(code string) (spelling string, operands int) {
	switch code {
	case "ad":
		return "&", 1
	case "de":
		return "*", 1
	case "ng":
		return "-", 1
	case "ps":
		return "+", 1
	case "nt":
		return "!", 1
	case "co":
		return "~", 1
	case "cl":
		return "()", 0
	case "pt":
		return "->", 0
	case "pp":
		return "++", 0
	case "mm":
		return "--", 0
	case "nw":
		return " new", 0
	case "na":
		return " new[]", 0
	case "dl":
		return " delete", 0
	case "da":
		return " delete[]", 0
	}
	return "", 0
}

func (d *Demangler) expression() nodeID {
	if !d.descend() {
		return none
	}
	var id nodeID
	switch c := d.peek(); {
	case c == 'L':
		id = d.literal()
	case c == 'T':
		id = d.parameter()
	case isDigit(c):
		id = d.withArguments(d.unqualifiedName())
	case d.pos+2 <= len(d.in):
		id = d.operation()
	default:
		d.decline()
	}
	d.depth--
	return id
}

func (d *Demangler) withArguments(name nodeID) nodeID {
	if d.peek() == 'I' {
		return d.template(name)
	}
	return name
}

func (d *Demangler) operation() nodeID {
	code := d.in[d.pos : d.pos+2]
	d.pos += 2
	switch code {
	case "sr":
		return d.scopedName()
	case "fp":
		d.cvQualifiers()
		return d.numbered(kindArgument, d.ordinal()+1)
	case "sp":
		return d.pair(kindExpansion, d.expression(), none)
	case "sZ":
		return d.pair(kindPackSize, d.expression(), none)
	case "st":
		return d.pair(kindSizeofType, d.typ(), none)
	case "sz":
		return d.labelled(kindUnary, "sizeof ", d.expression(), none)
	case "cl":
		return d.pair(kindCall, d.expression(), d.expressions(kindExpressions, none))
	case "il":
		return d.expressions(kindBraced, none)
	case "tl":
		return d.expressions(kindBraced, d.typ())
	case "cv":
		return d.cast()
	case "sc":
		return d.labelled(kindNamedCast, "static_cast", d.typ(), d.expression())
	case "dt":
		return d.labelled(kindBinary, ".", d.expression(), d.memberName())
	case "pt":
		return d.labelled(kindBinary, "->", d.expression(), d.memberName())
	case "qu":
		return d.conditional()
	}
	d.pos -= 2
	switch spelling, operands := d.operator(); {
	case operands == 1:
		return d.labelled(kindUnary, spelling, d.expression(), none)
	case operands == 2 && spelling != "=":
		return d.labelled(kindBinary, spelling, d.expression(), d.expression())
	}
	return d.decline()
}

func (d *Demangler) expressions(k kind, head nodeID) nodeID {
	from := len(d.pending)
	for d.more('E') {
		d.push(d.expression())
	}
	return d.listed(k, head, d.finish(from))
}

func (d *Demangler) conditional() nodeID {
	from := len(d.pending)
	for range 3 {
		d.push(d.expression())
	}
	return d.listed(kindConditional, none, d.finish(from))
}

func (d *Demangler) cast() nodeID {
	to := d.typ()
	if d.eat('_') {
		return d.pair(kindCast, to, d.expressions(kindExpressions, none))
	}
	return d.pair(kindCast, to, d.expression())
}

// memberName reads the last part of a name that the compiler could not resolve.
func (d *Demangler) memberName() nodeID {
	if d.eatCode("on") {
		spelling, _ := d.operator()
		return d.withArguments(d.leaf(kindOperator, spelling))
	}
	return d.withArguments(d.leaf(kindName, d.identifier()))
}

// scopedName reads an unresolved "scope::name". clang lists the scopes up to an
// "E"; gcc writes one type, and may leave the "E" out.
func (d *Demangler) scopedName() nodeID {
	if c := d.peek(); c == 'T' || c == 'D' || c == 'S' {
		id := d.pair(kindQualified, d.typ(), d.memberName())
		if d.peek() == 'I' {
			return d.decline()
		}
		return id
	}
	scope := none
	if d.peek() == 'N' {
		scope = d.typ()
		return d.pair(kindQualified, scope, d.memberName())
	}
	start, remembered := d.pos, len(d.substitutions)
	for isDigit(d.peek()) {
		level := d.withArguments(d.leaf(kindName, d.identifier()))
		if scope != none {
			level = d.pair(kindQualified, scope, level)
		}
		scope = level
	}
	if next := d.peekSecond(); d.peek() == 'E' && (isDigit(next) || next == 'o') && scope != none {
		d.pos++
		return d.pair(kindQualified, scope, d.memberName())
	}
	return d.retryAsType(start, remembered)
}

func (d *Demangler) retryAsType(start, remembered int) nodeID {
	if d.retries++; d.retries > maxRetries {
		return d.decline()
	}
	d.pos, d.substitutions, d.failed = start, d.substitutions[:remembered], false
	return d.pair(kindQualified, d.typ(), d.memberName())
}

func (d *Demangler) literal() nodeID {
	d.pos++
	var id nodeID
	if d.eatCode("_Z") || d.eat('Z') {
		id = d.encoding(false)
	} else {
		typ := d.typ()
		start := d.pos
		d.eat('n')
		digits := d.pos
		for isDigit(d.peek()) {
			d.pos++
		}
		if d.pos == digits && (digits > start || d.nodes[typ].text != nullptrType) {
			return d.decline()
		}
		id = d.labelled(kindLiteral, d.in[start:d.pos], typ, none)
	}
	d.expect('E')
	return id
}
