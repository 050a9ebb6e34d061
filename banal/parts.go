package banal

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// wholeName returns the function that a symbol is a split-off part of: gcc's
// "f.cold", and the "f.cold", "f.eh" and "f.__part.3" of clang's basic-block sections.
func wholeName(name string) (string, bool) {
	if last := name[len(name)-1]; last != 'd' && last != 'h' && (last < '0' || last > '9') {
		return "", false
	}
	stem := name
	if unnumbered := strings.TrimRight(name, "0123456789"); strings.HasSuffix(unnumbered, ".") {
		stem = unnumbered[:len(unnumbered)-1]
	}
	for _, suffix := range []string{".cold", ".__part", ".eh"} {
		if whole, ok := strings.CutSuffix(stem, suffix); ok && whole != "" {
			return whole, true
		}
	}
	return "", false
}

// A candidate is a function that has the name that a part asks for.
type candidate struct {
	entry symtab.EntryID
	scope int32
}

// ownersOfParts returns, for each entry, the one whose procedure it belongs to:
// itself, unless it is a part and its whole can be told for certain.
func ownersOfParts(table *symtab.Table, coverage [][]inline.Range) []symtab.EntryID {
	owners := make([]symtab.EntryID, table.Len())
	wholes := map[string][]candidate{}
	mayBeWhole := new([1 << 16]bool)
	var parts []symtab.EntryID
	for id := range symtab.EntryID(table.Len()) {
		owners[id] = id
		if whole, ok := wholeName(table.Name(id)); ok {
			wholes[whole], parts = nil, append(parts, id)
			mayBeWhole[glance(whole)] = true
		}
	}
	if len(parts) == 0 {
		return owners
	}
	for id := range symtab.EntryID(table.Len()) {
		for _, symbol := range table.Symbols(id) {
			if !mayBeWhole[glance(symbol.Name)] {
				continue
			}
			if list, wanted := wholes[symbol.Name]; wanted {
				wholes[symbol.Name] = append(list, candidate{id, symbol.Scope})
			}
		}
	}
	units := unitLocator{coverage: coverage}
	for _, part := range parts {
		symbol := table.Symbols(part)[0]
		whole, _ := wholeName(symbol.Name)
		// Static functions of several files can share a name.
		owner, ok := theOnly(wholes[whole],
			func(c candidate) bool { return c.scope == symbol.Scope },
			func(c candidate) bool { return len(wholes[whole]) == 1 },
			func(c candidate) bool { return units.share(table.Entry(c.entry).Start, symbol.Addr) },
			func(c candidate) bool { return c.scope == 0 })
		if _, ownerIsPart := wholeName(table.Name(owner)); ok && !ownerIsPart {
			owners[part] = owner
		}
	}
	return owners
}

// glance hashes a few bytes of a name, which spares hashing all of most names.
func glance(name string) uint16 {
	return uint16(len(name))*257 + uint16(name[len(name)/2])<<9 + uint16(name[len(name)*3/4])<<4 + uint16(name[len(name)-1])*37
}

// theOnly returns the candidate that is alone in passing a test, trying them in order.
func theOnly(candidates []candidate, tests ...func(candidate) bool) (symtab.EntryID, bool) {
	for _, test := range tests {
		if i := slices.IndexFunc(candidates, test); i >= 0 && !slices.ContainsFunc(candidates[i+1:], test) {
			return candidates[i].entry, true
		}
	}
	return 0, false
}

// A unitLocator sorts the units' ranges on first use, which few binaries come to.
type unitLocator struct {
	coverage [][]inline.Range
	sorted   []unitRange
}

type unitRange struct {
	inline.Range
	unit int
}

func (l *unitLocator) share(a, b uint64) bool {
	if l.sorted == nil {
		l.sorted = []unitRange{}
		for unit, ranges := range l.coverage {
			for _, r := range ranges {
				l.sorted = append(l.sorted, unitRange{r, unit})
			}
		}
		// The first unit last, where a search lands.
		slices.SortFunc(l.sorted, func(a, b unitRange) int { return cmp.Or(cmp.Compare(a.Start, b.Start), b.unit-a.unit) })
	}
	unit := l.unitAt(a)
	return unit >= 0 && unit == l.unitAt(b)
}

func (l *unitLocator) unitAt(addr uint64) int {
	i := sort.Search(len(l.sorted), func(i int) bool { return l.sorted[i].Start > addr }) - 1
	if i < 0 || !l.sorted[i].Contains(addr) {
		return -1
	}
	return l.sorted[i].unit
}
