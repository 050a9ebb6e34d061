// Package names turns the link names that compilers emit into the names that
// programmers wrote.
//
// A name that is in no known scheme, or is malformed, is returned unchanged.
// Results depend on the name alone and are at most MaxLength bytes long, apart
// from a tag or symbol version that follows the name.
package names

import (
	"cmp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"

	"github.com/loopscope/loopscope/internal/binary/names/itanium"
)

const (
	maxLengthLog2 = 16

	// MaxLength caps a demangled name, which can otherwise grow exponentially
	// with the length of the link name. A name that was cut ends in "...".
	MaxLength = 1 << maxLengthLog2

	cutMark = "..."
)

// A Demangler holds scratch space, so that demangling many names does not
// allocate. The zero value is ready; use one per goroutine.
type Demangler struct {
	cxx  itanium.Demangler
	text []byte // Readable's
}

var demanglers = sync.Pool{New: func() any { return new(Demangler) }}

// Readable returns the source-level name for a link name of C++, Rust, Fortran,
// CUDA or Microsoft C++. A compiler's clone suffix becomes a tag, as in
// "f(int) [clone .cold]", and a symbol version or "@plt" is kept.
func Readable(link string) string {
	if !mayBeMangled(link) {
		return link
	}
	d := demanglers.Get().(*Demangler)
	defer demanglers.Put(d)
	d.text = d.Append(d.text[:0], link)
	return string(d.text)
}

func mayBeMangled(link string) bool {
	return len(link) > 2 && (link[0] == '_' || link[0] == '?' || link[0] == '$' || strings.HasPrefix(link, "._Z"))
}

// Append appends Readable(link) to dst. It keeps no reference to either.
func (d *Demangler) Append(dst []byte, link string) []byte {
	if !mayBeMangled(link) {
		return append(dst, link...)
	}
	switch link[0] {
	case '?':
		if name, ok := microsoft(link); ok {
			return append(dst, name...)
		}
		return append(dst, link...)
	case '.': // the entry of a function on big-endian POWER
		return d.Append(append(dst, '.'), link[1:])
	case '$':
		if callee, ok := deviceFunction(link); ok {
			return d.Append(dst, callee)
		}
		return append(dst, link...)
	}
	name := link
	if at := strings.IndexByte(link, '@'); at > 0 {
		name = link[:at]
	}
	if out, ok := d.appendDemangled(dst, name); ok {
		return append(out, link[len(name):]...)
	}
	return append(dst, link...)
}

func (d *Demangler) appendDemangled(dst []byte, link string) ([]byte, bool) {
	if strings.HasPrefix(link, "__Z") || strings.HasPrefix(link, "__R") {
		link = link[1:] // Mach-O puts an underscore before every name
	}
	base, clones := splitClones(link)
	if name, ok := fortran(base); ok {
		return appendClones(append(dst, name...), clones), true
	}
	// An identifier can hold a dot too, as does gcc's name for the frame of a coroutine.
	for range maxInnerDots {
		if out, ok := d.appendBase(dst, base); ok {
			return appendClones(cut(out, len(dst)), clones), true
		}
		if clones == "" || !strings.HasPrefix(link, "_Z") {
			break
		}
		inner, _, _ := strings.Cut(clones[1:], ".")
		base, clones = link[:len(base)+1+len(inner)], clones[1+len(inner):]
	}
	return dst, false
}

const maxInnerDots = 16

// appendBase demangles a name of C++ or Rust that has no clone suffix.
func (d *Demangler) appendBase(dst []byte, link string) ([]byte, bool) {
	if len(link) <= MaxLength && oldRustEnd(link) == 0 {
		if out, ok := d.cxx.Append(dst, link, MaxLength); ok {
			return out, true
		}
	}
	name, ok := byLibrary(link)
	if local, isTemporary := strings.CutPrefix(link, "_ZGRL"); !ok && isTemporary {
		name, ok = byLibrary("_ZGR" + local) // the library takes the "_" after a static's name for a discriminator
	}
	return append(dst, name...), ok
}

// cut shortens the name that starts at this index of out to MaxLength.
func cut(out []byte, start int) []byte {
	if len(out)-start < MaxLength {
		return out
	}
	end := start + MaxLength - len(cutMark)
	for end > start && !utf8.RuneStart(out[end]) {
		end--
	}
	return append(out[:end], cutMark...)
}

// byLibrary demangles Rust, and the C++ that package itanium declines.
func byLibrary(link string) (name string, ok bool) {
	if len(link) > MaxLength || mayExplode(link) {
		return "", false
	}
	// The library wants a mangled name after these.
	for prefix, words := range map[string]string{"_GLOBAL__I_": "constructors", "_GLOBAL__D_": "destructors"} {
		if key, ok := strings.CutPrefix(link, prefix); ok && key != "" && !strings.HasPrefix(key, "_Z") {
			return "global " + words + " keyed to " + key, true
		}
	}
	if strings.HasPrefix(link, "_GLOBAL__") && !strings.Contains(link, "_Z") {
		return "", false
	}
	defer func() {
		if recover() != nil { // the library asserts on a few malformed names
			name, ok = "", false
		}
	}()
	name, err := demangle.ToString(link, demangle.MaxLength(maxLengthLog2))
	return name, err == nil && name != ""
}

// mayExplode spots a tower of types that each repeat the one before, on top of a
// template parameter. The library copies such a type whole before it prints a
// byte, so its cap on the text does not bound its time or memory.
func mayExplode(link string) bool {
	const maxStoreys = 14
	_, rest, _ := strings.Cut(link, "T")
	storeys, last := 0, int64(-1)
	built := false // since the last substitution, a type with several parts has been made
	for part := range strings.SplitSeq(rest, "S") {
		digits, _, ended := strings.Cut(part, "_")
		index, err := strconv.ParseInt(digits, 36, 32)
		builds := strings.ContainsAny(part, "EM")
		switch {
		case !ended || err != nil || digits != strings.ToUpper(digits): // no substitution
			built = built || builds
			continue
		case index < last:
			storeys = 0
		case index > last && built: // else it is a flat list, as of parameters
			storeys++
		}
		if last, built = index, builds; storeys > maxStoreys {
			return strings.HasPrefix(link, "_Z")
		}
	}
	return false
}

// deviceFunction takes the callee from "$kernel$callee", CUDA's symbol for the
// copy of a device function that lies inside a kernel's section.
func deviceFunction(link string) (string, bool) {
	kernel, callee, ok := strings.Cut(link[1:], "$")
	return callee, ok && kernel != "" && callee != "" && callee[0] != '$'
}

// splitClones parts a mangled name from the suffixes that optimizers append,
// such as ".isra.0.cold".
func splitClones(link string) (base, clones string) {
	from := 0
	if strings.HasPrefix(link, "__") {
		from = max(0, strings.Index(link, gfortranSeparator)) // a submodule is "parent.child"
	}
	dot := strings.IndexByte(link[from:], '.')
	if dot < 0 {
		return link, ""
	}
	if end := oldRustEnd(link); end > 0 { // its dots stand for colons
		return link[:end], link[end:]
	}
	return link[:from+dot], link[from+dot:]
}

// oldRustEnd returns the length of the name in Rust's legacy mangling that link
// starts with, or 0. Such a name ends in "17h", 16 digits of hash and "E".
func oldRustEnd(link string) int {
	const hashed = len("17h0123456789abcdefE")
	if !strings.HasPrefix(link, "_ZN") {
		return 0
	}
	end := len(link)
	if link[end-1] != 'E' && strings.Contains(link, ".") { // few have a dot, and searching backwards is slow
		end = cmp.Or(strings.LastIndex(link, "E.")+1, end)
	}
	if end > hashed && link[end-1] == 'E' && strings.HasPrefix(link[end-hashed:], "17h") {
		return end
	}
	return 0
}

// appendClones writes a tag for each suffix, with the numbers that follow it,
// as GNU's demangler does.
func appendClones(dst []byte, clones string) []byte {
	for clones != "" {
		end := min(2, len(clones))
		for end < len(clones) && (clones[end] != '.' || end+1 == len(clones) || isDigit(clones[end+1])) {
			end++
		}
		dst = append(dst, " [clone "...)
		dst = append(dst, clones[:end]...)
		dst = append(dst, ']')
		clones = clones[end:]
	}
	return dst
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isWordByte(c byte) bool {
	return isLower(c) || isUpper(c) || isDigit(c) || c == '_' || c == '$' || c >= utf8.RuneSelf
}
