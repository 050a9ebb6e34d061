// Package load recognises a profile by its content and hands it to its reader.
package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/hpcrun"
	"github.com/loopscope/loopscope/internal/profile/perf"
	"github.com/loopscope/loopscope/internal/profile/plain"
	"github.com/loopscope/loopscope/internal/profile/pprof"
	"github.com/loopscope/loopscope/internal/profile/v8"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// headSize is how much of a file decides its format.
const headSize = 4096

// A Loader reads profiles with one set of options, and shares between them
// what is costly to read, such as a kernel's symbols. It is safe for concurrent use.
type Loader struct {
	options profile.Options
	perf    *perf.Reader
}

// New returns a Loader.
func New(o profile.Options) *Loader { return &Loader{o, perf.NewReader(o)} }

// Read reads a file, a directory, a pipe or Stdin. Errors name it.
func (l *Loader) Read(ctx context.Context, path string) (*profile.Profile, error) {
	if path == Stdin {
		return l.readStream(ctx, "standard input", input.Stdin())
	}
	f, err := input.Open(path)
	if err != nil {
		return nil, fileerr.Named(path, err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, fileerr.Named(path, err)
	case info.IsDir() && perf.IsDirectory(path):
		return l.perf.Read(ctx, path, path)
	case info.IsDir():
		return hpcrun.Read(ctx, path, l.options)
	case !info.Mode().IsRegular():
		return l.readStream(ctx, path, f)
	}
	return l.readFile(ctx, path, f)
}

// ReadSlices reads the files of perf record --switch-output, oldest first, as one profile.
func (l *Loader) ReadSlices(ctx context.Context, name string, paths []string) (*profile.Profile, error) {
	return l.perf.ReadSlices(ctx, name, paths)
}

func (l *Loader) readFile(ctx context.Context, name string, f *os.File) (*profile.Profile, error) {
	head := make([]byte, headSize)
	n, err := f.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fileerr.Named(name, err)
	}
	format, err := l.recognize(head[:n])
	if err != nil {
		return nil, fileerr.Named(name, err)
	}
	written, _ := filestat.OfFile(f)
	return l.read(ctx, format, name, f, f.Name(), written)
}

// read takes the content from r, or from path for a format that is not read in order.
func (l *Loader) read(ctx context.Context, format profile.Format, name string, r io.Reader, path string, written filestat.Info) (*profile.Profile, error) {
	o := l.options
	o.Written = written
	switch format {
	case profile.Perf:
		return l.perf.Read(ctx, name, path)
	case profile.HPCRun:
		return hpcrun.Read(ctx, path, l.options)
	case profile.V8:
		return v8.Read(ctx, name, r, o)
	case profile.Pprof:
		return pprof.Read(name, r, o)
	}
	return plain.Read(ctx, name, r, o)
}

// readStream reads what can be read only once. perf's reader makes two passes, so it gets a temporary copy.
func (l *Loader) readStream(ctx context.Context, name string, r io.Reader) (*profile.Profile, error) {
	var written filestat.Info
	if file, isFile := r.(*os.File); isFile { // the shell may have opened it
		written, _ = filestat.OfFile(file)
	}
	head, err := io.ReadAll(io.LimitReader(r, headSize))
	if err != nil {
		return nil, fileerr.Named(name, err)
	}
	format, err := l.recognize(head)
	if err != nil {
		return nil, fileerr.Named(name, err)
	}
	r = io.MultiReader(bytes.NewReader(head), r)
	switch format {
	case profile.HPCRun:
		return nil, fmt.Errorf("%s: an .hpcrun file must be given by its path, since it refers to its directory", name)
	case profile.Perf:
		return l.perf.ReadStream(ctx, name, r, written)
	}
	return l.read(ctx, format, name, r, "", written)
}

func (l *Loader) recognize(head []byte) (profile.Format, error) {
	switch {
	case len(head) == 0:
		return "", errors.New("the file is empty")
	case perf.Is(head):
		return profile.Perf, nil
	case hpcrun.Is(head):
		return profile.HPCRun, nil
	case bytes.HasPrefix(head, []byte("\x7fELF")):
		return "", errors.New("a binary, not a profile: measure it first, as with perf record -g")
	case v8.Is(head):
		return profile.V8, nil
	case pprof.Is(head):
		return profile.Pprof, nil
	case plain.Is(head), l.options.Binary != "", l.options.Maps != "":
		return profile.Plain, nil
	}
	return "", errors.New("not a profile: want perf.data, HPCToolkit measurements, pprof, a V8 tick log or a list of addresses")
}
