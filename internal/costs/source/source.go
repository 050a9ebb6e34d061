// Package source finds and reads the source files that debug info names.
//
// Debug info may be someone else's, and what is read here may be passed on. So
// only regular text files of a programming language are ever read, judged by
// the name that is left once symbolic links are followed.
package source

import (
	"bytes"
	"crypto/md5"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/text"
)

// MaxSize is the largest file that is read.
const MaxSize = 64 << 20

// A Status says how a file relates to the one that was compiled. Its text completes "the file …".
type Status string

// With the first three, a File has lines.
const (
	Current    Status = ""
	Changed    Status = "differs from the one compiled (by its DWARF checksum)"
	Newer      Status = "is newer than the binary"
	Missing    Status = "was not found"
	Unreadable Status = "cannot be read"
	Refused    Status = "is not a regular source or header file"
	TooLarge   Status = "is larger than 64 MiB"
)

// A Record is what a binary says of a source file. Only Path is required.
type Record struct {
	Path      string
	MD5       []byte
	Built     time.Time // when the binary was written
	Languages Language  // of the units that name the file; 0 stands for all compiled languages
}

// A File is the outcome of looking for a source file.
type File struct {
	Path   string // where it was found
	Status Status
	Lines  []string // line n is Lines[n-1]
}

// A Finder knows where source files may have moved.
type Finder struct {
	Replace func(string) string // rewrites a recorded path; may be nil
	Dirs    []string            // searched for the recorded path's endings, longest first
}

// Read returns the first candidate that is current, else the first that has lines, else why none has.
func (f Finder) Read(r Record) File {
	best := File{Status: Missing}
	for _, candidate := range f.candidates(r.Path) {
		file := read(candidate, r)
		if file.Status == Current {
			return file
		}
		if best.Status == Missing || best.Lines == nil && file.Lines != nil {
			best = file
		}
	}
	return best
}

func (f Finder) candidates(recorded string) []string {
	paths := []string{recorded}
	// The path may have been rewritten already, when its binary was read.
	if f.Replace != nil && f.Replace(recorded) != recorded {
		paths = []string{f.Replace(recorded), recorded}
	}
	// Cleaning from the root removes every "..", so that no ending leaves its folder.
	for ending, more := path.Clean("/" + recorded)[1:], true; more; _, ending, more = strings.Cut(ending, "/") {
		for _, dir := range f.Dirs {
			paths = append(paths, filepath.Join(dir, ending))
		}
	}
	return paths
}

func read(candidate string, r Record) File {
	data, info, status := load(candidate, r.Languages)
	if status != Current {
		return File{Status: status}
	}
	file := File{Path: candidate, Lines: []string{}}
	for lines := text.Lines(bytes.NewReader(data)); lines.Scan(); {
		if bytes.IndexByte(lines.Bytes(), 0) >= 0 {
			return File{Status: Refused}
		}
		file.Lines = append(file.Lines, strings.Split(lines.Text(), "\r")...) // compilers end a line at a lone CR too
	}
	if len(r.MD5) > 0 {
		if sum := md5.Sum(data); !bytes.Equal(sum[:], r.MD5) {
			file.Status = Changed
		}
	} else if !r.Built.IsZero() && info.ModTime().After(r.Built) {
		file.Status = Newer
	}
	return file
}

func load(candidate string, languages Language) ([]byte, fs.FileInfo, Status) {
	resolved, err := filepath.Abs(candidate)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, nil, Unreadable
	} else if err != nil {
		return nil, nil, Missing
	}
	info, err := os.Stat(resolved)
	switch {
	case err != nil:
		return nil, nil, Unreadable
	case !info.Mode().IsRegular() || !languages.allows(resolved):
		return nil, nil, Refused
	case info.Size() >= MaxSize:
		return nil, nil, TooLarge
	}
	file, err := input.Open(resolved)
	if err != nil {
		return nil, nil, Unreadable
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize-1))
	if err != nil {
		return nil, nil, Unreadable
	}
	return data, info, Current
}
