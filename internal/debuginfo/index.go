package debuginfo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/objfile"
	"github.com/loopscope/loopscope/internal/parallel"
)

// Coverage returns the live code that each unit claims, by UnitID. Units that
// share a template claim the same bytes. The error joins those of the units
// that could not be read.
//
// .debug_aranges is only a hint: a unit that it lacks is asked itself, and
// one that names no range is judged by its line table.
func (d *Info) Coverage() ([][]inline.Range, error) {
	coverage := d.readAranges()
	var unlisted []UnitID
	for id, ranges := range coverage {
		if len(ranges) == 0 {
			unlisted = append(unlisted, UnitID(id))
		}
	}
	errs := make([]error, len(unlisted))
	scratch := make([]Unit, parallel.Workers(d.Jobs, len(unlisted)))
	_ = parallel.ForWorker(context.Background(), d.Jobs, len(unlisted), func(worker, i int) error {
		h := d.units[unlisted[i]]
		errs[i] = h.wrap(objfile.Guard(func() (err error) {
			coverage[unlisted[i]], err = d.coverageOf(h, &scratch[worker])
			return err
		}))
		return nil
	})
	return coverage, errors.Join(errs...)
}

func (d *Info) coverageOf(h header, u *Unit) ([]inline.Range, error) {
	defer d.main.doneWith(h)
	err := u.main.openInto(d.main, h, &u.mainAbbrevs, true)
	if err != nil {
		return nil, err
	}
	if u.ranges, err = u.main.appendRanges(u.ranges[:0], &u.main.top); err != nil || len(u.ranges) > 0 {
		return d.appendLive(nil, u.ranges), err
	}
	lines, err := u.fileTable.read(d, &u.main)
	if err != nil {
		return nil, err
	}
	err = u.run(d, lines)
	var ranges []inline.Range
	for _, s := range u.sequences {
		ranges = append(ranges, s.Range)
	}
	return ranges, err
}

// readAranges leaves out any set that is damaged, so that its unit is asked instead.
func (d *Info) readAranges() [][]inline.Range {
	s, coverage := d.main, make([][]inline.Range, len(d.units))
	all := make([]inline.Range, 0, len(s.aranges)/16)
	for offset := uint64(0); offset < uint64(len(s.aranges)); {
		c := s.cursor(".debug_aranges", s.aranges, offset)
		offsetSize := int(readLength(&c))
		version, unitOffset, size, segmentSize := c.U16(), c.Uint(offsetSize), int(c.U8()), c.U8()
		if c.Err() != nil || version != 2 || size == 0 || segmentSize != 0 {
			break
		}
		c.Skip((offset - uint64(c.Offset())) % uint64(2*size)) // pairs are aligned from the start of the set
		first := len(all)
		for c.Len() > 0 {
			start := c.Uint(size)
			if r := (inline.Range{Start: start, End: start + c.Uint(size)}); d.isLive(r) {
				all = append(all, r)
			}
		}
		id, found := slices.BinarySearchFunc(d.units, unitOffset, func(h header, offset uint64) int { return cmp.Compare(h.offset, offset) })
		if ranges := slices.Clip(all[first:]); found && c.Err() == nil && coverage[id] == nil {
			coverage[id] = ranges
		} else if found && c.Err() == nil {
			coverage[id] = append(coverage[id], ranges...)
		}
		offset = uint64(len(c.Data()))
	}
	s.file.Release(s.aranges)
	return coverage
}

// lineOnlyUnits makes a unit of each line table, for a file that has nothing else.
func lineOnlyUnits(s *source) []header {
	var units []header
	for offset := uint64(0); offset < uint64(len(s.line)); {
		c := s.cursor(".debug_line", s.line, offset)
		h := header{kind: unitLineOnly, offset: offset, layout: layout{offsetSize: readLength(&c), addrSize: uint8(s.file.PointerSize())}}
		if c.Len() > 0 || c.Err() != nil { // loading a damaged one reports it
			units = append(units, h)
		}
		offset = uint64(len(c.Data()))
	}
	return units
}
