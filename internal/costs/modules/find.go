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
	// NotMeasured is for a module with no build ID, whose file has changed or does not fit the samples.
	NotMeasured profile.Reason = "binary differs"
	Unreadable  profile.Reason = "binary unreadable"
)

// A Miss says why a module has no structure.
type Miss struct {
	Reason profile.Reason
	Detail string   // a whole clause that names the file
	Tried  []string // the paths at which nothing was found
	Cause  error    // why the file could not be read, or nil

	changed *objfile.File // the one at the recorded path, if it was refused for having changed
}

// IsByTimes reports whether a file was refused for its times or its inode, which the user can overrule.
func (m *Miss) IsByTimes() bool { return m.changed != nil }

func (m *Miss) Unwrap() error { return m.Cause }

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

func hasFile(m profile.Module) bool { return m.Path != "" && !strings.HasPrefix(m.Path, "[") }

func (f *Finder) replace(path string) string { return banal.ReplacePath(f.ReplacePaths, path) }

// rooted returns where a path of the machine that ran the program is here.
func (f *Finder) rooted(path string) string {
	if f.SymFS == "" {
		return path
	}
	return objfile.InRoot(f.SymFS, path)
}

// namedPaths lists where the profile and the user's flags say that a module is, best first.
// A replacement may be meant for sources alone, so the recorded path comes after it.
func (f *Finder) namedPaths(m profile.Module) []string {
	switch {
	case m.File != "":
		return []string{m.File}
	case !hasFile(m):
		return nil
	case f.replace(m.Path) != m.Path:
		return []string{f.replace(m.Path), f.rooted(m.Path)}
	}
	return []string{f.rooted(m.Path)}
}

// besideProfiles lists the files of the module's base name in the directories of the profiles.
func (f *Finder) besideProfiles(m profile.Module) (paths []string) {
	if m.File != "" || !hasFile(m) {
		return nil
	}
	dirs := f.Near
	if m.Measurements != "" {
		dirs = append(slices.Clone(dirs), filepath.Dir(objfile.RealPath(m.Measurements)))
	}
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, filepath.Base(m.Path)))
	}
	return paths
}

// allPaths lists everywhere that a module may be, for when its build ID will tell.
func (f *Finder) allPaths(m profile.Module) []string {
	paths := f.namedPaths(m)
	if m.File != "" {
		return paths
	}
	if hasFile(m) && f.SymFS != "" {
		// A tree made of links to this machine's files is followed out of the root too.
		paths = append(paths, m.Path, f.rooted(filepath.Base(m.Path)), filepath.Join(f.SymFS, m.Path))
	}
	paths = append(paths, f.besideProfiles(m)...)
	if f.SymFS != "" {
		paths = append(paths, cached(".debug", m, f.rooted)...)
	}
	return slices.Compact(append(paths, cached(f.BuildIDDir, m, filepath.Clean)...))
}

// cached lists a module's place in perf's cache, where an entry was once the file itself.
func cached(dir string, m profile.Module, resolve func(string) string) []string {
	const prefix = 2
	if dir == "" || len(m.BuildID) <= prefix || strings.Trim(m.BuildID, "0123456789abcdef") != "" {
		return nil
	}
	entry := filepath.Join(dir, ".build-id", m.BuildID[:prefix], m.BuildID[prefix:])
	if info, err := os.Stat(resolve(entry)); err == nil && info.Mode().IsRegular() {
		return []string{resolve(entry)}
	}
	if m.Kind == profile.VDSO {
		return []string{resolve(filepath.Join(entry, "vdso"))}
	}
	return []string{resolve(filepath.Join(entry, "elf"))}
}

// A proof says what shows that a file is the build that ran.
type proof uint8

const (
	unrefuted proof = iota // nothing speaks against it, so the samples have to fit it
	byLateID               // its build ID was at the path when the run ended
	certain                // by its build ID or its inode
)

// A located is the file that was chosen for a module.
type located struct {
	*objfile.File
	proof proof
	note  string
}

// A search tries files for one module, and keeps the most telling reason for failing.
type search struct {
	*Finder
	profile.Module
	miss Miss
}

// locate finds the build that ran.
func (f *Finder) locate(m profile.Module) (located, error) {
	if m.Image != "" {
		file, err := objfile.FromBytes(m.Path, []byte(m.Image))
		return located{File: file, proof: certain}, err
	}
	m = f.identify(m)
	s := search{f, m, Miss{Reason: profile.BinaryMissing, Detail: m.Path + " was not found", Cause: fs.ErrNotExist}}
	found := s.byEvidence
	if s.BuildID != "" {
		found = s.byBuildID
	}
	if result := found(); result.File != nil {
		return result, nil
	}
	if miss := &s.miss; miss.Reason == profile.BinaryMissing && len(miss.Tried) > 0 && miss.Tried[0] != m.Path {
		miss.Detail += " at " + miss.Tried[0]
	}
	return located{}, &s.miss
}

// identify settles which build ID to look for, where the profile's is missing
// or may be wrong.
func (f *Finder) identify(m profile.Module) profile.Module {
	if m.File != "" || m.Kind != profile.Native || !m.Evidence.LateID && (m.BuildID != "" || m.Evidence.Inode == 0) {
		return m
	}
	file, err := f.file(m.Path)
	if err != nil {
		return m
	}
	switch c := compare(m.Evidence, m.Path); {
	case m.BuildID != "" && !symtab.SameBuild(m.BuildID, file.BuildID):
	case m.BuildID != "" && c.tookOverDuringRun():
		m.BuildID, m.Replaced, m.Evidence.LateID = "", true, false
	case c.isUntouched() && file.BuildID != "":
		m.BuildID, m.Evidence.LateID = file.BuildID, false
	}
	return m
}

// try opens a file, or notes why it cannot be.
func (s *search) try(path string) *objfile.File {
	file, err := s.file(path)
	if errors.Is(err, fs.ErrNotExist) {
		s.miss.Tried = append(s.miss.Tried, path)
	} else if err != nil && s.miss.Reason == profile.BinaryMissing {
		s.miss.Reason, s.miss.Detail, s.miss.Cause = Unreadable, err.Error(), err
	}
	return file
}

func (s *search) byBuildID() located {
	for _, path := range s.allPaths(s.Module) {
		switch file := s.try(path); {
		case file == nil:
		case !symtab.SameBuild(s.BuildID, file.BuildID):
			if s.miss.Reason != profile.WrongBuild {
				s.miss.Reason, s.miss.Detail, s.miss.Cause = profile.WrongBuild, otherBuild(path, file.BuildID, s.BuildID), nil
			}
		case s.Evidence.LateID:
			return located{File: file, proof: byLateID}
		default:
			return located{File: file, proof: certain}
		}
	}
	return located{}
}

// byEvidence takes the first file that the user or the profile names, unless it is known to have changed.
func (s *search) byEvidence() located {
	if s.Replaced && slices.Equal(s.namedPaths(s.Module), []string{s.Path}) {
		s.miss = Miss{Reason: NotMeasured, Detail: s.Path + " was replaced or removed during the run, and there is no build ID for it"}
	}
	var changed *objfile.File
	for _, path := range s.namedPaths(s.Module) {
		file := s.try(path)
		if s.miss.Reason == Unreadable {
			return located{}
		} else if file == nil {
			continue
		}
		why := s.change(path, file)
		if why == "" {
			return located{File: file}
		}
		changed, s.miss.changed = file, file
		s.miss.Reason, s.miss.Cause = NotMeasured, nil
		s.miss.Detail = fmt.Sprintf("%s %s, and no build ID shows it to be the build that ran", path, why)
		break
	}
	for _, path := range s.besideProfiles(s.Module) {
		file, err := s.file(path)
		if err != nil || changed != nil && (file == changed || file.BuildID == changed.BuildID) {
			continue
		}
		if c := compare(s.Evidence, path); c.isUntouched() || !s.Replaced && (c.copiedWithProfile(copyGap) || c.movedWithProfile() && !exists(filepath.Dir(s.Path))) {
			return located{File: file, note: fmt.Sprintf("%s is taken for %s: it came here with the profile", path, s.Path)}
		}
	}
	return located{}
}

// change says what shows that the file at path is not the one that ran.
// A user who replaces the module's whole path vouches for that one file.
func (s *search) change(path string, file *objfile.File) string {
	vouched := slices.ContainsFunc(s.ReplacePaths, func(r banal.Replacement) bool { return r.Old == s.Path })
	if s.File != "" || vouched {
		return ""
	}
	c := compare(s.Evidence, s.Path)
	if objfile.RealPath(path) != objfile.RealPath(s.Path) {
		original, err := s.file(s.Path)
		return compare(s.Evidence, path).changeOfCopy(c, err == nil && file.BuildID != "" && file.BuildID == original.BuildID)
	}
	if s.Replaced && !c.isUntouched() {
		return "was replaced during the run"
	}
	return c.change()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func otherBuild(path, actual, recorded string) string {
	if actual == "" {
		return fmt.Sprintf("%s has no build ID, and the profile's is %s", path, recorded)
	}
	return fmt.Sprintf("%s is another build: its build ID is %s, and the profile's is %s", path, actual, recorded)
}
