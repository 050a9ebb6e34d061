// Package merge makes one profile of many, in one process or in shards.
//
// Profiles are merged in the order in which they are listed, and a shard is a
// run of neighbours in that list. So the parts that shards write merge into
// exactly the profile that one process would have made.
package merge

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile/load"
	"github.com/loopscope/loopscope/internal/profile/perf"
)

// An input is one profile to read.
type input struct {
	path string
	size int64  // known only if the user named the file
	dir  string // the measurement directory, if the user named that
}

// A listing is what the user's arguments stand for: profiles or parts, never both.
type listing struct {
	profiles []input
	parts    []string
}

func list(args []string) (listing, error) {
	var l listing
	for _, arg := range args {
		if err := l.add(arg); err != nil {
			return l, err
		}
	}
	if len(l.parts) > 0 && len(l.profiles) > 0 {
		return l, fmt.Errorf("%s is a partial result, and cannot be reported with the profile %s", l.parts[0], l.profiles[0].path)
	}
	return l, nil
}

func (l *listing) add(path string) error {
	if path == load.Stdin {
		l.profiles = append(l.profiles, input{path: path})
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileerr.Plain(err)
	case info.IsDir():
		return l.addDirectory(path)
	case info.Mode().IsRegular() && isPart(path):
		l.parts = append(l.parts, path)
	default:
		l.profiles = append(l.profiles, input{path: path, size: info.Size()})
	}
	return nil
}

// addDirectory takes a directory's .hpcrun files, or else its parts, or else
// its perf files, which can be too many for a command line.
func (l *listing) addDirectory(dir string) error {
	if measured, err := hpcrun.Profiles(dir); err == nil {
		for _, path := range measured {
			l.profiles = append(l.profiles, input{path: path, dir: dir})
		}
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fileerr.Plain(err)
	}
	named := func(match func(name string) bool) (paths []string) {
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && match(entry.Name()) && canBeFile(dir, entry) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
		return paths
	}
	parts := named(func(name string) bool { return filepath.Ext(name) == partExt })
	recorded := named(isPerfName)
	switch {
	case len(parts) > 0:
		l.parts = append(l.parts, parts...)
	case perf.IsDirectory(dir): // one recording, by perf record --threads
		l.profiles = append(l.profiles, input{path: dir})
	case len(recorded) > 0:
		slices.SortFunc(recorded, byNumber)
		for _, path := range recorded {
			l.profiles = append(l.profiles, input{path: path})
		}
	default:
		return fmt.Errorf("%s: the directory has no *%s, *%s or perf *.data file", dir, hpcrun.ProfileExt, partExt)
	}
	return nil
}

// canBeFile leaves out directories, and pipes and devices, which could block. A dangling link stays, to be reported.
func canBeFile(dir string, entry os.DirEntry) bool {
	if entry.Type() != os.ModeSymlink {
		return entry.Type().IsRegular()
	}
	info, err := os.Stat(filepath.Join(dir, entry.Name()))
	return err != nil || info.Mode().IsRegular()
}

// isPerfName accepts perf.data.3, rank3.data and the like, but not the backups that perf makes.
func isPerfName(name string) bool {
	words := strings.Split(name, ".")
	return slices.Contains(words, "data") && words[len(words)-1] != "old"
}

// byNumber orders names that differ in a number: 9 comes before 10.
func byNumber(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }
