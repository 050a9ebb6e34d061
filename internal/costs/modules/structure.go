package modules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/structxml"
)

// A Site is where a profile's frame lies in its module.
type Site struct {
	Value    uint64 // a link-time address, or an offset in the module's file
	IsOffset bool
	Calls    bool // it is a calling frame
	Runs     bool // a sample was taken there
}

// SiteOf returns the site of a frame that has an address or an offset.
func SiteOf(frame profile.Frame) Site {
	if frame.Kind == profile.AtOffset {
		return Site{Value: uint64(frame.Offset), IsOffset: true}
	}
	return Site{Value: uint64(frame.Address)}
}

// A Structure is what is known of one module's code: from its binary, a
// structure file or a listing. It lasts until its Finder is closed.
type Structure struct {
	Binary  *banal.Binary   // nil unless the build that was measured is at hand
	Listing *symtab.Listing // nil unless one stands in for the binary

	file     string           // the structure file that procedures are read from, or ""
	header   structxml.Module // of that file, or of one that was made from the binary
	ofOffset func(offset uint64) (uint64, bool)
	notes    []string
	// instead opens the binary, for when the structure file turns out to be damaged. It may be nil.
	instead func() (*Structure, error)
}

// Open returns a module's structure. A listing that the user gave comes first,
// then a structure file, then the binary. Sites test a binary that no build
// ID vouches for, and may be nil. An error that is no [*Miss] is about
// something that the user asked for, and should end the run.
func (f *Finder) Open(m profile.Module, format profile.Format, sites []Site) (*Structure, error) {
	m = f.identify(m)
	if paths := f.ListingsFor(m); paths != nil {
		return openListing(m, paths, sites)
	}
	file, rejected, err := f.structureFor(m)
	if err != nil {
		return nil, err
	}
	if file.path != "" {
		if rejected = f.refute(m, file); rejected == nil {
			return f.openFile(m, format, file, sites)
		}
	}
	s, err := f.openBinary(m, format, sites)
	switch {
	case rejected == nil:
	case f.Strict && rejected.Reason == Unreadable:
		return nil, rejected.Cause
	case err == nil:
		s.notes = append(s.notes, rejected.Detail)
	case Reason(err) == profile.BinaryMissing:
		err = rejected
	}
	return s, err
}

func (f *Finder) openBinary(m profile.Module, format profile.Format, sites []Site) (*Structure, error) {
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
	s.header = structxml.Module{Path: m.Path, HasCalls: s.Binary.HasCalls(), Library: s.Binary.IsSharedLibrary()}
	if object.note != "" {
		s.notes = append(s.notes, object.note)
	}
	if code := object.CodeSections(); len(code) > 0 && !slices.ContainsFunc(code, (*objfile.Section).InFile) {
		s.guessLayout(m, object.Path, inline.Range{Start: code[0].Addr, End: code[len(code)-1].End()}, sites)
	} else if m.Kind == profile.Native && (format != profile.Plain || m.Evidence.Mapped != 0) { // a list with no maps may be made up
		if err := s.check(format, sites, object.proof); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// guessLayout places offsets when there are no segments to do it: the mapping is taken to start with the code.
func (s *Structure) guessLayout(m profile.Module, source string, code inline.Range, sites []Site) {
	s.ofOffset = inMapping(symtab.LayoutOfCode(code.Start, code.End), m)
	if hasOffsets(sites) {
		s.notes = append(s.notes, fmt.Sprintf("%s lacks the segments of %s, so where its code was mapped is a guess", source, m.Path))
	}
}

func hasOffsets(sites []Site) bool {
	return slices.ContainsFunc(sites, func(s Site) bool { return s.IsOffset })
}

func inMapping(layout *symtab.Layout, m profile.Module) func(uint64) (uint64, bool) {
	mapping := symtab.Mapping{Start: m.Start, End: m.End, Offset: m.Start - m.Bias}
	return func(offset uint64) (uint64, bool) { return layout.Locate(offset+m.Bias, mapping) }
}

// Origin is equal for structures that are of the same code. It may read a whole structure file.
func (s *Structure) Origin() string {
	switch {
	case s.Listing != nil:
		return s.Listing.Path
	case s.Binary == nil:
		hash := sha256.New()
		if withFile(s.file, func(r io.Reader) error { _, err := io.Copy(hash, r); return err }) != nil {
			return s.file
		}
		return string(hash.Sum(nil))
	}
	return cmp.Or(s.Binary.BuildID(), s.file, s.Binary.Path())
}

// Address returns the link-time address of a site.
func (s *Structure) Address(p Site) (uint64, bool) {
	if p.IsOffset {
		return s.ofOffset(p.Value)
	}
	return p.Value, true
}

// addresses returns those of some sites, sorted and distinct.
func (s *Structure) addresses(sites []Site, chosen func(Site) bool) []uint64 {
	var list []uint64
	for _, site := range sites {
		if address, ok := s.Address(site); ok && chosen(site) {
			list = append(list, address)
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// Notes returns what the user should be told, once analysis is done. That a
// binary has no debug info is among them only if it matters.
func (s *Structure) Notes(matters bool) []string {
	if s.Binary == nil || s.file != "" || !matters && !s.Binary.HasLines() && len(s.Binary.Damage()) == 0 {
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
		return s.visitFile(ctx, jobs, addresses, visit)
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

// AnalyzeAll visits every procedure, in the order of a structure file. A listing has none.
func (s *Structure) AnalyzeAll(ctx context.Context, visit func(*inline.Proc) error) error {
	if s.file != "" {
		err := readSome(s.file, func([]inline.Range) bool { return true }, func(_ *structxml.Module, proc *inline.Proc) error { return visit(proc) })
		if err == nil || s.instead == nil {
			return err
		}
		if s, _ = s.instead(); s == nil {
			return err
		}
	}
	if s.Binary == nil {
		return nil
	}
	return s.Binary.Plan(s.Binary.Procs()).Run(ctx, 1, visit)
}

// Header returns what a structure file of the module says of it, or would say.
func (s *Structure) Header() structxml.Module {
	return s.header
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
