package database

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"strings"
)

const magic, majorVersion, minorVersion = "HPCTOOLKIT", 4, 0

// IsPart reports whether a file that starts with head is one of a database's.
func IsPart(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// IsMeta reports whether a file that starts with head is a meta.db.
func IsMeta(head []byte) bool { return bytes.HasPrefix(head, []byte(magic+"meta")) }

// A record is bytes in the format's little-endian order.
type record []byte

func (r record) u8(v uint8) record    { return append(r, v) }
func (r record) u16(v uint16) record  { return binary.LittleEndian.AppendUint16(r, v) }
func (r record) u32(v uint32) record  { return binary.LittleEndian.AppendUint32(r, v) }
func (r record) u64(v uint64) record  { return binary.LittleEndian.AppendUint64(r, v) }
func (r record) f64(v float64) record { return r.u64(math.Float64bits(v)) }
func (r record) end() uint64          { return uint64(len(r)) }

// pad fills up to a multiple of size.
func (r record) pad(size int) record { return append(r, make([]byte, -len(r)&(size-1))...) }

// text appends s as UTF-8, and the zero that ends it.
func (r record) text(s string) record {
	return append(append(r, strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD")...), 0)
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// A section is a range of a file.
type section struct{ start, end uint64 }

func headerSize(sections int) uint64 { return 16 + 16*uint64(sections) }

func header(format string, sections ...section) record {
	r := record(magic + format).u8(majorVersion).u8(minorVersion)
	for _, s := range sections {
		r = r.u64(s.end - s.start).u64(s.start)
	}
	return r
}

// A stream is a file whose bulk is written in order, and whose tables are put before that at the end.
type stream struct {
	file   *os.File
	out    *bufio.Writer
	offset uint64
}

func createStream(dir *os.Root, name string, start uint64) (*stream, error) {
	file, err := dir.Create(name)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(int64(start), 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &stream{file, bufio.NewWriterSize(file, 256<<10), start}, nil
}

func (s *stream) Write(data []byte) (int, error) {
	s.offset += uint64(len(data))
	return s.out.Write(data)
}

// put leaves an error for finish to report.
func (s *stream) put(data []byte) { _, _ = s.Write(data) }

func (s *stream) align(size uint64) {
	for ; s.offset%size != 0; s.offset++ {
		_ = s.out.WriteByte(0) // as in put
	}
}

func (s *stream) finish(tables record, footer string) error {
	s.align(8)
	s.put([]byte(footer))
	if err := s.out.Flush(); err != nil {
		return err
	}
	if _, err := s.file.WriteAt(tables, 0); err != nil {
		return err
	}
	return s.file.Close()
}
