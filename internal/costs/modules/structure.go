package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Place is a link-time address, or an offset in the module's file.
type Place struct {
	Value    uint64
	IsOffset bool
}

// PlaceOf returns the place of a frame that has one.
func PlaceOf(frame profile.Frame) Place {
	if frame.Kind == profile.AtOffset {
		return Place{uint64(frame.Offset), true}
	}
	return Place{Value: uint64(frame.Address)}
}

// A Sighting is a place that a profile has in a module.
type Sighting struct {
	Place
	Calls bool // it is a calling frame
	Runs  bool // it is where a sample was taken
}

// A Structure is what is known of one module's code: from its binary, a
// structure file or a listing. It lasts until its Finder is closed.
type Structure struct {
	Binary  *banal.Binary   // nil unless the build that was measured is at hand
	Listing *symtab.Listing // nil unless one stands in for the binary

	file     string // the structure file that procedures are read from, or ""
	ofOffset func(offset uint64) (uint64, bool)
	notes    []string
}

// Open returns a module's structure. A listing that the user gave comes first,
// then a structure file, then the binary. Sightings test a binary that no build
// ID vouches for, and may be nil. An error that is no [*Miss] is about
// something that the user asked for, and should end the run.
func (f *Finder) Open(m profile.Module, format profile.Format, seen []Sighting) (*Structure, error) {
	if paths := f.ListingsFor(m); paths != nil {
		return openListing(m, paths, seen)
	}
	file, rejected, err := f.structureFor(m)
	if err != nil {
		return nil, err
	}
	if file.path != "" {
		return f.openFile(m, format, file, seen)
	}
	s, err := f.openBinary(m, format, seen)
	switch {
	case rejected == nil:
	case err == nil:
		s.notes = append(s.notes, rejected.Detail)
	case Reason(err) == profile.BinaryMissing:
		err = rejected
	}
	return s, err
}

func (f *Finder) openBinary(m profile.Module, format profile.Format, seen []Sighting) (*Structure, error) {
	object, err := f.find(m)
	if err != nil {
		return nil, err
	}
	s := &Structure{ofOffset: object.AddrOfOffset}
	if s.Binary, err = f.binary(object.File); err != nil && f.Strict {
		return nil, err
	} else if err != nil {
		return nil, &Miss{Reason: Unreadable, Detail: err.Error(), Cause: err}
	}
	if object.note != "" {
		s.notes = append(s.notes, object.note)
	}
	if code := object.CodeSections(); len(code) > 0 && !slices.ContainsFunc(code, (*objfile.Section).InFile) {
		s.guessLayout(m, object.Path, inline.Range{Start: code[0].Addr, End: code[len(code)-1].End()}, seen)
	} else if m.Kind == profile.Native {
		if err := s.check(format, seen, object.proof); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// guessLayout places offsets when there are no segments to do it: the mapping is taken to start with the code.
func (s *Structure) guessLayout(m profile.Module, source string, code inline.Range, seen []Sighting) {
	s.ofOffset = inMapping(symtab.LayoutOfCode(code.Start, code.End), m)
	if hasOffsets(seen) {
		s.notes = append(s.notes, fmt.Sprintf("%s lacks the segments of %s, so where its code was mapped is a guess", source, m.Path))
	}
}

func hasOffsets(seen []Sighting) bool {
	return slices.ContainsFunc(seen, func(s Sighting) bool { return s.IsOffset })
}

func inMapping(layout *symtab.Layout, m profile.Module) func(uint64) (uint64, bool) {
	mapping := symtab.Mapping{Start: m.Start, End: m.End, Offset: m.Start - m.Bias}
	return func(offset uint64) (uint64, bool) { return layout.Locate(offset+m.Bias, mapping) }
}

// ListingsFor returns the files that the user gave for a module's symbols.
func (f *Finder) ListingsFor(m profile.Module) []string {
	for _, name := range []string{m.Path, path.Base(m.Path)} {
		if paths := f.Listings[name]; paths != nil && !f.OnlyByBuildID {
			f.use(name)
			return paths
		}
	}
	return nil
}

func openListing(m profile.Module, paths []string, seen []Sighting) (*Structure, error) {
	listing, err := symtab.OpenListing(paths...)
	if err != nil {
		return nil, err
	}
	if err := listing.CheckModule(m.Path, m.BuildID); err != nil {
		return nil, &Miss{Reason: profile.WrongBuild, Detail: err.Error()}
	}
	s := &Structure{Listing: listing, ofOffset: inMapping(listing.Layout(), m)}
	if len(seen) > 0 && len(s.addresses(seen, func(Sighting) bool { return true })) == 0 {
		s.notes = append(s.notes, fmt.Sprintf("%s does not tell where %s was mapped: give the output of readelf -eW too", listing.Path, m.Path))
	}
	return s, nil
}

// Origin is equal for structures that are of the same code.
func (s *Structure) Origin() string {
	switch {
	case s.Listing != nil:
		return s.Listing.Path
	case s.Binary == nil:
		return s.file
	}
	return cmp.Or(s.Binary.BuildID(), s.file, s.Binary.Path())
}

// Address returns the link-time address of a place.
func (s *Structure) Address(p Place) (uint64, bool) {
	if p.IsOffset {
		return s.ofOffset(p.Value)
	}
	return p.Value, true
}

// addresses returns those of some sightings, sorted and distinct.
func (s *Structure) addresses(seen []Sighting, chosen func(Sighting) bool) []uint64 {
	var list []uint64
	for _, sighting := range seen {
		if address, ok := s.Address(sighting.Place); ok && chosen(sighting) {
			list = append(list, address)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// Notes returns what the user should be told, once analysis is done. That a
// binary has no debug info is among them only if it matters.
func (s *Structure) Notes(matters bool) []string {
	if s.Binary == nil || s.file != "" || !matters && !s.Binary.HasLines() {
		return s.notes
	}
	return slices.Concat(s.notes, s.Binary.Notes())
}

// A Visitor is given a procedure and the addresses that it holds. It may be
// called concurrently, and the analysis is valid only during the call.
type Visitor func(a banal.Analysis, held []uint64) error

// Analyze visits the procedures that hold some of the addresses, which are
// sorted and distinct. No address is given twice.
func (s *Structure) Analyze(ctx context.Context, jobs int, addresses []uint64, visit Visitor) error {
	switch {
	case s.Listing != nil:
		return s.visitSymbols(addresses, visit)
	case s.file != "":
		return s.visitFile(ctx, addresses, visit)
	}
	var procs []banal.Proc
	held := map[uint64][]uint64{} // by entry
	for _, address := range addresses {
		if proc, ok := s.Binary.ProcAt(address); ok {
			procs, held[proc.Entry()] = append(procs, proc), append(held[proc.Entry()], address)
		}
	}
	plan := s.Binary.Plan(procs)
	return parallel.For(ctx, jobs, plan.Len(), func(i int) error {
		return plan.BatchAnalyses(i, func(a banal.Analysis) error { return visit(a, held[a.Proc.Entry]) })
	})
}

func (s *Structure) visitSymbols(addresses []uint64, visit Visitor) error {
	table := s.Listing.Table()
	held := map[symtab.EntryID][]uint64{}
	for _, address := range addresses {
		if id, ok := table.Lookup(address); ok {
			held[id] = append(held[id], address)
		}
	}
	var err error
	strings := new(inline.Strings)
	for id, addresses := range held {
		link := table.Name(id)
		proc := &inline.Proc{Strings: strings, Name: names.Readable(link), LinkName: link, Entry: table.Entry(id).Start}
		err = errors.Join(err, visit(banal.Analysis{Proc: proc}, addresses))
	}
	return err
}
