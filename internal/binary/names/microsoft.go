package names

import (
	"slices"
	"strings"
)

// microsoft returns the short name of a Microsoft C++ link name:
// "??1Value@v8@@QAE@XZ" is "v8::Value::~Value". The signature is not read, and
// template arguments are read only to find their end.
func microsoft(link string) (string, bool) {
	r := microsoftReader{rest: link}
	name := r.symbolName()
	return name, !r.failed && len(name) <= MaxLength
}

// maxMicrosoftDepth bounds the nesting of types in template arguments.
const maxMicrosoftDepth = 200

// Instances of one template count as different names.
type microsoftName struct{ text, mangledArguments string }

type microsoftReader struct {
	rest   string
	seen   []microsoftName // the names that the digits 0 to 9 refer back to
	depth  int
	failed bool
}

func (r *microsoftReader) fail() {
	r.failed, r.rest = true, ""
}

func (r *microsoftReader) eat(prefix string) (ok bool) {
	r.rest, ok = strings.CutPrefix(r.rest, prefix)
	return ok
}

func (r *microsoftReader) next() byte {
	if r.rest == "" {
		r.fail()
		return 0
	}
	c := r.rest[0]
	r.rest = r.rest[1:]
	return c
}

// enter counts a level of recursion, which the caller ends with leave.
func (r *microsoftReader) enter() {
	if r.depth++; r.depth > maxMicrosoftDepth {
		r.fail()
	}
}

func (r *microsoftReader) leave() { r.depth-- }

// Stand-ins for names that are spelled after their class.
const (
	microsoftConstructor = "\x00"
	microsoftDestructor  = "~\x00"
)

// symbolName reads "?", a name and its scopes, innermost first.
func (r *microsoftReader) symbolName() string {
	if !r.eat("?") {
		r.fail()
	}
	var name string
	switch {
	case r.eat("?$"):
		name, _ = r.template()
	case r.eat("?__E"):
		return "`dynamic initializer for '" + r.initialized() + "''"
	case r.eat("?__F"):
		return "`dynamic atexit destructor for '" + r.initialized() + "''"
	case r.eat("?"):
		name = r.operator()
	default:
		name = r.identifier()
	}
	parts := r.scopes()
	if strings.HasSuffix(name, microsoftConstructor) {
		if len(parts) == 0 {
			r.fail()
			return ""
		}
		name = strings.TrimSuffix(name, microsoftConstructor) + parts[0]
	}
	slices.Reverse(parts)
	return strings.Join(append(parts, name), "::")
}

// initialized reads the variable that a generated initializer belongs to.
func (r *microsoftReader) initialized() string {
	r.enter()
	defer r.leave()
	if strings.HasPrefix(r.rest, "?") {
		return r.symbolName()
	}
	parts := r.scopes()
	slices.Reverse(parts)
	return strings.Join(parts, "::")
}

func (r *microsoftReader) scopes() []string {
	r.enter()
	defer r.leave()
	var parts []string
	for !r.failed && !r.eat("@") {
		switch {
		case r.eat("?$"):
			name, arguments := r.template()
			r.remember(microsoftName{name, arguments})
			parts = append(parts, name)
		case r.eat("?A0x"):
			_, r.rest, _ = strings.Cut(r.rest, "@")
			parts = append(parts, anonymousNamespace)
		case r.eat("?"): // a numbered block of a function
			r.number()
			r.eat("?")
			parts = append(parts, r.symbol())
		default:
			parts = append(parts, r.identifier())
		}
	}
	return parts
}

func (r *microsoftReader) identifier() string {
	if r.rest != "" && isDigit(r.rest[0]) {
		if i := int(r.next() - '0'); i < len(r.seen) {
			return r.seen[i].text
		}
		r.fail()
	}
	name, rest, ok := strings.Cut(r.rest, "@")
	if !ok || name == "" {
		r.fail()
		return ""
	}
	r.rest = rest
	r.remember(microsoftName{text: name})
	return name
}

func (r *microsoftReader) remember(name microsoftName) {
	if len(r.seen) < 10 && !slices.Contains(r.seen, name) {
		r.seen = append(r.seen, name)
	}
}

// template reads a template's name and arguments, which refer back only among
// themselves.
func (r *microsoftReader) template() (name, mangledArguments string) {
	outer := r.seen
	r.seen = nil
	if r.eat("?") {
		name = r.operator()
	} else {
		name = r.identifier()
	}
	arguments := r.rest
	for !r.failed && !r.eat("@") {
		r.templateArgument()
	}
	r.seen = outer
	return name, arguments[:len(arguments)-len(r.rest)]
}

func (r *microsoftReader) operator() string {
	code := string(r.next())
	for strings.Trim(code, "_") == "" && len(code) < 3 {
		code += string(r.next())
	}
	name, ok := microsoftOperators[code]
	if !ok {
		r.fail()
	}
	return name
}

var microsoftOperators = map[string]string{
	"0": microsoftConstructor, "1": microsoftDestructor,
	"2": "operator new", "3": "operator delete", "4": "operator=", "5": "operator>>",
	"6": "operator<<", "7": "operator!", "8": "operator==", "9": "operator!=",
	"A": "operator[]", "B": "operator cast", "C": "operator->", "D": "operator*",
	"E": "operator++", "F": "operator--", "G": "operator-", "H": "operator+",
	"I": "operator&", "J": "operator->*", "K": "operator/", "L": "operator%",
	"M": "operator<", "N": "operator<=", "O": "operator>", "P": "operator>=",
	"Q": "operator,", "R": "operator()", "S": "operator~", "T": "operator^",
	"U": "operator|", "V": "operator&&", "W": "operator||", "X": "operator*=",
	"Y": "operator+=", "Z": "operator-=", "_0": "operator/=", "_1": "operator%=",
	"_2": "operator>>=", "_3": "operator<<=", "_4": "operator&=", "_5": "operator|=",
	"_6": "operator^=", "_7": "`vftable'", "_8": "`vbtable'", "_9": "`vcall'",
	"_D": "`vbase destructor'", "_E": "`vector deleting destructor'",
	"_F": "`default constructor closure'", "_G": "`scalar deleting destructor'",
	"_H": "`vector constructor iterator'", "_I": "`vector destructor iterator'",
	"_L": "`eh vector constructor iterator'", "_M": "`eh vector destructor iterator'",
	"_O": "`copy constructor closure'", "_U": "operator new[]", "_V": "operator delete[]",
	"__L": "operator co_await", "__M": "operator<=>",
}
