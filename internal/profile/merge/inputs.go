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
	"syscall"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile/load"
	"github.com/loopscope/loopscope/internal/profile/perf"
)

// A recording is one profile to read.
type recording struct {
	path   string
	slices []string // the files of perf record --switch-output, oldest first; path is the first
	dir    string   // the measurement directory, if the user named that
	rank   int32    // for a profile that states none
}

func (r recording) files() []string {
	if r.slices != nil {
		return r.slices
	}
	return []string{r.path}
}

// name is the path without a slice's timestamp.
func (r recording) name() string {
	stem, _ := cutTimestamp(r.path)
	return stem
}

// A listing is what the user's arguments stand for: profiles or parts, never both.
type listing struct {
	profiles []recording
	parts    []string

	seen map[fileKey]bool
	dirs map[string]fileKey
}

// A fileKey is a file, or with a name an entry of that directory. Entries go by
// name because a directory can have too many to ask the system about each.
type fileKey struct {
	device, inode uint64
	name          string
}

func keyOf(info os.FileInfo) fileKey {
	stat := info.Sys().(*syscall.Stat_t)
	return fileKey{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // Dev is narrower on macOS
}

// isNew reports whether a file comes up for the first time, and remembers it.
func (l *listing) isNew(key fileKey) bool {
	defer func() { l.seen[key] = true }()
	return !l.seen[key]
}

func (l *listing) isNewEntry(path string) bool {
	dir, name := filepath.Split(filepath.Clean(path))
	key, known := l.dirs[dir]
	if !known {
		info, err := os.Stat(dir + ".")
		if err != nil {
			return true
		}
		key = keyOf(info)
		l.dirs[dir] = key
	}
	key.name = name
	return l.isNew(key)
}

// isLinkToListed remembers the file that a link leads to, which a directory may list as well.
func (l *listing) isLinkToListed(path string) bool {
	if _, err := os.Readlink(path); err != nil {
		return false
	}
	target, err := filepath.EvalSymlinks(path)
	return err == nil && !l.isNewEntry(target)
}

// list takes each profile once, however often and by whatever path it is named.
func (c Collector) list(args []string) (listing, error) {
	l := listing{seen: map[fileKey]bool{}, dirs: map[string]fileKey{}}
	for _, arg := range args {
		if err := l.add(arg); err != nil {
			return l, err
		}
	}
	if len(l.parts) > 0 && len(l.profiles) > 0 {
		return l, fmt.Errorf("%s is a partial result, and cannot be reported with the profile %s", l.parts[0], l.profiles[0].path)
	}
	if slices.ContainsFunc(l.profiles, func(r recording) bool { return r.dir == "" }) {
		l.profiles = joinSlices(l.profiles)
		numberRanks(l.profiles)
	}
	if c.SeveralRuns {
		return l, nil
	}
	return l, refuseRepeatedRanks(l.profiles)
}

// refuseRepeatedRanks finds measurement directories of different runs, by a rank that is in two of them.
func refuseRepeatedRanks(inputs []recording) error {
	dirOf := map[int]string{}
	for _, in := range inputs {
		rank, ok := hpcrun.RankInName(in.path)
		if !ok {
			continue
		}
		switch dir := filepath.Dir(in.path); {
		case dirOf[rank] == "":
			dirOf[rank] = dir
		case dirOf[rank] != dir && !sameFile(dirOf[rank], dir):
			return fmt.Errorf("%s and %s both have rank %d, %s", dirOf[rank], dir, rank, notOneRun)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func (l *listing) add(path string) error {
	if path == load.Stdin {
		if l.isNew(fileKey{name: path}) {
			l.profiles = append(l.profiles, recording{path: path})
		}
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return fileerr.Plain(err)
	case !l.isNew(keyOf(info)):
	case info.IsDir():
		return l.addDirectory(path)
	case l.isLinkToListed(path):
	case info.Mode().IsRegular() && isPart(path):
		l.addParts(path)
	default:
		l.addProfiles("", path)
	}
	return nil
}

func (l *listing) addProfiles(measurements string, paths ...string) {
	for _, path := range paths {
		if l.isNewEntry(path) {
			l.profiles = append(l.profiles, recording{path: path, dir: measurements})
		}
	}
}

func (l *listing) addParts(paths ...string) {
	for _, path := range paths {
		if l.isNewEntry(path) {
			l.parts = append(l.parts, path)
		}
	}
}

// addDirectory takes a directory's .hpcrun files, or else its parts, or else
// its perf files, which can be too many for a command line.
func (l *listing) addDirectory(dir string) error {
	if measured, err := hpcrun.Profiles(dir); err == nil {
		l.addProfiles(dir, measured...)
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fileerr.Plain(err)
	}
	named := func(match func(name string) bool) (paths []string) {
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") && match(entry.Name()) &&
				(canBeFile(dir, entry) || entry.IsDir() && perf.IsDirectory(filepath.Join(dir, entry.Name()))) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
		return paths
	}
	parts := named(func(name string) bool { return filepath.Ext(name) == partExt })
	recorded := named(isPerfName)
	switch {
	case len(parts) > 0:
		l.addParts(parts...)
	case perf.IsDirectory(dir): // one recording, by perf record --threads
		l.addProfiles("", dir)
	case len(recorded) > 0:
		slices.SortFunc(recorded, byNumber)
		l.addProfiles("", recorded...)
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
