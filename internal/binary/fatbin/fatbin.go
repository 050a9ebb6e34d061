// Package fatbin lists the GPU binaries that a host program or library
// carries: CUDA's fat binaries and HIP's offload bundles.
//
// Everything found is listed, in the order of the file. What is not machine
// code, or cannot be unpacked, is listed with the reason.
package fatbin

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// maxUnpacked is several times the largest bundle of a vendor's library.
const maxUnpacked = 4 << 30

// An Entry is one embedded binary.
type Entry struct {
	Number int    // from 1, among the entries of the host file
	Target string // such as "sm_80" or "gfx90a"; empty if the entry is too damaged to tell
	Skip   error  // why it has no machine code for us; nil if it has

	// Intermediate says that it is PTX or compiler IR, which the driver or the
	// linker turns into machine code. Most programs carry some beside their cubins.
	Intermediate bool

	data func() ([]byte, error)
}

// Name identifies the entry within its host: "sm_80#2".
func (e Entry) Name() string { return fmt.Sprintf("%s#%d", e.Target, e.Number) }

// Data returns the entry's ELF image, unpacked. It may point into the host
// file, so it is valid until that is closed.
func (e Entry) Data() (data []byte, err error) {
	if e.Skip != nil {
		return nil, e.Skip
	}
	err = objfile.Guard(func() error {
		if data, err = e.data(); err == nil && !bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
			return objfile.ErrNotELF
		}
		return err
	})
	return data, err
}

// List returns the entries of a host file, or none.
func List(host *objfile.File) ([]Entry, error) {
	var entries []Entry
	err := objfile.Guard(func() error {
		for _, section := range host.Sections {
			parse := parserFor(section.Name, host)
			if parse == nil || !section.InFile() {
				continue
			}
			data, err := section.Data()
			if err != nil {
				return err
			}
			found, err := parse(data)
			entries = append(entries, found...)
			if err != nil {
				entries = append(entries, Entry{Skip: fmt.Errorf("the rest of %s is unreadable: %w", section.Name, err)})
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", host.Path, err)
	}
	for i := range entries {
		entries[i].Number = i + 1
	}
	return entries, nil
}

func parserFor(section string, host *objfile.File) func([]byte) ([]Entry, error) {
	switch {
	case section == ".nv_fatbin":
		return parseCUDA
	case section == "__nv_relfatbin" && host.Section(".nv_fatbin") == nil:
		return parseCUDA // relocatable device code, of which a linked .nv_fatbin is the result
	case section == ".hip_fatbin":
		return parseHIP
	default:
		return nil
	}
}

// skipPadding drops the zeros by which the linker aligned the next container.
func skipPadding(data []byte) []byte { return bytes.TrimLeft(data, "\x00") }

var errWrongSize = errors.New("compressed data does not have the size that its header states")

func checkSize(size uint64) error {
	if size > maxUnpacked {
		return fmt.Errorf("it would unpack to more than %d GiB", maxUnpacked>>30)
	}
	return nil
}

func unpackLZ4(packed []byte, size uint64) ([]byte, error) {
	const maxRatio = 255
	if size > maxRatio*uint64(len(packed)) {
		return nil, errWrongSize
	} else if err := checkSize(size); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	n, err := lz4.UncompressBlock(packed, data)
	if err == nil && n != len(data) {
		err = errWrongSize
	}
	return data, err
}

func unpackZstd(packed []byte, size uint64) ([]byte, error) {
	stream, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(2<<30))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return readExactly(stream, size)
}

func unpackZlib(packed []byte, size uint64) ([]byte, error) {
	stream, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return readExactly(stream, size)
}

// readExactly allocates as data arrives, since the size may be a lie.
func readExactly(stream io.Reader, size uint64) ([]byte, error) {
	if err := checkSize(size); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(stream, int64(size)))
	if err == nil && uint64(len(data)) != size {
		err = errWrongSize
	}
	return data, err
}
