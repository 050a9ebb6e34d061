package structs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
)

// What hpcstruct leaves beside the structure files.
const (
	moduleList  = "all.lm"
	jobList     = "Makefile"
	warningsExt = ".warnings"
)

var linkDirs = [...]string{"cpubins", "gpubins-used"}

// Clean removes what loopscope or hpcstruct made in a measurement directory.
// It returns the number of files removed, and the paths of those that it
// found among them and left.
func Clean(ctx context.Context, dir string, o Options) (removed int, left []string, err error) {
	modules, _, err := surveyProfiles(ctx, dir, false, o)
	if err != nil {
		return 0, nil, err
	}
	c := cleaner{modules: modules}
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
	modules []*module
	removed int
	left    []string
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
		if path := filepath.Join(dir, entry.Name()); isMade(path, entry.Type()) {
			c.remove(path)
		} else {
			c.left = append(c.left, path)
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
