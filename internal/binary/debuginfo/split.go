package debuginfo

import (
	"errors"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

const splitSuffix = ".dwo"

var errOtherBuild = errors.New("it holds another build's unit")

// openSplit opens into split the unit that a skeleton stands for, from the
// binary's package if that has it, or else from its own file.
func (d *Info) openSplit(skeleton, split *unit, abbrevs *abbrevTable) error {
	if s, ok := d.pack().sourceOf(d, skeleton.splitID); ok {
		return adoptSplit(s, skeleton, split, abbrevs)
	}
	name, err := skeleton.text(&skeleton.top, slotSplitName)
	if err != nil {
		return err
	}
	found := d.Finder.Split(d.Code, name, skeleton.files.compDir, func(file *objfile.File) error {
		s, err := d.loadSections(file, splitSuffix)
		if err != nil {
			return err
		}
		// gcc gives each type unit a section of its own, under the same name.
		for _, section := range file.Sections {
			if section.Name == ".debug_info"+splitSuffix || section.Name == ".zdebug_info"+splitSuffix {
				if s.info, err = section.Data(); err == nil && adoptSplit(s, skeleton, split, abbrevs) == nil {
					return nil
				}
			}
		}
		return errOtherBuild
	})
	if found == nil {
		return &MissingError{under(skeleton.files.compDir, name)}
	}
	return nil
}

func adoptSplit(s *source, skeleton, split *unit, abbrevs *abbrevTable) error {
	s.skeleton, s.addr, s.ranges, s.headers = skeleton, skeleton.source.addr, skeleton.source.ranges, nil
	if err := s.readHeaders(); err != nil {
		return err
	}
	for _, h := range s.headers {
		if h.kind != unitCompile && h.kind != unitSplitCompile {
			continue
		}
		if err := split.openInto(s, h, abbrevs, false); err != nil || split.splitID == skeleton.splitID {
			return err
		}
	}
	return errOtherBuild
}

// inherit takes what a split unit leaves to its skeleton. Its other tables
// have no base attribute: each starts right after its header.
func (u *unit) inherit(skeleton *unit) {
	u.base, u.addrBase, u.files = skeleton.base, skeleton.addrBase, skeleton.files
	if u.version < 5 {
		u.rangesBase = skeleton.top.number(slotRangesBase)
		return
	}
	lengthSize := uint64(2*u.offsetSize - 4)
	u.strOffsetsBase, u.rnglistsBase = lengthSize+4, lengthSize+8
}

// A splitPackage is a .dwp file: the sections of many split units, and an index to each one's share.
type splitPackage struct {
	whole          *source
	version        uint16
	index          []byte
	columns, slots uint64
	units          uint64
}

const packageHeaderSize = 16

// openPackage returns nil if the binary has none.
func (d *Info) openPackage() *splitPackage {
	p := new(splitPackage)
	found := d.Finder.Package(d.Code, d.main.file, func(file *objfile.File) (err error) {
		if p.index, err = file.DebugSection("cu_index").Data(); err != nil {
			return err
		}
		if p.whole, err = d.loadSections(file, splitSuffix); err != nil {
			return err
		}
		c := p.whole.cursor(".debug_cu_index", p.index, 0)
		first, second := c.U16(), c.U16()
		p.version = first | second // two bytes and padding in version 5, four bytes before
		p.columns, p.units, p.slots = uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
		c.Skip(12*p.slots + 4*p.columns)
		return c.Err()
	})
	if found == nil {
		return nil
	}
	return p
}

// row finds a unit in the index's hash table. Rows count from 1.
func (p *splitPackage) row(id uint64) uint64 {
	c, mask := p.whole.cursor(".debug_cu_index", p.index, 0), p.slots-1
	for probe := range p.slots {
		slot := (id + probe*(id>>32|1)) & mask
		c.Seek(packageHeaderSize + 8*slot)
		key := c.U64()
		c.Seek(packageHeaderSize + 8*p.slots + 4*slot)
		if row := uint64(c.U32()); row == 0 || key == id {
			return row
		}
	}
	return 0
}

func (p *splitPackage) sourceOf(d *Info, id uint64) (*source, bool) {
	if p == nil {
		return nil, false
	}
	row, whole := p.row(id), p.whole
	if row == 0 {
		return nil, false
	}
	c := whole.cursor(".debug_cu_index", p.index, 0)
	cell := func(row, column uint64) uint64 {
		c.Seek(packageHeaderSize + 12*p.slots + 4*(row*p.columns+column))
		return uint64(c.U32())
	}
	s := d.newSource(whole.file)
	s.str = whole.str
	for column := range p.columns {
		share := func(section []byte) []byte {
			part := whole.cursor("a package's section", section, cell(row, column))
			return part.Bytes(cell(p.units+row, column))
		}
		const sectionInfo, sectionAbbrev, sectionStrOffsets, sectionRnglists = 1, 3, 6, 8
		switch kind := cell(0, column); {
		case kind == sectionInfo:
			s.info = share(whole.info)
		case kind == sectionAbbrev:
			s.abbrev = share(whole.abbrev)
		case kind == sectionStrOffsets:
			s.strOffsets = share(whole.strOffsets)
		case kind == sectionRnglists && p.version >= 5:
			s.rnglists = share(whole.rnglists)
		}
	}
	return s, c.Err() == nil
}
