package symtab

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// A PerfMap holds the names that a JIT compiler gave its code, by run-time address.
type PerfMap struct{ space addrspace.Space[Symbol] }

// ReadPerfMap reads a perf-PID.map, whose lines are START SIZE NAME. The file has no times,
// so bytes that it gives to several functions get a name that says so. Errors call it name.
func ReadPerfMap(name string, r io.Reader) (*PerfMap, error) {
	content, err := readAll(name, r)
	if err != nil {
		return nil, err
	}
	return parsePerfMap(name, content)
}

// parsePerfMap passes over other lines: the process may have died in mid-line.
func parsePerfMap(name, content string) (*PerfMap, error) {
	var edges []edge
	for line := range strings.Lines(content) {
		if symbol, ok := parsePerfRow(line); ok {
			edges = append(edges, edge{symbol.Addr, &symbol, true}, edge{symbol.Addr + min(symbol.Size, math.MaxUint64-symbol.Addr), &symbol, false})
		}
	}
	if len(edges) == 0 && strings.TrimSpace(content) != "" {
		return nil, fmt.Errorf("%s: no symbols: want lines of START SIZE NAME, in hexadecimal", name)
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.addr, b.addr) })
	m, open := new(PerfMap), map[string]openSymbol{}
	for i, e := range edges {
		switch o := open[e.Name]; {
		case e.starts:
			open[e.Name] = openSymbol{e.Symbol, o.lines + 1}
		case o.lines > 1:
			open[e.Name] = openSymbol{o.Symbol, o.lines - 1}
		default:
			delete(open, e.Name)
		}
		if len(open) > 0 && edges[i+1].addr > e.addr {
			m.space.Map(e.addr, edges[i+1].addr, oneOf(open, e.addr, edges[i+1].addr))
		}
	}
	return m, nil
}

// An edge is where a line's code starts or ends.
type edge struct {
	addr uint64
	*Symbol
	starts bool
}

// An openSymbol is a name that some lines give to the bytes at hand.
type openSymbol struct {
	*Symbol
	lines int
}

func oneOf(open map[string]openSymbol, start, end uint64) Symbol {
	const mostListed = 3
	if len(open) > mostListed {
		return Symbol{Addr: start, Size: end - start, Name: fmt.Sprintf("<ambiguous: one of %d functions>", len(open))}
	}
	names := slices.Sorted(maps.Keys(open))
	if len(names) == 1 {
		return *open[names[0]].Symbol
	}
	return Symbol{Addr: start, Size: end - start, Name: "<ambiguous: " + strings.Join(names, " or ") + ">"}
}

func parsePerfRow(line string) (Symbol, bool) {
	start, line := cutWord(line)
	size, line := cutWord(line)
	symbol := Symbol{Name: strings.TrimSpace(line)}
	var hasStart, hasSize bool
	symbol.Addr, hasStart = text.ParseHex(start)
	symbol.Size, hasSize = text.ParseHex(size)
	return symbol, hasStart && hasSize && symbol.Name != ""
}

// Lookup returns the code at addr.
func (m *PerfMap) Lookup(addr uint64) (Symbol, bool) { return m.space.Find(addr) }

// isPerfMap goes by the file's name, or else by what most of its first rows are.
func isPerfMap(name, content string) bool {
	if matched, _ := filepath.Match("perf-*.map", filepath.Base(name)); matched { // the pattern is valid
		return true
	}
	const sample = 100
	number, lead := 0, 0
	for line := range strings.Lines(content) {
		if number++; number > sample {
			break
		}
		if _, isRow, _ := parseRow(line); isRow { // a size of one digit reads as one of nm's letters
			lead--
		} else if _, ok := parsePerfRow(line); ok {
			lead++
		}
	}
	return lead > 0 && !strings.Contains(content, "[Nr]") // readelf's heading
}

func (l *Listing) readPerfMap(name, content string) error {
	m, err := parsePerfMap(name, content)
	if err != nil {
		return err
	}
	for region := range m.space.Overlapping(0, math.MaxUint64) {
		l.code = append(l.code, Symbol{Addr: region.Start, Size: region.End - region.Start, Name: region.Value.Name})
	}
	l.sized, l.layout.absolute = true, true
	return nil
}
