// Package debuginfo reads lines and inline ranges from DWARF 2 to 5, and from
// a cubin's line table. It works on mapped bytes and never builds a type.
//
// An Info is the cheap index of a binary's units. A Unit holds one unit's
// functions and line rows; once loaded, any number of goroutines may read it.
// A Reader is one goroutine's scratch space, and turns a unit's entries into
// inline trees. Call everything under objfile.Guard.
package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// Limits on what a file may ask of us. Real programs stay far below them.
const (
	MaxNesting    = 10_000 // of debug entries
	MaxReferences = 16     // from a function's entry to its declaration
	maxScopes     = 64     // in a qualified name
)

// Config is what an Info needs besides the DWARF itself.
type Config struct {
	Code       *objfile.File   // the binary, which says which addresses are code
	Finder     *objfile.Finder // for supplementary and split files
	Strings    *inline.Strings
	NoDemangle bool
	RawPaths   bool                // leave "." and ".." in source paths
	MapPath    func(string) string // rewrites source paths; may be nil
	Jobs       int
}

// An Info is the debug information of one binary.
type Info struct {
	Config
	main    *source
	units   []header // those that can have code, by UnitID
	sources atomic.Uint32
	nameIDs []atomic.Uint64 // a cache: an offset in .debug_str, then its StringID
	pack    func() *splitPackage

	movedNoReturns func() map[string]bool
	extents        func() extents
}

// Names closer than this in .debug_str share a place in the cache, and are short enough to look up again.
const bytesPerNameID = 64

// A UnitID numbers a binary's compilation units in the order of the file.
type UnitID int32

// A source is one set of DWARF sections: a binary's, a supplementary file's or a split unit's.
type source struct {
	file         *objfile.File
	littleEndian bool
	id           uint32 // tells its offsets from other sources'

	info, abbrev, str, strOffsets, line, lineStr, addr, ranges, rnglists, aranges []byte

	infoPages, linePages releaser

	supplementary *source
	skeleton      *unit    // for a split source
	headers       []header // of all units, by offset
	shared        []sharedUnit
	sharedAbbrevs parallel.Memo[abbrevKey, *abbrevTable]
	paths         pathCache
	sharedFiles   sync.Map // to *fileTable

	locationLists parallel.Memo[string, []byte] // by section
	wholeData     parallel.Memo[struct{}, *dwarf.Data]
}

// A MissingError names a file that the debug information refers to but that was not found.
type MissingError struct{ Name string }

func (e *MissingError) Error() string { return e.Name + " is missing or from another build" }

// Open reads the unit headers of file. With an error, the Info still has
// whatever could be read.
func Open(file *objfile.File, config Config) (*Info, error) {
	d := &Info{Config: config}
	d.pack, d.extents = sync.OnceValue(d.openPackage), sync.OnceValue(d.readExtents)
	d.movedNoReturns = sync.OnceValue(d.readMovedNoReturns)
	var mainErr, supplementaryErr error
	d.main, mainErr = d.openSource(file, "")
	d.nameIDs = make([]atomic.Uint64, len(d.main.str)/bytesPerNameID+1)
	for _, h := range d.main.headers {
		if h.kind == unitCompile || h.kind == unitSkeleton {
			d.units = append(d.units, h)
		}
	}
	if file.DebugSection("info") == nil {
		d.units = lineOnlyUnits(d.main)
	}
	if !file.HasDWARF() { // stripping leaves the link to a supplementary file, which nothing then uses
		return d, mainErr
	}
	if name, supplementary := d.Finder.Supplementary(file); supplementary != nil {
		d.main.supplementary, supplementaryErr = d.openSource(supplementary, "")
	} else if name != "" && len(d.units) > 0 { // stripping leaves the link behind
		supplementaryErr = &MissingError{name}
	}
	return d, errors.Join(mainErr, supplementaryErr)
}

// NumUnits returns the number of UnitIDs.
func (d *Info) NumUnits() int { return len(d.units) }

func (d *Info) openSource(file *objfile.File, suffix string) (*source, error) {
	s, err := d.loadSections(file, suffix)
	return s, errors.Join(err, s.readHeaders())
}

func (d *Info) newSource(file *objfile.File) *source {
	return &source{paths: pathCache{ids: map[pathKey]inline.StringID{}}, file: file, id: d.sources.Add(1), littleEndian: file.Data == elf.ELFDATA2LSB}
}

// loadSections inflates side by side, the largest first. That one, which is most of the work, is also shared out.
func (d *Info) loadSections(file *objfile.File, suffix string) (*source, error) {
	s := d.newSource(file)
	type wanted struct {
		section *objfile.Section
		data    *[]byte
	}
	var sections []wanted
	for name, data := range map[string]*[]byte{
		"info": &s.info, "abbrev": &s.abbrev, "str": &s.str, "str_offsets": &s.strOffsets, "line": &s.line,
		"line_str": &s.lineStr, "addr": &s.addr, "ranges": &s.ranges, "rnglists": &s.rnglists, "aranges": &s.aranges,
	} {
		if section := file.DebugSection(name + suffix); section != nil {
			sections = append(sections, wanted{section, data})
		}
	}
	slices.SortFunc(sections, func(a, b wanted) int {
		return cmp.Or(cmp.Compare(b.section.Size, a.section.Size), a.section.Index-b.section.Index)
	})
	errs, tasks := make([]error, len(sections)), make([]func() error, len(sections))
	for i, w := range sections {
		jobs := 1
		if i == 0 {
			jobs = d.Jobs
		}
		tasks[i] = func() error {
			*w.data, errs[i] = w.section.DataOn(jobs)
			return nil
		}
	}
	return s, errors.Join(parallel.Do(d.Jobs, tasks...), errors.Join(errs...))
}

func (s *source) cursor(name string, data []byte, offset uint64) cursor.Cursor {
	c := cursor.New(name, data, s.file.ByteOrder)
	c.Seek(offset)
	return c
}

func (d *Info) isCubin() bool { return d.Code.Machine == elf.EM_CUDA }

func (h header) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("unit at %#x: %w", h.offset, err)
}
