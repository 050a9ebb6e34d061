// Package source finds and reads the source files that debug info names.
//
// Debug info may be someone else's, and what is read here may be passed on. So
// only regular text files of a programming language are ever read, judged by
// the name that is left once symbolic links are followed. A file that is not
// the one compiled gives no text, since costs would stand beside the wrong lines.
package source

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/text"
)

// MaxSize is the largest file that is read.
const MaxSize = 64 << 20

// A Status says how a file relates to the one that was compiled. Its text completes "the file …".
type Status string

// Only a Current file has lines.
const (
	Current      Status = ""
	Changed      Status = "differs from the one compiled (by its DWARF checksum)"
	Newer        Status = "is newer than the binary"
	NewerThanRun Status = "was written after the run"
	Misaligned   Status = "differs from the one compiled (by the line table)"
	Missing      Status = "was not found"
	Unreadable   Status = "cannot be read"
	Refused      Status = "is not a regular source or header file"
	TooLarge     Status = "is larger than 64 MiB"
)

// A Record is what a binary says of a source file. Only Path is required.
type Record struct {
	Path   string
	MD5    []byte
	Starts []banal.LineStart // by line
	Built  time.Time         // it was compiled no later than this
	// Built may be the date of a copy of the binary, or that of its run.
	BuiltIsCopy, BuiltIsRun bool
	Languages               Language // of the units that name the file; 0 stands for all compiled languages
}

// A File is the outcome of looking for a source file.
type File struct {
	Path   string // where it was found
	Status Status
	Lines  []string // line n is Lines[n-1]
	Data   []byte   // as it is stored
}

// A Finder knows where source files may have moved.
type Finder struct {
	Replace func(string) string // rewrites a recorded path; may be nil
	Dirs    []string            // searched for the recorded path's endings, longest first
}

// Read returns the first candidate that is current, or else why none is.
func (f Finder) Read(r Record) File {
	best := File{Status: Missing}
	for _, candidate := range f.candidates(r.Path) {
		file := read(candidate, r)
		if file.Status == Current {
			return file
		}
		if best.Status == Missing || best.Path == "" && file.Path != "" {
			best = file
		}
	}
	return best
}

// MayHave is false if Read would find nothing at all, so that no Record is needed.
func (f Finder) MayHave(recorded string) bool {
	return slices.ContainsFunc(f.candidates(recorded), func(candidate string) bool {
		_, err := os.Stat(candidate)
		return !errors.Is(err, fs.ErrNotExist)
	})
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
	data, resolved, status := load(candidate, r.Languages)
	if status != Current {
		return File{Status: status}
	}
	file := File{Path: candidate, Lines: []string{}, Data: data}
	for lines := text.Lines(bytes.NewReader(data)); lines.Scan(); {
		if bytes.IndexByte(lines.Bytes(), 0) >= 0 {
			return File{Status: Refused}
		}
		file.Lines = append(file.Lines, strings.Split(lines.Text(), "\r")...) // compilers end a line at a lone CR too
	}
	if status := r.judge(resolved, &file); status != Current {
		return File{Path: candidate, Status: status}
	}
	return file
}

func load(candidate string, languages Language) (data []byte, resolved string, status Status) {
	resolved, err := filepath.Abs(candidate)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, "", Unreadable
	} else if err != nil {
		return nil, "", Missing
	}
	info, err := os.Stat(resolved)
	switch {
	case err != nil:
		return nil, "", Unreadable
	case !info.Mode().IsRegular() || !languages.allows(resolved):
		return nil, "", Refused
	case info.Size() >= MaxSize:
		return nil, "", TooLarge
	}
	file, err := input.Open(resolved)
	if err != nil {
		return nil, "", Unreadable
	}
	defer file.Close()
	data, err = io.ReadAll(io.LimitReader(file, MaxSize-1))
	if err != nil {
		return nil, "", Unreadable
	}
	return data, resolved, Current
}
