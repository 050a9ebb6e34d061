// Package perfdata has the layout of perf.data files and of the kernel's records in them,
// which are also those of a ring buffer. It is little-endian, and keeps no state between records
// but the list of events.
package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// How a file begins.
const (
	Magic          = "PERFILE2"
	SwappedMagic   = "2ELIFREP"
	PipeHeaderSize = 16
	FileHeaderSize = 104
	sectionSize    = 16
)

// Is reports whether a file that begins with head is perf's.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(Magic)) || bytes.HasPrefix(head, []byte(SwappedMagic))
}

// A section is a range of a file.
type section struct{ offset, size uint64 }

func readSection(c *cursor.Cursor) section { return section{c.U64(), c.U64()} }

// A Recording is what a perf.data file says apart from its samples.
type Recording struct {
	file  *io.SectionReader
	Data  []*io.SectionReader // the records
	Cut   bool
	Attrs []*Attr
	ByID  map[uint64]*Attr
	Features
}

// ReadRecording reads the header. In pipe mode the rest comes as records: see Describe.
func ReadRecording(file *io.SectionReader) (*Recording, error) {
	r := &Recording{file: file, ByID: map[uint64]*Attr{}, Features: Features{BuildIDs: map[string]string{}, maxBranches: map[string]int{}}}
	head, err := r.read(section{0, min(FileHeaderSize, uint64(file.Size()))})
	if err != nil {
		return nil, err
	}
	c := Fields(head)
	switch string(c.Bytes(uint64(len(Magic)))) {
	case Magic:
	case SwappedMagic:
		return nil, errors.New("recorded on a big-endian machine, which is not supported")
	default:
		return nil, errors.New("not a perf.data file")
	}
	if c.U64() == PipeHeaderSize {
		r.addData(section{PipeHeaderSize, uint64(file.Size()) - PipeHeaderSize})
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
		r.Cut, data.size = true, rest
	} else {
		r.readFeatures(data.offset+data.size, present[0])
	}
	r.addData(data)
	return r, nil
}

// AddSlice appends a later file of the same run, which has a header of its own.
func (r *Recording) AddSlice(file *io.SectionReader) error {
	next, err := ReadRecording(file)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(r.Attrs, next.Attrs, func(a, b *Attr) bool { return a.SampleType == b.SampleType && a.Config == b.Config }) {
		return errors.New("it has other events than the file before it, and is not of the same run")
	}
	for id, a := range next.ByID {
		r.ByID[id] = r.Attrs[a.Index]
	}
	maps.Copy(r.BuildIDs, next.BuildIDs)
	r.Data, r.Cut = append(r.Data, next.Data...), r.Cut || next.Cut
	return nil
}

func (r *Recording) addData(s section) {
	r.Data = append(r.Data, io.NewSectionReader(r.file, int64(s.offset), int64(s.size)))
}

func (r *Recording) read(s section) ([]byte, error) {
	if size := uint64(r.file.Size()); s.offset > size || s.size > size-s.offset {
		return nil, ErrCut
	}
	data := make([]byte, s.size)
	_, err := io.ReadFull(io.NewSectionReader(r.file, int64(s.offset), int64(s.size)), data)
	return data, err
}

func (r *Recording) readAttrs(list section, entrySize uint64) error {
	data, err := r.read(list)
	if err != nil {
		return err
	}
	room := uint64(r.file.Size()) // lists of identifiers do not overlap
	for c := Fields(data); c.Len() > 0; {
		description, idList := c.Bytes(entrySize-sectionSize), readSection(&c)
		if c.Err() != nil || idList.size > room {
			return ErrDamaged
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

func (r *Recording) addAttr(description []byte, ids Words) {
	a := parseAttr(description)
	a.Index, a.IDs = len(r.Attrs), ids.Len()
	r.Attrs = append(r.Attrs, a)
	for i := range ids.Len() {
		r.ByID[ids.At(i)] = a
	}
}

// readFeatures reads the table that follows the data: a section for each bit of present.
func (r *Recording) readFeatures(offset, present uint64) {
	table, _ := r.read(section{offset, uint64(bits.OnesCount64(present)) * sectionSize})
	for c := Fields(table); present != 0; present &= present - 1 {
		feature, extent := uint64(bits.TrailingZeros64(present)), readSection(&c)
		if _, wanted := featureReader(feature); !wanted {
			continue
		}
		data, err := r.read(extent)
		if err != nil || c.Err() != nil {
			r.Cut = true
			return
		}
		r.addFeature(feature, data)
	}
}

// Describe takes in a record that stands, in pipe mode, for part of the header.
func (r *Recording) Describe(rec Record) {
	const updateName = 2
	c := rec.Fields()
	switch rec.Kind {
	case RecordAttr:
		c.Skip(4)
		if size := int(c.U32()); c.Err() == nil && size <= len(rec.Body) {
			r.addAttr(rec.Body[:size], rec.Body[size:])
		}
	case RecordFeature:
		r.addFeature(c.U64(), c.Bytes(uint64(c.Len())))
	case RecordBuildID:
		r.addBuildID(rec)
	case RecordEventUpdate:
		if what, a := c.U64(), r.ByID[c.U64()]; what == updateName && a != nil {
			a.Name = restAsString(&c)
		}
	}
}

// restAsString copies what is left, up to a NUL.
func restAsString(c *cursor.Cursor) string { return untilNUL(c.Bytes(uint64(c.Len()))) }

func untilNUL(data []byte) string {
	data, _, _ = bytes.Cut(data, []byte{0})
	return string(data)
}
