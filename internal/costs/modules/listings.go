package modules

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

// Listings are the files that list modules' symbols, by a module's path or base name.
type Listings map[string][]string

func namesOf(module string) []string { return []string{module, path.Base(module)} }

// For returns the listings of the module at a path, or nil.
func (l Listings) For(module string) []string {
	for _, name := range namesOf(module) {
		if l[name] != nil {
			return l[name]
		}
	}
	return nil
}

// Unmatched returns the names, sorted, that none of the modules has.
func (l Listings) Unmatched(modules []string) []string {
	left := maps.Clone(l)
	for _, module := range modules {
		for _, name := range namesOf(module) {
			delete(left, name)
		}
	}
	return slices.Sorted(maps.Keys(left))
}

// ListingsFor returns the files that the user gave for a module's symbols, and counts them as used.
func (f *Finder) ListingsFor(m profile.Module) []string {
	paths := f.Listings.For(m.Path)
	if paths == nil || f.OnlyByBuildID {
		return nil
	}
	f.use(m.Path)
	return paths
}

func openListing(m profile.Module, paths []string, sites []Site) (*Structure, error) {
	listing, err := symtab.OpenListing(paths...)
	if err != nil {
		return nil, err
	}
	if err := listing.CheckModule(m.Path, m.BuildID); err != nil {
		return nil, &Miss{Reason: profile.WrongBuild, Detail: err.Error()}
	}
	s := &Structure{Listing: listing, ofOffset: inMapping(listing.Layout(), m)}
	if len(sites) > 0 && len(s.addresses(sites, func(Site) bool { return true })) == 0 {
		s.notes = append(s.notes, fmt.Sprintf("%s does not tell where %s was mapped: give the output of readelf -eW too", listing.Path, m.Path))
	}
	return s, nil
}
