package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// DirOptions adjust WriteDir.
type DirOptions struct {
	Overwrite bool // a directory that is not empty loses what it holds, unless some of that is an input
	Durable   bool // the files are on the disk before they appear
}

// WriteDir has fill write into a temporary directory, whose content appears at
// path only if fill succeeds and ctx is still live.
//
// A directory that exists stays, with its mode and its owner, and gets the new
// entries: it may be a mount point, or the shell's current directory.
func WriteDir(ctx context.Context, path string, o DirOptions, fill func(dir *os.Root) error) error {
	d := &directory{DirOptions: o, path: path}
	lock, err := d.create(ctx)
	if err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // it was only locked
	defer d.end()
	root, err := os.OpenRoot(d.staged())
	if err != nil {
		return writeError(path, err)
	}
	defer root.Close() //nolint:errcheck // the files in it have their own errors
	if err := fill(root); err != nil {
		return err
	}
	if o.Durable {
		if err := flushTree(d.staged()); err != nil {
			return writeError(path, err)
		}
	}
	return d.finish(d.commit)
}

// A directory is written as "new" inside a private temporary one. That lies in
// the target if the target exists, and else beside it.
type directory struct {
	DirOptions
	pending
	path   string // as the user gave it
	target string // with its links followed
	home   string // holds the temporary directory; ends in a slash
	exists bool
}

func (d *directory) staged() string { return d.temporary + "/new" }

// create returns the open temporary directory, locked to show that it is in use.
func (d *directory) create(ctx context.Context) (lock *os.File, err error) {
	if d.target, err = followLinks(cmp.Or(strings.TrimRight(d.path, "/"), d.path)); err != nil {
		return nil, writeError(d.path, err)
	}
	parent, name := filepath.Split(d.target)
	d.home = cmp.Or(parent, "./")
	removeLeftovers(d.home, name)
	if _, err := os.Stat(d.target); err == nil {
		d.exists, d.home, name = true, d.target+"/", "new"
		removeLeftovers(d.home, name)
		if _, err := d.entriesToDrop(); err != nil {
			return nil, err
		}
	}
	temporary := d.home + temporaryName(name)
	if err := os.Mkdir(temporary, 0o700); err != nil {
		return nil, writeError(d.path, err)
	}
	d.start(ctx, temporary)
	if lock, err = os.Open(temporary); err == nil {
		_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX) // where there are no locks, no run removes a leftover
		if err = os.Mkdir(d.staged(), 0o777); err == nil {
			return lock, nil
		}
		_ = lock.Close()
	}
	d.end()
	return nil, writeError(d.path, err)
}

// leftoverAge is how long a temporary directory must have been untouched to be taken for a
// killed run's. Some cluster file systems show a lock only on the node that holds it.
const leftoverAge = time.Hour

// removeLeftovers removes the temporary directories that killed runs made for the name.
func removeLeftovers(home, name string) {
	entries, _ := os.ReadDir(home) // writing reports any trouble
	for _, entry := range entries {
		if target, isTemporary := TargetOf(entry.Name()); !isTemporary || target != nameEnd(name) || !entry.IsDir() {
			continue
		}
		if dir, err := os.Open(home + entry.Name()); err == nil {
			info, err := dir.Stat()
			if err == nil && time.Since(info.ModTime()) > leftoverAge && unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
				_ = os.RemoveAll(dir.Name()) // it is only in the way
			}
			_ = dir.Close()
		}
	}
}

// entriesToDrop names what the existing target holds, and fails if any of it must stay.
func (d *directory) entriesToDrop() ([]string, error) {
	names, err := entryNames(d.home)
	if err != nil {
		return nil, writeError(d.path, err)
	}
	if len(names) > 0 && !d.Overwrite {
		return nil, fmt.Errorf("%s: the directory is not empty", d.path)
	}
	for _, name := range names {
		err := filepath.WalkDir(d.home+name, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return writeError(d.path, err)
			}
			_, err = replaceable(path, path)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// entryNames leaves out temporary files.
func entryNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if _, isTemporary := TargetOf(entry.Name()); !isTemporary {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

type move struct{ from, to string }

func (d *directory) commit() error {
	moves := []move{{d.staged(), d.target}}
	if d.exists {
		dropped, err := d.entriesToDrop()
		if err != nil {
			return err
		}
		added, err := entryNames(d.staged())
		if err != nil {
			return writeError(d.path, err)
		}
		moves = nil
		for i, name := range dropped {
			moves = append(moves, move{d.home + name, fmt.Sprintf("%s/old-%d", d.temporary, i)})
		}
		for _, name := range added {
			moves = append(moves, move{d.staged() + "/" + name, d.home + name})
		}
	}
	for i, m := range moves {
		if err := os.Rename(m.from, m.to); err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				if os.Rename(done.to, done.from) != nil {
					d.temporary = d.staged() // spares the old entry, which is still beside this
				}
			}
			return writeError(d.path, err)
		}
	}
	if d.Durable {
		flushDirectory(d.home)
	}
	return nil
}

func flushTree(top string) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&^fs.ModeDir != 0 {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(flush(file), file.Close())
	})
}
