package prof

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
)

// DefaultName returns where hpcprof puts the database of some arguments.
func DefaultName(profiles []string) string {
	if len(profiles) != 1 || profiles[0] == "-" {
		return "hpctoolkit-database"
	}
	input := filepath.Clean(profiles[0])
	if base := filepath.Base(input); base == "." || base == ".." {
		input, _ = filepath.Abs(input) // without a current directory nothing can be read
	}
	dir, name := filepath.Split(input)
	if parts := regexp.MustCompile(`^(hpctoolkit(?:-.*)?)-measurements(-\d*)?$`).FindStringSubmatch(name); parts != nil {
		return dir + parts[1] + "-database" + parts[2]
	}
	return dir + name + "-database"
}

// A Destination is where a database will be.
type Destination struct {
	Path     string
	replaces bool
}

// Choose returns the path itself if it is free, or with force if it is a database.
// Without force, a path that is taken gets a random ending, as in hpcprof.
func Choose(path string, force bool) (Destination, error) {
	path = filepath.Clean(path)
	names, err := contentOf(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(names) == 0:
		return Destination{Path: path}, nil
	case !force:
		if base := filepath.Base(path); base == "." || base == ".." {
			return Destination{}, fmt.Errorf("%s: the directory is not empty", path)
		}
		if _, err := os.Lstat(path); err != nil {
			return Destination{}, fileerr.Plain(err)
		}
		return Choose(fmt.Sprintf("%s-%08x", path, rand.Uint32()), false)
	case err != nil || !IsDatabase(path):
		return Destination{}, fmt.Errorf("%s is not a database, and --force replaces nothing else", path)
	}
	own := []string{database.MetaFile, database.ProfileFile, database.ContextFile, database.TraceFile, database.MetricsDir, database.SourceDir, "FORMATS.md", ".DS_Store"}
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(own, name) }); i >= 0 {
		return Destination{}, fmt.Errorf("%s is no part of a database, and --force replaces nothing else; move it away first", filepath.Join(path, names[i]))
	}
	return Destination{Path: path, replaces: true}, nil
}

// contentOf names a directory's entries, less the temporary ones of a run that was killed.
func contentOf(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if _, isTemporary := output.TargetOf(entry.Name()); !isTemporary {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// IsDatabase reports whether a directory holds a meta.db.
func IsDatabase(dir string) bool {
	path := filepath.Join(dir, database.MetaFile)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 16))
	return database.IsMeta(head)
}

// named puts the database's path in the place of a temporary file's.
func (d Destination) named(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && !strings.Contains(err.Error(), "temporary file") {
		return fmt.Errorf("%s: cannot write %s: %w", d.Path, filepath.Base(failed.Path), failed.Err)
	}
	return err
}
