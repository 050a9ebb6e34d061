package banal

import (
	"context"
	"strings"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// VisitSymbols lends visit the table of code symbols, a debug file's included.
// Names point into the mapped files, so they are valid only during the call.
func (b *Binary) VisitSymbols(visit func(*SymbolTable) error) error {
	var visitErr error
	if err := objfile.Guard(func() error { visitErr = visit(b.symbols); return nil }); err != nil {
		return b.wrap(err)
	}
	return visitErr
}

// TypeInfo returns the link names of C++'s run-time type information, by address.
func (b *Binary) TypeInfo() (map[uint64]string, error) {
	var types symtab.Types
	err := objfile.Guard(func() error {
		types = symtab.TypesOf(append(b.finder.Opened(), b.file)...)
		for addr, name := range types {
			types[addr] = strings.Clone(name)
		}
		return nil
	})
	return types, b.wrap(err)
}

// A Section is a loaded part of the binary. In a relocatable file, where every
// section claims address 0, Addr is the one that this package gave it.
type Section struct {
	Name       string
	Addr, Size uint64
	Code       bool
}

// Sections returns the sections in the order of the file.
func (b *Binary) Sections() []Section {
	var sections []Section
	for _, s := range b.file.Sections {
		sections = append(sections, Section{s.Name, s.Addr, s.Size, s.IsCode()})
	}
	return sections
}

// A DebugFile is a file, other than the binary, with some of its debug information.
type DebugFile struct{ Path, BuildID string }

// DebugFiles returns the separate, supplementary and split files, in no fixed
// order. It reads every unit, since each may have a file of its own.
func (b *Binary) DebugFiles(ctx context.Context) ([]DebugFile, error) {
	var units parallel.FreeList[debuginfo.Unit]
	err := parallel.For(ctx, b.options.Jobs, b.dwarf.NumUnits(), func(i int) error {
		unit := units.Get()
		defer units.Put(unit)
		defer unit.Clear()
		return b.loadUnit(debuginfo.UnitID(i), unit)
	})
	var files []DebugFile
	for _, file := range b.finder.Opened() {
		files = append(files, DebugFile{file.Path, file.BuildID})
	}
	return files, b.wrap(err)
}
