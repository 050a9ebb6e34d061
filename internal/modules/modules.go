// Package modules leads from a module that a profile names to its binary and its structure.
//
// Costs shown against the wrong build are worse than none. So a file is used
// only if it has the profile's build ID or, where the profile has none, if the
// sampled addresses fit its code. A module that cannot be had is a [*Miss].
package modules

import (
	"errors"
	"io"
	"sync"

	"github.com/loopscope/loopscope/internal/objfile"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Finder finds binaries, and owns those that it opens. Set its fields before
// the first call; it is then safe for concurrent use.
type Finder struct {
	Symfs      string              // a root that stands for the measured machine's
	Replace    func(string) string // rewrites a recorded path; may be nil
	BuildIDDir string              // perf's cache; see DefaultBuildIDDir
	Near       []string            // directories in which to try the base name, if the build ID is known

	mu      sync.Mutex
	objects map[profile.Module]func() (*objfile.File, error)
	open    []io.Closer
}

// Object returns the ELF file of a module, with the recorded build ID if there is one.
func (f *Finder) Object(m profile.Module) (*objfile.File, error) {
	m.Bias = 0
	f.mu.Lock()
	if f.objects[m] == nil {
		if f.objects == nil {
			f.objects = map[profile.Module]func() (*objfile.File, error){}
		}
		f.objects[m] = sync.OnceValues(func() (*objfile.File, error) {
			file, err := f.locate(m)
			if err == nil {
				f.own(file)
			}
			return file, err
		})
	}
	object := f.objects[m]
	f.mu.Unlock()
	return object()
}

func (f *Finder) own(c io.Closer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open = append(f.open, c)
}

// Close releases every file. Nothing that the Finder returned may be used afterwards.
func (f *Finder) Close() error {
	var err error
	for _, c := range f.open {
		err = errors.Join(err, c.Close())
	}
	f.open, f.objects = nil, nil
	return err
}
