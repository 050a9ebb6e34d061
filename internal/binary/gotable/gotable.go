// Package gotable reads functions, lines and inlined calls from the table that
// Go's runtime keeps for stack traces, which survives stripping.
//
// It reads the tables of Go 1.16 and later, and their inlined calls from 1.18.
// debug/gosym has no inlined calls.
package gotable

import (
	"debug/elf"
	"errors"
	"sort"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// The magic numbers of the table, by the release that brought them.
const (
	go116 = 0xfffffffa
	go118 = 0xfffffff0
	go120 = 0xfffffff1
)

const tableName = "the function table of its Go code"

// A Table is safe for concurrent use. Read it under objfile.Guard.
type Table struct {
	file      *objfile.File
	version   uint32
	step      uint64 // the least size of an instruction
	count     int    // of functions
	entrySize int    // of a function's address
	text      uint64 // what that is relative to

	names, unitFiles, fileNames, values, functions []byte

	attachments []byte // what functions refer to, their inlined calls among it; nil if not found
}

// Open returns nil for a binary that has no Go code.
func Open(file *objfile.File) (*Table, error) {
	if file.Section(".gopclntab") == nil && file.Section(".go.buildinfo") == nil {
		return nil, nil
	}
	m, ok := findModule(file)
	if !ok {
		return nil, errors.New(tableName + " was not found")
	}
	t := &Table{file: file}
	if err := t.readHeader(m); err != nil {
		return nil, err
	}
	t.findAttachments(m)
	return t, nil
}

// A module is the runtime's record of where its tables and its code are.
type module struct {
	file *objfile.File
	addr uint64
}

// Its words.
const (
	wordTable = 0
	wordMinPC = 20
	wordMaxPC = 21
	wordText  = 22
)

// word gives 0 for one that is unreadable.
func (m module) word(n uint64) uint64 {
	value, _ := m.file.Pointer(m.addr + n*uint64(m.file.PointerSize()))
	return value
}

// findModule looks for the module data. Only that knows where Go's text starts
// when C code precedes it, and where the table is when a linker merged its section.
func findModule(file *objfile.File) (module, bool) {
	size := uint64(file.PointerSize())
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_WRITE == 0 || !section.InFile() || section.Compressed() {
			continue
		}
		for m := (module{file, section.Addr}); m.addr+size*wordText < section.End(); m.addr += size {
			if !isHeader(file, file.At(m.word(wordTable))) {
				continue
			}
			if text := m.word(wordText); file.IsCode(text) && text <= m.word(wordMinPC) && m.word(wordMinPC) < m.word(wordMaxPC) {
				return m, true
			}
		}
	}
	return module{}, false
}

func isHeader(file *objfile.File, data []byte) bool {
	const anyVersion = 0xf
	return len(data) >= 8 && file.ByteOrder.Uint32(data)&^anyVersion == go118 && data[4] == 0 && data[5] == 0 && int(data[7]) == file.PointerSize()
}

func (t *Table) readHeader(m module) error {
	size := t.file.PointerSize()
	c := t.cursor(t.file.At(m.word(wordTable)), 0)
	t.version = c.U32()
	c.Skip(2)
	t.step, t.entrySize = uint64(c.U8()), size
	c.Skip(1)
	count, _ := c.Uint(size), c.Uint(size)
	switch t.version {
	case go116:
	case go118, go120:
		c.Skip(uint64(size))
		t.text, t.entrySize = m.word(wordText), 4
	default:
		return errors.New(tableName + " is of an unknown release")
	}
	for _, part := range []*[]byte{&t.names, &t.unitFiles, &t.fileNames, &t.values, &t.functions} {
		*part = from(c.Data(), c.Uint(size))
	}
	if count >= uint64(len(t.functions)/(2*t.entrySize)) {
		c.Fail("more functions than fit")
	}
	t.count = int(count)
	return c.Err()
}

func (t *Table) cursor(data []byte, offset uint64) cursor.Cursor {
	c := cursor.New(tableName, data, t.file.ByteOrder)
	c.Seek(offset)
	return c
}

// from returns the bytes from an offset on, or nil if that is past them.
func from(data []byte, offset uint64) []byte {
	if offset >= uint64(len(data)) {
		return nil
	}
	return data[offset:]
}

// entry returns where function i starts, and where its record is. One more entry ends the last function.
func (t *Table) entry(i int) (addr, record uint64) {
	c := t.cursor(t.functions, uint64(2*i*t.entrySize))
	return t.text + c.Uint(t.entrySize), c.Uint(t.entrySize)
}

// after returns the first function that ends after addr.
func (t *Table) after(addr uint64) int {
	return sort.Search(t.count, func(i int) bool {
		end, _ := t.entry(i + 1)
		return end > addr
	})
}

func (t *Table) name(offset uint32) string {
	name, _ := cursor.StringAt(t.names, uint64(offset)) // an unreadable name is an unknown one
	return name
}

// Symbols lists the functions. Each runs to the next, padding included. Names point into the file.
func (t *Table) Symbols() []symtab.Symbol {
	symbols := make([]symtab.Symbol, t.count)
	for i := range symbols {
		f := t.function(i)
		symbols[i] = symtab.Symbol{Addr: f.Start, Size: f.End - f.Start, Name: t.name(f.name)}
	}
	return symbols
}

// HasInlinedCalls is false for a release whose inlined calls we cannot read.
func (t *Table) HasInlinedCalls() bool { return t.attachments != nil }
