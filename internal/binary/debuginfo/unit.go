package debuginfo

import (
	"errors"
	"fmt"
	"sort"
	"sync"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// The kinds of unit, as DWARF 5 numbers them.
const (
	unitCompile      = 1
	unitType         = 2
	unitPartial      = 3
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
	unitLineOnly     = 0x100 // ours: a line table in a file with no entries
)

type header struct {
	layout
	kind          uint16
	offset, end   uint64
	root          uint64 // offset of the first entry
	abbrevOffset  uint64
	splitID       uint64
	sharesAbbrevs bool // with many other units, as after dwz
}

// readLength reads the length that starts a unit or a table, and ends c there.
func readLength(c *cursor.Cursor) (offsetSize uint8) {
	length, offsetSize := uint64(c.U32()), uint8(4)
	if length == 0xffffffff {
		length, offsetSize = c.U64(), 8
	}
	c.Limit(length)
	return offsetSize
}

func (s *source) readHeaders() error {
	var errs []error
	for offset := uint64(0); offset < uint64(len(s.info)); {
		c := s.cursor(".debug_info", s.info, offset)
		h := header{offset: offset, layout: layout{offsetSize: readLength(&c)}}
		if c.Err() != nil {
			errs = append(errs, h.wrap(c.Err()))
			break
		}
		h.end = uint64(len(c.Data()))
		if offset = h.end; c.Len() == 0 {
			continue // padding
		}
		if h.parse(&c); c.Err() != nil {
			errs = append(errs, h.wrap(c.Err()))
		} else {
			s.headers = append(s.headers, h)
		}
		if s.skeleton == nil {
			s.doneWith(h)
		}
	}
	markSharedAbbrevs(s.headers)
	s.shared = make([]sharedUnit, len(s.headers))
	return errors.Join(errs...)
}

// minSharers is the number of units from which their table of abbreviations is kept rather than read for each.
const minSharers = 4

func markSharedAbbrevs(headers []header) {
	users := map[uint64]int{}
	for i := range headers {
		users[headers[i].abbrevOffset]++
	}
	for i := range headers {
		headers[i].sharesAbbrevs = users[headers[i].abbrevOffset] >= minSharers
	}
}

func (h *header) parse(c *cursor.Cursor) {
	switch h.version = c.U16(); h.version {
	case 2, 3, 4:
		h.kind, h.abbrevOffset, h.addrSize = unitCompile, c.Uint(int(h.offsetSize)), c.U8()
	case 5:
		h.kind, h.addrSize, h.abbrevOffset = uint16(c.U8()), c.U8(), c.Uint(int(h.offsetSize))
	default:
		c.Fail(fmt.Sprintf("DWARF version %d", h.version))
	}
	switch h.kind {
	case unitSkeleton, unitSplitCompile:
		h.splitID = c.U64()
	case unitType, unitSplitType:
		c.Skip(8 + uint64(h.offsetSize))
	}
	if h.addrSize != 2 && h.addrSize != 4 && h.addrSize != 8 {
		c.Fail(fmt.Sprintf("addresses of %d bytes", h.addrSize))
	}
	h.root = uint64(c.Offset())
}

// A unit has what it takes to read any one of its entries.
type unit struct {
	header
	source  *source
	abbrevs *abbrevTable
	top     entry

	base                     uint64 // for range lists
	strOffsetsBase, addrBase uint64
	rnglistsBase, rangesBase uint64
	language                 Language

	files  *fileTable
	scopes func() []scope
}

// open reads the root entry. The bases come first: the root's own attributes may need them.
func (u *unit) open(s *source, h header, abbrevs *abbrevTable) error {
	*u = unit{header: h, source: s, abbrevs: abbrevs}
	if h.kind == unitLineOnly {
		u.top.present, u.top.values[slotLines] = 1<<slotLines, value{number: h.offset}
		return nil
	}
	if err := u.decode(h.root, &u.top); err != nil {
		return err
	}
	u.language = Language(u.top.number(slotLanguage))
	if u.top.has(slotSplitID) {
		u.splitID = u.top.number(slotSplitID)
	}
	if s.skeleton != nil {
		u.inherit(s.skeleton)
		return nil
	}
	u.strOffsetsBase, u.addrBase, u.rnglistsBase = u.top.number(slotStrOffsetsBase), u.top.number(slotAddrBase), u.top.number(slotRnglistsBase)
	var err error
	if u.top.has(slotLowPC) {
		u.base, err = u.address(u.top.values[slotLowPC])
	}
	return err
}

// openInto is open with the abbreviations read into a table of the caller's, unless many units share them.
func (u *unit) openInto(s *source, h header, abbrevs *abbrevTable, rootOnly bool) error {
	if h.sharesAbbrevs {
		shared, err := s.keptAbbrevs(h)
		if err != nil {
			return err
		}
		abbrevs = shared
	} else if h.kind != unitLineOnly {
		var only uint64
		if rootOnly {
			c := s.cursor(".debug_info", s.info, h.root)
			only = c.ULEB()
		}
		if err := abbrevs.load(abbrevKey{s, h.abbrevOffset, h.layout}, only); err != nil {
			return err
		}
	}
	return u.open(s, h, abbrevs)
}

func (u *unit) holds(ref reference) bool {
	return ref.source == u.source && u.root <= ref.offset && ref.offset < u.end
}

// A sharedUnit is one that others refer into, as with LTO and dwz. It is opened once and kept.
type sharedUnit struct {
	once sync.Once
	unit *unit
	err  error
}

// unitOf returns the unit that holds an entry; mostly that is the one referring to it.
func (d *Info) unitOf(ref reference, from *unit) (*unit, error) {
	if from.holds(ref) {
		return from, nil
	}
	s := ref.source
	i := sort.Search(len(s.headers), func(i int) bool { return s.headers[i].end > ref.offset })
	if i == len(s.headers) || ref.offset < s.headers[i].root {
		return nil, fmt.Errorf("a reference to %#x, which no unit holds", ref.offset)
	}
	shared := &s.shared[i]
	shared.once.Do(func() {
		shared.err = errors.New("a referenced unit is unreadable") // stays if reading it faults
		shared.unit, shared.err = d.openShared(s, s.headers[i])
	})
	return shared.unit, shared.err
}

// keptAbbrevs returns a unit's abbreviations, which are read once for all that ask this way.
func (s *source) keptAbbrevs(h header) (*abbrevTable, error) {
	key := abbrevKey{s, h.abbrevOffset, h.layout}
	return s.sharedAbbrevs.Get(key, func() (*abbrevTable, error) {
		table := new(abbrevTable)
		return table, table.load(key, 0)
	})
}

func (d *Info) openShared(s *source, h header) (*unit, error) {
	abbrevs, err := s.keptAbbrevs(h)
	if err != nil {
		return nil, h.wrap(err)
	}
	u := new(unit)
	if err := u.open(s, h, abbrevs); err != nil {
		return nil, h.wrap(err)
	}
	u.scopes = sync.OnceValue(func() []scope {
		var found outline
		_ = found.scan(u) // names are then qualified as far as the scan came
		return found.scopes
	})
	if s.skeleton != nil {
		return u, nil
	}
	u.files, err = d.sharedFiles(u)
	return u, h.wrap(err)
}

// sharedFiles reads a line table's files once: dwz points thousands of partial units at one table.
func (d *Info) sharedFiles(u *unit) (*fileTable, error) {
	type key struct {
		offset  uint64
		compDir value
	}
	id := key{u.top.number(slotLines), u.top.values[slotCompDir]}
	if files, ok := u.source.sharedFiles.Load(id); ok && u.top.has(slotLines) {
		return files.(*fileTable), nil
	}
	files := new(fileTable)
	if _, err := files.read(d, u); err != nil || !u.top.has(slotLines) {
		return files, err
	}
	u.source.sharedFiles.Store(id, files)
	return files, nil
}
