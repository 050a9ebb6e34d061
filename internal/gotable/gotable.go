// Package gotable reads function names and lines from the table that Go's
// runtime keeps for stack traces, which survives stripping. It has no inline
// chains: an inlined line stands directly in its procedure.
package gotable

import (
	"debug/elf"
	"debug/gosym"
	"errors"
	"fmt"
	"sync"

	"github.com/loopscope/loopscope/internal/objfile"
	"github.com/loopscope/loopscope/internal/symtab"
)

// A Table is safe for concurrent use. Read it under objfile.Guard.
type Table struct {
	data    []byte
	text    uint64
	readers sync.Pool // of *gosym.Table, whose caches have no lock
}

// Open returns nil for a binary that has no Go code.
func Open(file *objfile.File) (*Table, error) {
	named := file.Section(".gopclntab")
	if named == nil && file.Section(".go.buildinfo") == nil {
		return nil, nil
	}
	if addr, text, ok := findModule(file); ok {
		return &Table{data: file.At(addr), text: text}, nil
	}
	return nil, errors.New("the function table of its Go code was not found")
}

// Words of the runtime's module data, since Go 1.16.
const (
	wordTable = 0
	wordMinPC = 20
	wordMaxPC = 21
	wordText  = 22
)

// findModule looks for the module data. Only that knows where Go's text starts
// when C code precedes it, and where the table is when a linker merged its section.
func findModule(file *objfile.File) (table, text uint64, ok bool) {
	size := uint64(file.PointerSize())
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_WRITE == 0 || !section.InFile() || section.Compressed() {
			continue
		}
		for addr := section.Addr; addr+size*wordText < section.End(); addr += size {
			word := func(n uint64) uint64 {
				value, _ := file.Pointer(addr + n*size) // 0 if unreadable, which fails the test below
				return value
			}
			if table = word(wordTable); isHeader(file, file.At(table)) {
				if text = word(wordText); file.IsCode(text) && text <= word(wordMinPC) && word(wordMinPC) < word(wordMaxPC) {
					return table, text, true
				}
			}
		}
	}
	return 0, 0, false
}

func isHeader(file *objfile.File, data []byte) bool {
	const magic, anyVersion = 0xfffffff0, 0xf
	return len(data) >= 8 && file.ByteOrder.Uint32(data)&^anyVersion == magic && data[4] == 0 && data[5] == 0 && int(data[7]) == file.PointerSize()
}

func (t *Table) reader() (*gosym.Table, error) {
	if reader, ok := t.readers.Get().(*gosym.Table); ok {
		return reader, nil
	}
	reader, err := gosym.NewTable(nil, gosym.NewLineTable(t.data, t.text))
	if err != nil {
		return nil, fmt.Errorf("the function table of its Go code: %w", err)
	}
	return reader, nil
}

// Symbols lists the functions. Each runs to the next, padding included.
func (t *Table) Symbols() ([]symtab.Symbol, error) {
	reader, err := t.reader()
	if err != nil {
		return nil, err
	}
	defer t.readers.Put(reader)
	symbols := make([]symtab.Symbol, len(reader.Funcs))
	for i, function := range reader.Funcs {
		symbols[i] = symtab.Symbol{Addr: function.Entry, Size: function.End - function.Entry, Name: function.Name}
	}
	return symbols, nil
}

// Lines gives use a function that returns an address's file and line, or "" and 0.
func (t *Table) Lines(use func(lineAt func(addr uint64) (string, int))) error {
	reader, err := t.reader()
	if err != nil {
		return err
	}
	defer t.readers.Put(reader)
	use(func(addr uint64) (string, int) {
		if file, line, _ := reader.PCToLine(addr); line > 0 {
			return file, line
		}
		return "", 0
	})
	return nil
}
