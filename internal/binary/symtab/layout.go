package symtab

import (
	"cmp"
	"debug/elf"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

const pageSize = 4096 // the least there is

func pageStart(addr uint64) uint64 { return addr &^ (pageSize - 1) }

// A Section is a part of a module that is loaded.
type Section struct {
	Name               string
	Addr, Offset, Size uint64
	Code               bool
	InFile             bool // Offset is known and means something
}

// End returns the address just past the section.
func (s Section) End() uint64 { return s.Addr + min(s.Size, math.MaxUint64-s.Addr) }

// A Mapping is where a module, or a part of it, lay in a process.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // of Start in the file
	NoOffset   bool   // the range is the whole image or its code, and Offset is unknown

	// ImageStart and ImageEnd span all the module's mappings, from the one of
	// its first byte. They are 0 if unknown.
	ImageStart, ImageEnd uint64
}

// A Layout turns a module's run-time addresses into link-time ones.
type Layout struct {
	sections           []Section // by address
	base               uint64    // the link-time address of the file's first byte
	movesWhole         bool      // only the distance from base counts, not file offsets
	absolute           bool      // the addresses are run-time ones already
	codeStart, codeEnd uint64
	hasLocals          bool // so the first function listed is the first there is
}

// LayoutOf returns the layout of an ELF file.
func LayoutOf(file *objfile.File) *Layout {
	l := new(Layout)
	for _, segment := range file.Segments {
		if segment.Type == elf.PT_LOAD {
			l.sections = append(l.sections, Section{
				Addr: segment.Vaddr, Offset: segment.Off, Size: segment.Filesz, Code: segment.Flags&elf.PF_X != 0, InFile: true,
			})
		}
	}
	l.sortSections()
	l.coverCode(nil)
	return l
}

// Sections returns the sections that are known, by address.
func (l *Layout) Sections() []Section { return l.sections }

func (l *Layout) setBase(base uint64) { l.base, l.movesWhole = base, true }

func (l *Layout) sortSections() {
	slices.SortStableFunc(l.sections, func(a, b Section) int { return cmp.Compare(a.Addr, b.Addr) })
	if len(l.sections) > 0 && !l.movesWhole {
		l.base = l.sections[0].Addr - min(l.sections[0].Addr, l.sections[0].Offset)
	}
}

// coverCode sets the extent of the code from the sections or, failing that, the symbols.
func (l *Layout) coverCode(table *Table) {
	for _, section := range l.sections {
		if section.Code {
			if l.codeEnd == 0 {
				l.codeStart = section.Addr
			}
			l.codeEnd = section.End()
		}
	}
	if l.codeEnd == 0 && table != nil && table.Len() > 0 {
		last := table.Symbols(EntryID(table.Len() - 1))[0]
		l.codeStart, l.codeEnd = table.Entry(0).Start, last.Addr+max(last.Size, 1)
	}
}

func (l *Layout) sectionAt(addr uint64) (Section, bool) {
	i := sort.Search(len(l.sections), func(i int) bool { return l.sections[i].Addr > addr })
	if i == 0 || addr >= l.sections[i-1].End() {
		return Section{}, false
	}
	return l.sections[i-1], true
}

// AddrOfOffset turns a file offset into a link-time address through the sections.
func (l *Layout) AddrOfOffset(offset uint64) (uint64, bool) {
	for _, section := range l.sections {
		if section.InFile && offset >= section.Offset && offset-section.Offset < section.Size {
			return offset - section.Offset + section.Addr, true
		}
	}
	return 0, false
}

// CanMap reports whether an executable mapping lies within the pages of one part
// of the code. With no sections known, any can.
func (l *Layout) CanMap(m Mapping) bool {
	const largestPage = 64 << 10
	page := uint64(1) << bits.TrailingZeros64(m.Start|m.End|m.Offset|largestPage)
	return len(l.sections) == 0 || slices.ContainsFunc(l.sections, func(s Section) bool {
		return s.Code && s.Offset&^(page-1) <= m.Offset && m.Offset+m.End-m.Start < s.Offset+s.Size+page
	})
}

// Locate returns the link-time address of a run-time one in m. It fails for a
// byte of no section, and where a listing leaves the answer open.
func (l *Layout) Locate(addr uint64, m Mapping) (uint64, bool) {
	if m.NoOffset {
		m.ImageStart, m.ImageEnd = m.Start, m.End
	}
	low, high := m.Start, m.End
	if m.ImageEnd != 0 {
		low, high = m.ImageStart, m.ImageEnd
	}
	switch {
	case l.absolute:
		return addr, true
	case !m.NoOffset && slices.ContainsFunc(l.sections, func(s Section) bool { return s.InFile }):
		return l.AddrOfOffset(addr - m.Start + m.Offset)
	case l.movesWhole && m.ImageEnd == 0:
		return addr - m.Start + m.Offset + l.base, true
	case l.movesWhole:
		return addr - low + l.base, true
	case low <= l.codeStart && l.codeEnd <= high: // it was not moved
		return addr, true
	case m.ImageEnd != 0 && l.codeEnd-l.base <= high-low:
		return addr - low + l.base, true
	}
	start, ok := l.startOfCodeMapping(m)
	return addr - m.Start + start, ok
}

// startOfCodeMapping finds the link-time address of a mapping that holds all the
// code. File offsets alone do not give it, as some linkers shift each segment.
func (l *Layout) startOfCodeMapping(m Mapping) (uint64, bool) {
	length := m.End - m.Start
	highest := pageStart(l.codeStart)
	switch {
	case !m.NoOffset && m.Offset == 0 && l.codeEnd-l.base <= length:
		return l.base, true
	case l.codeEnd-highest <= length:
	case !m.NoOffset:
		return 0, false
	case m.Start <= l.codeStart && l.codeStart < m.End: // the range that the user gave stops short
		return m.Start, true
	case l.codeStart-l.base < length:
		return l.base, true
	default:
		return highest, l.hasLocals || len(l.sections) > 0
	}
	// One page lower must be impossible, unless the listing has the very first function.
	onlyFit := l.codeEnd-highest+pageSize > length || !m.NoOffset && highest == l.base+m.Offset
	return highest, onlyFit || l.hasLocals || len(l.sections) > 0
}

// LayoutOfCode returns the layout of a module of which only the extent of all
// its code is known, as from a structure file or a separate debug file.
func LayoutOfCode(start, end uint64) *Layout {
	return &Layout{codeStart: start, codeEnd: end, hasLocals: true}
}
