package symtab

import (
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
	for _, symbol := range DataSymbols(files[0], files[1:]...) {
		types.add(symbol)
	}
	return types
}
