package symbolize

import (
	"errors"
	"fmt"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
)

// A module is one file of a process.
type module struct {
	identity profile.Module
	inode    uint64           // in the maps
	code     []symtab.Mapping // the executable ones in the maps
	ranges   []string         // START-END, as the user gave them
	unsaved  bool             // a prepared directory lacks it, and this machine's file may be another

	// Once it is opened, there is either a miss or a structure with its layout.
	miss      *modules.Miss
	structure *modules.Structure
	layout    *symtab.Layout
	resolver  Resolver
	types     map[uint64]string
}

func (m *module) hasCode() bool { return m.code != nil || m.ranges != nil }

// listings returns the files that stand in for a module.
func (p *Process) listings(m *module) []string { return p.Finder.Listings.For(m.identity.Path) }

// UnusedListings returns the names, given for listings, that no module has.
func (p *Process) UnusedListings() []string {
	var paths []string
	for _, m := range p.modules {
		paths = append(paths, m.identity.Path)
	}
	return p.Finder.Listings.Unmatched(paths)
}

// open fails only for a file that the user named; other trouble becomes the module's miss.
func (p *Process) open(m *module) error {
	if m.miss != nil || m.structure != nil {
		return nil
	}
	structure, err := p.find(m)
	if miss, ok := errors.AsType[*modules.Miss](err); ok && !p.Finder.Strict && p.listings(m) == nil {
		m.miss = miss
		return nil
	} else if err != nil {
		return err
	}
	m.structure = structure
	if structure.Listing != nil {
		m.layout = structure.Listing.Layout()
		return nil
	}
	object, err := p.Finder.Object(m.identity)
	if err == nil {
		m.layout, m.resolver = layoutOf(object), Resolver{Binary: structure.Binary, Loops: true, Jobs: p.Finder.Jobs}
	}
	return err
}

func (p *Process) find(m *module) (*modules.Structure, error) {
	if m.unsaved && p.listings(m) == nil {
		return nil, &modules.Miss{Reason: profile.BinaryMissing, Detail: m.identity.Path + " is not in the prepared directory"}
	}
	structure, err := p.Finder.Open(m.identity, "", nil)
	if err == nil && structure.Binary != nil && m.identity.BuildID == "" {
		return structure, p.checkFit(m)
	}
	if _, isMiss := errors.AsType[*modules.Miss](err); !isMiss || modules.Reason(err) != modules.Unreadable || m.ranges == nil {
		return structure, err
	}
	// The user may have named a Mach-O or PE file, or a listing, as the module.
	listing, listingErr := symtab.OpenListingSlice(p.Slice, m.identity.Path)
	if errors.Is(listingErr, symtab.ErrIsELF) {
		return nil, err
	}
	return &modules.Structure{Listing: listing}, listingErr
}

// checkFit refuses a binary whose code cannot have given the mapping. Maps hold
// no build ID, and an inode says nothing of a copy.
func (p *Process) checkFit(m *module) error {
	object, err := p.Finder.Object(m.identity)
	if err != nil || len(m.code) != 1 || layoutOf(object).CanMap(m.code[0]) {
		return err
	}
	return &modules.Miss{Reason: modules.NotMeasured, Detail: fmt.Sprintf(
		"%s is not the file that was mapped at %#x: its code has another size or place", object.Path, m.code[0].Start)}
}

// layoutOf allows for a separate debug file, whose segments have no offsets worth the name.
func layoutOf(object *objfile.File) *symtab.Layout {
	if code := object.CodeSections(); object.IsDebugOnly() {
		return symtab.LayoutOfCode(code[0].Addr, code[len(code)-1].End())
	}
	return symtab.LayoutOf(object)
}

func (m *module) typeAt(addr uint64) (link string, err error) {
	switch {
	case m.structure.Listing != nil:
		m.types = m.structure.Listing.Types()
	case m.types == nil:
		if m.types, err = m.structure.Binary.TypeInfo(); m.types == nil {
			m.types = map[uint64]string{}
		}
	}
	return m.types[addr], err
}
