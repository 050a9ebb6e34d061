package symtab

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/text"
)

// ErrHiddenAddresses is the cause for a kallsyms that was read without the right to see addresses.
var ErrHiddenAddresses = errors.New("every address is 0: copy /proc/kallsyms as root, or with kernel.kptr_restrict=0")

// A row is a line of nm or kallsyms: ADDRESS [SIZE] TYPE NAME [MODULE].
type row struct {
	addr, size uint64
	letter     byte
	name       string
	module     string
	sized      bool

	hasHexLetter bool // in its address or size, "0x" included
}

// isInImage reports whether the row's value is an address, which that of an absolute symbol is not.
func (r row) isInImage() bool { return strings.IndexByte("AaUNCc-?", r.letter) < 0 }

// readRows reads the lines of nm, kallsyms and readelf, in any mixture.
// Others, such as titles and undefined symbols, are passed over.
func (l *Listing) readRows(name, content string) error {
	var headers readelfReader
	var evidence rowEvidence
	var number, rows int
	var anyAddress uint64
	modules := map[string]int32{"": 0}
	l.code = slices.Grow(l.code, strings.Count(content, "\n"))
	for line := range strings.Lines(content) {
		number++
		r, isRow, err := parseRow(line)
		switch {
		case isRow && headers.started == nil:
			rows++
			anyAddress |= r.addr
			evidence.add(r)
			l.addRow(r, modules)
		case headers.take(l, line):
		case err != nil:
			return fmt.Errorf("%s:%d: %w", name, number, err)
		default:
			evidence.otherLine(line)
		}
	}
	if rows > 1 && anyAddress == 0 && !l.sized {
		return fmt.Errorf("%s: %w", name, ErrHiddenAddresses)
	}
	return fileerr.Named(name, evidence.check(l.sized))
}

func parseRow(line string) (r row, isRow bool, err error) {
	const minDigits = 8
	word, rest := cutWord(line)
	var ok bool
	if r.addr, ok = text.ParseHex(word); !ok || len(word) < minDigits {
		return row{}, false, nil
	}
	if word, rest = cutWord(rest); len(word) > 1 {
		if r.size, r.sized = text.ParseHex(word); r.sized {
			word, rest = cutWord(rest)
		}
	}
	if len(word) != 1 {
		return row{}, false, errors.New("want ADDRESS [SIZE] TYPE NAME, with a type of one letter, as nm writes")
	}
	r.letter, r.hasHexLetter = word[0], strings.ContainsFunc(line[:len(line)-len(rest)-1], func(c rune) bool { return c > '9' })
	r.name, r.module = cutModule(withoutSourceLine(strings.TrimSpace(rest)))
	return r, true, nil
}

func cutWord(s string) (word, rest string) {
	start := 0
	for start < len(s) && s[start] <= ' ' {
		start++
	}
	end := start
	for end < len(s) && s[end] > ' ' {
		end++
	}
	return s[start:end], s[end:]
}

// withoutSourceLine drops the "\tFILE:LINE" that nm -l adds.
func withoutSourceLine(name string) string {
	if tab := strings.LastIndexByte(name, '\t'); tab > 0 {
		if file := strings.TrimRight(name, "0123456789"); len(file) < len(name) && strings.HasSuffix(file, ":") {
			return name[:tab]
		}
	}
	return name
}

// cutModule parts kallsyms' "name [module]". A demangled name can end in a
// bracket too, but then has more words, as in "f() [clone .cold]".
func cutModule(s string) (name, module string) {
	if !strings.HasSuffix(s, "]") {
		return s, ""
	}
	name, rest := cutWord(s)
	if tag, more := cutWord(rest); more == "" && strings.HasPrefix(tag, "[") && !strings.HasPrefix(name[1:], "[") {
		return name, strings.Trim(tag, "[]")
	}
	return s, ""
}

// withoutVersion drops "@GLIBC_2.2.5", but not the "@" of other conventions.
func withoutVersion(name string) string {
	base, version, found := strings.Cut(name, "@")
	if !found || base == "" || base[0] == '?' || version == "plt" || strings.Trim(version, "@0123456789") == "" {
		return name
	}
	return base
}

func (l *Listing) addRow(r row, modules map[string]int32) {
	symbol := Symbol{Addr: r.addr, Size: r.size, Name: withoutVersion(r.name)}
	l.sized = l.sized || r.size > 0
	if r.module != "" {
		if symbol.Index = modules[r.module]; symbol.Index == 0 {
			l.origins = append(l.origins, r.module)
			symbol.Index = int32(len(l.origins))
			modules[r.module] = symbol.Index
		}
	}
	const kernelSpace = 1 << 63
	l.isKernel = l.isKernel || r.module != "" || r.addr >= kernelSpace
	if r.name != "" && r.name[0] == '_' || r.name == "etext" {
		if l.takeLandmark(symbol) {
			return
		}
	}
	switch r.letter {
	case 'T', 't', 'i':
		l.layout.hasLocals = l.layout.hasLocals || r.letter == 't'
		l.code = append(l.code, symbol)
	case 'W', 'w':
		symbol.Kind = Weak
		l.code = append(l.code, symbol)
	default:
		if r.isInImage() {
			l.addData(symbol)
		}
	}
}

func (l *Listing) addData(symbol Symbol) {
	l.stops = append(l.stops, symbol.Addr)
	l.types.add(symbol)
}

// takeLandmark notes a symbol that marks the image's header or the end of its
// code, and so owns no code itself.
func (l *Listing) takeLandmark(symbol Symbol) bool {
	switch symbol.Name {
	case "__mh_execute_header", "_mh_execute_header", "__mh_dylib_header", "__mh_bundle_header":
		l.machO = true
		l.layout.setBase(symbol.Addr)
	case "__ehdr_start", "__executable_start":
		l.layout.base = symbol.Addr
	case "_etext", "etext", "__etext", "_einittext":
		l.stops = append(l.stops, symbol.Addr)
	default:
		return false
	}
	return true
}
