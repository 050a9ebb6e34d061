package perf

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
	recordMmap        = 1
	recordLost        = 2
	recordComm        = 3
	recordFork        = 7
	recordSample      = 9
	recordMmap2       = 10
	recordLostSamples = 13
	recordKsymbol     = 17
	recordDeferred    = 22
	recordAttr        = 64
	recordTracingData = 66
	recordBuildID     = 67
	recordAuxtrace    = 71
	recordEventUpdate = 78
	recordFeature     = 80
	recordCompressed  = 81
	recordCompressed2 = 83
)

// Bits of a record's misc field. Their meaning depends on its type.
const (
	miscMode        = 7
	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscForkExisted = 1 << 13 // perf describes a task that was running already
	miscMmapBuildID = 1 << 14
	miscBuildIDSize = 1 << 15
	miscFiltered    = 1 << 15 // samples were dropped on purpose
)

// A mode says whose code an address is in.
type mode uint16

const (
	modeKernel mode = 1
	modeUser   mode = 2
	modeGuest  mode = 3 // and all above: a hypervisor or its guests
)

const (
	recordHeaderSize = 8
	bufferSize       = 256 << 10 // holds any record, and stays in the processor's cache
	maxWindow        = 128 << 20 // of zstd at its highest level
)

// Past these, what was read so far is still good.
var (
	errCut     = errors.New("the file is cut short")
	errDamaged = errors.New("a record is damaged")
)

// A record's body is valid until the next one is read.
type record struct {
	kind uint32
	misc uint16
	body []byte
}

func (r record) mode() mode { return mode(r.misc & miscMode) }

func (r record) fields() cursor.Cursor { return fields(r.body) }

func fields(data []byte) cursor.Cursor { return cursor.New("record", data, binary.LittleEndian) }

// A stream cuts bytes into records.
type stream struct {
	in   *bufio.Reader
	skip uint64 // bytes of the last record
}

func newStream(r io.Reader) *stream { return &stream{in: bufio.NewReaderSize(r, bufferSize)} }

// next gives io.EOF between records, and errCut inside one.
func (s *stream) next() (record, error) {
	if _, err := s.in.Discard(int(min(s.skip, 1<<62))); err != nil {
		return record{}, cutIfEnded(err)
	}
	s.skip = 0
	head, err := s.in.Peek(recordHeaderSize)
	if err != nil {
		if err = cutIfEnded(err); len(head) == 0 && errors.Is(err, errCut) {
			err = io.EOF
		}
		return record{}, err
	}
	size := int(binary.LittleEndian.Uint16(head[6:]))
	if size < recordHeaderSize {
		return record{}, errDamaged
	}
	data, err := s.in.Peek(size)
	if err != nil {
		return record{}, cutIfEnded(err)
	}
	r := record{binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint16(data[4:]), data[recordHeaderSize:]}
	s.skip = uint64(size) + r.trailingBytes()
	return r, nil
}

// trailingBytes counts the data that follows a record without being part of its size.
func (r record) trailingBytes() uint64 {
	switch r.kind {
	case recordTracingData:
		c := r.fields()
		return (uint64(c.U32()) + 7) &^ 7
	case recordAuxtrace:
		c := r.fields()
		return min(c.U64(), 1<<62)
	}
	return 0
}

func cutIfEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// An unpacker reads as the one zstd stream that the compressed records make
// together. It visits the plain records that it meets between them.
type unpacker struct {
	records *stream
	visit   func(record)
	payload []byte
	err     error
}

func (u *unpacker) fill() {
	for len(u.payload) == 0 && u.err == nil {
		var r record
		switch r, u.err = u.records.next(); {
		case u.err != nil:
		case r.kind == recordCompressed:
			u.payload = r.body
		case r.kind == recordCompressed2:
			c := r.fields()
			if u.payload = c.Bytes(c.U64()); c.Err() != nil {
				u.err = errDamaged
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

// walk visits every record of a data section, always in the same order.
func walk(data io.Reader, visit func(record)) error {
	u := &unpacker{records: newStream(data), visit: visit}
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
	for records := newStream(decoder); ; {
		r, err := records.next()
		switch {
		case err == nil:
			u.visit(r)
		case u.err != nil && !errors.Is(u.err, io.EOF), errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errCut):
			return errCut
		default:
			return errDamaged
		}
	}
}
