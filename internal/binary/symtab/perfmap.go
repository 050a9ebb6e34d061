package symtab

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// A PerfMap holds the names that a JIT compiler gave its code, by run-time address.
type PerfMap struct{ space addrspace.Space[Symbol] }

// ReadPerfMap reads a perf-PID.map, whose lines are START SIZE NAME. A later line
// replaces the bytes that it shares with earlier ones. Errors call it name.
func ReadPerfMap(name string, r io.Reader) (*PerfMap, error) {
	content, err := readAll(name, r)
	if err != nil {
		return nil, err
	}
	return parsePerfMap(name, content)
}

// parsePerfMap passes over other lines: the process may have died in mid-line.
func parsePerfMap(name, content string) (*PerfMap, error) {
	m, rows := new(PerfMap), 0
	for line := range strings.Lines(content) {
		if symbol, ok := parsePerfRow(line); ok {
			rows++
			m.space.Map(symbol.Addr, symbol.Addr+min(symbol.Size, math.MaxUint64-symbol.Addr), symbol)
		}
	}
	if rows == 0 && strings.TrimSpace(content) != "" {
		return nil, fmt.Errorf("%s: no symbols: want lines of START SIZE NAME, in hexadecimal", name)
	}
	return m, nil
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
