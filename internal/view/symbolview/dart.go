package symbolview

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// machOBase is where a 64-bit Mach-O program is linked.
const machOBase = 1 << 32

// Dart writes the table that the Dart VM's profiler loads: a count, entries of
// offset, size and name offset, then the names. Aliases always have entries.
func Dart(w io.Writer, source Source, o Options) error {
	order := binary.LittleEndian
	entries := make([]byte, 4)
	var texts []byte
	count := 0
	for id := range symtab.EntryID(source.Table.Len()) {
		for _, symbol := range source.Table.Symbols(id) {
			size := dartSize(source, id, symbol)
			if size == 0 {
				continue
			}
			offset := symbol.Addr
			if source.MachO && offset >= machOBase {
				offset -= machOBase
			}
			if max(offset, size, uint64(len(texts))) > math.MaxUint32 {
				return fmt.Errorf("%s: %s at %#x does not fit the Dart table's 32-bit offsets", source.Path, symbol.Name, symbol.Addr)
			}
			entries = order.AppendUint32(entries, uint32(offset))
			entries = order.AppendUint32(entries, uint32(size))
			entries = order.AppendUint32(entries, uint32(len(texts)))
			texts = append(append(texts, names.BeforeArguments(o.name(symbol.Name))...), 0)
			count++
		}
	}
	if count == 0 {
		return fmt.Errorf("%s: no symbols with a size", source.Path)
	}
	order.PutUint32(entries, uint32(count))
	_, err := w.Write(append(entries, texts...))
	return err
}

// dartSize is the stated size or, in a format that states none, the bytes owned.
func dartSize(source Source, id symtab.EntryID, symbol symtab.Symbol) uint64 {
	if entry := source.Table.Entry(id); !source.Sized && entry.End != symtab.OpenEnd {
		return entry.End - entry.Start
	}
	return symbol.Size
}
