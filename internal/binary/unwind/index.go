// Package unwind reads call-frame information: which code each entry of
// .eh_frame and .debug_frame covers, the landing pads of its exception table,
// and the rules for stepping a stack.
//
// Damage costs the entries that it touches. An Index is safe for concurrent use
// and refers to the sections' bytes, which must outlive it.
package unwind

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// Sections is the call-frame information of one binary. Either part may be empty.
type Sections struct {
	EHFrame     []byte
	EHFrameAddr uint64
	DebugFrame  []byte
	Order       binary.ByteOrder
	AddressSize int // 4 or 8
}

// An Entry is the place of one frame description entry (FDE).
type Entry struct {
	Start, End uint64 // the code that it covers
	LSDA       uint64 // the address of its exception table, or 0
	offset     uint32
	debug      bool // from .debug_frame
}

// An Index finds frame description entries by address.
type Index struct {
	// Entries is sorted by Start, with one entry per start and none empty.
	// .eh_frame wins over .debug_frame. Entries of discarded code, which
	// linkers leave at or near address 0, are the caller's to reject.
	Entries []Entry

	eh, debug frameSection
	mu        sync.Mutex
	rules     map[ruleKey]*Rule
}

// NewIndex indexes s. With an error, which describes the first damage, the
// index still holds every entry that could be read.
func NewIndex(s Sections) (*Index, error) {
	ix := &Index{
		rules: map[ruleKey]*Rule{},
		eh:    frameSection{name: ".eh_frame", data: s.EHFrame, addr: s.EHFrameAddr, order: s.Order, addressSize: s.AddressSize},
		debug: frameSection{name: ".debug_frame", data: s.DebugFrame, order: s.Order, addressSize: s.AddressSize, debug: true},
	}
	const typicalEntrySize = 40
	ix.Entries = make([]Entry, 0, (len(s.EHFrame)+len(s.DebugFrame))/typicalEntrySize)
	err := cmp.Or(ix.add(&ix.eh), ix.add(&ix.debug))
	slices.SortFunc(ix.Entries, compareEntries)
	ix.Entries = slices.CompactFunc(ix.Entries, func(a, b Entry) bool { return a.Start == b.Start })
	return ix, err
}

func compareEntries(a, b Entry) int {
	switch {
	case a.Start != b.Start:
		return cmp.Compare(a.Start, b.Start)
	case a.debug == b.debug:
		return cmp.Compare(a.offset, b.offset)
	case a.debug:
		return 1
	}
	return -1
}

func (ix *Index) add(s *frameSection) (damage error) {
	s.cies = map[uint64]*CIE{}
	var cie *CIE // most entries share the CIE of the one before
	for c := s.cursor(); c.Len() > 0; {
		r := s.readRecord(&c)
		switch {
		case c.Err() != nil:
			return cmp.Or(damage, c.Err())
		case r.kind != fdeRecord:
			continue
		case cie == nil || cie.offset != r.cieOffset:
			cie = s.loadCIE(r.cieOffset)
		}
		fde, err := s.readFDE(&r, cie)
		if err != nil {
			damage = cmp.Or(damage, err)
		} else if fde.Start < fde.End {
			ix.Entries = append(ix.Entries, fde.Entry)
		}
	}
	return damage
}

// Find returns the entry that covers addr.
func (ix *Index) Find(addr uint64) (Entry, bool) {
	i := ix.startingAfter(addr) - 1
	if i < 0 || addr >= ix.Entries[i].End {
		return Entry{}, false
	}
	return ix.Entries[i], true
}

// Overlapping returns the entries that cover any of the code from start up to end.
func (ix *Index) Overlapping(start, end uint64) []Entry {
	first := ix.startingAfter(start)
	last := first
	if first > 0 && start < ix.Entries[first-1].End {
		first--
	}
	for last < len(ix.Entries) && ix.Entries[last].Start < end {
		last++
	}
	return ix.Entries[first:last]
}

func (ix *Index) startingAfter(addr uint64) int {
	return sort.Search(len(ix.Entries), func(i int) bool { return ix.Entries[i].Start > addr })
}

// FDE reads the whole of an entry of this index.
func (ix *Index) FDE(e Entry) (FDE, error) {
	s := &ix.eh
	if e.debug {
		s = &ix.debug
	}
	c := s.cursor()
	c.Seek(uint64(e.offset))
	r := s.readRecord(&c)
	cie := s.cies[r.cieOffset]
	if cie == nil {
		c.Fail("no such entry")
		return FDE{}, c.Err()
	}
	return s.readFDE(&r, cie)
}

// A frameSection is .eh_frame or .debug_frame, which differ in small ways.
type frameSection struct {
	name        string
	data        []byte
	addr        uint64
	order       binary.ByteOrder
	addressSize int
	debug       bool
	cies        map[uint64]*CIE // by offset; complete once indexed
}

func (s *frameSection) cursor() cursor.Cursor { return cursor.New(s.name, s.data, s.order) }
