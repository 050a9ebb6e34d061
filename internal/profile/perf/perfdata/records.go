package perfdata

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// The record types that matter here, from linux/perf_event.h and, from 64 on, perf itself.
const (
	RecordMmap        = 1
	RecordLost        = 2
	RecordComm        = 3
	RecordExit        = 4
	RecordThrottle    = 5
	RecordFork        = 7
	RecordRead        = 8
	RecordSample      = 9
	RecordMmap2       = 10
	RecordLostSamples = 13
	RecordKsymbol     = 17
	RecordDeferred    = 22
	RecordAttr        = 64
	RecordTracingData = 66
	RecordBuildID     = 67
	RecordRoundEnd    = 68
	RecordAuxtrace    = 71
	RecordEventUpdate = 78
	RecordFeature     = 80
	RecordCompressed  = 81
	RecordCompressed2 = 83
)

// Bits of a record's misc field. Their meaning depends on its type.
const (
	MiscMode        = 7
	MiscMmapData    = 1 << 13
	MiscCommExec    = 1 << 13
	MiscForkExisted = 1 << 13 // perf describes a task that was running already
	MiscMmapBuildID = 1 << 14
	MiscBuildIDSize = 1 << 15
	MiscFiltered    = 1 << 15 // samples were dropped on purpose
)

// A Mode says whose code an address is in.
type Mode uint16

// The modes.
const (
	ModeKernel Mode = 1
	ModeUser   Mode = 2
	ModeGuest  Mode = 3 // and all above: a hypervisor or its guests
)

// Sizes in bytes.
const (
	RecordHeaderSize = 8
	bufferSize       = 256 << 10 // holds any record, and stays in the processor's cache
	maxWindow        = 128 << 20 // of zstd at its highest level
)

// Past these, what was read so far is still good.
var (
	ErrCut     = errors.New("the file is cut short")
	ErrDamaged = errors.New("a record is damaged")
)

// A Record's body is valid until the next one is read.
type Record struct {
	Kind uint32
	Misc uint16
	Body []byte
}

// Mode says whose code the record is about.
func (r Record) Mode() Mode { return Mode(r.Misc & MiscMode) }

// Fields reads the record's body.
func (r Record) Fields() cursor.Cursor { return Fields(r.Body) }

// Fields reads numbers in the format's byte order.
func Fields(data []byte) cursor.Cursor { return cursor.New("record", data, order) }

// A stream cuts bytes into records.
type stream struct {
	in   Peeker
	skip uint64 // bytes of the last record
}

// A Peeker shows bytes in place, as a bufio.Reader does.
type Peeker interface {
	Peek(n int) ([]byte, error)
	Discard(n int) (int, error)
}

// Buffered returns a Peeker with room for any record.
func Buffered(r io.Reader) Peeker { return bufio.NewReaderSize(r, bufferSize) }

// next gives io.EOF between records, and errCut inside one.
func (s *stream) next() (Record, error) {
	if _, err := s.in.Discard(int(min(s.skip, 1<<62))); err != nil {
		return Record{}, cutIfEnded(err)
	}
	s.skip = 0
	head, err := s.in.Peek(RecordHeaderSize)
	if err != nil {
		if err = cutIfEnded(err); len(head) == 0 && errors.Is(err, ErrCut) {
			err = io.EOF
		}
		return Record{}, err
	}
	size := int(binary.LittleEndian.Uint16(head[6:]))
	if size < RecordHeaderSize {
		return Record{}, ErrDamaged
	}
	data, err := s.in.Peek(size)
	if err != nil {
		return Record{}, cutIfEnded(err)
	}
	r := Record{binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint16(data[4:]), data[RecordHeaderSize:]}
	s.skip = uint64(size) + r.trailingBytes()
	return r, nil
}

// trailingBytes counts the data that follows a record without being part of its size.
func (r Record) trailingBytes() uint64 {
	switch r.Kind {
	case RecordTracingData:
		c := r.Fields()
		return (uint64(c.U32()) + 7) &^ 7
	case RecordAuxtrace:
		c := r.Fields()
		return min(c.U64(), 1<<62)
	}
	return 0
}

func cutIfEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrCut
	}
	return err
}

// An unpacker reads as the one zstd stream that the compressed records make
// together. It visits the plain records that it meets between them.
type unpacker struct {
	records *stream
	visit   func(Record)
	payload []byte
	err     error
}

func (u *unpacker) fill() {
	for len(u.payload) == 0 && u.err == nil {
		var r Record
		switch r, u.err = u.records.next(); {
		case u.err != nil:
		case r.Kind == RecordCompressed:
			u.payload = r.Body
		case r.Kind == RecordCompressed2:
			c := r.Fields()
			if u.payload = c.Bytes(c.U64()); c.Err() != nil {
				u.err = ErrDamaged
			}
		default:
			u.visit(r)
		}
	}
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.fill(); u.err != nil {
		return 0, io.EOF
	}
	n := copy(p, u.payload)
	u.payload = u.payload[n:]
	return n, nil
}

// Walk visits every record of a data section, always in the same order.
func Walk(data Peeker, visit func(Record)) error {
	u := &unpacker{records: &stream{in: data}, visit: visit}
	if u.fill(); u.err == nil {
		if err := walkCompressed(u); err != nil {
			return err
		}
	}
	if errors.Is(u.err, io.EOF) {
		return nil
	}
	return u.err
}

func walkCompressed(u *unpacker) error {
	// One goroutine, since reading visits. perf never ends its frame, so an unexpected end is no fault.
	decoder, err := zstd.NewReader(u, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	for records := (&stream{in: Buffered(decoder)}); ; {
		r, err := records.next()
		switch {
		case err == nil:
			u.visit(r)
		case u.err != nil && !errors.Is(u.err, io.EOF), errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, ErrCut):
			return ErrCut
		default:
			return ErrDamaged
		}
	}
}
