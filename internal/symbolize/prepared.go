package symbolize

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/profile"
)

// The parts of a prepared directory. The first two are as in Chromium's find_runtime_symbols.
const (
	mapsFile  = "maps"
	indexFile = "files.json"
	debugDir  = "debug"
)

// A savedModule is an entry of the index, whose keys are the mapped paths.
type savedModule struct {
	Nm       *savedFile  `json:"nm,omitempty"`        // Chromium's
	Readelf  *savedFile  `json:"readelf-e,omitempty"` // Chromium's
	Binary   *savedFile  `json:"binary,omitempty"`
	Listings []savedFile `json:"listings,omitempty"`
	Ranges   []string    `json:"ranges,omitempty"` // of a module that is not in the maps
}

type savedFile struct {
	File    string `json:"file"`
	BuildID string `json:"build-id,omitempty"`
	Inode   uint64 `json:"inode,omitempty"` // in the maps; it tells apart files of one path
}

// in returns the file's path. An index never leads out of its directory.
func (f savedFile) in(dir string) string {
	if !filepath.IsLocal(f.File) {
		return filepath.Join(dir, filepath.Base(filepath.Clean("/"+f.File)))
	}
	return filepath.Join(dir, f.File)
}

// ReadPrepared adds the modules of a directory from Prepare, or from Chromium's find_runtime_symbols.
func (p *Process) ReadPrepared(dir string) error {
	index, err := readIndex(filepath.Join(dir, indexFile))
	if os.IsNotExist(err) {
		return fmt.Errorf("%s: not a prepared directory: there is no %s in it", dir, indexFile)
	} else if err != nil {
		return err
	}
	mapsErr := p.ReadMaps(filepath.Join(dir, mapsFile))
	for _, path := range slices.Sorted(maps.Keys(index)) {
		for _, span := range index[path].Ranges {
			if err := p.AddModule(path + "@" + span); err != nil {
				return fmt.Errorf("%s: %w", filepath.Join(dir, indexFile), err)
			}
		}
	}
	if mapsErr != nil && (!os.IsNotExist(mapsErr) || len(p.modules) == 0) {
		return mapsErr
	}
	if info, err := os.Stat(filepath.Join(dir, debugDir)); err == nil && info.IsDir() {
		p.Finder.DebugDirs = append(slices.Clone(p.Finder.DebugDirs), filepath.Join(dir, debugDir))
	}
	for _, m := range p.modules {
		p.restore(m, dir, index[m.identity.Path])
	}
	return nil
}

func readIndex(path string) (index map[string]savedModule, err error) {
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	if err := json.NewDecoder(text.Decode(file)).Decode(&index); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return index, nil
}

func (p *Process) restore(m *module, dir string, saved savedModule) {
	m.identity.Replaced, m.identity.Evidence = false, profile.Evidence{}
	if b := saved.Binary; b != nil && b.Inode == m.inode {
		m.identity.File, m.identity.BuildID = b.in(dir), b.BuildID
		return
	}
	m.unsaved = true
	var paths []string
	for _, file := range []*savedFile{saved.Nm, saved.Readelf} {
		if file != nil {
			paths = append(paths, file.in(dir))
		}
	}
	for _, file := range saved.Listings {
		paths = append(paths, file.in(dir))
	}
	if paths != nil && p.listings(m) == nil {
		p.Finder.Listings[m.identity.Path] = paths
	}
}

// Prepare saves the maps, and each module that has code with its debug files or
// its listings, in a new or empty directory that is filled whole or not at all.
func (p *Process) Prepare(ctx context.Context, dir string) error {
	return output.WriteDir(ctx, dir, output.DirOptions{Durable: true}, func(root *os.Root) error {
		s := saver{ctx: ctx, dir: root, index: map[string]savedModule{}, sources: map[string]string{}}
		err := s.save(p)
		if _, isSystem := errors.AsType[*os.PathError](err); isSystem {
			return fmt.Errorf("cannot prepare %s: %w", dir, err)
		}
		return err
	})
}

type saver struct {
	ctx     context.Context
	dir     *os.Root
	index   map[string]savedModule
	sources map[string]string // of the files copied, by their new names
}

func (s *saver) save(p *Process) error {
	for i, m := range p.modules {
		if m.hasCode() {
			if err := s.saveModule(p, m, filepath.Join("modules", strconv.Itoa(i))); err != nil {
				return err
			}
		}
	}
	if len(s.sources) == 0 {
		return errors.Join(append(missesOf(p), errors.New("none of the modules was found, so there is nothing to prepare"))...)
	}
	index, err := json.MarshalIndent(s.index, "", "  ")
	if err == nil && p.maps != nil {
		err = s.dir.WriteFile(mapsFile, p.maps, 0o666)
	}
	return errors.Join(err, s.dir.WriteFile(indexFile, append(index, '\n'), 0o666))
}

func missesOf(p *Process) (errs []error) {
	for _, note := range p.Notes() {
		errs = append(errs, errors.New(note))
	}
	return errs
}

func (s *saver) saveModule(p *Process, m *module, home string) (err error) {
	path := m.identity.Path
	if path[0] == '[' && p.listings(m) == nil { // such as [vdso], which is no file
		return nil
	}
	if err := p.open(m); err != nil {
		return err
	}
	saved := s.index[path]
	saved.Ranges = append(saved.Ranges, m.ranges...)
	switch {
	case m.miss != nil:
	case m.structure.Listing != nil:
		saved.Listings, err = s.saveListings(p.listings(m), m, home)
	default:
		binary := m.structure.Binary
		saved.Binary = &savedFile{filepath.Join(home, filepath.Base(path)), binary.BuildID(), m.inode}
		err = errors.Join(s.copy(binary.Path(), saved.Binary.File), s.saveDebugFiles(m))
	}
	s.index[path] = saved
	return err
}

func (s *saver) saveListings(paths []string, m *module, home string) (saved []savedFile, err error) {
	if paths == nil {
		paths = []string{m.structure.Listing.Path}
	}
	for i, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s: only a regular file can be saved", path)
		}
		saved = append(saved, savedFile{File: filepath.Join(home, strconv.Itoa(i), filepath.Base(path))})
		err = errors.Join(err, s.copy(path, saved[i].File))
	}
	return saved, err
}

// saveDebugFiles puts each file where a search of the debug directory finds it.
func (s *saver) saveDebugFiles(m *module) error {
	files, err := m.structure.Binary.DebugFiles(s.ctx)
	slices.SortFunc(files, func(a, b banal.DebugFile) int { return strings.Compare(a.Path, b.Path) })
	for _, file := range files {
		name := filepath.Join(debugDir, filepath.Base(file.Path))
		if id := file.BuildID; len(id) > 2 {
			name = objfile.DebugPath(debugDir, id)
		} else if source, taken := s.sources[name]; taken && source != file.Path {
			name = filepath.Join(debugDir, objfile.RealPath(file.Path))
		}
		if _, done := s.sources[name]; !done {
			err = errors.Join(err, s.copy(file.Path, name))
		}
	}
	return err
}

func (s *saver) copy(source, name string) error {
	s.sources[name] = source
	if err := errors.Join(s.ctx.Err(), s.dir.MkdirAll(filepath.Dir(name), 0o777)); err != nil {
		return err
	}
	in, err := input.Open(source)
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // it was only read
	info, err := in.Stat()
	if err != nil {
		return err
	}
	// A copy is no more readable than its original.
	out, err := s.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()&0o666|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
