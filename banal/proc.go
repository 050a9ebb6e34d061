package banal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// A Proc is a handle to one procedure of an open Binary. Procs can be compared.
// Its methods read no debug information: analysis may refine the name, as for
// an OpenMP region or for one of several folded functions.
type Proc struct {
	binary *Binary
	id     procID
}

// Procs returns every procedure, by entry address.
func (b *Binary) Procs() []Proc {
	procs := make([]Proc, len(b.index.procs))
	for id := range procs {
		procs[id] = Proc{b, procID(id)}
	}
	return procs
}

// ProcAt returns the procedure that owns addr.
func (b *Binary) ProcAt(addr uint64) (Proc, bool) {
	id, ok := b.index.find(addr)
	if !ok {
		return Proc{}, false
	}
	return Proc{b, id}, true
}

func (p Proc) record() *procRecord { return &p.binary.index.procs[p.id] }

// Entry returns the address at which it is called. A cold part may lie below it.
func (p Proc) Entry() uint64 { return p.record().entry }

// Ranges returns the bytes that it owns, by address. The caller must not change them.
func (p Proc) Ranges() []inline.Range { return p.binary.index.rangesOf(p.id) }

// Size returns the number of bytes that it owns.
func (p Proc) Size() (size uint64) {
	for _, r := range p.Ranges() {
		size += r.Len()
	}
	return size
}

// IsStub reports whether it is a PLT or linker stub that only leads to another procedure.
func (p Proc) IsStub() bool { return p.record().stub }

func (p Proc) symbols() []symtab.Symbol {
	if p.record().symbol == noSymbol {
		return nil
	}
	return p.binary.symbols.Symbols(p.record().symbol)
}

// mappedLink points into the file. For a stub it names the target.
func (p Proc) mappedLink() string {
	if symbols := p.symbols(); len(symbols) > 0 {
		return symbols[0].Name
	}
	return p.record().link
}

// detach copies a string out of the mapping. If the file has shrunk, it is empty.
func detach(mapped string) (s string) {
	unlessShrunk(func() { s = strings.Clone(mapped) })
	return s
}

// LinkName returns its name in the symbol table, or "" if it has none.
func (p Proc) LinkName() string { return p.asStub(detach(p.mappedLink())) }

func (p Proc) asStub(name string) string {
	if p.IsStub() && name != "" {
		return name + "@plt"
	}
	return name
}

// Name returns its readable name.
func (p Proc) Name() string { return p.nameFrom(detach(p.mappedLink()), names.Readable) }

func (p Proc) nameFrom(link string, readable func(string) string) string {
	switch {
	case link == "":
		return fmt.Sprintf("%s %#x [%s]", inline.UnknownProc, p.Entry(), p.binary.name)
	case p.binary.options.NoDemangle:
		return p.asStub(link)
	}
	return p.asStub(readable(link))
}

// Aliases returns the other link names at its entry, such as those of functions folded into it.
func (p Proc) Aliases() []string {
	var aliases []string
	for _, symbol := range p.symbols() {
		aliases = append(aliases, detach(symbol.Name))
	}
	link := p.LinkName()
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return alias == link })
	slices.Sort(aliases)
	return slices.Compact(aliases)
}
