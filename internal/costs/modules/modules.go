// Package modules leads from a module that a profile names to its binary and its structure.
//
// Costs shown against the wrong build are worse than none. So a file is used
// only if it has the profile's build ID or, where the profile has none, if
// nothing shows that it changed after the run and the sampled addresses fit its
// code. A module that cannot be had is a [*Miss]. Each file is opened once.
package modules

import (
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Finder finds binaries, and owns those that it opens. Set its fields before
// the first call; it is then safe for concurrent use.
type Finder struct {
	// Options open each binary. Their SymFS and ReplacePaths apply to the binary's own path too.
	banal.Options
	BuildIDDir string   // perf's cache; see DefaultBuildIDDir
	Near       []string // the directories of the profiles, where the base name is tried

	Structures []string // structure files that stand in for their binaries
	Listings   Listings
	// IgnoreStructs passes over the structure files of measurement directories.
	IgnoreStructs bool
	// KeepGPUStructs uses hpcstruct's file of a GPU binary even if it lacks the calls and loops, as hpcprof does.
	KeepGPUStructs bool
	// OnlyByBuildID is for a second run, which those files may not be of: it
	// leaves out the listings, and the structure files without its build ID.
	// It may be set between calls.
	OnlyByBuildID bool

	mu       sync.Mutex
	located  parallel.Memo[profile.Module, located]
	files    parallel.Memo[string, *objfile.File] // by real path
	binaries parallel.Memo[*objfile.File, *banal.Binary]
	ahead    sync.WaitGroup // the binaries that are being read ahead
	oneAhead sync.Mutex
	open     []io.Closer
	used     map[string]bool                 // the structure files that some module was matched to, and the modules that listings were
	headers  parallel.Memo[string, []header] // by measurement directory; "" for Structures
}

// Object returns the ELF file of the build that ran. It does not test how samples fit it.
func (f *Finder) Object(m profile.Module) (*objfile.File, error) {
	found, err := f.find(m)
	return found.File, err
}

// ReadingAhead returns the Finder for a reader whose profile will be attributed. The symbols and
// debug info of each binary that the reader asks for are then opened while it goes on with its samples.
func (f *Finder) ReadingAhead() profile.Binaries {
	if f.Jobs == 1 || len(f.Structures) > 0 {
		return f
	}
	return readingAhead{f}
}

type readingAhead struct{ *Finder }

func (f readingAhead) Object(m profile.Module) (*objfile.File, error) {
	file, err := f.Finder.Object(m)
	if err == nil {
		f.ahead.Go(func() {
			f.oneAhead.Lock()
			defer f.oneAhead.Unlock()
			_, _ = f.binary(file) // Open gives the error again
		})
	}
	return file, err
}

func (f *Finder) find(m profile.Module) (located, error) {
	m.Mapping = profile.Mapping{}
	return f.located.Get(m, func() (located, error) { return f.locate(m) })
}

func (f *Finder) file(path string) (*objfile.File, error) {
	return f.files.Get(objfile.RealPath(path), func() (*objfile.File, error) {
		file, err := objfile.Open(path)
		if err == nil {
			f.own(file)
		}
		return file, err
	})
}

func (f *Finder) binary(file *objfile.File) (*banal.Binary, error) {
	return f.binaries.Get(file, func() (*banal.Binary, error) {
		binary, err := banal.OpenObject(file, f.Options)
		if err == nil {
			f.own(binary)
		}
		return binary, err
	})
}

// SearchIn adds to Near. No other call may run meanwhile.
func (f *Finder) SearchIn(dirs ...string) {
	f.Near = slices.Compact(append(f.Near, dirs...))
}

func (f *Finder) use(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used == nil {
		f.used = map[string]bool{}
	}
	f.used[name] = true
}

// Unused returns a warning for each structure file and listing that was for no module opened so far.
func (f *Finder) Unused() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var warnings []string
	for _, path := range f.Structures {
		if !f.used[path] {
			warnings = append(warnings, path+" is the structure of no module that was sampled")
		}
	}
	for _, module := range f.Listings.Unmatched(slices.Collect(maps.Keys(f.used))) {
		warnings = append(warnings, "--symbols "+module+": no such module was sampled")
	}
	return warnings
}

func (f *Finder) own(c io.Closer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open = append(f.open, c)
}

// Close releases every file. Neither the Finder nor anything that it returned may be used afterwards.
func (f *Finder) Close() error {
	var err error
	f.ahead.Wait()
	for _, c := range f.open {
		err = errors.Join(err, c.Close())
	}
	f.open = nil
	return err
}
