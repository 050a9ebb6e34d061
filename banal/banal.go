// Package banal recovers source structure from an optimized binary:
// procedures, inlined calls, loop nests and statement ranges.
//
// Open settles which procedure owns each byte, and nothing more. The rest is
// done per procedure, on demand, at one of three depths: Lookup stops at inline
// chains, Analyze adds one procedure's loops, and a Plan analyses many in
// parallel. A procedure's result does not depend on which others were analysed,
// or when. A Binary is safe for concurrent use.
//
// Damage costs the unit or the function that it is in, and is counted in
// Notes; with Options.Strict it is an error instead.
package banal

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/gotable"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/binary/unwind"
)

// Options adjusts Open. The zero value is right for a binary of this machine.
type Options struct {
	DebugDirs    []string      // searched for debug files, before /usr/lib/debug
	SymFS        string        // a copy of another machine's files, which replaces "/" in that search
	Debuginfod   bool          // ask the servers of DEBUGINFOD_URLS too; nothing else uses the network
	ReplacePaths []Replacement // for source paths; the first that matches is applied
	NoDemangle   bool          // give link names wherever there are any
	RawPaths     bool          // leave "." and ".." in source paths, so that one file may have several
	NoGPUCFG     bool          // leave out the loops and calls of GPU code
	Strict       bool          // damage is an error, not a note
	Jobs         int           // goroutines for Open; below 1, the CPUs we may use, up to 16
	Trace        func(string)  // told of each debug file tried; never called concurrently
}

// A Replacement rewrites the start of a path.
type Replacement struct{ Old, New string }

// ReplacePath applies the first replacement whose Old is a whole number of path's leading elements.
// An element * of Old stands for any one.
func ReplacePath(replacements []Replacement, path string) string {
	for _, r := range replacements {
		old := strings.TrimSuffix(r.Old, "/")
		if rest, ok := cutElements(path, old); ok {
			if r.New == "" {
				return strings.TrimPrefix(rest, "/")
			}
			return filepath.Join(r.New, rest)
		}
	}
	return path
}

// cutElements removes a prefix of whole elements.
func cutElements(path, prefix string) (rest string, found bool) {
	for element := range strings.SplitAfterSeq(prefix, "/") {
		if name, _, _ := strings.Cut(path, "/"); name != "" && strings.TrimSuffix(element, "/") == "*" {
			path, element = path[len(name):], element[1:]
		}
		if path, found = strings.CutPrefix(path, element); !found {
			return "", false
		}
	}
	return path, path == "" || path[0] == '/'
}

// A Binary is an open ELF executable, shared library, relocatable file or GPU binary.
type Binary struct {
	options Options
	file    *objfile.File
	owned   *objfile.File // file, unless the caller closes that
	finder  *objfile.Finder
	name    string // the base of its real path
	strings inline.Strings

	dwarf   *debuginfo.Info
	goTable *gotable.Table // for Go code without DWARF; else nil
	symbols *symtab.Table
	unwind  *unwind.Index
	index   index
	flow    flow
	gpu     gpu

	log       log
	analyzers parallel.FreeList[analyzer]
	cache     cache
}

// Open maps a binary, finds its debug information and indexes its procedures.
// Errors start with the path.
func Open(path string, options Options) (*Binary, error) {
	file, err := objfile.Open(path)
	if err != nil {
		return nil, err
	}
	return open(file, file, filepath.Base(objfile.RealPath(path)), options)
}

// OpenBytes is Open for an image in memory, which must not change until Close.
func OpenBytes(name string, data []byte, options Options) (*Binary, error) {
	file, err := objfile.FromBytes(name, data)
	if err != nil {
		return nil, err
	}
	return open(file, file, filepath.Base(name), options)
}

// OpenObject is Open for a file that loopscope's own commands have mapped already. The caller closes it, after the Binary.
func OpenObject(file *objfile.File, options Options) (*Binary, error) {
	return open(file, nil, filepath.Base(objfile.RealPath(file.Path)), options)
}

func open(file, owned *objfile.File, name string, options Options) (*Binary, error) {
	b := &Binary{options: options, file: file, owned: owned, name: name, finder: &objfile.Finder{
		Dirs: options.DebugDirs, SymFS: options.SymFS, Debuginfod: options.Debuginfod, Trace: options.Trace,
	}}
	err := b.finder.Validate()
	if err == nil {
		err = b.wrap(objfile.Guard(b.load))
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Binary) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", b.file.Path, err)
}

// Close unmaps the files. Results stay valid, but the Binary and its Procs must not be used again.
func (b *Binary) Close() error { return errors.Join(b.finder.Close(), b.owned.Close()) }

// Path returns the path that was opened.
func (b *Binary) Path() string { return b.file.Path }

// BuildID returns the GNU build ID in hex, or "" if there is none.
func (b *Binary) BuildID() string { return b.file.BuildID }

// Machine returns the processor that the binary is for.
func (b *Binary) Machine() elf.Machine { return b.file.Machine }

// Header returns the ELF header.
func (b *Binary) Header() elf.FileHeader { return b.file.FileHeader }

// IsSharedLibrary tells a library from a program.
func (b *Binary) IsSharedLibrary() bool { return b.index.sharedLibrary }

// HasLines reports whether any procedure has debug information.
func (b *Binary) HasLines() bool { return b.index.hasLines || b.goTable != nil }

// Strings returns the table that the results of this binary refer to.
func (b *Binary) Strings() *inline.Strings { return &b.strings }

// Code returns a copy of the bytes of r, or of as many as its section has.
func (b *Binary) Code(r inline.Range) (code []byte, err error) {
	err = objfile.Guard(func() error {
		data := b.file.At(r.Start)
		code = append(code, data[:min(r.Len(), uint64(len(data)))]...)
		return nil
	})
	return code, b.wrap(err)
}

// A SourceFile is what the debug information says of one source file.
type SourceFile struct {
	MD5       []byte      // nil if it is not recorded
	Languages []uint16    // the DW_AT_language codes of the units that use it
	Starts    []LineStart // with no MD5: lines that have code, ascending, to hold the text against
}

// A LineStart is a Line that has code, and the lowest Column of that code, or 0.
type LineStart = debuginfo.LineStart

// SourceFiles describes those of the paths that the debug information names.
// It reads every unit's file table, so ask for all paths at once.
func (b *Binary) SourceFiles(paths []string) (map[string]SourceFile, error) {
	files := map[string]SourceFile{}
	return files, b.wrap(objfile.Guard(func() error {
		for path, found := range b.dwarf.SourceFiles(paths) {
			file := SourceFile{MD5: found.MD5, Starts: found.Starts}
			for _, language := range found.Languages {
				file.Languages = append(file.Languages, uint16(language))
			}
			files[path] = file
		}
		return nil
	}))
}
