// Package output writes results so that nothing of the user's is lost.
//
// A file or a directory appears whole or not at all. It never takes the place
// of a file that package input has opened, or of one that the user may not
// write. What it does replace keeps its mode, and links are followed.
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
// stdout; a device, a pipe or an open descriptor is written in place.
//
// It does not wait for the disk, which would take longer than most analyses.
func Write(ctx context.Context, path string, stdout io.Writer, fill func(io.Writer) error) error {
	if IsStdout(path) {
		return buffered(namedWriter{stdout, "standard output"}, fill)
	}
	if isStream(path) {
		return writeInPlace(path, fill)
	}
	file, err := Create(ctx, path)
	if err != nil {
		return err
	}
	return file.fill(fill)
}

// Store is Write for a file that may be impossible to make again. It is on the
// disk before it replaces an earlier one.
func Store(ctx context.Context, path string, fill func(io.Writer) error) error {
	file, err := Create(ctx, path)
	if err != nil {
		return err
	}
	file.Durable = true
	return file.fill(fill)
}

// Replace is Store for a name that we chose, not the user: a link of that name
// gives way to a regular file, and nothing is written through it.
func Replace(ctx context.Context, path string, fill func(io.Writer) error) error {
	file, err := create(ctx, path, path)
	if err != nil {
		return err
	}
	file.Durable = true
	return file.fill(fill)
}

// IsStdout reports whether Write takes path for standard output.
func IsStdout(path string) bool { return path == Stdout || path == "" || path == "/dev/stdout" }

// isStream reports whether path is a device, a pipe, or what the shell has opened, perhaps to append to.
func isStream(path string) bool {
	info, err := os.Stat(path)
	dir := filepath.Dir(path)
	return err == nil && (!info.Mode().IsRegular() || path == "/dev/stderr" || dir == "/dev/fd" || dir == "/proc/self/fd")
}

func writeInPlace(path string, fill func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := refuseInput(path, info); err != nil {
			return err
		}
	}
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
