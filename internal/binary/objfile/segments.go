package objfile

import (
	"debug/elf"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// segmentData returns the bytes of a segment, or nil if the file is too short for them.
func (f *File) segmentData(s elf.ProgHeader) []byte {
	c := cursor.New("segment", f.mapping.Data, f.ByteOrder)
	c.Seek(s.Off)
	return c.Bytes(s.Filesz)
}

// Dynamic returns the value of an entry of the dynamic segment.
func (f *File) Dynamic(tag elf.DynTag) (uint64, bool) {
	for _, segment := range f.Segments {
		if segment.Type != elf.PT_DYNAMIC {
			continue
		}
		for c := cursor.New(".dynamic", f.segmentData(segment), f.ByteOrder); c.Len() > 0; {
			key, value := elf.DynTag(c.Uint(f.PointerSize())), c.Uint(f.PointerSize())
			if key == tag {
				return value, true
			} else if key == elf.DT_NULL {
				break
			}
		}
	}
	return 0, false
}

// sectionsFromSegments stands in for a section table that was stripped off.
func (f *File) sectionsFromSegments() []elf.SectionHeader {
	headers := []elf.SectionHeader{{}}
	for _, s := range f.Segments {
		header := elf.SectionHeader{Type: elf.SHT_PROGBITS, Addr: s.Vaddr, Offset: s.Off, Size: s.Filesz, FileSize: s.Filesz, Addralign: s.Align}
		switch {
		case s.Type == elf.PT_NOTE:
			header.Name, header.Type = ".note", elf.SHT_NOTE
		case s.Type == elf.PT_GNU_EH_FRAME:
			header = f.ehFrameFromIndex(s)
		case s.Type != elf.PT_LOAD:
			continue
		case s.Flags&elf.PF_X != 0:
			header.Name, header.Flags = ".text", elf.SHF_ALLOC|elf.SHF_EXECINSTR
		case s.Flags&elf.PF_W != 0:
			header.Name, header.Flags = ".data", elf.SHF_ALLOC|elf.SHF_WRITE
		default:
			header.Name, header.Flags = ".rodata", elf.SHF_ALLOC
		}
		headers = append(headers, header)
	}
	return append(headers, f.dynamicSymbolSections(uint32(len(headers)))...)
}

// ehFrameFromIndex follows .eh_frame_hdr. The entries end themselves, so the section may run long.
func (f *File) ehFrameFromIndex(index elf.ProgHeader) elf.SectionHeader {
	const relativeSigned4 = 0x1b // the only encoding that linkers use here
	c := cursor.New(".eh_frame_hdr", f.segmentData(index), f.ByteOrder)
	if version, encoding := c.U8(), c.U8(); version != 1 || encoding != relativeSigned4 {
		return elf.SectionHeader{}
	}
	c.Skip(2)
	return f.restOfSegment(".eh_frame", elf.SHT_PROGBITS, index.Vaddr+4+uint64(int32(c.U32())))
}

// dynamicSymbolSections finds .dynsym, which takes index first, and .dynstr.
func (f *File) dynamicSymbolSections(first uint32) []elf.SectionHeader {
	start, hasSymbols := f.Dynamic(elf.DT_SYMTAB)
	namesAt, hasNames := f.Dynamic(elf.DT_STRTAB)
	if !hasSymbols || !hasNames {
		return nil
	}
	symbols := f.restOfSegment(".dynsym", elf.SHT_DYNSYM, start)
	// No entry gives the table's size: it ends where the next table starts.
	for _, tag := range []elf.DynTag{elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF, elf.DT_GNU_HASH, elf.DT_HASH} {
		if next, _ := f.Dynamic(tag); next > start {
			symbols.Size = min(symbols.Size, next-start)
		}
	}
	symbols.FileSize, symbols.Link = symbols.Size, first+1
	return []elf.SectionHeader{symbols, f.restOfSegment(".dynstr", elf.SHT_STRTAB, namesAt)}
}

func (f *File) restOfSegment(name string, kind elf.SectionType, addr uint64) elf.SectionHeader {
	for _, s := range f.Segments {
		if skip := addr - s.Vaddr; s.Type == elf.PT_LOAD && skip < s.Filesz {
			return elf.SectionHeader{Name: name, Type: kind, Addr: addr, Offset: s.Off + skip, Size: s.Filesz - skip, FileSize: s.Filesz - skip}
		}
	}
	return elf.SectionHeader{}
}
