package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

const (
	magic          = "PERFILE2"
	swappedMagic   = "2ELIFREP"
	pipeHeaderSize = 16
	fileHeaderSize = 104
	sectionSize    = 16
	// directoryHead is the file with the header in a directory that perf record --threads wrote.
	directoryHead = "data"
)

// Is reports whether a file that begins with head is perf's.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(swappedMagic))
}

// IsDirectory reports whether a directory is one recording, as perf record --threads or --kcore writes.
func IsDirectory(path string) bool {
	f, err := os.Open(filepath.Join(path, directoryHead))
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(f, head)
	return err == nil && Is(head)
}

// A section is a range of a file.
type section struct{ offset, size uint64 }

func readSection(c *cursor.Cursor) section { return section{c.U64(), c.U64()} }

// A recording is what a perf.data file says apart from its samples.
type recording struct {
	file  *io.SectionReader
	data  []*io.SectionReader // the records
	cut   bool
	attrs []*attr
	byID  map[uint64]*attr
	features
}

// readRecording reads the header. In pipe mode the rest comes as records: see describe.
func readRecording(file *io.SectionReader) (*recording, error) {
	r := &recording{file: file, byID: map[uint64]*attr{}, features: features{buildIDs: map[string]string{}}}
	head, err := r.read(section{0, min(fileHeaderSize, uint64(file.Size()))})
	if err != nil {
		return nil, err
	}
	c := fields(head)
	switch string(c.Bytes(uint64(len(magic)))) {
	case magic:
	case swappedMagic:
		return nil, errors.New("recorded on a big-endian machine, which is not supported")
	default:
		return nil, errors.New("not a perf.data file")
	}
	if c.U64() == pipeHeaderSize {
		r.addData(section{pipeHeaderSize, uint64(file.Size()) - pipeHeaderSize})
		return r, nil
	}
	attrSize, attrs, data := c.U64(), readSection(&c), readSection(&c)
	c.Skip(sectionSize)
	present := [4]uint64{c.U64(), c.U64(), c.U64(), c.U64()}
	if c.Err() != nil || data.offset > uint64(file.Size()) {
		return nil, errors.New("the file is cut short inside its header")
	}
	if err := r.readAttrs(attrs, attrSize); err != nil {
		return nil, fmt.Errorf("cannot read the list of events: %w", err)
	}
	// perf fills in the size last: one that was killed leaves zero.
	if rest := uint64(file.Size()) - data.offset; data.size == 0 || data.size > rest {
		r.cut, data.size = true, rest
	} else {
		r.readFeatures(data.offset+data.size, present[0])
	}
	r.addData(data)
	return r, nil
}

func (r *recording) addData(s section) {
	r.data = append(r.data, io.NewSectionReader(r.file, int64(s.offset), int64(s.size)))
}

func (r *recording) read(s section) ([]byte, error) {
	if size := uint64(r.file.Size()); s.offset > size || s.size > size-s.offset {
		return nil, errCut
	}
	data := make([]byte, s.size)
	_, err := io.ReadFull(io.NewSectionReader(r.file, int64(s.offset), int64(s.size)), data)
	return data, err
}

func (r *recording) readAttrs(list section, entrySize uint64) error {
	data, err := r.read(list)
	if err != nil {
		return err
	}
	room := uint64(r.file.Size()) // lists of identifiers do not overlap
	for c := fields(data); c.Len() > 0; {
		description, idList := c.Bytes(entrySize-sectionSize), readSection(&c)
		if c.Err() != nil || idList.size > room {
			return errDamaged
		}
		room -= idList.size
		ids, err := r.read(idList)
		if err != nil {
			return err
		}
		r.addAttr(description, ids)
	}
	return nil
}

func (r *recording) addAttr(description []byte, ids words) {
	a := parseAttr(description)
	r.attrs = append(r.attrs, a)
	for i := range ids.len() {
		r.byID[ids.at(i)] = a
	}
}

// readFeatures reads the table that follows the data: a section for each bit of present.
func (r *recording) readFeatures(offset, present uint64) {
	table, _ := r.read(section{offset, uint64(bits.OnesCount64(present)) * sectionSize})
	for c := fields(table); present != 0; present &= present - 1 {
		feature, place := uint64(bits.TrailingZeros64(present)), readSection(&c)
		if _, wanted := featureReader(feature); !wanted {
			continue
		}
		data, err := r.read(place)
		if err != nil || c.Err() != nil {
			r.cut = true
			return
		}
		r.addFeature(feature, data)
	}
}

// describe takes in a record that stands, in pipe mode, for part of the header.
func (r *recording) describe(rec record) {
	const updateName = 2
	c := rec.fields()
	switch rec.kind {
	case recordAttr:
		c.Skip(4)
		if size := int(c.U32()); c.Err() == nil && size <= len(rec.body) {
			r.addAttr(rec.body[:size], rec.body[size:])
		}
	case recordFeature:
		r.addFeature(c.U64(), c.Bytes(uint64(c.Len())))
	case recordBuildID:
		r.addBuildID(rec)
	case recordEventUpdate:
		if what, a := c.U64(), r.byID[c.U64()]; what == updateName && a != nil {
			a.name = restAsString(&c)
		}
	}
}

// restAsString copies what is left, up to a NUL.
func restAsString(c *cursor.Cursor) string { return untilNUL(c.Bytes(uint64(c.Len()))) }

func untilNUL(data []byte) string {
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(data)
}
