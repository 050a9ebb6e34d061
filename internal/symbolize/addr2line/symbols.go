package addr2line

import (
	"context"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/symbolize"
)

// symbols answers the questions that few users ask, so each table is made on first use.
type symbols struct {
	binary       *banal.Binary
	data         *symtab.Table
	declarations map[uint64]inline.Position
	byLink       map[string]uint64
	byReadable   map[string]uint64
}

// address reads NAME or NAME+OFFSET, where NAME is a link name or a readable one.
func (s *symbols) address(question string) (addr uint64, found bool, err error) {
	name, offset := question, uint64(0)
	if plus := strings.LastIndexByte(question, '+'); plus > 0 {
		digits, _, _ := strings.Cut(question[plus+1:], "/") // the kernel writes the function's size there
		// Any other plus is part of the name, as in operator+.
		if n, err := strconv.ParseUint(strings.TrimSpace(digits), 0, 64); err == nil {
			name, offset = strings.TrimSpace(question[:plus]), n
		}
	}
	if s.byLink == nil {
		if s.byLink, err = s.index(strings.Clone); err != nil {
			return 0, false, err
		}
	}
	if addr, found = s.byLink[name]; found {
		return addr + offset, true, nil
	}
	if s.byReadable == nil {
		s.byReadable, err = s.index(func(link string) string { return strings.Clone(names.Readable(link)) })
	}
	addr, found = s.byReadable[name]
	return addr + offset, found, err
}

// index gives the address of each name. Of several, it takes a function before a variable, and then the lowest.
func (s *symbols) index(spell func(link string) string) (map[string]uint64, error) {
	addrs := map[string]uint64{}
	add := func(table *symtab.Table) error {
		for id := symtab.EntryID(table.Len()) - 1; id >= 0; id-- {
			for _, symbol := range table.Symbols(id) {
				addrs[spell(symbol.Name)] = symbol.Addr
			}
		}
		return nil
	}
	if err := s.loadData(); err != nil {
		return nil, err
	}
	_ = add(s.data) // it cannot fail
	return addrs, s.binary.VisitSymbols(add)
}

func (s *symbols) loadData() (err error) {
	if s.data == nil {
		s.data, err = s.binary.DataSymbols()
	}
	return err
}

// variable returns the one frame of an address in a data object, or none. As
// with GNU's, only the object's first byte has the place of its declaration.
func (s *symbols) variable(ctx context.Context, addr uint64) ([]symbolize.Frame, error) {
	if err := s.loadData(); err != nil {
		return nil, err
	}
	id, found := s.data.Lookup(addr)
	if !found {
		return nil, nil
	}
	link, start := s.data.Name(id), s.data.Entry(id).Start
	frame := symbolize.Frame{Kind: symbolize.Variable, Name: names.Readable(link), LinkName: link, Start: new(symbolize.Address(start))}
	var err error
	if addr == start {
		if s.declarations == nil {
			s.declarations, err = s.binary.Declarations(ctx)
		}
		frame.File, frame.Line = s.declarations[addr].File, s.declarations[addr].Line
	}
	return []symbolize.Frame{frame}, err
}
