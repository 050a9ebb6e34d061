// Package objfile maps ELF files and gives their sections, symbols and
// relocations, and finds the debug files that belong to them.
//
// Every section that is loaded has a distinct address, also in relocatable
// files and cubins. Slices and strings point into the mapping: they are valid
// until Close, and must be read under Guard. A File is safe for concurrent use.
package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"sync"
)

// ErrNotELF is the cause for a file of any other kind.
var ErrNotELF = errors.New("not an ELF file")

var errTruncated = errors.New("truncated ELF file")

// A File is an open ELF file.
type File struct {
	elf.FileHeader
	Path     string
	Flags    uint32 // e_flags
	BuildID  string // in hex; empty if there is none
	Sections []*Section
	Segments []elf.ProgHeader

	mapping         *Mapping
	loaded          []*Section // those that occupy memory, by address
	code            []*Section // the executable ones among them
	symbolTable     *Section
	extendedIndices *Section // of symbols, when there are over 65,279 sections
	externs         uint64   // where the undefined symbols of a relocatable file are put
	sectionless     bool     // the sections are made up from the segments

	symbolicRelocs, relativeRelocs func() []Reloc
}

// Open maps the ELF file at path.
func Open(path string) (*File, error) {
	mapping, err := Map(path)
	if err != nil {
		return nil, err
	}
	file, err := newFile(path, mapping)
	if err != nil {
		return nil, errors.Join(err, mapping.Close())
	}
	return file, nil
}

// FromBytes reads an ELF image that is in memory, such as the vDSO. Errors call it name.
func FromBytes(name string, data []byte) (*File, error) {
	return newFile(name, &Mapping{Data: data})
}

func newFile(path string, mapping *Mapping) (*File, error) {
	f := &File{Path: path, mapping: mapping}
	f.symbolicRelocs = sync.OnceValue(func() []Reloc { return f.readDynamicRelocs(false) })
	f.relativeRelocs = sync.OnceValue(func() []Reloc { return f.readDynamicRelocs(true) })
	if err := Guard(f.readHeaders); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) readHeaders() error {
	data := f.mapping.Data
	if len(data) == 0 {
		return errors.New("empty file")
	}
	if !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return notELF(data)
	}
	parsed, err := elf.NewFile(versionBlind{bytes.NewReader(data)})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	} else if err != nil {
		return fmt.Errorf("damaged ELF headers: %w", err)
	}
	f.FileHeader = parsed.FileHeader
	f.Flags = f.ByteOrder.Uint32(data[24+3*f.PointerSize():])
	for _, segment := range parsed.Progs {
		f.Segments = append(f.Segments, segment.ProgHeader)
	}
	if err := f.adoptSections(parsed.Sections); err != nil {
		return err
	}
	if f.Relocatable() {
		if f.SectionOfType(compactRelocs) != nil {
			return errors.New("its relocations are in LLVM's compact form (CREL), which is not supported; link the file first")
		}
		f.placeSections()
	}
	f.indexSections()
	f.symbolTable, f.extendedIndices = f.SectionOfType(elf.SHT_SYMTAB), f.SectionOfType(elf.SHT_SYMTAB_SHNDX)
	f.BuildID = f.readBuildID()
	return nil
}

// versionBlind shows debug/elf the only e_version that it accepts: a cubin keeps its toolkit's version there.
type versionBlind struct{ io.ReaderAt }

func (r versionBlind) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.ReaderAt.ReadAt(p, offset)
	if offset == 0 && n >= 24 && binary.LittleEndian.Uint16(p[18:]) == uint16(elf.EM_CUDA) {
		binary.LittleEndian.PutUint32(p[20:], uint32(elf.EV_CURRENT))
	}
	return n, err
}

func (f *File) adoptSections(sections []*elf.Section) error {
	f.sectionless = len(sections) == 0
	headers := make([]elf.SectionHeader, len(sections))
	for i, section := range sections {
		headers[i] = section.SectionHeader
	}
	if f.sectionless {
		headers = f.sectionsFromSegments()
	}
	size := uint64(len(f.mapping.Data))
	for i, header := range headers {
		section := &Section{SectionHeader: header, Index: i, file: f}
		if section.InFile() && (header.Offset > size || header.FileSize > size-header.Offset) {
			return fmt.Errorf("%w: section %s lies past its end", errTruncated, header.Name)
		}
		f.Sections = append(f.Sections, section)
	}
	return nil
}

func (f *File) indexSections() {
	for _, s := range f.Sections {
		threadLocalTemplate := s.Flags&elf.SHF_TLS != 0 && !s.InFile()
		if s.Flags&elf.SHF_ALLOC != 0 && s.End() > s.Addr && !threadLocalTemplate {
			f.loaded = append(f.loaded, s)
		}
	}
	slices.SortStableFunc(f.loaded, func(a, b *Section) int { return cmp.Compare(a.Addr, b.Addr) })
	for _, s := range f.loaded {
		if s.IsCode() && (len(f.code) == 0 || f.code[len(f.code)-1].End() <= s.Addr) {
			f.code = append(f.code, s)
		}
	}
}

// Close unmaps the file. It does nothing to a nil or closed File.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	errs := []error{f.mapping.Close()}
	for _, section := range f.Sections {
		errs = append(errs, section.inflated.Close())
	}
	return errors.Join(errs...)
}

// Bytes returns the whole file.
func (f *File) Bytes() []byte { return f.mapping.Data }

// Release lets the system take back the pages of data, a part of the file that
// will not be read again soon. Mapped pages count as the process's memory.
func (f *File) Release(data []byte) { f.mapping.Release(data) }

// ReleaseCode is Release for all executable sections.
func (f *File) ReleaseCode() {
	for _, section := range f.code {
		f.Release(section.stored())
	}
}

// CheckUnchanged reports whether the file was written to since it was opened,
// which makes everything read from it suspect.
func (f *File) CheckUnchanged() error { return f.mapping.CheckUnchanged() }

// PointerSize returns 4 or 8.
func (f *File) PointerSize() int {
	if f.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// Order returns the byte order.
func (f *File) Order() binary.ByteOrder { return f.ByteOrder }

// Section returns the first section with this name, or nil.
func (f *File) Section(name string) *Section {
	return f.findSection(func(s *Section) bool { return s.Name == name })
}

// SectionOfType returns the first section of this type, or nil.
func (f *File) SectionOfType(kind elf.SectionType) *Section {
	return f.findSection(func(s *Section) bool { return s.Type == kind })
}

func (f *File) findSection(match func(*Section) bool) *Section {
	if i := slices.IndexFunc(f.Sections, match); i >= 0 {
		return f.Sections[i]
	}
	return nil
}

func (f *File) sectionByIndex(index uint32) *Section {
	if index == 0 || uint64(index) >= uint64(len(f.Sections)) {
		return nil
	}
	return f.Sections[index]
}

// CodeSections returns the executable sections, disjoint and by address.
func (f *File) CodeSections() []*Section { return f.code }

// SectionAt returns the loaded section that holds addr, or nil.
func (f *File) SectionAt(addr uint64) *Section { return sectionAt(f.loaded, addr) }

// CodeSectionAt returns the executable section that holds addr, or nil.
func (f *File) CodeSectionAt(addr uint64) *Section { return sectionAt(f.code, addr) }

// IsCode reports whether addr lies in an executable section.
func (f *File) IsCode(addr uint64) bool { return f.CodeSectionAt(addr) != nil }

func sectionAt(sections []*Section, addr uint64) *Section {
	i := sort.Search(len(sections), func(i int) bool { return sections[i].Addr > addr }) - 1
	if i < 0 || addr >= sections[i].End() {
		return nil
	}
	return sections[i]
}

// At returns the bytes from addr to the end of its section, or nil if the file has none there.
func (f *File) At(addr uint64) []byte {
	section := f.SectionAt(addr)
	if section == nil {
		return nil
	}
	data, err := section.Data()
	if err != nil || addr-section.Addr >= uint64(len(data)) {
		return nil
	}
	return data[addr-section.Addr:]
}

// AddrOfOffset turns a file offset into a link-time address through the
// segments. Executable ones go first, since two segments can share a page.
func (f *File) AddrOfOffset(offset uint64) (uint64, bool) {
	for _, want := range []elf.ProgFlag{elf.PF_X, 0} {
		for _, s := range f.Segments {
			if s.Type == elf.PT_LOAD && s.Flags&want == want && offset-s.Off < s.Filesz {
				return s.Vaddr + offset - s.Off, true
			}
		}
	}
	// The segment that some versions of perf inject --jit write misses the code.
	for _, s := range f.CodeSections() {
		if s.InFile() && offset-s.Offset < s.Size {
			return s.Addr + offset - s.Offset, true
		}
	}
	return 0, false
}

// IsSharedLibrary tells a library from a program, which may be ET_DYN too.
func (f *File) IsSharedLibrary() bool {
	if f.Type != elf.ET_DYN {
		return false
	}
	if flags, _ := f.Dynamic(elf.DT_FLAGS_1); elf.DynFlag1(flags)&elf.DF_1_PIE != 0 {
		return false
	}
	// libc.so.6 can be run, so an interpreter alone does not make a program.
	_, named := f.Dynamic(elf.DT_SONAME)
	return named || !slices.ContainsFunc(f.Segments, func(s elf.ProgHeader) bool { return s.Type == elf.PT_INTERP })
}
