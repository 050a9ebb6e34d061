package banal

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/gotable"
	"github.com/loopscope/loopscope/internal/objfile"
	"github.com/loopscope/loopscope/internal/symtab"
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
	functions, err := b.goTable.Symbols()
	functions = slices.DeleteFunc(functions, func(s symtab.Symbol) bool {
		section := b.file.CodeSectionAt(s.Addr)
		return section == nil || s.Size > section.End()-s.Addr
	})
	return append(symbols, functions...), err
}

// goLines fills the tree from Go's table, which answers for one address at a time.
func (a *analyzer) goLines() error {
	tree, decoder := &a.result.Tree, a.Decoder()
	tree.Reset()
	return a.goTable.Lines(func(lineAt func(uint64) (string, int)) {
		var lastFile string
		var stmt inline.Stmt
		for _, r := range a.proc.Ranges() {
			code := a.file.At(r.Start)
			for stmt.Start = r.Start; stmt.Start < r.End; stmt.Start = stmt.End {
				stmt.End = stmt.Start + 1
				if offset := stmt.Start - r.Start; decoder != nil && offset < uint64(len(code)) {
					stmt.End = min(r.End, stmt.Start+uint64(decoder.Decode(code[offset:], stmt.Start).Len))
				}
				file, line := lineAt(stmt.Start)
				if stmt.Line = int32(line); file != lastFile {
					lastFile, stmt.File = file, a.strings.Intern(ReplacePath(a.options.ReplacePaths, file))
				}
				tree.AddStmt(stmt)
			}
		}
	})
}
