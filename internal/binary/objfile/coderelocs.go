package objfile

import (
	"debug/elf"
	"iter"
)

// Relocs lists the relocations of a section of a relocatable file, for code
// that Data leaves as it is. Target omits an addend that is held in place.
func (s *Section) Relocs() iter.Seq[Reloc] {
	return func(yield func(Reloc) bool) {
		for _, table := range s.relocs {
			symbols := s.file.symbolsIn(s.file.sectionByIndex(table.Link))
			for entry := range s.file.relocEntries(table) {
				sym := symbols.At(entry.symbol)
				reloc := Reloc{Addr: s.Addr + entry.offset, Type: entry.kind, Symbol: symbols.Name(sym)}
				if sym.Section != elf.SHN_UNDEF {
					reloc.Target = sym.Addr + uint64(entry.addend)
				}
				if !yield(reloc) {
					return
				}
			}
		}
	}
}
