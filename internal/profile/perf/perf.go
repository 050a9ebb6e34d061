// Package perf reads perf.data: files, directories and pipe mode, compressed or not.
//
// It makes two passes. The first collects the few records that change tasks
// and mappings, and replays them in time order. The second looks each sample up
// at its own time, so samples are never sorted or kept.
package perf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/callers"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// directoryHead is the file with the header in a directory that perf record --threads wrote.
const directoryHead = "data"

// Is reports whether a file that begins with head is perf's.
func Is(head []byte) bool { return perfdata.Is(head) }

// IsDirectory reports whether a directory is one recording, as perf record --threads or --kcore writes.
func IsDirectory(path string) bool {
	f, err := os.Open(filepath.Join(path, directoryHead))
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, len(perfdata.Magic))
	_, err = io.ReadFull(f, head)
	return err == nil && Is(head)
}

// A Reader reads recordings, and shares between them the kernel's symbols and
// the unwind tables of binaries. It is safe for concurrent use.
type Reader struct {
	options  profile.Options
	kallsyms parallel.Memo[string, *symtab.Kallsyms]
	vmlinux  parallel.Memo[string, vmlinuxResult]
	tables   parallel.Memo[*objfile.File, *callers.Table]
	host     func() host
}

// NewReader returns a Reader.
func NewReader(o profile.Options) *Reader { return &Reader{options: o, host: thisHost()} }

// Read reads the file or directory at path. Errors and the profile call it name.
func (r *Reader) Read(ctx context.Context, name, path string) (*profile.Profile, error) {
	paths := []string{path}
	if entries, err := os.ReadDir(path); err == nil {
		paths[0] = filepath.Join(path, directoryHead)
		for _, entry := range entries {
			if isPart, _ := filepath.Match(directoryHead+".[0-9]*", entry.Name()); isPart {
				paths = append(paths, filepath.Join(path, entry.Name()))
			}
		}
	}
	return r.readFiles(ctx, name, paths, false)
}

// ReadSlices reads the files of perf record --switch-output, oldest first, as the one recording that they are.
func (r *Reader) ReadSlices(ctx context.Context, name string, paths []string) (*profile.Profile, error) {
	return r.readFiles(ctx, name, paths, true)
}

func (r *Reader) readFiles(ctx context.Context, name string, paths []string, sliced bool) (*profile.Profile, error) {
	var files []*io.SectionReader
	for _, path := range paths {
		f, err := input.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		info, err := f.Stat()
		if err != nil {
			return nil, err
		}
		files = append(files, io.NewSectionReader(f, 0, info.Size()))
	}
	written, _ := filestat.Of(paths[0])
	if !sliced {
		return r.read(ctx, name, paths[0], written, files...)
	}
	rec, err := perfdata.ReadRecording(files[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", paths[0], err)
	}
	for i := 1; i < len(files); i++ {
		if err := rec.AddSlice(files[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", paths[i], err)
		}
	}
	s := newSession(r, rec, name, paths[0])
	s.written, _ = filestat.Of(paths[len(paths)-1])
	s.written.Born, s.sliced = written.Born, true
	return s.read(ctx)
}

// ReadStream reads what perf record -o - writes, through a temporary file.
// Written describes the file behind the stream, if there is one.
func (r *Reader) ReadStream(ctx context.Context, name string, in io.Reader, written filestat.Info) (*profile.Profile, error) {
	f, err := os.CreateTemp("", "loopscope-")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer func() { _ = f.Close() }()
	_ = os.Remove(f.Name()) // at once, so that no way of ending leaves it behind
	size, err := io.Copy(f, in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return r.read(ctx, name, "", written, io.NewSectionReader(f, 0, size))
}

// read takes the file with the header first. Its path is "" if it has none.
func (r *Reader) read(ctx context.Context, name, path string, written filestat.Info, files ...*io.SectionReader) (*profile.Profile, error) {
	rec, err := perfdata.ReadRecording(files[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	rec.Data = append(rec.Data, files[1:]...)
	s := newSession(r, rec, name, path)
	s.written = written
	return s.read(ctx)
}

func (s *session) read(ctx context.Context) (*profile.Profile, error) {
	name := s.b.Profile().Path
	var size int64
	for _, data := range s.Data {
		size += data.Size()
	}
	s.bar = progress.New(s.options.Progress, "reading "+name, 2*size)
	defer s.bar.Close()
	if err := objfile.Guard(func() error { return s.run(ctx) }); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s.b.Finish()
}

// A session is the reading of one recording.
type session struct {
	*Reader
	*perfdata.Recording
	path    string
	written filestat.Info // of the file at path
	sliced  bool          // each section of data is a later part of the run
	b       *profile.Builder
	bar     *progress.Bar

	// What the first pass finds.
	position   uint64 // counts records; it is the clock of a recording that has no times
	sliceStart uint64 // the time of what perf describes again at the start of a slice
	timed      bool
	unordered  bool
	rounds     rounds
	tally      tally
	changes    []replayed
	events     [][]profile.EventID // by the index of an attr
	tasks      tasks
	kernel     kernel
	binaries   map[profile.Module]*binaryFile

	// What the second pass keeps from one sample to the next.
	resolved         []resolvedAddress // a cache, by the hash of an address
	walker           *callers.Walker   // nil if the processor's stacks cannot be unwound
	counters         counters
	deferred         deferredChains
	stopped, skipped *profile.FrameID

	// The sample at hand.
	sample    perfdata.Sample
	costs     []profile.Sample
	frames    []profile.FrameID // innermost first
	walked    uint64            // the position of the last sample that was unwound
	registers profile.Frames
	emitted   profile.RawSample
}

func newSession(r *Reader, rec *perfdata.Recording, name, path string) *session {
	return &session{
		Reader: r, Recording: rec, path: path, b: profile.NewStream(name, profile.Perf, r.options),
		tasks: newTasks(), binaries: map[profile.Module]*binaryFile{},
		counters: counters{map[counterKey]uint64{}, map[counterKey][]reading{}},
	}
}

func (s *session) run(ctx context.Context) error {
	if err := s.pass(ctx, s.firstPass); err != nil {
		return err
	}
	if err := s.checkUsable(); err != nil {
		return err
	}
	s.timed = !slices.ContainsFunc(s.Attrs, func(a *perfdata.Attr) bool { return !a.Stamped() })
	s.unordered = s.isUnordered()
	s.counters.sortBackward()
	s.b.Profile().Processor = s.Processor
	s.addEvents()
	s.startClock()
	s.replay()
	if err := s.startKernel(); err != nil {
		return err
	}
	s.startWalker()
	s.startResolving()
	err := s.pass(ctx, s.take)
	s.flushDeferred()
	if err := errors.Join(err, s.finishKernel()); err != nil {
		return err
	}
	s.addIdleThreads()
	s.b.Profile().Command = s.Workload()
	s.warn()
	return nil
}

// pass visits every record. Damage ends a file's data, and is only noted.
func (s *session) pass(ctx context.Context, visit func(perfdata.Record)) error {
	s.position = 0
	for _, data := range s.Data {
		if s.sliced {
			s.sliceStart = s.tally.during.Until
		}
		switch err := s.walk(ctx, data, func(r perfdata.Record) { s.position++; visit(r) }); {
		case err == nil:
		case errors.Is(err, perfdata.ErrCut):
			s.Cut = true
		case errors.Is(err, perfdata.ErrDamaged):
			s.tally.damaged = true
		default:
			return err
		}
	}
	return nil
}
