package unwind

import (
	"math"
	"strings"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A CIE (common information entry) holds what several FDEs share.
type CIE struct {
	CodeAlign      uint64
	DataAlign      int64
	ReturnRegister uint64
	AddressSize    int
	Signal         bool   // a signal frame: its saved PC is not a return address
	Instructions   []byte // the initial rules

	offset       uint64
	augmented    bool
	codeEncoding encoding
	lsdaEncoding encoding
	err          error
}

// An FDE (frame description entry) holds the unwind rules of one piece of code.
type FDE struct {
	Entry
	CIE          *CIE
	Instructions []byte
}

type recordKind uint8

const (
	paddingRecord recordKind = iota
	cieRecord
	fdeRecord
)

type record struct {
	kind      recordKind
	offset    int
	cieOffset uint64
	body      cursor.Cursor
}

// readRecord reads the header of the record at c and moves c past the record.
func (s *frameSection) readRecord(c *cursor.Cursor) record {
	r := record{offset: c.Offset()}
	length, idSize := uint64(c.U32()), 4
	if length == math.MaxUint32 {
		length = c.U64()
		if s.debug {
			idSize = 8
		}
	}
	if length == 0 {
		return r // a terminator; partial links leave them in mid-section
	}
	r.body = *c
	r.body.Limit(length)
	c.Skip(length)
	idOffset := uint64(r.body.Offset())
	switch id := r.body.Uint(idSize); {
	case s.debug && id == math.MaxUint64>>(64-8*idSize), !s.debug && id == 0:
		r.kind = cieRecord
	case s.debug:
		r.kind, r.cieOffset = fdeRecord, id
	default:
		r.kind, r.cieOffset = fdeRecord, idOffset-id
	}
	return r
}

func (s *frameSection) loadCIE(offset uint64) *CIE {
	if cie := s.cies[offset]; cie != nil {
		return cie
	}
	cie := &CIE{offset: offset, AddressSize: s.addressSize, lsdaEncoding: omitted}
	s.cies[offset] = cie
	c := s.cursor()
	c.Seek(offset)
	r := s.readRecord(&c)
	if r.kind != cieRecord {
		c.Fail("an entry refers to a CIE that is not there")
		cie.err = c.Err()
		return cie
	}
	cie.read(&r.body)
	cie.err = r.body.Err()
	return cie
}

func (cie *CIE) read(c *cursor.Cursor) {
	version, augmentation := c.U8(), c.CString()
	if version >= 4 {
		cie.AddressSize = int(c.U8())
		c.Skip(1) // segment selector size
	}
	cie.CodeAlign, cie.DataAlign = c.ULEB(), c.SLEB()
	if version == 1 {
		cie.ReturnRegister = uint64(c.U8())
	} else {
		cie.ReturnRegister = c.ULEB()
	}
	if augmentation, cie.augmented = strings.CutPrefix(augmentation, "z"); cie.augmented {
		size := c.ULEB()
		data := *c
		cie.readAugmentation(&data, augmentation)
		c.Skip(size)
	} else {
		cie.Signal = augmentation == "S"
	}
	cie.Instructions = c.Bytes(uint64(c.Len()))
}

func (cie *CIE) readAugmentation(c *cursor.Cursor, letters string) {
	for _, letter := range []byte(letters) {
		switch letter {
		case 'R':
			cie.codeEncoding = encoding(c.U8())
		case 'L':
			cie.lsdaEncoding = encoding(c.U8())
		case 'P':
			encoding(c.U8()).value(c, cie.AddressSize)
		case 'S':
			cie.Signal = true
		case 'B', 'G': // AArch64's signing key and tagged frames carry no data
		default:
			return // the size of its data is unknown
		}
	}
}

func (s *frameSection) readFDE(r *record, cie *CIE) (FDE, error) {
	if cie.err != nil {
		return FDE{}, cie.err
	}
	c := &r.body
	fde := FDE{CIE: cie, Entry: Entry{offset: uint32(r.offset), debug: s.debug}}
	fde.Start = cie.codeEncoding.pointer(c, cie.AddressSize, s.addr)
	fde.End = fde.Start + cie.codeEncoding.value(c, cie.AddressSize)
	if cie.augmented {
		size := c.ULEB()
		if size > 0 && cie.lsdaEncoding != omitted {
			data := *c
			fde.LSDA = cie.lsdaEncoding.pointer(&data, cie.AddressSize, s.addr)
		}
		c.Skip(size)
	}
	fde.Instructions = c.Bytes(uint64(c.Len()))
	return fde, c.Err()
}
