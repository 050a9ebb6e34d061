package plain

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// A locator gives the frame at an address of the input.
type locator func(addr uint64) profile.FrameID

func newLocator(b *profile.Builder, o profile.Options) (locator, error) {
	if o.Binary != "" {
		if _, err := os.Stat(o.Binary); err != nil {
			return nil, err
		}
	}
	switch {
	case o.Maps != "":
		return locateInMaps(b, o)
	case o.Binary != "":
		module := b.Module(profile.Module{Path: o.Binary, File: o.Binary})
		return func(addr uint64) profile.FrameID { return b.AtAddress(module, profile.Address(addr)) }, nil
	}
	return nil, errors.New("a list of addresses needs --binary FILE, or --maps FILE if they are run-time addresses")
}

func locateInMaps(b *profile.Builder, o profile.Options) (locator, error) {
	mappings, err := readMaps(o.Maps)
	if err != nil {
		return nil, err
	}
	isBinary := func(m addrspace.Mapping) bool {
		return o.Binary != "" && filepath.Base(m.Path) == filepath.Base(o.Binary)
	}
	if o.Binary != "" && !slices.ContainsFunc(mappings, isBinary) {
		return nil, fmt.Errorf("%s maps no file named %s, for --binary to stand for", o.Maps, filepath.Base(o.Binary))
	}
	saved := profile.EvidenceAt(o.Maps)
	var space addrspace.Space[profile.Module]
	for _, m := range mappings {
		module := profile.MappedModule(m.Path)
		module.Mapping = profile.Mapping{Start: m.Start, End: m.End, Bias: m.Start - m.Offset}
		if isBinary(m) && objfile.RealPath(o.Binary) != objfile.RealPath(m.Path) {
			module.File = o.Binary
		} else { // naming the mapped path itself does not show that it is unchanged
			module.Replaced, module.Evidence = m.Deleted, saved.Of(m.Device, m.Inode)
		}
		space.Map(m.Start, m.End, module)
	}
	return func(addr uint64) profile.FrameID {
		if module, found := space.Find(addr); found {
			return b.InMapping(module, addr)
		}
		return b.Missed(profile.NoModule, profile.NoMapping)
	}, nil
}

func readMaps(path string) ([]addrspace.Mapping, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return addrspace.ParseMaps(path, f)
}
