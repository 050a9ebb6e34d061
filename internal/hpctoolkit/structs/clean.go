package structs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	measured "github.com/loopscope/loopscope/internal/profile/hpcrun"
)

// What hpcstruct leaves beside the structure files.
const (
	moduleList  = "all.lm"
	jobList     = "Makefile"
	warningsExt = ".warnings"
)

var linkDirs = [...]string{"cpubins", "gpubins-used"}

// A LeftFile is one that Clean found among those that it removes.
type LeftFile struct{ Path, Reason string }

// Clean removes what loopscope or hpcstruct made in a measurement directory and
// could make again, or with Options.Force all that they made.
func Clean(ctx context.Context, dir string, o Options) (removed int, left []LeftFile, err error) {
	modules, _, err := readLoadMaps(ctx, dir, false, o)
	if err != nil {
		return 0, nil, err
	}
	c := cleaner{dir: dir, options: o, modules: modules}
	structs := filepath.Join(dir, hpcrun.StructsDir)
	if _, err := os.Stat(structs); err == nil {
		unlock, err := openStructs(dir, o)
		if err != nil {
			return 0, nil, err
		}
		defer unlock()
		c.sweep(structs, c.isMade)
	}
	for _, name := range linkDirs {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			c.sweep(filepath.Join(dir, name), func(_ string, kind fs.FileMode) bool { return kind == fs.ModeSymlink })
		}
	}
	if info, err := os.Lstat(filepath.Join(dir, moduleList)); err == nil && info.Mode().IsRegular() {
		c.remove(filepath.Join(dir, moduleList))
	}
	return c.removed, c.left, c.err
}

type cleaner struct {
	dir     string
	options Options
	modules []*module
	removed int
	left    []LeftFile
	err     error
}

func (c *cleaner) remove(path string) {
	if err := os.Remove(path); err != nil {
		c.err = errors.Join(c.err, err)
	} else {
		c.removed++
	}
}

// sweep removes the directory too, if that empties it and it is no link.
func (c *cleaner) sweep(dir string, isMade func(path string, kind fs.FileMode) bool) {
	entries, err := os.ReadDir(dir)
	c.err = errors.Join(c.err, err)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !isMade(path, entry.Type()) {
			c.left = append(c.left, LeftFile{path, "neither loopscope nor hpcstruct put it there"})
		} else if why := c.whyOnlyRecord(path); why != "" {
			c.left = append(c.left, LeftFile{path, why + ", so it cannot be made again; --force removes it"})
		} else {
			c.remove(path)
		}
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(dir) // fails for one that still holds something
	}
}

// isMade takes a structure file under any other name than a tool's for a copy that the user put aside.
func (c *cleaner) isMade(path string, kind fs.FileMode) bool {
	switch {
	case !kind.IsRegular():
		return false
	case filepath.Base(path) == jobList, filepath.Ext(path) == warningsExt:
		return true
	case filepath.Ext(path) != hpcrun.StructureExt:
		return false
	}
	e := readExisting(path)
	if e.err != nil && !e.empty {
		return false
	}
	return isNamedFor(path, e.module.Path) || slices.ContainsFunc(c.modules, func(m *module) bool { return isNamedFor(path, m.name) })
}

// whyOnlyRecord says why a structure file may be all that is left of a build, or returns "".
func (c *cleaner) whyOnlyRecord(path string) string {
	if c.options.Force || filepath.Ext(path) != hpcrun.StructureExt || filepath.Base(filepath.Dir(path)) != hpcrun.StructsDir {
		return ""
	}
	e := readExisting(path)
	if e.empty {
		return ""
	}
	name := e.module.Path
	if i := slices.IndexFunc(c.modules, func(m *module) bool { return asRead(m.name) == name }); i >= 0 {
		name = c.modules[i].name
	}
	finder := c.options.finder()
	defer finder.Close()
	var in inputs
	binary, err := finder.Object(measured.Module(c.dir, name))
	if err == nil {
		in, err = inspect(binary, c.options)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "its binary " + name + " is not found"
	case hpcrun.KindOf(name) != hpcrun.CPUBinary: // hpcrun saved it in the directory, under its hash
		return ""
	case err != nil:
		return "its binary cannot be read (" + err.Error() + ")"
	case e.module.Version != "":
		return e.whyUnique(in)
	case !e.isMatchedBy(in):
		return lostLines
	case !e.seemsToBeFor(binary.Path, c.options):
		return "its binary " + name + " has changed since"
	}
	return ""
}

// seemsToBeFor judges one of hpcstruct's files, which name no build. The binary must be
// no newer, and have none of the procedures at another address.
func (e *existing) seemsToBeFor(path string, o Options) bool {
	const copying = time.Minute // what may lie between two files that were copied together
	structure, structureErr := os.Stat(e.path)
	built, builtErr := os.Stat(path)
	if structureErr != nil || builtErr != nil || built.ModTime().After(structure.ModTime().Add(copying)) {
		return false
	}
	binary, err := banal.Open(path, o.Binary)
	if err != nil {
		return false
	}
	defer binary.Close()
	fits := false
	err = binary.VisitSymbols(func(symbols *banal.SymbolTable) error {
		starts := map[string][]uint64{}
		for id := range symtab.EntryID(symbols.Len()) {
			for _, symbol := range symbols.Symbols(id) {
				starts[symbol.Name] = append(starts[symbol.Name], symbol.Addr)
			}
		}
		found := false
		moved := e.has(func(p *inline.Proc) bool {
			addrs := starts[p.LinkName]
			found = found || slices.Contains(addrs, p.Entry)
			_, isCode := binary.ProcAt(p.Entry)
			return p.Line > 0 && (!isCode || len(addrs) > 0 && !slices.Contains(addrs, p.Entry))
		})
		fits = found && !moved
		return nil
	})
	return fits && err == nil
}
