package symtab

import (
	"io"
	"slices"
)

// Kallsyms holds the symbols of a running kernel and its modules, by run-time address.
type Kallsyms struct{ listing *Listing }

// ReadKallsyms reads a copy of /proc/kallsyms, in any order. Errors call it name.
func ReadKallsyms(name string, r io.Reader) (*Kallsyms, error) {
	content, err := readAll(name, r)
	if err != nil {
		return nil, err
	}
	l := &Listing{Path: name, isKernel: true}
	if err := l.readRows(name, content); err != nil {
		return nil, err
	}
	if _, err := l.finish(name); err != nil {
		return nil, err
	}
	return &Kallsyms{l}, nil
}

// Lookup returns the function at addr, with the size that it owns, and its
// module, which is "" for the kernel proper.
func (k *Kallsyms) Lookup(addr uint64) (symbol Symbol, module string, ok bool) {
	table := k.listing.table
	id, ok := table.Lookup(addr)
	if !ok {
		return Symbol{}, "", false
	}
	symbol = table.Symbols(id)[0]
	symbol.Size = table.Entry(id).End - symbol.Addr
	return symbol, k.listing.Origin(symbol), true
}

// Address returns the address of a text symbol of the kernel proper, such as _text.
func (k *Kallsyms) Address(name string) (uint64, bool) {
	for _, symbol := range k.listing.code {
		if symbol.Name == name && symbol.Index == 0 {
			return symbol.Addr, true
		}
	}
	return 0, false
}

// ModuleStart returns the lowest address of a module's code.
func (k *Kallsyms) ModuleStart(module string) (start uint64, ok bool) {
	index := int32(slices.Index(k.listing.origins, module) + 1)
	for _, symbol := range k.listing.code {
		if index > 0 && symbol.Index == index && (!ok || symbol.Addr < start) {
			start, ok = symbol.Addr, true
		}
	}
	return start, ok
}

// stopAfterModules bounds the last function of each module, which would otherwise
// take the gap up to the next one. It keeps the rest of its page and one more.
func (l *Listing) stopAfterModules() {
	order := byAddress(l.code)
	for i, key := range order {
		end := pageStart(key.addr) + 2*pageSize
		if i+1 < len(order) && (order[i+1].addr <= end || l.code[order[i+1].index].Index == l.code[key.index].Index) {
			continue
		}
		if end > key.addr {
			l.stops = append(l.stops, end)
		}
	}
	slices.Sort(l.stops)
}
