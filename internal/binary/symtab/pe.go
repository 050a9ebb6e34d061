package symtab

import (
	"debug/pe"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A peImage reads a PE file by relative virtual address.
type peImage struct {
	*pe.File
	base        uint64
	directories [16]pe.DataDirectory
	content     map[*pe.Section][]byte
}

// readPE takes the COFF symbols that MinGW leaves, and the exports. What
// Microsoft's linker knows of other functions is in its map.
func (l *Listing) readPE(r io.ReaderAt) error {
	file, err := pe.NewFile(r)
	if err != nil {
		return fmt.Errorf("damaged PE file: %w", err)
	}
	image := peImage{File: file, content: map[*pe.Section][]byte{}}
	switch header := file.OptionalHeader.(type) {
	case *pe.OptionalHeader32:
		image.base, image.directories = uint64(header.ImageBase), header.DataDirectory
	case *pe.OptionalHeader64:
		image.base, image.directories = header.ImageBase, header.DataDirectory
	}
	l.layout.setBase(image.base)
	for _, s := range file.Sections {
		l.layout.sections = append(l.layout.sections, Section{
			Name: s.Name, Addr: image.base + uint64(s.VirtualAddress), Size: uint64(s.VirtualSize), Code: isPECode(s),
		})
	}
	l.addCOFFSymbols(image)
	l.code = appendMissing(l.code, image.exports())
	l.stops = append(l.stops, image.functionEdges()...)
	return nil
}

func isPECode(s *pe.Section) bool {
	return s.Characteristics&(pe.IMAGE_SCN_CNT_CODE|pe.IMAGE_SCN_MEM_EXECUTE) != 0
}

func (l *Listing) addCOFFSymbols(image peImage) {
	const typeFunction = 0x20
	for _, sym := range image.Symbols {
		index := int(sym.SectionNumber) - 1
		if index < 0 || index >= len(image.Sections) || strings.HasPrefix(sym.Name, ".") {
			continue
		}
		section := image.Sections[index]
		symbol := Symbol{Addr: image.base + uint64(section.VirtualAddress) + uint64(sym.Value), Name: sym.Name}
		if sym.Type != typeFunction {
			symbol.Kind = Label
		}
		if isPECode(section) {
			l.code = append(l.code, symbol)
		} else {
			l.addData(symbol)
		}
	}
}

// at returns the bytes from rva to the end of its section.
func (p peImage) at(rva uint32) []byte {
	for _, s := range p.Sections {
		if rva < s.VirtualAddress || rva-s.VirtualAddress >= s.Size {
			continue
		}
		data, ok := p.content[s]
		if !ok {
			data, _ = s.Data() // what a cut file lacks is absent
			p.content[s] = data
		}
		return data[min(len(data), int(rva-s.VirtualAddress)):]
	}
	return nil
}

func (p peImage) exports() (symbols []Symbol) {
	const headerSize = 40
	order := binary.LittleEndian
	directory := p.directories[pe.IMAGE_DIRECTORY_ENTRY_EXPORT]
	header := p.at(directory.VirtualAddress)
	if directory.Size == 0 || len(header) < headerSize {
		return nil
	}
	addresses, names, ordinals := p.at(order.Uint32(header[28:])), p.at(order.Uint32(header[32:])), p.at(order.Uint32(header[36:]))
	for i := range min(int(order.Uint32(header[24:])), len(names)/4, len(ordinals)/2) {
		slot := 4 * int(order.Uint16(ordinals[2*i:]))
		name, ok := cursor.StringAt(p.at(order.Uint32(names[4*i:])), 0)
		if !ok || slot+4 > len(addresses) {
			continue
		}
		if rva := order.Uint32(addresses[slot:]); rva-directory.VirtualAddress >= directory.Size { // else it forwards to another file
			symbols = append(symbols, Symbol{Addr: p.base + uint64(rva), Name: name})
		}
	}
	return symbols
}

// functionEdges lists where the exception table says that functions start and end.
func (p peImage) functionEdges() (edges []uint64) {
	const chained = 4 << 3 // in the first byte of x64 unwind information: it goes on with the function before
	order := binary.LittleEndian
	directory := p.directories[pe.IMAGE_DIRECTORY_ENTRY_EXCEPTION]
	table := p.at(directory.VirtualAddress)
	table = table[:min(len(table), int(directory.Size))]
	for ; p.Machine == pe.IMAGE_FILE_MACHINE_ARM64 && len(table) >= 8; table = table[8:] {
		edges = append(edges, p.base+uint64(order.Uint32(table)))
	}
	for ; p.Machine == pe.IMAGE_FILE_MACHINE_AMD64 && len(table) >= 12; table = table[12:] {
		start, end := p.base+uint64(order.Uint32(table)), p.base+uint64(order.Uint32(table[4:]))
		unwind := p.at(order.Uint32(table[8:]))
		if last := len(edges) - 1; len(unwind) > 0 && unwind[0]&chained != 0 && last >= 0 && edges[last] == start {
			edges[last] = end
		} else {
			edges = append(edges, start, end)
		}
	}
	return edges
}
