package banal

import (
	"cmp"
	"errors"
	"sort"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/plt"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/binary/unwind"
)

// load reads the tables that say where procedures are, side by side, and builds the index.
func (b *Binary) load() error {
	if err := b.gpu.open(b); err != nil {
		return err
	}
	debug := b.file
	if b.file.DebugSection("info") == nil {
		debug = cmp.Or(b.finder.DebugFile(b.file), b.file)
	}
	var coverage [][]inline.Range
	var dwarfErr, symbolsErr error
	frames := sync.OnceValue(func() error { return b.loadUnwind(debug) })
	guarded := func(work func()) func() error {
		return func() error { return objfile.Guard(func() error { work(); return nil }) }
	}
	err := parallel.Do(b.options.Jobs,
		guarded(func() { coverage, dwarfErr = b.loadDWARF(debug) }),
		guarded(func() { _ = frames() }),
		guarded(func() { symbolsErr = b.loadSymbols(debug, frames) }),
		guarded(func() { b.index.stubs = plt.Stubs(b.file) }))
	if err != nil {
		return err
	}
	if err := b.tolerate(damagedTable, 0, errors.Join(dwarfErr, symbolsErr, frames())); err != nil {
		return err
	}
	if err := b.buildIndex(coverage); err != nil {
		return err
	}
	b.flow.open(b)
	if rejected := b.finder.Rejected(); b.options.Strict && !debug.HasDWARF() && len(rejected) > 0 {
		return errors.New("cannot use " + rejected[0])
	}
	b.noteWhatIsMissing(debug)
	return nil
}

func (b *Binary) loadDWARF(debug *objfile.File) ([][]inline.Range, error) {
	config := debuginfo.Config{Code: b.file, Finder: b.finder, Strings: &b.strings, Jobs: b.options.Jobs}
	config.NoDemangle, config.RawPaths = b.options.NoDemangle, b.options.RawPaths
	if len(b.options.ReplacePaths) > 0 {
		config.MapPath = func(path string) string { return ReplacePath(b.options.ReplacePaths, path) }
	}
	var openErr error
	b.dwarf, openErr = debuginfo.Open(debug, config)
	coverage, err := b.dwarf.Coverage()
	return coverage, errors.Join(openErr, err)
}

func (b *Binary) loadUnwind(debug *objfile.File) error {
	sections := unwind.Sections{Order: b.file.ByteOrder, AddressSize: b.file.PointerSize()}
	var ehErr, debugErr, err error
	if section := b.file.Section(".eh_frame"); section != nil {
		sections.EHFrameAddr = section.Addr
		sections.EHFrame, ehErr = section.Data()
	}
	if !b.IsGPU() { // symbols cover all GPU code, and nvcc -rdc writes this section wrongly
		sections.DebugFrame, debugErr = debug.DebugSection("frame").Data()
	}
	b.unwind, err = unwind.NewIndex(sections)
	return errors.Join(ehErr, debugErr, err)
}

func (b *Binary) loadSymbols(debug *objfile.File, awaitUnwind func() error) error {
	companion, err := debug, error(nil)
	if debug == b.file {
		var mini *objfile.File
		mini, err = b.file.MiniDebugInfo()
		companion = cmp.Or(mini, debug)
	}
	symbols, goErr := b.addGoSymbols(symtab.CodeSymbols(b.file, companion), debug)
	sectionEnd := symtab.SectionBound(b.file)
	b.symbols = symtab.New(b.gpu.adjust(symbols), func(addr uint64) uint64 {
		_ = awaitUnwind() // load reports it
		entries, end := b.unwind.Entries, sectionEnd(addr)
		next := sort.Search(len(entries), func(i int) bool { return entries[i].Start > addr })
		if next > 0 && addr < entries[next-1].End && b.file.IsCode(entries[next-1].Start) {
			return min(end, entries[next-1].End)
		}
		if next < len(entries) {
			return min(end, entries[next].Start)
		}
		return end
	})
	return errors.Join(err, goErr)
}
