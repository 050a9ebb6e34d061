// Package filestat tells what a file system knows of a file's identity and history.
package filestat

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Info describes a regular file or a directory. What its file system does not keep is zero.
type Info struct {
	Device, Inode uint64
	Generation    uint64 // tells apart files that had one inode number in turn
	Links         int
	Size          int64
	Born          time.Time // when the inode was made
	Modified      time.Time // when the content was written; programs can set it
	Changed       time.Time // when the inode last changed, also by a rename, a link or chmod
}

// Of describes the file at path. It reports false unless that is a regular file that can be read.
func Of(path string) (Info, bool) {
	return ofKind(path, 0)
}

// OfDirectory describes a directory, or returns the zero Info.
func OfDirectory(path string) Info {
	info, _ := ofKind(path, os.ModeDir)
	return info
}

func ofKind(path string, kind os.FileMode) (Info, bool) {
	if info, err := os.Stat(path); err != nil || info.Mode().Type() != kind { // opening a pipe could block
		return Info{}, false
	}
	file, err := os.Open(path)
	if err != nil {
		return Info{}, false
	}
	defer file.Close() //nolint:errcheck // it was only read
	return describe(file)
}

// OfFile is Of for a file that is open.
func OfFile(file *os.File) (Info, bool) {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return Info{}, false
	}
	return describe(file)
}

func describe(file *os.File) (Info, bool) {
	var s unix.Stat_t
	if unix.Fstat(int(file.Fd()), &s) != nil {
		return Info{}, false
	}
	info := Info{
		Device: uint64(s.Dev), Inode: s.Ino, Links: int(s.Nlink), Size: s.Size, //nolint:unconvert // the types vary by system
		Modified: time.Unix(s.Mtim.Unix()), Changed: time.Unix(s.Ctim.Unix()),
	}
	info.Born, info.Generation = origin(int(file.Fd()))
	return info, true
}

// Arrived returns when the file came to this file system, as far as that shows.
func (i Info) Arrived() time.Time {
	if i.Born.IsZero() {
		return i.Changed
	}
	return i.Born
}

// WrittenBy returns a time by which the content was written. tar and Lustre keep only whole seconds.
func (i Info) WrittenBy() time.Time {
	if i.Modified.Nanosecond() == 0 && !i.Modified.IsZero() {
		return i.Modified.Add(time.Second)
	}
	return i.Modified
}

// KeptItsDate reports whether the file is a copy that was given its original's date, as by cp -p, rsync -a or tar.
func (i Info) KeptItsDate() bool {
	if i.Born.IsZero() {
		return i.Changed.Sub(i.Modified) > time.Second
	}
	return i.Modified.Before(i.Born)
}

// WrittenAtOnce reports whether the file was written as fast as a copy is, and not by a program at work.
func (i Info) WrittenAtOnce() bool {
	return !i.Born.IsZero() && i.Modified.Sub(i.Born) <= i.CopyTime()
}

// CopyTime returns how long a slow copy of the file takes.
func (i Info) CopyTime() time.Duration {
	const clockTicks, bytesPerSecond = 10 * time.Millisecond, 20e6
	return clockTicks + time.Duration(float64(i.Size)/bytesPerSecond*1e9)
}
