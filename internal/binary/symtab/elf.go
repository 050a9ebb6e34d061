package symtab

import (
	"debug/elf"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// FromELF returns the table of a binary's code, with sizeless symbols bounded by their sections.
func FromELF(file *objfile.File) *Table {
	return New(CodeSymbols(file), SectionBound(file))
}

// SectionBound ends a symbol with the section that holds it.
func SectionBound(file *objfile.File) Bound {
	return func(addr uint64) uint64 {
		if section := file.SectionAt(addr); section != nil {
			return section.End()
		}
		return addr
	}
}

// CodeSymbols lists the functions and labels in a binary's executable sections.
// Companions are its debug files, which have the symbols that it was stripped
// of. Names point into the files, and lose any "@VERSION".
func CodeSymbols(file *objfile.File, companions ...*objfile.File) []Symbol {
	for _, source := range append([]*objfile.File{file}, companions...) {
		if table := source.Symbols(elf.SHT_SYMTAB); table.Len() > 1 {
			symbols := appendCode(make([]Symbol, 0, table.Len()), file, table)
			if source.HasDWARF() || source == file && hasLocal(symbols) {
				return symbols
			}
			// A reduced table, as in MiniDebugInfo, leaves out what .dynsym has.
			return appendMissing(symbols, appendCode(nil, file, file.Symbols(elf.SHT_DYNSYM)))
		}
	}
	return appendCode(nil, file, file.Symbols(elf.SHT_DYNSYM))
}

func hasLocal(symbols []Symbol) bool { return len(symbols) > 0 && symbols[0].Scope != 0 }

func appendMissing(symbols, more []Symbol) []Symbol {
	type identity struct {
		addr uint64
		name string
	}
	known := make(map[identity]bool, len(symbols))
	for _, symbol := range symbols {
		known[identity{symbol.Addr, symbol.Name}] = true
	}
	for _, symbol := range more {
		if !known[identity{symbol.Addr, symbol.Name}] {
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

func appendCode(symbols []Symbol, file *objfile.File, table objfile.Symbols) []Symbol {
	var scope int32
	for i := 1; i < table.Len(); i++ {
		sym := table.At(i)
		symbol := Symbol{Addr: sym.Addr, Size: sym.Size, Index: int32(i)}
		switch sym.Type {
		case elf.STT_FILE:
			scope++
			continue
		case elf.STT_FUNC, elf.STT_GNU_IFUNC:
			if sym.Bind == elf.STB_WEAK {
				symbol.Kind = Weak
			}
			if file.Machine == elf.EM_ARM {
				symbol.Addr &^= 1 // marks Thumb code
			}
		case elf.STT_NOTYPE:
			symbol.Kind = Label
		default:
			continue
		}
		section := file.CodeSectionAt(symbol.Addr)
		if section == nil || sym.Section == elf.SHN_UNDEF || !table.InCode(sym) {
			continue
		}
		if sym.Bind == elf.STB_LOCAL {
			symbol.Scope = scope
		}
		symbol.Size = min(symbol.Size, section.End()-symbol.Addr)
		if name := table.Name(sym); !IsMarker(name) {
			symbol.Name = withoutVersion(name)
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}

// DataSymbols lists the objects of a binary, and those that only its debug files still name. Names point into the files.
func DataSymbols(file *objfile.File, companions ...*objfile.File) (symbols []Symbol) {
	for _, source := range append([]*objfile.File{file}, companions...) {
		for _, kind := range [...]elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
			table := source.Symbols(kind)
			for i := 1; i < table.Len(); i++ {
				if sym := table.At(i); sym.Type == elf.STT_OBJECT && sym.Section > elf.SHN_UNDEF && (sym.Addr != 0 || file.Relocatable()) {
					symbols = append(symbols, Symbol{Addr: sym.Addr, Size: sym.Size, Name: withoutVersion(table.Name(sym)), Kind: Data})
				}
			}
		}
	}
	return symbols
}
