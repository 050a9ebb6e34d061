package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/loopscope/loopscope/internal/base/inflate"
)

// A section may inflate to maxInflation times its stored size, plus inflationSlack.
// Debug sections reach about 10; deflate cannot exceed 1,032.
const (
	maxInflation   = 1100
	inflationSlack = 1 << 20
)

// A Section is one section of a File. Addr is where we place it, if the file is relocatable.
type Section struct {
	elf.SectionHeader
	Index int

	file     *File
	relocs   []*Section // to apply to it, in a relocatable file
	once     sync.Once
	data     []byte
	err      error
	inflated *Mapping
}

// End returns the address just past the section.
func (s *Section) End() uint64 { return s.Addr + s.Size }

// IsCode reports whether the section is loaded and executable.
func (s *Section) IsCode() bool {
	const want = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&want == want
}

// InFile reports whether the file has the section's bytes. A debug file lacks those of the code.
func (s *Section) InFile() bool { return s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL }

// Compressed reports whether Data has to inflate the section.
func (s *Section) Compressed() bool {
	return s.Flags&elf.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, ".zdebug_")
}

// Data returns the content, inflated and relocated. A nil section is empty.
func (s *Section) Data() ([]byte, error) { return s.DataOn(1) }

// DataOn is Data, inflated on up to jobs goroutines.
func (s *Section) DataOn(jobs int) ([]byte, error) {
	if s == nil {
		return nil, nil
	}
	s.once.Do(func() {
		if err := Guard(func() error { return s.load(jobs) }); err != nil {
			s.data, s.err = nil, fmt.Errorf("section %s: %w", s.Name, err)
		}
	})
	return s.data, s.err
}

// stored returns the bytes as the file has them.
func (s *Section) stored() []byte {
	if s == nil || !s.InFile() {
		return nil
	}
	end := s.Offset + s.FileSize
	return s.file.mapping.Data[s.Offset:end:end]
}

func (s *Section) load(jobs int) error {
	s.data = s.stored()
	if s.Compressed() && len(s.data) > 0 {
		if err := s.inflate(jobs); err != nil {
			return err
		}
	} else if len(s.relocs) > 0 {
		s.data = bytes.Clone(s.data)
	}
	return s.relocate()
}

func (s *Section) inflate(jobs int) error {
	method, size, stream, err := s.compression()
	if err != nil {
		return err
	}
	if size > maxInflation*uint64(len(stream))+inflationSlack {
		return fmt.Errorf("claims to inflate from %d to %d bytes, past the limit of %d times", len(stream), size, maxInflation)
	}
	if size == 0 {
		s.data = nil
		return nil
	}
	if s.inflated, err = allocate(size); err != nil {
		return fmt.Errorf("no memory for its %d bytes: %w", size, err)
	}
	s.data = s.inflated.Data
	defer s.file.Release(stream)
	switch method {
	case elf.COMPRESS_ZLIB:
		return inflate.Zlib(s.data, stream, jobs, guarded{s.file.mapping})
	case elf.COMPRESS_ZSTD:
		return inflateZstd(s.data, stream)
	}
	return fmt.Errorf("unknown compression %d", method)
}

// guarded makes a Mapping an inflate.Memory.
type guarded struct{ *Mapping }

func (guarded) Guard(work func() error) error { return Guard(work) }

func (s *Section) compression() (method elf.CompressionType, size uint64, stream []byte, err error) {
	stored := s.stored()
	if s.Flags&elf.SHF_COMPRESSED == 0 {
		// GNU's older form: "ZLIB" and a big-endian size.
		if len(stored) < 12 || string(stored[:4]) != "ZLIB" {
			return 0, 0, nil, errors.New("no compression header")
		}
		return elf.COMPRESS_ZLIB, binary.BigEndian.Uint64(stored[4:]), stored[12:], nil
	}
	headerSize := 3 * s.file.PointerSize()
	if len(stored) < headerSize {
		return 0, 0, nil, errors.New("no compression header")
	}
	return elf.CompressionType(s.file.ByteOrder.Uint32(stored)), s.Size, stored[headerSize:], nil
}

func inflateZstd(dst, stream []byte) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return err
	}
	defer decoder.Close()
	out, err := decoder.DecodeAll(stream, dst[:0:len(dst)])
	if err != nil {
		return err
	}
	if len(out) != len(dst) {
		return inflate.ErrSize
	}
	if &out[0] != &dst[0] { // the decoder wants spare room at the end, and moves to get it
		copy(dst, out)
	}
	return nil
}

// DebugSection returns the section ".debug_"+name, under either of its spellings, or nil.
// A relocatable file keeps type units in groups of the same name; those are passed over.
func (f *File) DebugSection(name string) *Section {
	plain, compressed := ".debug_"+name, ".zdebug_"+name
	return f.findSection(func(s *Section) bool {
		return (s.Name == plain || s.Name == compressed) && s.InFile() && s.Size > 0 && s.Flags&elf.SHF_GROUP == 0
	})
}

// HasDWARF reports whether the file itself holds lines or debug entries.
func (f *File) HasDWARF() bool {
	return f.DebugSection("info") != nil || f.DebugSection("line") != nil
}
