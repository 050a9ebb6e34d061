package objfile

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A Reloc tells the dynamic linker to fill one word.
type Reloc struct {
	Addr   uint64 // of the word
	Type   uint32
	Symbol string // empty for a relative or IRELATIVE one
	// Target is what the word will hold, or the resolver for IRELATIVE; 0 if the symbol is another module's.
	Target uint64
}

// relocEntry is one record of a REL or RELA section.
type relocEntry struct {
	offset uint64
	kind   uint32
	symbol int
	addend int64
}

func (f *File) relocEntries(section *Section) iter.Seq[relocEntry] {
	return func(yield func(relocEntry) bool) {
		size := f.PointerSize()
		for c := cursor.New(section.Name, section.stored(), f.ByteOrder); c.Len() > 0; {
			entry, info := relocEntry{offset: c.Uint(size)}, c.Uint(size)
			if section.Type == elf.SHT_RELA {
				entry.addend = int64(c.Uint(size))
			}
			if size == 4 {
				entry.kind, entry.symbol, entry.addend = elf.R_TYPE32(uint32(info)), int(elf.R_SYM32(uint32(info))), int64(int32(entry.addend))
			} else {
				entry.kind, entry.symbol = elf.R_TYPE64(info), int(elf.R_SYM64(info))
			}
			if c.Err() != nil || !yield(entry) {
				return
			}
		}
	}
}

func (s *Section) holdsRelocs() bool { return s.Type == elf.SHT_RELA || s.Type == elf.SHT_REL }

func (f *File) isRelative(kind uint32) bool {
	switch f.Machine {
	case elf.EM_X86_64:
		return elf.R_X86_64(kind) == elf.R_X86_64_RELATIVE
	case elf.EM_386:
		return elf.R_386(kind) == elf.R_386_RELATIVE
	case elf.EM_AARCH64:
		return elf.R_AARCH64(kind) == elf.R_AARCH64_RELATIVE
	case elf.EM_PPC64:
		return elf.R_PPC64(kind) == elf.R_PPC64_RELATIVE
	case elf.EM_RISCV:
		return elf.R_RISCV(kind) == elf.R_RISCV_RELATIVE
	}
	return false
}

// readDynamicRelocs reads the relative ones, which are many and seldom needed, or the others.
func (f *File) readDynamicRelocs(relative bool) []Reloc {
	var relocs []Reloc
	for _, section := range f.loaded {
		if !section.holdsRelocs() {
			continue
		}
		symbols := f.symbolsIn(f.sectionByIndex(section.Link))
		count := 0
		for entry := range f.relocEntries(section) {
			if f.isRelative(entry.kind) == relative {
				count++
			}
		}
		relocs = slices.Grow(relocs, count) // growing by steps would touch five times the memory
		for entry := range f.relocEntries(section) {
			if f.isRelative(entry.kind) != relative {
				continue
			}
			reloc := Reloc{Addr: entry.offset, Type: entry.kind, Target: uint64(entry.addend)}
			if entry.symbol != 0 {
				sym := symbols.At(entry.symbol)
				reloc.Symbol, reloc.Target = symbols.Name(sym), reloc.Target+sym.Addr
				if sym.Section == elf.SHN_UNDEF {
					reloc.Target = 0
				}
			}
			relocs = append(relocs, reloc)
		}
	}
	slices.SortFunc(relocs, func(a, b Reloc) int { return cmp.Compare(a.Addr, b.Addr) })
	return relocs
}

// DynamicRelocAt returns the dynamic relocation, other than a relative one, that fills the word at addr.
func (f *File) DynamicRelocAt(addr uint64) (Reloc, bool) { return relocAt(f.symbolicRelocs(), addr) }

func relocAt(relocs []Reloc, addr uint64) (Reloc, bool) {
	i, found := slices.BinarySearchFunc(relocs, addr, func(r Reloc, addr uint64) int { return cmp.Compare(r.Addr, addr) })
	if !found {
		return Reloc{}, false
	}
	return relocs[i], true
}

// Pointer returns the link-time address that the word at addr holds once the file is loaded.
func (f *File) Pointer(addr uint64) (uint64, bool) {
	c := cursor.New("pointer", f.At(addr), f.ByteOrder)
	value := c.Uint(f.PointerSize())
	if value != 0 || c.Err() != nil {
		return value, c.Err() == nil
	}
	// lld and mold leave the word zero, with the value in its relocation.
	reloc, found := relocAt(f.relativeRelocs(), addr)
	if !found {
		reloc, _ = f.DynamicRelocAt(addr)
	}
	return reloc.Target, true
}
