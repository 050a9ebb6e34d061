// Package symtab says which symbol owns an address. One Table serves binaries
// and listings alike, so the rules for lengths and aliases stand here once:
//
//   - A sized symbol owns exactly its size, less any symbol nested in it.
//   - One without a size runs to the next symbol, and no further than its bound.
//   - An untyped label inside a sized symbol is no symbol.
//   - At one address a text symbol beats a weak one, and both beat a label.
//     Among weak ones the first listed wins, among the others the last.
//   - An address that nothing owns is unknown, never the nearest name.
package symtab

import (
	"cmp"
	"math"
	"math/bits"
	"sort"
	"strings"
)

// A Kind ranks the names at one address; the lowest wins.
type Kind uint8

// The kinds of symbol.
const (
	Text  Kind = iota // a function: T or t to nm
	Weak              // W or w
	Data              // an object, in a table that is built for data
	Label             // untyped
)

// A Symbol is one name, as a binary or a listing gives it.
type Symbol struct {
	Addr uint64
	Size uint64 // 0 if unknown
	Name string
	Kind Kind

	Index int32 // its place in the source, for the source's own use
	Scope int32 // the object file that a local symbol came from, counted from 1; else 0
}

// A Bound returns the address that a symbol at addr cannot reach past: the end
// of its section, its unwind entry or its mapping.
type Bound func(addr uint64) uint64

// An EntryID numbers a table's entries from 0, by address.
type EntryID int32

// An Entry is all the symbols at one address.
type Entry struct {
	Start, End uint64 // entries nested in it may own part of this
	first      int32  // into Table.symbols
}

// A Span is a run of bytes that one entry owns.
type Span struct {
	Start, End uint64
	Entry      EntryID
}

// A Table is fixed once built, and safe for concurrent use.
type Table struct {
	symbols []Symbol // grouped by entry, the preferred one first
	entries []Entry
	spans   []Span
}

// New builds a table from symbols in the order of their listing. With a nil
// bound, the last symbol owns nothing unless it has a size.
func New(symbols []Symbol, bound Bound) *Table {
	t := &Table{symbols: make([]Symbol, 0, len(symbols)), entries: make([]Entry, 0, len(symbols))}
	var sizedEnd uint64 // how far the sized symbols so far reach
	for order := byAddress(symbols); len(order) > 0; {
		entry := Entry{Start: order[0].addr, End: order[0].addr, first: int32(len(t.symbols))}
		for ; len(order) > 0 && order[0].addr == entry.Start; order = order[1:] {
			symbol := symbols[order[0].index]
			if symbol.Kind == Label && symbol.Size == 0 && entry.Start < sizedEnd || IsMarker(symbol.Name) {
				continue
			}
			entry.End = max(entry.End, symbol.Addr+min(symbol.Size, math.MaxUint64-symbol.Addr))
			t.symbols = append(t.symbols, symbol)
		}
		if group := t.symbols[entry.first:]; len(group) > 0 {
			preferFirst(group)
			sizedEnd = max(sizedEnd, entry.End)
			t.entries = append(t.entries, entry)
		}
	}
	t.boundSizeless(bound)
	t.divideBytes()
	return t
}

// IsMarker reports whether a name only marks a place: an assembler's local
// label, or a mapping symbol of Arm or RISC-V.
func IsMarker(name string) bool {
	if len(name) >= 2 && name[0] == '$' && strings.IndexByte("atdx", name[1]) >= 0 {
		return len(name) == 2 || name[2] == '.' || strings.HasPrefix(name, "$xrv")
	}
	return name == "" || strings.HasPrefix(name, ".L") || strings.HasPrefix(name, "..@") || name == "gcc2_compiled."
}

type sortKey struct {
	addr  uint64
	index int32
}

// byAddress orders the symbols, and keeps the listing's order at one address.
// It is a radix sort: slices.SortFunc took a tenth of the time of opening a large binary.
func byAddress(symbols []Symbol) []sortKey {
	const digitBits = 11
	keys, spare := make([]sortKey, len(symbols)), make([]sortKey, len(symbols))
	var varying uint64
	for i := range symbols {
		keys[i] = sortKey{symbols[i].Addr, int32(i)}
		varying |= symbols[i].Addr ^ symbols[0].Addr
	}
	for shift := bits.TrailingZeros64(varying); varying>>shift != 0; shift += digitBits {
		var starts [1<<digitBits + 1]int32
		for _, key := range keys {
			starts[key.addr>>shift%(1<<digitBits)+1]++
		}
		for digit := range 1 << digitBits {
			starts[digit+1] += starts[digit]
		}
		for _, key := range keys {
			next := &starts[key.addr>>shift%(1<<digitBits)]
			spare[*next] = key
			*next++
		}
		keys, spare = spare, keys
	}
	return keys
}

// preferFirst moves the winning name to the front; the aliases keep their order.
func preferFirst(group []Symbol) {
	best := 0
	for i := 1; i < len(group); i++ {
		if order := cmp.Compare(rank(group[i]), rank(group[best])); order < 0 || order == 0 && group[i].Kind != Weak {
			best = i
		}
	}
	winner := group[best]
	copy(group[1:], group[:best])
	group[0] = winner
}

func rank(symbol Symbol) int {
	// gcc's private second name for a function would beat the real one where that is weak.
	if strings.Contains(symbol.Name, ".localalias") {
		return 2 * int(Label)
	}
	// Linker scripts and runtimes put sizeless marks, such as runtime.text, on a real function.
	if symbol.Size == 0 {
		return int(Label) + 1 + int(symbol.Kind)
	}
	return int(symbol.Kind)
}

func (t *Table) boundSizeless(bound Bound) {
	var sizedEnd uint64
	for i := range t.entries {
		entry := &t.entries[i]
		if entry.End > entry.Start {
			sizedEnd = max(sizedEnd, entry.End)
			continue
		}
		end := uint64(math.MaxUint64)
		if i+1 < len(t.entries) {
			end = t.entries[i+1].Start
		}
		if entry.Start < sizedEnd {
			end = min(end, sizedEnd)
		}
		if bound != nil {
			end = min(end, bound(entry.Start))
		}
		if end != math.MaxUint64 {
			entry.End = max(end, entry.Start)
		}
	}
}

// divideBytes gives each byte to the entry that starts last among those that hold it.
func (t *Table) divideBytes() {
	t.spans = make([]Span, 0, len(t.entries))
	var open []EntryID
	var at uint64
	advance := func(to uint64) {
		for len(open) > 0 && at < to {
			id := open[len(open)-1]
			if end := min(to, t.entries[id].End); end > at {
				t.spans = append(t.spans, Span{at, end, id})
				at = end
			}
			if t.entries[id].End <= at {
				open = open[:len(open)-1]
			}
		}
		at = to
	}
	for id, entry := range t.entries {
		advance(entry.Start)
		open = append(open, EntryID(id))
	}
	advance(math.MaxUint64)
}

// Len returns the number of entries.
func (t *Table) Len() int { return len(t.entries) }

// Entry returns an entry's extent.
func (t *Table) Entry(id EntryID) Entry { return t.entries[id] }

// Symbols returns an entry's symbols: the preferred one, then its aliases.
func (t *Table) Symbols(id EntryID) []Symbol {
	if int(id)+1 == len(t.entries) {
		return t.symbols[t.entries[id].first:]
	}
	return t.symbols[t.entries[id].first:t.entries[id+1].first]
}

// Name returns an entry's preferred name.
func (t *Table) Name(id EntryID) string { return t.symbols[t.entries[id].first].Name }

// Spans returns who owns which bytes, disjoint and by address.
func (t *Table) Spans() []Span { return t.spans }

// Lookup returns the entry that owns addr.
func (t *Table) Lookup(addr uint64) (EntryID, bool) {
	i := sort.Search(len(t.spans), func(i int) bool { return t.spans[i].End > addr })
	if i == len(t.spans) || t.spans[i].Start > addr {
		return 0, false
	}
	return t.spans[i].Entry, true
}
