package objfile

import (
	"debug/elf"
	"fmt"
)

const (
	externStride = 16
	maxAlignment = 1 << 16

	compactRelocs elf.SectionType = 0x40000014 // SHT_CREL
)

// Relocatable reports whether the sections got their addresses from us: a .o
// file, a kernel module or a cubin.
func (f *File) Relocatable() bool { return f.Type == elf.ET_REL || f.Machine == elf.EM_CUDA }

// placeSections puts the code first, from address 0, so that a file with one
// text section keeps the addresses that objdump shows.
func (f *File) placeSections() {
	var next uint64
	for _, code := range []bool{true, false} {
		for _, s := range f.Sections {
			switch {
			case s.Flags&elf.SHF_ALLOC == 0:
				s.Addr = 0
			case f.Machine == elf.EM_CUDA:
				s.Addr = s.Offset // HPCToolkit's rule
				next = max(next, s.End())
			case s.IsCode() == code:
				s.Addr = alignUp(next, min(max(s.Addralign, 1), maxAlignment))
				next = s.End()
			}
		}
	}
	f.externs = alignUp(next, externStride)
	for _, s := range f.Sections {
		if target := f.sectionByIndex(s.Info); s.holdsRelocs() && target != nil {
			target.relocs = append(target.relocs, s)
		}
	}
}

func alignUp(addr, alignment uint64) uint64 { return (addr + alignment - 1) / alignment * alignment }

// ExternAt returns the name of the undefined symbol that a relocatable file's
// calls reach at addr. Such symbols stand past the last section.
func (f *File) ExternAt(addr uint64) (string, bool) {
	if !f.Relocatable() || addr <= f.externs {
		return "", false
	}
	symbols := f.symbolsIn(f.symbolTable)
	sym := symbols.At(int((addr - f.externs) / externStride))
	return symbols.Name(sym), sym.Addr == addr && sym.Section == elf.SHN_UNDEF
}

// A fixup is one relocation, ready to apply.
type fixup struct {
	section *Section
	kind    uint32
	field   []byte // from the place to the end of the section
	place   uint64 // its address
	value   uint64 // the symbol plus the addend
	addend  uint64
	inPlace bool // the addend is in the field, not in value
}

func (s *Section) relocate() error {
	if len(s.relocs) == 0 {
		return nil
	}
	apply := newRelocator(s.file)
	if apply == nil {
		return fmt.Errorf("relocations for %v are not supported; link the file first", s.file.Machine)
	}
	for _, table := range s.relocs {
		symbols := s.file.symbolsIn(s.file.sectionByIndex(table.Link))
		for entry := range s.file.relocEntries(table) {
			if entry.offset > uint64(len(s.data)) {
				return fmt.Errorf("%s points past its end", table.Name)
			}
			apply(fixup{
				section: s, kind: entry.kind, field: s.data[entry.offset:], place: s.Addr + entry.offset,
				value: symbols.At(entry.symbol).Addr + uint64(entry.addend), addend: uint64(entry.addend),
				inPlace: table.Type == elf.SHT_REL,
			})
		}
	}
	return nil
}
