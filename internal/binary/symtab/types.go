package symtab

import (
	"debug/elf"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// Types holds the symbols of C++'s run-time type information, "typeinfo for T"
// and "typeinfo name for T", by link-time address.
type Types map[uint64]string

func (t *Types) add(symbol Symbol) {
	name := strings.TrimPrefix(strings.TrimPrefix(symbol.Name, "_"), "_")
	for _, prefix := range [...]string{"ZTI", "ZTS", "typeinfo for ", "typeinfo name for "} {
		if strings.HasPrefix(name, prefix) {
			if *t == nil {
				*t = Types{}
			}
			(*t)[symbol.Addr] = symbol.Name
		}
	}
}

// TypesOf collects the type information of a binary and its debug files. Names point into them.
func TypesOf(files ...*objfile.File) Types {
	var types Types
	for _, file := range files {
		for _, kind := range [...]elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB} {
			table := file.Symbols(kind)
			for i := 1; i < table.Len(); i++ {
				if sym := table.At(i); sym.Type == elf.STT_OBJECT && sym.Section != elf.SHN_UNDEF {
					types.add(Symbol{Addr: sym.Addr, Name: withoutVersion(table.Name(sym))})
				}
			}
		}
	}
	return types
}
