package banal

import (
	"cmp"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/plt"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

// An index says which procedure owns each byte of code. It is fixed once Open returns.
type index struct {
	procs  []procRecord   // by procID, in order of entry
	spans  []span         // disjoint, by address
	ranges []inline.Range // grouped by procedure, each group by address
	stubs  []plt.Stub     // by address

	sharedLibrary, hasLines bool
}

type procID int32

const (
	noSymbol symtab.EntryID   = -1
	noUnit   debuginfo.UnitID = -1
)

type procRecord struct {
	entry                uint64
	link                 string // of one that has no symbol: a stub's, or what DWARF calls it
	symbol               symtab.EntryID
	unit                 debuginfo.UnitID
	firstRange, endRange int32
	stub                 bool
}

type span struct {
	inline.Range
	proc procID
}

// buildIndex hands out the bytes in a fixed order, each source taking what the
// earlier ones left: stubs, symbols, DWARF's functions, unwind entries, the rest.
func (b *Binary) buildIndex(coverage [][]inline.Range) error {
	ix := &b.index
	ix.procs = make([]procRecord, 0, b.symbols.Len()+len(b.unwind.Entries)/8)
	b.claimStubs()
	b.claimSymbols(coverage)
	unnamed := b.unclaimed()
	if claimed, err := b.claimDWARFFunctions(unnamed, coverage); err != nil {
		return err
	} else if claimed {
		unnamed = b.unclaimed()
	}
	for i := range unnamed {
		unnamed[i].proc = ix.add(procRecord{entry: unnamed[i].Start, symbol: noSymbol})
	}
	ix.claim(unnamed)
	ix.freeze()
	ix.assignUnits(coverage)
	ix.sharedLibrary = b.file.IsSharedLibrary()
	return nil
}

func (ix *index) add(proc procRecord) procID {
	proc.unit = noUnit
	ix.procs = append(ix.procs, proc)
	return procID(len(ix.procs) - 1)
}

// claim adds those bytes of the candidates, which are in order of their start, that have no owner yet.
func (ix *index) claim(candidates []span) {
	if len(candidates) == 0 {
		return
	}
	old, merged := ix.spans, make([]span, 0, len(ix.spans)+len(candidates))
	var end uint64
	take := func(s span) {
		if s.Start = max(s.Start, end); s.Start < s.End {
			merged, end = append(merged, s), s.End
		}
	}
	for _, candidate := range candidates {
		for ; len(old) > 0 && old[0].Start < candidate.End; old = old[1:] {
			take(span{inline.Range{Start: candidate.Start, End: old[0].Start}, candidate.proc})
			take(old[0])
		}
		take(candidate)
	}
	ix.spans = append(merged, old...)
}

func sortSpans(spans []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.Start, b.Start) })
}

// freeze drops the procedures that got no bytes, numbers the others by entry and groups their ranges.
func (ix *index) freeze() {
	counts, ownsEntry := make([]int32, len(ix.procs)), make([]bool, len(ix.procs))
	joined := ix.spans[:0]
	for _, s := range ix.spans {
		ownsEntry[s.proc] = ownsEntry[s.proc] || s.Contains(ix.procs[s.proc].entry)
		if last := len(joined) - 1; last >= 0 && joined[last].proc == s.proc && joined[last].End == s.Start {
			joined[last].End = s.End
		} else {
			joined = append(joined, s)
			counts[s.proc]++
		}
	}
	procs, final := make([]procRecord, 0, len(ix.procs)), make([]procID, len(ix.procs))
	var next int32
	for _, s := range joined {
		proc := &ix.procs[s.proc]
		if !ownsEntry[s.proc] {
			proc.entry, ownsEntry[s.proc] = s.Start, true
		}
		if s.Contains(proc.entry) {
			proc.firstRange, proc.endRange = next, next
			next += counts[s.proc]
			final[s.proc] = procID(len(procs))
			procs = append(procs, *proc)
		}
	}
	ix.procs, ix.spans, ix.ranges = procs, joined, make([]inline.Range, len(joined))
	for i := range joined {
		joined[i].proc = final[joined[i].proc]
		proc := &procs[joined[i].proc]
		ix.ranges[proc.endRange] = joined[i].Range
		proc.endRange++
	}
}

// assignUnits gives each procedure the first unit that covers its entry. Of the
// copies of a template, the linker keeps the first too. A unit that covers only
// later bytes is the second choice.
func (ix *index) assignUnits(coverage [][]inline.Range) {
	atEntry := make([]bool, len(ix.procs))
	for unit, ranges := range coverage {
		for _, r := range ranges {
			for _, s := range spansIn(ix.spans, r) {
				proc := &ix.procs[s.proc]
				if !atEntry[s.proc] && !proc.stub && (proc.unit == noUnit || r.Contains(proc.entry)) {
					proc.unit, atEntry[s.proc], ix.hasLines = debuginfo.UnitID(unit), r.Contains(proc.entry), true
				}
			}
		}
	}
}

// spansIn returns the spans that meet r.
func spansIn(spans []span, r inline.Range) []span {
	from := sort.Search(len(spans), func(i int) bool { return spans[i].End > r.Start })
	to := from
	for to < len(spans) && spans[to].Start < r.End {
		to++
	}
	return spans[from:to]
}

func (ix *index) find(addr uint64) (procID, bool) {
	for _, s := range spansIn(ix.spans, inline.Range{Start: addr, End: addr + 1}) {
		return s.proc, true
	}
	return 0, false
}

func (ix *index) rangesOf(id procID) []inline.Range {
	proc := &ix.procs[id]
	return ix.ranges[proc.firstRange:proc.endRange:proc.endRange]
}
