package banal

import (
	"context"
	"maps"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// DataSymbols returns a table of the variables and constants that have a symbol. It stays valid after Close.
func (b *Binary) DataSymbols() (table *SymbolTable, err error) {
	err = objfile.Guard(func() error {
		symbols := symtab.DataSymbols(b.file, b.finder.Opened()...)
		for i := range symbols {
			symbols[i].Name = strings.Clone(symbols[i].Name)
		}
		table = symtab.New(symbols, func(addr uint64) uint64 { return addr + 1 })
		return nil
	})
	return table, b.wrap(err)
}

// Declarations returns where the global and static variables are declared, by address. It reads every unit.
func (b *Binary) Declarations(ctx context.Context) (map[uint64]inline.Position, error) {
	all := map[uint64]inline.Position{}
	var units parallel.FreeList[debuginfo.Unit]
	err := parallel.Ordered(ctx, b.options.Jobs, b.dwarf.NumUnits(), func(_, i int) (found map[uint64]inline.Position, err error) {
		unit := units.Get()
		defer units.Put(unit)
		defer unit.Clear()
		if err := b.loadUnit(debuginfo.UnitID(i), unit); err != nil {
			return nil, err
		}
		err = objfile.Guard(func() (err error) {
			found, err = unit.Variables()
			return err
		})
		return found, b.tolerate(damagedUnit, i, err)
	}, func(_ int, found map[uint64]inline.Position) error {
		maps.Copy(all, found)
		return nil
	})
	return all, b.wrap(err)
}
