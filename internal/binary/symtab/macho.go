package symtab

import (
	"cmp"
	"debug/macho"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/base/input"
)

// From <mach-o/loader.h> and <mach-o/nlist.h>.
const (
	wideFatMagic       = "\xca\xfe\xba\xbf" // of a fat file with 64-bit offsets
	loadSymbols        = 0x2
	loadUUID           = 0x1b
	loadFunctionStarts = 0x26
	sectionHoldsCode   = 0x80000400 // only, or some, instructions
	symbolIsStab       = 0xe0
	symbolTypeMask     = 0x0e
	symbolInSection    = 0x0e
	symbolIsWeak       = 0x80
	subtypeMask        = 0x00ffffff
)

func isMachO(head string) bool {
	for _, magic := range [...]string{"\xca\xfe\xba\xbe", wideFatMagic, "\xfe\xed\xfa\xce", "\xfe\xed\xfa\xcf", "\xce\xfa\xed\xfe", "\xcf\xfa\xed\xfe"} {
		if strings.HasPrefix(head, magic) {
			return true
		}
	}
	return false
}

// insideBundle returns the file in a dSYM directory, and any other path as it is.
func insideBundle(path string) string {
	dir := filepath.Join(path, "Contents", "Resources", "DWARF")
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 1 {
		return filepath.Join(dir, entries[0].Name())
	}
	return path
}

// A machOSlice is the program for one processor.
type machOSlice struct {
	*macho.File
	content io.ReaderAt
}

func (l *Listing) readMachO(file io.ReaderAt, path, choice string) error {
	slice, err := chooseSlice(file, choice)
	if err != nil {
		return err
	}
	l.machO, l.BuildID = true, slice.uuid()
	l.layout.setBase(0)
	if text := slice.Segment("__TEXT"); text != nil {
		l.layout.setBase(text.Addr)
	}
	for _, s := range slice.Sections {
		if s.Size > 0 && s.Seg != "__DWARF" {
			l.layout.sections = append(l.layout.sections, Section{Name: s.Name, Addr: s.Addr, Size: s.Size, Code: s.Flags&sectionHoldsCode != 0})
		}
	}
	l.stops = append(l.stops, slice.functionStarts(l.layout.base)...)
	if !l.addBundleSymbols(path+".dSYM", l.BuildID) {
		l.addMachOSymbols(slice)
	}
	return nil
}

// addBundleSymbols takes the symbols from the dSYM beside a binary, which has
// those that were stripped, if it is of the same build.
func (l *Listing) addBundleSymbols(bundle, uuid string) bool {
	file, err := input.Open(insideBundle(bundle))
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	slice, err := chooseSlice(file, uuid)
	if err != nil || uuid == "" || slice.Symtab == nil {
		return false
	}
	l.addMachOSymbols(slice)
	return true
}

func (l *Listing) addMachOSymbols(slice machOSlice) {
	if slice.Symtab == nil {
		return
	}
	slice.restoreNames()
	for _, sym := range slice.Symtab.Syms {
		symbol := Symbol{Addr: sym.Value, Name: sym.Name}
		section := int(sym.Sect) - 1
		if sym.Type&symbolIsStab != 0 || sym.Type&symbolTypeMask != symbolInSection ||
			section < 0 || section >= len(slice.Sections) || strings.HasPrefix(sym.Name, "ltmp") || l.takeLandmark(symbol) {
			continue
		}
		if sym.Desc&symbolIsWeak != 0 {
			symbol.Kind = Weak
		}
		if slice.Sections[section].Flags&sectionHoldsCode != 0 {
			l.code = append(l.code, symbol)
		} else {
			l.addData(symbol)
		}
	}
}

// chooseSlice picks by architecture or UUID. It never guesses among several.
func chooseSlice(file io.ReaderAt, choice string) (machOSlice, error) {
	all, err := machOSlices(file)
	if err != nil {
		return machOSlice{}, fmt.Errorf("damaged Mach-O file: %w", err)
	}
	var offered []string
	for _, slice := range all {
		if choice == "" && len(all) == 1 || strings.EqualFold(choice, slice.architecture()) ||
			choice != "" && strings.EqualFold(strings.ReplaceAll(choice, "-", ""), slice.uuid()) {
			return slice, nil
		}
		offered = append(offered, slice.architecture())
	}
	if choice == "" {
		return machOSlice{}, fmt.Errorf("a fat file with %s: choose one with --arch", strings.Join(offered, ", "))
	}
	return machOSlice{}, fmt.Errorf("has no slice %s, only %s", choice, strings.Join(offered, ", "))
}

func machOSlices(file io.ReaderAt) ([]machOSlice, error) {
	if head := readAt(file, 0, pageSize); strings.HasPrefix(string(head), wideFatMagic) {
		return wideFatSlices(file, head)
	}
	fat, err := macho.NewFatFile(file)
	if errors.Is(err, macho.ErrNotFat) {
		thin, err := macho.NewFile(file)
		return []machOSlice{{thin, file}}, err
	} else if err != nil {
		return nil, err
	}
	var all []machOSlice
	for _, arch := range fat.Arches {
		all = append(all, machOSlice{arch.File, io.NewSectionReader(file, int64(arch.Offset), int64(arch.Size))})
	}
	return all, nil
}

// wideFatSlices reads the header that debug/macho does not know.
func wideFatSlices(file io.ReaderAt, head []byte) (all []machOSlice, err error) {
	c := cursor.New("fat header", head, binary.BigEndian)
	c.Skip(uint64(len(wideFatMagic)))
	for count := c.U32(); count > 0 && err == nil; count-- {
		_, offset, size, _ := c.U64(), c.U64(), c.U64(), c.U64() // the processor comes first, the alignment last
		slice := machOSlice{content: io.NewSectionReader(file, int64(offset), int64(size))}
		slice.File, err = macho.NewFile(slice.content)
		all, err = append(all, slice), cmp.Or(c.Err(), err)
	}
	return all, err
}

// readAt returns as much as the file has: what was read is still right.
func readAt(file io.ReaderAt, offset, size int64) []byte {
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, size))
	return data
}

// restoreNames gives back the underscore that debug/macho takes from a name with a dot, such as _f.cold.1.
func (s machOSlice) restoreNames() {
	entrySize := 12
	if s.Magic == macho.Magic64 {
		entrySize = 16
	}
	c := cursor.New("symbol table", s.command(loadSymbols), s.ByteOrder)
	entries := readAt(s.content, int64(c.U32()), int64(c.U32())*int64(entrySize))
	names := readAt(s.content, int64(c.U32()), int64(c.U32()))
	for i := range min(len(s.Symtab.Syms), len(entries)/entrySize) {
		s.Symtab.Syms[i].Name, _ = cursor.StringAt(names, uint64(s.ByteOrder.Uint32(entries[i*entrySize:])))
	}
}

// architecture returns the name that Apple's tools use.
func (s machOSlice) architecture() string {
	switch subtype := s.SubCpu & subtypeMask; {
	case s.Cpu == macho.CpuAmd64 && subtype == 8:
		return "x86_64h"
	case s.Cpu == macho.CpuAmd64:
		return "x86_64"
	case s.Cpu == macho.CpuArm64 && subtype == 2:
		return "arm64e"
	case s.Cpu == macho.Cpu386:
		return "i386"
	}
	return strings.ToLower(strings.TrimPrefix(s.Cpu.String(), "Cpu"))
}

// command returns what follows the header of a load command.
func (s machOSlice) command(kind uint32) []byte {
	const header = 8
	for _, load := range s.Loads {
		if raw := load.Raw(); len(raw) >= header && s.ByteOrder.Uint32(raw) == kind {
			return raw[header:]
		}
	}
	return nil
}

func (s machOSlice) uuid() string { return hex.EncodeToString(s.command(loadUUID)) }

// functionStarts lists every function, also those whose symbols were stripped.
func (s machOSlice) functionStarts(base uint64) (starts []uint64) {
	command := s.command(loadFunctionStarts)
	if len(command) < 8 {
		return nil
	}
	offset, size := s.ByteOrder.Uint32(command), s.ByteOrder.Uint32(command[4:])
	c := cursor.New("function starts", readAt(s.content, int64(offset), int64(size)), s.ByteOrder)
	for step := c.ULEB(); step != 0 && c.Err() == nil; step = c.ULEB() {
		base += step
		if s.Cpu == macho.CpuArm {
			starts = append(starts, base&^1) // the bit marks Thumb code
		} else {
			starts = append(starts, base)
		}
	}
	return starts
}
