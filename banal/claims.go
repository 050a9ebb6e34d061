package banal

import (
	"cmp"
	"context"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

func (b *Binary) claimStubs() {
	var spans []span
	for _, stub := range b.index.stubs {
		target := stub.Slot.Symbol
		if resolver, ok := b.symbols.Lookup(stub.Slot.Target); ok && target == "" && b.symbols.Entry(resolver).Start == stub.Slot.Target {
			target = b.symbols.Name(resolver)
		}
		proc := b.index.add(procRecord{entry: stub.Start, link: target, symbol: noSymbol, stub: true})
		spans = append(spans, span{inline.Range{Start: stub.Start, End: stub.End}, proc})
	}
	b.index.claim(spans)
}

func (b *Binary) claimSymbols(coverage [][]inline.Range) {
	first := procID(len(b.index.procs))
	for id := range symtab.EntryID(b.symbols.Len()) {
		b.index.add(procRecord{entry: b.symbols.Entry(id).Start, symbol: id})
	}
	owners := ownersOfParts(b.symbols, coverage)
	spans := make([]span, len(b.symbols.Spans()))
	for i, s := range b.symbols.Spans() {
		spans[i] = span{inline.Range{Start: s.Start, End: s.End}, first + procID(owners[s.Entry])}
	}
	b.index.claim(spans)
}

// unclaimed returns the code that has no owner, cut where unwind entries start and end, less padding.
func (b *Binary) unclaimed() []span {
	var pieces []span
	add := func(start, end uint64) {
		if r := b.trimPadding(inline.Range{Start: start, End: end}); r.Start < r.End {
			pieces = append(pieces, span{Range: r})
		}
	}
	entries := b.unwind.Entries
	addGap := func(at, end uint64) {
		for ; len(entries) > 0 && entries[0].Start < end && at < end; entries = entries[1:] {
			if entry := entries[0]; entry.Start >= at && (entry.Start != 0 || b.file.Relocatable()) {
				add(at, entry.Start)
				at = min(entry.End, end)
				pieces = append(pieces, span{Range: inline.Range{Start: entry.Start, End: at}})
			}
		}
		add(at, end)
	}
	for _, section := range b.file.CodeSections() {
		at := section.Addr
		for _, s := range spansIn(b.index.spans, inline.Range{Start: at, End: section.End()}) {
			addGap(at, s.Start)
			at = s.End
		}
		addGap(at, section.End())
	}
	return pieces
}

const maxPadding = 64 // compilers align functions to no more

// isPadding has all the bytes of x86's no-ops and traps, and the zero that other linkers fill with.
var isPadding = [256]bool{0: true, 0xcc: true, 0x90: true, 0x66: true, 0x2e: true, 0x0f: true, 0x1f: true, 0x84: true, 0x80: true, 0x44: true, 0x40: true}

// trimPadding judges the usual gap by its size alone, so that opening a binary need not read its code.
func (b *Binary) trimPadding(r inline.Range) inline.Range {
	if r.Start >= r.End || r.Len() < min(r.End&-r.End, maxPadding) {
		return inline.Range{}
	}
	data := b.file.At(r.Start)
	data = data[:min(r.Len(), uint64(len(data)))]
	code := 0
	for code < len(data) && isPadding[data[code]] {
		code++
	}
	if code == len(data) {
		return inline.Range{}
	}
	// The first instruction may itself start with such bytes.
	r.Start = max(r.Start, (r.Start+uint64(code))&^15)
	return r
}

// A dwarfFunction is one that DWARF knows in code that no symbol names.
type dwarfFunction struct {
	ranges []inline.Range // the entry is in the first
	link   string
}

// claimDWARFFunctions reads the units that cover unnamed code, which there
// seldom are: it takes a binary with DWARF whose symbols were stripped.
func (b *Binary) claimDWARFFunctions(unnamed []span, coverage [][]inline.Range) (claimed bool, err error) {
	var units []debuginfo.UnitID
	for unit, ranges := range coverage {
		if len(unnamed) > 0 && slices.ContainsFunc(ranges, func(r inline.Range) bool { return len(spansIn(unnamed, r)) > 0 }) {
			units = append(units, debuginfo.UnitID(unit))
		}
	}
	found := make([][]dwarfFunction, len(units))
	scratch := make([]debuginfo.Unit, parallel.Workers(b.options.Jobs, len(units)))
	err = parallel.ForWorker(context.Background(), b.options.Jobs, len(units), func(worker, i int) error {
		unit := &scratch[worker]
		if err := b.loadUnit(units[i], unit); err != nil {
			return err
		}
		return b.tolerate(damagedUnit, int(units[i]), objfile.Guard(func() error {
			found[i] = functionsIn(unit, unnamed)
			return nil
		}))
	})
	var spans []span
	for _, function := range slices.Concat(found...) {
		entry := function.ranges[0].Start
		proc, named := b.index.find(entry) // then this is only its cold part
		if !named {
			proc = b.index.add(procRecord{entry: entry, link: function.link, symbol: noSymbol})
		}
		for _, r := range function.ranges {
			r.End = min(r.End, b.file.CodeSectionAt(r.Start).End())
			spans = append(spans, span{r, proc})
		}
	}
	sortSpans(spans)
	b.index.claim(spans)
	return len(spans) > 0, err
}

func functionsIn(unit *debuginfo.Unit, unnamed []span) []dwarfFunction {
	var functions []dwarfFunction
	var reader debuginfo.Reader
	for ranges := range unit.Extents() {
		if slices.ContainsFunc(ranges, func(r inline.Range) bool { return len(spansIn(unnamed, r)) > 0 }) {
			decl, _, _ := reader.Declaration(unit, ranges[0].Start) // analysing it reports any damage
			functions = append(functions, dwarfFunction{slices.Clone(ranges), cmp.Or(decl.LinkName(), reader.QualifiedName(&decl))})
		}
	}
	return functions
}
