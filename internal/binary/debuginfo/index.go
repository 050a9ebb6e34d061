package debuginfo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// Coverage returns the live code that each unit claims, by UnitID. Units that
// share a template claim the same bytes. The error joins those of the units
// that could not be read.
//
// .debug_aranges is only a hint: a unit that it lacks is asked itself, and
// one that names no range is judged by its line table, less what others name.
func (d *Info) Coverage() ([][]inline.Range, error) {
	coverage := d.readAranges()
	var unlisted []UnitID
	for id, ranges := range coverage {
		if len(ranges) == 0 {
			unlisted = append(unlisted, UnitID(id))
		}
	}
	errs, byLines := make([]error, len(unlisted)), make([][]inline.Range, len(d.units))
	scratch := make([]Unit, parallel.Workers(d.Jobs, len(unlisted)))
	_ = parallel.ForWorker(context.Background(), d.Jobs, len(unlisted), func(worker, i int) error {
		h := d.units[unlisted[i]]
		errs[i] = h.wrap(objfile.Guard(func() (err error) {
			coverage[unlisted[i]], byLines[unlisted[i]], err = d.coverageOf(h, &scratch[worker])
			return err
		}))
		return nil
	})
	addUnnamed(coverage, byLines)
	return coverage, errors.Join(errs...)
}

// addUnnamed gives units their line sequences that no unit names. Units that
// went through one assembler file share a table, also those without code.
func addUnnamed(coverage, byLines [][]inline.Range) {
	if !slices.ContainsFunc(byLines, func(ranges []inline.Range) bool { return len(ranges) > 0 }) {
		return
	}
	named := extents(makeDisjoint(slices.Concat(coverage...), func(r *inline.Range) *inline.Range { return r }, compareStarts))
	for id, ranges := range byLines {
		for _, r := range ranges {
			if _, taken := named.meeting(r); !taken {
				coverage[id] = append(coverage[id], r)
			}
		}
	}
}

func (d *Info) coverageOf(h header, u *Unit) (named, byLines []inline.Range, err error) {
	defer d.main.doneWith(h)
	if err := u.main.openInto(d.main, h, &u.mainAbbrevs, true); err != nil {
		return nil, nil, err
	}
	if u.ranges, err = u.main.appendRanges(u.ranges[:0], &u.main.top); err != nil || len(u.ranges) > 0 || u.main.isPartial() {
		return d.appendLive(nil, u.ranges), nil, err
	}
	lines, err := u.fileTable.read(d, &u.main)
	if err != nil {
		return nil, nil, err
	}
	err = u.run(d, lines)
	for _, s := range u.sequences {
		byLines = append(byLines, s.Range)
	}
	return nil, byLines, err
}

// isPartial tells dwz's units, whose header does not before DWARF 5. They borrow a line table for its files.
func (u *unit) isPartial() bool {
	if u.kind == unitLineOnly {
		return false
	}
	code, _ := abbrevCode(u.source.info, int(u.root))
	return u.abbrevs.find(code).partial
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
