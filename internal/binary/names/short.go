package names

import "strings"

const anonymousNamespace = "(anonymous namespace)"

// Short drops the arguments, template arguments and return type of a readable
// name: "int ns::Box<int>::get(char) const" is "ns::Box::get". Operators stay
// whole, and so do tags in brackets after the name. Text that is not shaped like
// a C++ or Rust name is returned unchanged.
func Short(readable string) string {
	if !strings.ContainsAny(readable, "(<") && !strings.Contains(readable, abiTag) {
		return readable
	}
	s := shortener{in: readable}
	if !s.scan() {
		return readable
	}
	return string(s.out)
}

// BeforeArguments cuts a readable name before its argument list.
func BeforeArguments(readable string) string {
	s := shortener{in: readable}
	if !s.scan() || s.arguments == 0 {
		return readable
	}
	return readable[:s.arguments]
}

const abiTag = "[abi:"

// specialPrefixes introduce generated code and data; they are not return types.
var specialPrefixes = [...]string{
	"non-virtual thunk to ", "virtual thunk to ", "covariant return thunk to ",
	"transaction clone for ", "non-transaction clone for ", "guard variable for ",
	"TLS init function for ", "TLS wrapper function for ", "reference temporary for ",
	"typeinfo for ", "typeinfo name for ", "vtable for ", "VTT for ",
	"invocation function for block in ",
}

// A shortener copies the top level of a name, leaving nested lists out.
type shortener struct {
	in        string
	pos       int
	out       []byte
	start     int  // in out: where a return type would start
	name      int  // in out: where the name starts, if an argument list follows
	inName    bool // spaces no longer end a return type
	arguments int  // in in: the last top-level argument list, or 0
	open      int  // brackets that were copied and are not closed yet
}

func (s *shortener) scan() bool {
	for _, prefix := range specialPrefixes {
		if strings.HasPrefix(s.in, prefix) {
			s.copy(len(prefix))
			s.start, s.name = len(prefix), len(prefix)
		}
	}
	for s.pos < len(s.in) {
		if !s.step() {
			return false
		}
	}
	return len(s.out) > 0
}

func (s *shortener) copy(n int) {
	s.out = append(s.out, s.in[s.pos:s.pos+n]...)
	s.pos += n
}

// step takes one token, and fails on unbalanced brackets.
func (s *shortener) step() bool {
	rest := s.in[s.pos:]
	switch c := rest[0]; {
	case isWordByte(c):
		s.word()
	case strings.HasPrefix(rest, anonymousNamespace):
		s.copy(len(anonymousNamespace))
	case strings.HasPrefix(rest, abiTag):
		return s.skipGroup()
	case strings.HasPrefix(rest, " ["):
		s.copy(len(rest))
	case strings.HasPrefix(rest, "->"):
		s.copy(2)
	case c == '<':
		return s.angle()
	case c == '(':
		return s.parenthesis()
	case c == '{', c == '[':
		s.open++
		s.copy(1)
	case c == '}', c == ']', c == '>':
		s.open--
		s.copy(1)
	default:
		s.copy(1)
		if c == ' ' && s.open == 0 && !s.inName {
			s.name = len(s.out)
		}
	}
	return true
}

func (s *shortener) word() {
	rest := s.in[s.pos:]
	n := wordLength(rest)
	if rest[:n] != "operator" {
		s.copy(n)
		return
	}
	s.copy(n + operatorLength(rest[n:]))
	s.inName = true
	if strings.HasPrefix(s.in[s.pos:], " <") { // as in "operator<< <char>"
		s.pos++
	}
}

func (s *shortener) before() byte {
	if s.pos == 0 {
		return ' '
	}
	return s.in[s.pos-1]
}

// angle drops template arguments, but keeps the brackets that stand for a path's
// component, as in Rust's "<T as Trait>::f" and "<impl T>", or gcc's "<lambda()>".
func (s *shortener) angle() bool {
	rest := s.in[s.pos+1:]
	afterOperator := s.inName && s.before() == ' '
	switch {
	case afterOperator, isWordByte(s.before()), s.inName && s.before() != ':', s.before() == ']':
		return s.skipGroup()
	case s.before() == ':' && !strings.HasPrefix(rest, "impl ") && !strings.HasPrefix(rest, "lambda"):
		s.out = s.out[:max(s.name, len(s.out)-len("::"))]
		return s.skipGroup()
	}
	s.open++
	s.copy(1)
	return true
}

func (s *shortener) parenthesis() bool {
	switch {
	case s.open > 0 && isWordByte(s.before()): // a lambda's parameters
		return s.skipGroup()
	case strings.HasSuffix(s.in[:s.pos], "decltype "), strings.HasSuffix(s.in[:s.pos], "decltype"),
		strings.HasSuffix(s.in[:s.pos], "__vector"):
		return s.skipGroup()
	case s.open > 0, s.before() == '.': // a Rust tuple, a Go receiver
		return s.copyGroup()
	case s.before() == ' ', s.before() == '*' && !s.inName:
		return s.declarator()
	}
	return s.argumentList()
}

// declarator enters the "(*" of a function that returns a pointer to a function
// or array, as in "void (*handler<int>(int))(char)". Other parentheses are prose.
func (s *shortener) declarator() bool {
	rest := s.in[s.pos+1:]
	name := strings.TrimLeft(rest, "*&")
	if len(name) == len(rest) || strings.HasPrefix(name, ")") {
		return s.copyGroup()
	}
	s.copy(1 + len(rest) - len(name))
	s.name = len(s.out)
	return true
}

// argumentList drops the arguments, the return type and the qualifiers. The name
// goes on if it is of something local to this function.
func (s *shortener) argumentList() bool {
	s.arguments = s.pos
	if !s.skipGroup() {
		return false
	}
	s.out = append(s.out[:s.start], s.out[s.name:]...)
	s.name, s.inName = s.start, false
	rest := s.in[s.pos:]
	for _, qualifier := range [...]string{" const", " volatile", " restrict", " &&", " &", " noexcept"} {
		rest = strings.TrimPrefix(rest, qualifier)
	}
	if strings.HasPrefix(rest, ")") || strings.HasPrefix(rest, " requires ") {
		rest = rest[tagsStart(rest):]
	}
	s.pos = len(s.in) - len(rest)
	if !strings.HasPrefix(rest, "::") {
		s.copy(len(rest))
	}
	return true
}

// tagsStart finds the first " [" that opens a tag rather than an array's length.
func tagsStart(s string) int {
	for i := 0; i+2 < len(s); i++ {
		if s[i] == ' ' && s[i+1] == '[' && (isLower(s[i+2]) || isUpper(s[i+2])) {
			return i
		}
	}
	return len(s)
}

func (s *shortener) skipGroup() bool {
	n := groupLength(s.in[s.pos:])
	s.pos += n
	return n > 0
}

func (s *shortener) copyGroup() bool {
	n := groupLength(s.in[s.pos:])
	s.copy(n)
	return n > 0
}

// groupLength returns the length of the bracketed text that s starts with, or 0.
// Angle brackets count only outside other brackets, where they may be operators.
func groupLength(s string) int {
	angles, others := 0, 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '(', c == '[', c == '{':
			others++
		case c == ')', c == ']', c == '}':
			others--
		case isWordByte(c):
			n := wordLength(s[i:])
			if s[i:i+n] == "operator" {
				n += operatorLength(s[i+n:])
			}
			i += n - 1
		case others > 0:
		case i > 0 && isExpressionOperator(s[i-1], s[i:]):
			i++
		case c == '<' && i > 0 && s[i-1] == ')': // less than
		case c == '<':
			angles++
		case c == '>':
			angles--
		}
		if angles <= 0 && others <= 0 {
			return i + 1
		}
	}
	return 0
}

// isExpressionOperator tells operators among template arguments from brackets.
// The demangler puts ">" in parentheses, but not these.
func isExpressionOperator(before byte, s string) bool {
	switch {
	case strings.HasPrefix(s, "->"), strings.HasPrefix(s, "<="), strings.HasPrefix(s, ">="), strings.HasPrefix(s, "<<("):
		return true
	case before == ')' && strings.HasPrefix(s, "<<"):
		return true
	}
	return false
}

func wordLength(s string) int {
	n := 0
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

// operatorSpellings has each spelling before those that it starts with.
var operatorSpellings = [...]string{
	"<<=", ">>=", "<=>", "->*", "()", "[]", "<<", ">>", "<=", ">=", "->", "<", ">",
	" new[]", " delete[]", `"" `,
}

// operatorLength measures the spelling after the word "operator", where it holds
// bytes that would otherwise read as brackets.
func operatorLength(s string) int {
	for _, spelling := range operatorSpellings {
		if strings.HasPrefix(s, spelling) {
			return len(spelling)
		}
	}
	return 0
}
