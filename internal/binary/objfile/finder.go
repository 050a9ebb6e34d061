package objfile

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/ulikunitz/xz"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/binary/debuginfod"
)

// SystemDebugDir is where distributions install debug files.
const SystemDebugDir = "/usr/lib/debug"

// A Finder finds the files that hold a binary's debug information. It never
// gives one of another build. It owns what it opens, and is safe for concurrent use.
type Finder struct {
	Dirs       []string     // searched before SystemDebugDir
	SymFS      string       // a copy of another machine's files; it replaces "/"
	Debuginfod bool         // whether to ask the servers of DEBUGINFOD_URLS
	Trace      func(string) // told of each path tried; may be nil

	mu       sync.Mutex
	opened   []*File
	rejected []string
}

// Validate reports a directory that the user named but that cannot help.
func (s *Finder) Validate() error {
	for _, dir := range s.Dirs {
		if _, err := isEmptyDir(dir); err != nil {
			return fmt.Errorf("debug directory: %w", err)
		}
	}
	if s.SymFS != "" {
		if empty, err := isEmptyDir(s.SymFS); err != nil {
			return fmt.Errorf("symfs: %w", err)
		} else if empty {
			return fmt.Errorf("symfs: %s is empty", s.SymFS)
		}
	}
	if s.Debuginfod {
		_, err := debuginfod.FromEnvironment()
		return err
	}
	return nil
}

func isEmptyDir(path string) (bool, error) {
	dir, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer dir.Close() //nolint:errcheck // it was only read
	if _, err = dir.Readdirnames(1); errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

// Close closes every file that was found.
func (s *Finder) Close() error { return s.forEach((*File).Close) }

// CheckUnchanged is File.CheckUnchanged for every file that was found.
func (s *Finder) CheckUnchanged() error { return s.forEach((*File).CheckUnchanged) }

func (s *Finder) forEach(do func(*File) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, file := range s.opened {
		errs = append(errs, do(file))
	}
	return errors.Join(errs...)
}

// Rejected says, for each candidate that exists and was not used, why.
func (s *Finder) Rejected() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejected)
}

// first returns the first of the paths that accept agrees to.
func (s *Finder) first(paths []string, accept func(*File) error) *File {
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		path = s.confined(path)
		file, err := Open(path)
		if err == nil {
			if err = Guard(func() error { return accept(file) }); err != nil {
				err = errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
			}
		}
		if s.record(path, file, err); err == nil {
			return file
		}
	}
	return nil
}

func (s *Finder) record(path string, file *File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	message := "using " + path
	if err == nil {
		s.opened = append(s.opened, file)
	} else if message = "tried " + err.Error(); !errors.Is(err, os.ErrNotExist) {
		s.rejected = append(s.rejected, err.Error())
	}
	if s.Trace != nil {
		s.Trace(message)
	}
}

// rooted returns where a path of the binary's own machine is here.
func (s *Finder) rooted(path string) string {
	if s.SymFS == "" || !filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.SymFS, path)
}

// confined follows the links of a path under SymFS as the other machine would.
// One that then leads nowhere stays as it is: the file has to prove its build anyway.
func (s *Finder) confined(path string) string {
	if s.SymFS == "" {
		return path
	}
	for _, root := range []string{s.SymFS, RealPath(s.SymFS)} {
		if inside, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(inside) {
			resolved := InRoot(root, inside)
			if _, err := os.Lstat(resolved); err == nil {
				return resolved
			}
		}
	}
	return path
}

// InRoot returns where a path lies in a copy of another machine's files.
// Links, absolute ones too, are followed inside that copy.
func InRoot(root, path string) string {
	if strings.Contains(root, "..") { // which the library refuses
		root = RealPath(root)
	}
	resolved, err := securejoin.SecureJoin(root, path)
	if err != nil { // a loop of links or a closed directory, which opening it reports
		return filepath.Join(root, path)
	}
	return resolved
}

func (s *Finder) debugDirs() []string {
	return slices.Concat(s.Dirs, []string{s.rooted(SystemDebugDir)})
}

// homeDir returns the directory that a file is really in, and its name on the binary's own machine.
func (s *Finder) homeDir(f *File) (here, there string) {
	here = filepath.Dir(RealPath(f.Path))
	if s.SymFS != "" {
		if inside, err := filepath.Rel(RealPath(s.SymFS), here); err == nil && filepath.IsLocal(inside) {
			return here, "/" + inside
		}
	}
	return here, here
}

// RealPath returns the absolute path with links resolved, or as much of that as can be had.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return filepath.Join(RealPath(dir), path)
	}
	return path
}

func (s *Finder) byBuildID(id string) []string {
	var paths []string
	for _, dir := range s.debugDirs() {
		if len(id) > 2 {
			paths = append(paths, DebugPath(dir, id))
		}
	}
	return paths
}

// inUserDirs looks for a file by its base name in the directories that the user named.
func (s *Finder) inUserDirs(name string) []string {
	var paths []string
	for _, dir := range s.Dirs {
		paths = append(paths, filepath.Join(dir, filepath.Base(name)))
	}
	return paths
}

// DebugLink returns the name of the debug file that f asks for, if any, and its CRC.
func (f *File) DebugLink() (name string, crc uint32) {
	c := cursor.New(".gnu_debuglink", f.Section(".gnu_debuglink").stored(), f.ByteOrder)
	name = c.CString()
	c.Skip(-uint64(c.Offset()) % 4)
	return strings.Clone(name), c.U32()
}

// DebugFile finds f's separate debug file by build ID, then by debuglink. It returns nil if there is none.
func (s *Finder) DebugFile(f *File) *File {
	paths := s.byBuildID(f.BuildID)
	link, crc := f.DebugLink()
	if link != "" {
		here, there := s.homeDir(f)
		paths = append(paths, filepath.Join(here, link), filepath.Join(here, ".debug", link))
		for _, dir := range s.debugDirs() {
			paths = append(paths, filepath.Join(dir, there, link))
		}
		paths = append(paths, s.inUserDirs(link)...)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == RealPath(f.Path) })
	return s.firstOrFetch(paths, f.BuildID, func(candidate *File) error {
		switch {
		case f.BuildID != "" && candidate.BuildID != "":
			if err := sameID(candidate.BuildID, f.BuildID); err != nil {
				return err
			}
		case link == "" || crc32.ChecksumIEEE(candidate.Bytes()) != crc:
			return errors.New("its CRC is not the one in the binary's debuglink")
		}
		if !candidate.HasDWARF() && candidate.Section(".symtab") == nil {
			return errors.New("it has no debug information")
		}
		return nil
	})
}

func sameID(got, want string) error {
	if got != want {
		return fmt.Errorf("it is from another build (ID %s, not %s)", got, want)
	}
	return nil
}

// supplementaryLink reads .gnu_debugaltlink or .debug_sup. In the supplementary file itself the name is empty.
func (f *File) supplementaryLink() (name, id string) {
	if data := f.Section(".gnu_debugaltlink").stored(); data != nil {
		c := cursor.New(".gnu_debugaltlink", data, f.ByteOrder)
		return strings.Clone(c.CString()), hex.EncodeToString(c.Bytes(uint64(c.Len())))
	}
	data, _ := f.DebugSection("sup").Data() // if unreadable, references into the file lead nowhere
	c := cursor.New(".debug_sup", data, f.ByteOrder)
	c.Skip(3) // the version, and which of the two files this is
	return strings.Clone(c.CString()), hex.EncodeToString(c.Bytes(c.ULEB()))
}

// Supplementary finds the file that dwz moved shared entries to. The name is
// empty if f needs none, and the file is nil if it was not found.
func (s *Finder) Supplementary(f *File) (string, *File) {
	name, id := f.supplementaryLink()
	if name == "" {
		return "", nil
	}
	here, _ := s.homeDir(f)
	paths := []string{s.rooted(name)}
	if !filepath.IsAbs(name) {
		paths[0] = filepath.Join(here, name)
	}
	if inside, ok := strings.CutPrefix(name, SystemDebugDir); ok {
		for _, dir := range s.Dirs {
			paths = append(paths, filepath.Join(dir, inside))
		}
	}
	paths = slices.Concat(paths, s.byBuildID(id), s.inUserDirs(name), []string{filepath.Join(here, filepath.Base(name))})
	return name, s.firstOrFetch(paths, id, func(candidate *File) error {
		if link, own := candidate.supplementaryLink(); link == "" && own != "" {
			return sameID(own, id)
		}
		return sameID(candidate.BuildID, id)
	})
}

// Split finds a .dwo file: where the compiler wrote it, or where it is likely
// to be once the build tree has moved. Accept checks the unit's ID.
func (s *Finder) Split(binary *File, name, buildDir string, accept func(*File) error) *File {
	here, _ := s.homeDir(binary)
	written := name
	if !filepath.IsAbs(name) {
		written = filepath.Join(buildDir, name)
	}
	paths := []string{s.rooted(written)}
	for _, dir := range slices.Concat([]string{here}, s.Dirs) {
		// Each tail of the path, longest first, since any part of the tree may have come along.
		for tail, more := written, true; more; _, tail, more = strings.Cut(tail, "/") {
			paths = append(paths, filepath.Join(dir, tail))
		}
	}
	return s.first(paths, accept)
}

// Package finds the .dwp file of a binary or of its debug file.
func (s *Finder) Package(binary, debug *File, accept func(*File) error) *File {
	const suffix = ".dwp"
	_, there := s.homeDir(binary)
	paths := []string{binary.Path + suffix, RealPath(binary.Path) + suffix, debug.Path + suffix}
	for _, dir := range s.debugDirs() {
		paths = append(paths, filepath.Join(dir, there, filepath.Base(binary.Path)+suffix))
	}
	return s.first(append(paths, s.inUserDirs(binary.Path+suffix)...), accept)
}

// MiniDebugInfo returns the symbols that some distributions pack into a stripped binary, or nil.
func (f *File) MiniDebugInfo() (*File, error) {
	const name = ".gnu_debugdata"
	packed := f.Section(name).stored()
	if packed == nil {
		return nil, nil
	}
	reader, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", name, err)
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxInflation*int64(len(packed))+inflationSlack))
	if err != nil {
		return nil, fmt.Errorf("section %s: %w", name, err)
	}
	return FromBytes("section "+name, data)
}

// Opened returns the files that have been found so far. They stay the Finder's.
func (s *Finder) Opened() []*File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.opened)
}
