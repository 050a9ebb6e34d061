package debuginfo

import (
	"cmp"
	"errors"
	"iter"
	"sort"
	"sync"

	"github.com/loopscope/loopscope/inline"
)

// A Unit is one compilation unit with its functions and lines. The zero value
// is an empty unit; loading another one into it reuses its memory.
type Unit struct {
	lineTable
	info *Info

	main, split               unit
	mainAbbrevs, splitAbbrevs abbrevTable
	entries                   *unit // main, or split where that was found
	fileTable                 fileTable
	outline                   outline
	owners                    []functionRange // disjoint, by address
	ranges                    []inline.Range
	noReturn                  func() map[string]bool
	variableUnit              func() *variableUnit
	lineBytes                 inline.Range // of its table, in .debug_line
}

// A functionRange is bytes that a function's entry claims.
type functionRange struct {
	inline.Range
	function int32
}

// Load reads a unit into u. Entries and lines fail apart: after an error, u has
// whichever could be read.
func (d *Info) Load(id UnitID, u *Unit) error {
	h := d.units[id]
	u.Clear()
	u.info = d
	if err := u.main.openInto(d.main, h, &u.mainAbbrevs, false); err != nil {
		return h.wrap(err)
	}
	u.entries, u.main.files = &u.main, &u.fileTable
	lines, linesErr := u.fileTable.read(d, &u.main)
	if linesErr == nil {
		u.lineBytes = inline.Range{Start: uint64(lines.start), End: uint64(len(lines.code.Data()))}
		linesErr = u.run(d, lines)
	}
	entriesErr := u.loadFunctions()
	if entriesErr != nil && !IsMissing(entriesErr) {
		u.owners = u.owners[:0]
	}
	return h.wrap(cmp.Or(linesErr, entriesErr))
}

// Clear makes u an empty unit, and gives back the pages that it was read from.
func (u *Unit) Clear() {
	if u.entries != nil {
		s := u.main.source
		s.linePages.release(s.file, s.line, u.lineBytes)
		u.entries.source.doneWith(u.entries.header)
	}
	u.noReturn, u.discardedEnd = nil, 0
	u.entries, u.lineBytes, u.owners, u.sequences = nil, inline.Range{}, u.owners[:0], u.sequences[:0]
}

// loadFunctions falls back on a skeleton, in which LLVM can leave a copy of the inlined calls.
func (u *Unit) loadFunctions() error {
	if u.main.kind == unitLineOnly {
		return nil
	}
	var splitErr error
	if u.main.top.has(slotSplitName) {
		if splitErr = u.info.openSplit(&u.main, &u.split, &u.splitAbbrevs); splitErr == nil {
			u.entries = &u.split
		}
	}
	return cmp.Or(u.scanFunctions(), splitErr)
}

func (u *Unit) scanFunctions() error {
	u.entries.scopes = func() []scope { return u.outline.scopes }
	if err := u.outline.scan(u.entries); err != nil {
		return err
	}
	u.noReturn = sync.OnceValue(func() map[string]bool { return u.entries.addNoReturns(map[string]bool{}, &u.outline) })
	u.variableUnit = sync.OnceValue(u.main.forVariables)
	var e entry
	for i, f := range u.outline.functions {
		err := u.entries.decode(f.offset, &e)
		if err == nil {
			u.ranges, err = u.entries.appendRanges(u.ranges[:0], &e)
		}
		if err != nil {
			return err
		}
		for _, r := range u.ranges {
			if u.isLiveFunction(r) {
				u.owners = append(u.owners, functionRange{r, int32(i)})
			}
		}
	}
	u.owners = makeDisjoint(u.owners, func(f *functionRange) *inline.Range { return &f.Range }, func(a, b functionRange) int {
		return cmp.Or(compareStarts(a.Range, b.Range), cmp.Compare(a.function, b.function))
	})
	return nil
}

// IsMissing reports whether err is about a file that was not found, not about damage.
func IsMissing(err error) bool {
	_, missing := errors.AsType[*MissingError](err)
	return missing
}

// File returns the path of a row's file, or 0 if it is unknown.
func (u *Unit) File(row Row) inline.StringID { return u.fileTable.id(uint64(row.File)) }

// Language returns the unit's source language.
func (u *Unit) Language() Language {
	if u.entries == nil {
		return 0
	}
	return u.entries.language
}

// Producer returns the compiler's description of itself, or "".
func (u *Unit) Producer() string {
	if u.entries == nil {
		return ""
	}
	producer, _ := u.entries.text(&u.entries.top, slotProducer) // unreadable is as good as absent
	return producer
}

// ownersIn returns the functions' ranges that meet r.
func (u *Unit) ownersIn(r inline.Range) []functionRange {
	from := sort.Search(len(u.owners), func(i int) bool { return u.owners[i].End > r.Start })
	to := from
	for to < len(u.owners) && u.owners[to].Start < r.End {
		to++
	}
	return u.owners[from:to]
}

// Extents yields the ranges of each function that has live code. The entry
// point is in the first. The slice is valid until the next step.
func (u *Unit) Extents() iter.Seq[[]inline.Range] {
	return func(yield func([]inline.Range) bool) {
		if len(u.owners) == 0 {
			return
		}
		var e entry
		var stored, live []inline.Range
		for _, f := range u.outline.functions {
			// Load has read both without an error.
			_ = u.entries.decode(f.offset, &e)
			stored, _ = u.entries.appendRanges(stored[:0], &e)
			if live = u.info.appendLive(live[:0], stored); len(live) > 0 && !yield(live) {
				return
			}
		}
	}
}

func (d *Info) appendLive(dst, ranges []inline.Range) []inline.Range {
	for _, r := range ranges {
		if d.isLive(r) {
			dst = append(dst, r)
		}
	}
	return dst
}
