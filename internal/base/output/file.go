package output

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// A File is being written, and takes its place when it is committed. Where the
// system allows, it has no name until then, so that not even SIGKILL leaves a part behind.
type File struct {
	*os.File
	Durable bool // Commit waits until the file is on the disk

	pending
	path    string // as the user gave it
	target  string // with its links followed
	unnamed bool
}

// Create starts a regular file, for a writer that must seek. Defer Discard, and end with Commit.
func Create(ctx context.Context, path string) (*File, error) {
	if isStream(path) {
		return nil, writeError(path, errors.New("not a regular file"))
	}
	target, err := followLinks(path)
	if err != nil {
		return nil, writeError(path, err)
	}
	return create(ctx, path, target)
}

func create(ctx context.Context, path, target string) (*File, error) {
	old, err := replaceable(path, target)
	if err != nil {
		return nil, err
	}
	mode := os.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	dir, base := filepath.Split(target)
	f := &File{path: path, target: target, File: openUnnamed(dir+".", mode)}
	temporary := dir + temporaryName(base)
	if f.unnamed = f.File != nil; !f.unnamed {
		if f.File, err = os.OpenFile(temporary, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return nil, writeError(path, err)
		}
	}
	if old != nil {
		inherit(f.File, old)
	}
	f.start(ctx, temporary)
	return f, nil
}

// Commit closes the file and puts it in its place, unless the context has ended.
func (f *File) Commit() error {
	defer f.Discard()
	if f.Durable {
		if err := flush(f.File); err != nil {
			return writeError(f.path, err)
		}
	}
	return f.finish(func() error {
		// Sources are read while a report is written, so the first look was not enough.
		if _, err := replaceable(f.path, f.target); err != nil {
			return err
		}
		var err error
		if f.unnamed {
			err = link(f.File, f.temporary)
		}
		if err == nil {
			err = f.Close()
		}
		if err == nil {
			err = os.Rename(f.temporary, f.target)
		}
		if err == nil && f.Durable {
			dir, _ := filepath.Split(f.target)
			flushDirectory(dir + ".")
		}
		return writeError(f.path, err)
	})
}

// Discard drops a file that has not been committed, and does nothing to one that has.
func (f *File) Discard() {
	_ = f.Close() // what it holds is not wanted
	f.end()
}

func (f *File) fill(fill func(io.Writer) error) error {
	defer f.Discard()
	if err := buffered(namedWriter{f.File, f.path}, fill); err != nil {
		return err
	}
	return f.Commit()
}
