package debuginfo

import (
	"debug/dwarf"
	"slices"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/loclist"

	"github.com/loopscope/loopscope/inline"
)

// A Function says what built one function, and leads to its variables. It stays
// valid when its Unit is reused. The zero value knows nothing.
type Function struct {
	Producer string
	Language Language

	unit   *variableUnit // nil if the variables cannot be read
	offset uint64
}

// A variableUnit is a unit as Delve reads it.
type variableUnit struct {
	header
	source         *source
	base, addrBase uint64
	start          uint64 // where data starts in .debug_info
	data           func() (*dwarf.Data, error)
}

// FunctionAt describes the function at an address. It reads no entry but the unit's own.
func (u *Unit) FunctionAt(addr uint64) Function {
	f := Function{Producer: strings.Clone(u.Producer()), Language: u.Language()}
	if owners := u.ownersIn(inline.Range{Start: addr, End: addr + 1}); len(owners) > 0 && u.entries == &u.main && u.main.source.littleEndian {
		f.unit, f.offset = u.variableUnit(), u.outline.functions[owners[0].function].offset
	}
	return f
}

func (u *unit) forVariables() *variableUnit {
	s := u.source
	v := &variableUnit{header: u.header, source: s, base: u.base, addrBase: u.addrBase, start: u.offset}
	v.data = sync.OnceValues(func() (*dwarf.Data, error) { return s.standardData(s.info[v.offset:v.end]) })
	if slices.ContainsFunc(u.abbrevs.fields, func(f field) bool { return f.form.class == classSectionRef }) { // it refers to other units
		v.start, v.data = 0, func() (*dwarf.Data, error) {
			return s.wholeData.Get(struct{}{}, func() (*dwarf.Data, error) { return s.standardData(s.info) })
		}
	}
	return v
}

func (s *source) standardData(info []byte) (*dwarf.Data, error) {
	data, err := dwarf.New(s.abbrev, nil, nil, info, nil, nil, s.ranges, s.str)
	if err != nil {
		return nil, err
	}
	for name, section := range map[string][]byte{"addr": s.addr, "line_str": s.lineStr, "str_offsets": s.strOffsets, "rnglists": s.rnglists} {
		_ = data.AddSection(".debug_"+name, section) // it cannot fail
	}
	return data, nil
}

// locationList returns a section of location lists, which nothing else needs.
func (s *source) locationList(name string) []byte {
	return s.locationLists.Value(name, func() (data []byte) {
		if section := s.file.DebugSection(name); section != nil {
			data, _ = section.Data() // what cannot be read has no name
		}
		return data
	})
}

// Locals reads the function's variables. It returns nil if it cannot, as in a split unit.
func (f Function) Locals() (locals *Locals) {
	defer forgiveDamage()
	u := f.unit
	if u == nil {
		return nil
	}
	data, err := u.data()
	if err != nil {
		return nil
	}
	l := &Locals{data: data, base: u.base, addrs: godwarf.ParseAddr(u.source.addr).GetSubsection(u.addrBase), entries: map[dwarf.Offset]*dwarf.Entry{}}
	if u.version < 5 {
		l.lists = loclist.NewDwarf2Reader(u.source.locationList("loc"), int(u.addrSize))
	} else {
		l.offsets = u.source.locationList("loclists")
		l.lists = loclist.NewDwarf5Reader(l.offsets)
		l.listBase, _ = l.entry(dwarf.Offset(u.root - u.start)).Val(dwarf.AttrLoclistsBase).(int64)
	}
	l.readScopes(dwarf.Offset(f.offset - u.start))
	return l
}

// forgiveDamage is deferred around Delve, which indexes damaged data without checks.
func forgiveDamage() { _ = recover() }
