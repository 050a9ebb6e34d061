package debuginfo

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
)

// A Row is one row of a line table. It owns the bytes up to the next row, so of
// several at one address only the last owns any.
type Row struct {
	Addr          uint64
	File          uint32 // see Unit.File
	Line          int32
	Discriminator uint32
	Column        uint16
	IsStmt        bool // a source statement begins here
}

// A sequence is a run of rows over adjacent bytes. Its last row only marks the end.
type sequence struct {
	inline.Range
	first, end int32
}

// A lineTable holds the rows of live code.
type lineTable struct {
	rows      []Row
	sequences []sequence    // disjoint, by address
	contexts  []lineContext // by row, in a cubin

	discardedEnd uint64 // of the longest sequence that the linker moved to 0
}

func compareStarts(a, b inline.Range) int { return cmp.Compare(a.Start, b.Start) }

// makeDisjoint sorts items, by their starts first, and trims them. Of those that start
// together, as folded functions do, the first in that order keeps the bytes.
func makeDisjoint[T any](items []T, rangeOf func(*T) *inline.Range, compare func(a, b T) int) []T {
	slices.SortFunc(items, compare)
	kept, end := 0, uint64(0)
	for i := range items {
		r := rangeOf(&items[i])
		if r.Start = max(r.Start, end); r.Start < r.End {
			end = r.End
			items[kept] = items[i]
			kept++
		}
	}
	return items[:kept]
}

// overlapping yields, for each sequence that meets r, the bytes that they
// share and the index of the row that owns the first of them.
func (t *lineTable) overlapping(r inline.Range) iter.Seq2[inline.Range, int] {
	return func(yield func(inline.Range, int) bool) {
		i := sort.Search(len(t.sequences), func(i int) bool { return t.sequences[i].End > r.Start })
		for _, s := range t.sequences[i:] {
			shared := inline.Range{Start: max(s.Start, r.Start), End: min(s.End, r.End)}
			if shared.Start >= shared.End {
				return
			}
			rows := t.rows[s.first+1 : s.end-1]
			owner := int(s.first) + sort.Search(len(rows), func(i int) bool { return rows[i].Addr > shared.Start })
			if !yield(shared, owner) {
				return
			}
		}
	}
}

// RowAt returns the row that owns addr.
func (t *lineTable) RowAt(addr uint64) (Row, bool) {
	for _, owner := range t.overlapping(inline.Range{Start: addr, End: addr + 1}) {
		return t.rows[owner], true
	}
	return Row{}, false
}

// RowsIn returns the rows that start within r, those that own no bytes
// included. It looks only in the sequence that holds r.Start.
func (t *lineTable) RowsIn(r inline.Range) []Row {
	i := sort.Search(len(t.sequences), func(i int) bool { return t.sequences[i].End > r.Start })
	if i == len(t.sequences) {
		return nil
	}
	rows := t.rows[t.sequences[i].first : t.sequences[i].end-1]
	rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].Addr >= r.Start }):]
	near := 16 // most ranges are short
	for near < len(rows) && rows[near].Addr < r.End {
		near *= 4
	}
	return rows[:sort.Search(min(near, len(rows)), func(i int) bool { return rows[i].Addr >= r.End })]
}
