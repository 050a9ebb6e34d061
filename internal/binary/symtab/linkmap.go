package symtab

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
)

// kindOfImage tells a program from a library by the linker's default base addresses.
func kindOfImage(base uint64) string {
	switch base {
	case 0x400000, 0x140000000:
		return ".exe"
	case 0x10000000, 0x180000000:
		return ".dll"
	}
	return ""
}

// A sectionOffset is the SECTION:OFFSET that starts each row of an MSVC map.
type sectionOffset struct{ section, offset uint64 }

func parseSectionOffset(word string) (p sectionOffset, ok bool) {
	if len(word) != len("0001:00000000") || word[4] != ':' {
		return sectionOffset{}, false
	}
	var hasSection, hasOffset bool
	p.section, hasSection = text.ParseHex(word[:4])
	p.offset, hasOffset = text.ParseHex(word[5:])
	return p, hasSection && hasOffset
}

func isLinkMap(content string) bool {
	const headerLines = 100
	number := 0
	for line := range strings.Lines(content) {
		word, _ := cutWord(line)
		if _, ok := parseSectionOffset(word); ok {
			return true
		}
		if number++; number == headerLines {
			break
		}
	}
	return false
}

// A linkMap gathers the rows of a map from Microsoft's linker or lld-link.
type linkMap struct {
	symbols []linkMapSymbol   // the public ones, then the static ones
	parts   []linkMapPart     // of sections, such as .text$mn
	starts  map[uint64]uint64 // the address of each section
	flagged bool              // functions are marked "f", which lld-link does not always do
}

type linkMapSymbol struct {
	Symbol
	function bool
}

type linkMapPart struct {
	Section
	sectionOffset
}

func (l *Listing) readLinkMap(content string) {
	m := linkMap{starts: map[uint64]uint64{}}
	l.linkMap = true
	for line := range strings.Lines(content) {
		fields := strings.Fields(line)
		if base, ok := imageBase(fields); ok {
			l.layout.setBase(base)
		} else if len(fields) >= 3 {
			m.addRow(fields)
		}
	}
	for _, part := range m.parts {
		if start, ok := m.starts[part.section]; ok && part.Size > 0 {
			part.Addr = start + part.offset
			l.layout.sections = append(l.layout.sections, part.Section)
		}
	}
	for _, symbol := range m.symbols {
		if symbol.function || !m.flagged {
			l.code = append(l.code, symbol.Symbol)
		} else if len(m.parts) == 0 {
			l.stops = append(l.stops, symbol.Addr)
		}
	}
}

func imageBase(fields []string) (uint64, bool) {
	switch {
	case len(fields) == 5 && strings.EqualFold(strings.Join(fields[:4], " "), "Preferred load address is"):
		return text.ParseHex(fields[4])
	case len(fields) >= 3 && (fields[1] == "___ImageBase" || fields[1] == "__ImageBase"):
		base, ok := text.ParseHex(fields[2])
		return base, ok && base != 0
	}
	return 0, false
}

// addRow takes SECTION:OFFSET LENGTH NAME CLASS, or SECTION:OFFSET NAME ADDRESS [f] [i] OBJECT.
func (m *linkMap) addRow(fields []string) {
	p, ok := parseSectionOffset(fields[0])
	if !ok || p.section == 0 { // section 0 holds the absolute symbols
		return
	}
	class := strings.ToUpper(fields[len(fields)-1])
	if size, ok := text.ParseHex(strings.TrimRight(fields[1], "Hh")); ok && (class == "CODE" || class == "DATA") {
		m.parts = append(m.parts, linkMapPart{Section{Name: fields[2], Size: size, Code: class == "CODE"}, p})
		return
	}
	addr, ok := text.ParseHex(fields[2])
	if !ok || addr < p.offset {
		return
	}
	function := slices.ContainsFunc(fields[3:], func(flag string) bool { return flag == "f" || flag == "F" })
	m.flagged = m.flagged || function
	m.starts[p.section] = addr - p.offset
	m.symbols = append(m.symbols, linkMapSymbol{Symbol{Addr: addr, Name: fields[1]}, function})
}
