// Package input opens the files that a run reads, and remembers which they
// were, so that package output never replaces one of them.
//
// Most inputs are named by no argument: a profile leads to its binaries, and
// those to their sources. So the record is kept for the whole process.
package input

import (
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// Open is os.Open for a file whose content goes into a result.
func Open(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err == nil {
		remember(file)
	}
	return file, err
}

// ReadFile is os.ReadFile by way of Open.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return io.ReadAll(file)
}

// Stdin returns standard input, which the shell may have opened from a file.
func Stdin() *os.File {
	remember(os.Stdin)
	return os.Stdin
}

// WasRead reports whether this process has opened the file as an input, under any name.
func WasRead(info fs.FileInfo) bool {
	_, found := opened.Load(identify(info))
	return found
}

var opened sync.Map // a set of identities

// An identity has the time of the last write, since a new file can get a removed one's inode.
type identity struct {
	device, inode uint64
	modified      int64
}

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino, info.ModTime().UnixNano()} //nolint:unconvert // Dev is narrower on macOS
}

func remember(file *os.File) {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		opened.Store(identify(info), struct{}{})
	}
}
