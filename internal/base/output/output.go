// Package output writes results so that a file appears whole or not at all.
package output

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/fileerr"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

const bufferSize = 64 << 10

// Write gives fill a buffered writer for path. A regular file replaces an
// earlier one only if fill succeeds and ctx is still live. "-" and "" are
// stdout; a device, a pipe or an open descriptor is written in place; a symbolic link is followed.
func Write(ctx context.Context, path string, stdout io.Writer, fill func(io.Writer) error) error {
	if path == Stdout || path == "" || path == "/dev/stdout" {
		return buffered(namedWriter{stdout, "standard output"}, fill)
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || isDescriptor(path)) {
		return writeInPlace(path, fill)
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	return replace(ctx, path, target, fill)
}

// Replace is Write for a name that we chose, not the user: whatever has that
// name gives way to a regular file, and nothing is written through a link.
func Replace(ctx context.Context, path string, fill func(io.Writer) error) error {
	return replace(ctx, path, path, fill)
}

func replace(ctx context.Context, path, target string, fill func(io.Writer) error) error {
	pending, err := create(target)
	if err != nil {
		return writeError(path, err)
	}
	// Once renamed, the temporary name is gone and this does nothing.
	defer pending.discard()
	// Work that is blocked cannot unwind, and the process may be ended around it.
	defer context.AfterFunc(ctx, pending.discard)()
	err = buffered(namedWriter{pending.file, path}, fill)
	if err == nil {
		err = writeError(path, pending.appear())
	}
	if closeErr := pending.file.Close(); err == nil {
		err = writeError(path, closeErr)
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	// No fsync: waiting for the disk would take longer than the whole analysis.
	return writeError(path, os.Rename(pending.name, target))
}

// isDescriptor reports whether path names what the shell has opened, perhaps to append to.
func isDescriptor(path string) bool {
	dir := filepath.Dir(path)
	return path == "/dev/stderr" || dir == "/dev/fd" || dir == "/proc/self/fd"
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return writeError(path, err)
	}
	return errors.Join(buffered(namedWriter{file, path}, fill), writeError(path, file.Close()))
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, bufferSize)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// A namedWriter reports errors under the name that the user gave, not the temporary one.
type namedWriter struct {
	w    io.Writer
	name string
}

func (n namedWriter) Write(p []byte) (int, error) {
	count, err := n.w.Write(p)
	return count, writeError(n.name, err)
}

func writeError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", name, fileerr.Cause(err))
}
