package objfile

import (
	"debug/elf"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A Sym is one entry of an ELF symbol table.
type Sym struct {
	Addr    uint64 // its section's address is included, also in a relocatable file
	Size    uint64
	Type    elf.SymType
	Bind    elf.SymBind
	Other   uint8
	Section elf.SectionIndex // extended numbers are resolved

	name uint32
}

// Symbols reads a symbol table in place; debug/elf would copy every name.
type Symbols struct {
	file           *File
	entries, names []byte
	extended       []byte // section numbers that do not fit an entry
}

// Symbols returns the table of type SHT_SYMTAB or SHT_DYNSYM. It is empty if there is none.
func (f *File) Symbols(kind elf.SectionType) Symbols {
	return f.symbolsIn(f.SectionOfType(kind))
}

func (f *File) symbolsIn(section *Section) Symbols {
	if section == nil {
		return Symbols{file: f}
	}
	table := Symbols{file: f, entries: section.stored(), names: f.sectionByIndex(section.Link).stored()}
	if section.Type == elf.SHT_SYMTAB {
		table.extended = f.extendedIndices.stored()
	}
	return table
}

func (t Symbols) entrySize() int {
	if t.file.Class == elf.ELFCLASS32 {
		return elf.Sym32Size
	}
	return elf.Sym64Size
}

// Len returns the number of entries, the null one at index 0 included.
func (t Symbols) Len() int { return len(t.entries) / t.entrySize() }

// At returns entry i, or the null symbol if there is no such entry.
func (t Symbols) At(i int) Sym {
	if i < 0 || i >= t.Len() {
		return Sym{}
	}
	f, order, entry := t.file, t.file.ByteOrder, t.entries[i*t.entrySize():]
	sym, rest := Sym{name: order.Uint32(entry)}, entry[4:]
	if f.Class == elf.ELFCLASS32 {
		sym.Addr, sym.Size, rest = uint64(order.Uint32(entry[4:])), uint64(order.Uint32(entry[8:])), entry[12:]
	} else {
		sym.Addr, sym.Size = order.Uint64(entry[8:]), order.Uint64(entry[16:])
	}
	sym.Type, sym.Bind, sym.Other = elf.ST_TYPE(rest[0]), elf.ST_BIND(rest[0]), rest[1]
	sym.Section = elf.SectionIndex(order.Uint16(rest[2:]))
	if sym.Section == elf.SHN_XINDEX && 4*i+4 <= len(t.extended) {
		sym.Section = elf.SectionIndex(order.Uint32(t.extended[4*i:]))
	} else if sym.Section >= elf.SHN_LORESERVE {
		sym.Section = NoSection
	}
	if f.Relocatable() {
		if section := f.sectionByIndex(uint32(sym.Section)); section != nil {
			sym.Addr += section.Addr
		} else if sym.Section == elf.SHN_UNDEF && i > 0 {
			sym.Addr = f.externs + uint64(i)*externStride
		}
	}
	return sym
}

// NoSection is the section of absolute and common symbols.
const NoSection elf.SectionIndex = -1

// Name returns a symbol's name. It points into the file.
func (t Symbols) Name(sym Sym) string {
	name, _ := cursor.StringAt(t.names, uint64(sym.name))
	return name
}

// InCode tells a symbol of an executable section from one that merely has such
// an address: one that marks the end of the section before, say.
func (t Symbols) InCode(sym Sym) bool {
	section := t.file.sectionByIndex(uint32(sym.Section))
	if t.file.sectionless {
		section = t.file.CodeSectionAt(sym.Addr)
	}
	return section != nil && section.IsCode() && sym.Addr-section.Addr < section.Size
}
