package banal

import (
	"slices"

	"github.com/loopscope/loopscope/internal/binary/gotable"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// addGoSymbols opens the runtime's own table for a Go binary without DWARF, and
// adds its functions unless the symbols, a few of C's aside, are still there.
func (b *Binary) addGoSymbols(symbols []symtab.Symbol, debug *objfile.File) (_ []symtab.Symbol, err error) {
	if debug.HasDWARF() {
		return symbols, nil
	}
	if b.goTable, err = gotable.Open(b.file); b.goTable == nil || b.file.Section(".symtab") != nil {
		return symbols, err
	}
	functions := slices.DeleteFunc(b.goTable.Symbols(), func(s symtab.Symbol) bool {
		section := b.file.CodeSectionAt(s.Addr)
		return section == nil || s.Size > section.End()-s.Addr
	})
	return append(symbols, functions...), nil
}

func (a *analyzer) goChains() {
	mapPath := func(path string) string { return ReplacePath(a.options.ReplacePaths, path) }
	a.goReader.Chains(a.goTable, a.proc.Ranges(), &a.strings, mapPath, &a.result.Tree)
}
