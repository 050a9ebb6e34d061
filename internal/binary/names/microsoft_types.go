package names

import "strings"

// The readers here step over types, which a short name leaves out but which
// stand between its parts.

// number reads a digit for 1 to 10, or hexadecimal in the letters A to P up to "@".
func (r *microsoftReader) number() int {
	r.eat("?") // negative
	c := r.next()
	if isDigit(c) {
		return int(c-'0') + 1
	}
	n := 0
	for ; c != '@' && !r.failed; c = r.next() {
		if c < 'A' || c > 'P' {
			r.fail()
		}
		n = n<<4 | int(c-'A')
	}
	return n
}

// symbol reads a whole link name that is nested in another, and returns its name.
func (r *microsoftReader) symbol() string {
	r.enter()
	defer r.leave()
	name := r.symbolName()
	switch kind := r.next(); {
	case kind == '9': // extern "C"
	case kind == '$' && r.eat("B"): // a thunk that calls through the virtual table
		r.number()
		r.next()
		r.next()
	case '0' <= kind && kind <= '4': // a variable
		r.typ()
		r.qualifiers()
	case strings.IndexByte("CDKLSTYZ", kind) >= 0: // a function without "this"
		r.signature()
	case strings.IndexByte("ABEFIJMNQRUV", kind) >= 0:
		r.qualifiers()
		r.signature()
	default:
		r.fail()
	}
	return name
}

// qualifiers reads pointer and reference modifiers, then constness, which for a
// pointer to a member is followed by the class.
func (r *microsoftReader) qualifiers() {
	r.rest = strings.TrimLeft(r.rest, "EFGHI")
	if c := r.next(); 'Q' <= c && c <= 'T' {
		r.scopes()
	}
}

func (r *microsoftReader) signature() {
	r.next() // calling convention
	if !r.eat("@") {
		r.typ()
	}
	if !r.eat("X") {
		for !r.failed && !r.eat("@") && !r.eat("Z") {
			r.typ()
		}
	}
	if !r.eat("Z") && !r.eat("_E") { // may throw, or noexcept
		r.fail()
	}
}

func (r *microsoftReader) templateArgument() {
	switch {
	case r.eat("$$V"), r.eat("$$Z"), r.eat("$$$V"), r.eat("$S"): // empty packs
	case r.eat("$0"):
		r.number()
	case r.eat("$1"), r.eat("$E"):
		r.symbol()
	case r.eat("$M"): // an "auto" parameter: the type, then the value without its "$"
		r.typ()
		if r.next() == '0' {
			r.number()
		} else {
			r.symbol()
		}
	default:
		r.typ()
	}
}

func (r *microsoftReader) typ() {
	r.enter()
	defer r.leave()
	switch c := r.next(); {
	case isDigit(c), 'C' <= c && c <= 'O', c == 'X': // a back reference or a basic type
	case c == '_':
		r.next()
	case c == 'T', c == 'U', c == 'V':
		r.scopes()
	case c == 'W':
		r.next()
		r.scopes()
	case c == 'A', c == 'B', 'P' <= c && c <= 'S':
		r.pointee()
	case c == 'Y':
		for n := r.number(); n > 0 && !r.failed; n-- {
			r.number()
		}
		r.typ()
	case c == '?':
		r.returnedType()
	case c == '$':
		r.extendedType()
	default:
		r.fail()
	}
}

func (r *microsoftReader) returnedType() {
	r.next() // constness
	if r.eat("?") {
		r.scopes() // "<auto>"
	} else {
		r.typ()
	}
}

func (r *microsoftReader) extendedType() {
	switch {
	case r.eat("$T"): // nullptr_t
	case r.eat("$Q"), r.eat("$R"), r.eat("$A"), r.eat("$C"):
		r.pointee()
	case r.eat("$B"):
		r.typ()
	case r.eat("$Y"):
		r.scopes()
	default:
		r.fail()
	}
}

func (r *microsoftReader) pointee() {
	switch {
	case r.eat("6"):
		r.signature()
	case r.eat("8"):
		if !r.eat("@@") {
			r.scopes()
		}
		r.qualifiers()
		r.signature()
	default:
		r.qualifiers()
		r.typ()
	}
}
