package objfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"unsafe"

	"github.com/edsrzf/mmap-go"
	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/input"
)

// ErrChanged is the cause for a file that shrank or was rewritten while it was mapped.
var ErrChanged = errors.New("the file changed while it was being read")

// A Mapping is the content of a file of any kind. Read it under Guard.
type Mapping struct {
	Data []byte

	region mmap.MMap
	path   string
	opened fs.FileInfo // nil unless the region is a file's
}

// Map maps a regular file for reading. Errors start with the path.
func Map(path string) (*Mapping, error) {
	mapping, err := mapFile(path)
	if err != nil {
		return nil, fileerr.Named(path, err)
	}
	return mapping, nil
}

func mapFile(path string) (*Mapping, error) {
	// Checked before opening: paths come from binaries too, and a pipe or a device could block.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, unix.EISDIR
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return MapOpen(file)
}

// MapOpen maps a regular file that is open. The mapping outlives it.
func MapOpen(file *os.File) (*Mapping, error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return &Mapping{}, err
	}
	region, err := mmap.MapRegion(file, int(info.Size()), mmap.RDONLY, 0, 0)
	return &Mapping{Data: region, region: region, path: file.Name(), opened: info}, err
}

// allocate returns zeroed memory outside Go's heap, where a large section
// would let as much garbage again pile up before a collection.
func allocate(size uint64) (*Mapping, error) {
	region, err := mmap.MapRegion(nil, int(size), mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, err
	}
	preferHugePages(region)
	return &Mapping{Data: region, region: region}, nil
}

// Close unmaps the data. It does nothing to a nil or closed Mapping.
func (m *Mapping) Close() error {
	if m == nil || m.region == nil {
		return nil
	}
	m.Data = nil
	return m.region.Unmap()
}

// Release drops the pages under data if it is part of a mapped file. Reading them again is safe.
func (m *Mapping) Release(data []byte) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(unsafe.SliceData(m.Data)))
	if m.opened == nil || len(data) == 0 || start >= uintptr(len(m.Data)) {
		return
	}
	page := uintptr(os.Getpagesize())
	_ = unix.Madvise(m.Data[start&^(page-1):start+uintptr(len(data))], unix.MADV_DONTNEED) // only advice
}

// CheckUnchanged reports a write to the file since it was mapped. A file that
// was replaced or removed is fine: the mapping still shows the old one.
func (m *Mapping) CheckUnchanged() error {
	if m.opened == nil {
		return nil
	}
	now, err := os.Stat(m.path)
	if err == nil && os.SameFile(m.opened, now) && (now.Size() != m.opened.Size() || !now.ModTime().Equal(m.opened.ModTime())) {
		return fmt.Errorf("%s: %w", m.path, ErrChanged)
	}
	return nil
}

// Guard runs work that reads mapped files, on the calling goroutine. Touching
// a page that a file no longer has gives ErrChanged. Any other panic is a bug
// of ours and gives a *PanicError, which must never pass for damaged input.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = ErrChanged
		default:
			bug := &PanicError{fmt.Sprint(cause), debug.Stack()}
			if err = bug; OnPanic != nil {
				OnPanic(bug)
			}
		}
	}()
	return work()
}

// OnPanic, if a program sets it before any work starts, hears of each bug that Guard catches.
var OnPanic func(*PanicError)

// A PanicError is a bug of ours that Guard caught.
type PanicError struct {
	Cause string
	Stack []byte
}

func (e *PanicError) Error() string { return "internal error: " + e.Cause }
