package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

// Reasons beyond those of the profile model.
const (
	// NotMeasured is for a module with no build ID, whose samples do not fit the binary's code.
	NotMeasured profile.Reason = "binary differs"
	Unreadable  profile.Reason = "binary unreadable"
)

// A Miss says why a module has no structure.
type Miss struct {
	Reason profile.Reason
	Detail string   // a whole clause that names the file
	Tried  []string // the paths at which nothing was found
}

func (m *Miss) Error() string { return m.Detail }

// Reason returns the reason that an error of a Finder stands for.
func Reason(err error) profile.Reason {
	if miss, ok := errors.AsType[*Miss](err); ok {
		return miss.Reason
	}
	return Unreadable
}

// DefaultBuildIDDir returns the place of perf's build-ID cache, or "".
func DefaultBuildIDDir() string {
	if dir := os.Getenv("PERF_BUILDID_DIR"); dir != "" {
		return dir
	}
	if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".debug")
	}
	return ""
}

// candidates lists where a module's binary may be, best first. With no build
// ID to tell builds apart there is just one: the place that the user asked for.
func (f *Finder) candidates(m profile.Module) []string {
	if m.File != "" {
		return []string{m.File}
	}
	var paths []string
	if hasFile(m) {
		paths = append(paths, f.moved(m.Path))
	}
	if m.BuildID == "" {
		return paths
	}
	if hasFile(m) {
		paths = append(paths, f.replace(m.Path), m.Path)
	}
	for _, dir := range append([]string{f.SymFS}, f.Near...) {
		if dir != "" && hasFile(m) {
			paths = append(paths, filepath.Join(dir, filepath.Base(m.Path)))
		}
	}
	if f.SymFS != "" {
		paths = append(paths, cached(filepath.Join(f.SymFS, ".debug"), m)...)
	}
	return slices.Compact(append(paths, cached(f.BuildIDDir, m)...))
}

func hasFile(m profile.Module) bool { return m.Path != "" && !strings.HasPrefix(m.Path, "[") }

func (f *Finder) replace(path string) string {
	return banal.ReplacePath(f.ReplacePaths, path)
}

// moved applies --replace-path to a recorded path, or else --symfs.
func (f *Finder) moved(path string) string {
	if replaced := f.replace(path); replaced != path || f.SymFS == "" {
		return replaced
	}
	return filepath.Join(f.SymFS, path)
}

// cached lists a module's place in perf's cache, where an entry was once the file itself.
func cached(dir string, m profile.Module) []string {
	const prefix = 2
	if dir == "" || len(m.BuildID) <= prefix || strings.Trim(m.BuildID, "0123456789abcdef") != "" {
		return nil
	}
	entry := filepath.Join(dir, ".build-id", m.BuildID[:prefix], m.BuildID[prefix:])
	if info, err := os.Stat(entry); err == nil && info.Mode().IsRegular() {
		return []string{entry}
	}
	if m.Kind == profile.VDSO {
		return []string{filepath.Join(entry, "vdso")}
	}
	return []string{filepath.Join(entry, "elf")}
}

// locate opens the first candidate that is the recorded build.
func (f *Finder) locate(m profile.Module) (*objfile.File, error) {
	if m.Image != "" {
		return objfile.FromBytes(m.Path, []byte(m.Image))
	}
	if m.Replaced && m.BuildID == "" && m.File == "" && f.moved(m.Path) == m.Path {
		return nil, &Miss{Reason: NotMeasured, Detail: m.Path + " was replaced or removed after the recording, which has no build ID for it"}
	}
	miss := &Miss{Reason: profile.BinaryMissing, Detail: m.Path + " was not found"}
	for _, path := range f.candidates(m) {
		file, err := objfile.Open(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			miss.Tried = append(miss.Tried, path)
		case err != nil:
			if miss.Reason == profile.BinaryMissing {
				miss.Reason, miss.Detail = Unreadable, err.Error()
			}
		case m.BuildID == "" || symtab.SameBuild(m.BuildID, file.BuildID):
			return file, nil
		default:
			if miss.Reason != profile.WrongBuild {
				miss.Reason, miss.Detail = profile.WrongBuild, otherBuild(path, file.BuildID, m.BuildID)
			}
			_ = file.Close() // it was only read
		}
	}
	if miss.Reason == profile.BinaryMissing && len(miss.Tried) > 0 && miss.Tried[0] != m.Path {
		miss.Detail += " at " + miss.Tried[0]
	}
	return nil, miss
}

func otherBuild(path, actual, recorded string) string {
	if actual == "" {
		return fmt.Sprintf("%s has no build ID, and the profile's is %s", path, recorded)
	}
	return fmt.Sprintf("%s is another build: its build ID is %s, and the profile's is %s", path, actual, recorded)
}
