package structs

import (
	"cmp"
	"debug/elf"
	"fmt"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// inputs is what a binary's headers tell of an analysis before it starts.
type inputs struct {
	buildID string
	recipe  recipe
	work    int64 // bytes of code and debug information to go through
	memory  int64 // an estimate of the peak, in bytes
}

// baseMemory is what the analysis of the smallest binary takes.
const baseMemory = 16 << 20

// inspect finds a binary's debug files as the analysis will, but inflates none of their bulk.
func inspect(path string, o Options) (in inputs, err error) {
	file, err := objfile.Open(path)
	if err != nil {
		return in, err
	}
	defer file.Close()
	finder := o.finder()
	defer finder.Close()
	err = objfile.Guard(func() error {
		debug := file
		if file.DebugSection("info") == nil {
			debug = cmp.Or(finder.DebugFile(file), file)
		}
		in = inputs{buildID: file.BuildID, recipe: recipeOf(file, debug, finder), memory: baseMemory}
		in.recipe.options = o.digest(file.IsGPU())
		in.addSizes(file, (*objfile.Section).IsCode)
		in.addSizes(debug, isRead)
		return nil
	})
	if err != nil {
		return in, fmt.Errorf("%s: %w", path, err)
	}
	return in, nil
}

func recipeOf(file, debug *objfile.File, finder *objfile.Finder) recipe {
	r := recipe{content: noDigest}
	if file.BuildID == "" {
		r.content = digest(file.Bytes(), 16)
		file.Release(file.Bytes())
	}
	r.symbols = max(file.Symbols(elf.SHT_SYMTAB).Len(), debug.Symbols(elf.SHT_SYMTAB).Len())
	for _, name := range []string{"info", "line"} {
		if section := debug.DebugSection(name); section != nil {
			r.dwarf += section.Size
		}
	}
	if name, found := finder.Supplementary(debug); name != "" && found == nil {
		r.missing++
	}
	if debuginfo.HasSkeletons(debug) {
		// With an error it has whatever could be read, and the analysis reports the rest.
		info, _ := debuginfo.Open(debug, debuginfo.Config{Code: file, Finder: finder, Strings: new(inline.Strings), Jobs: 1})
		r.missing += info.MissingSplitUnits()
	}
	return r
}

// isRead leaves out the debug sections that only a debugger needs.
func isRead(s *objfile.Section) bool {
	_, name, isDebug := strings.Cut(s.Name, "debug_")
	return s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_STRTAB ||
		isDebug && !strings.HasPrefix(name, "loc") && !strings.HasPrefix(name, "mac")
}

// addSizes adds half again for a section that is inflated, and so stays whole. Mapped
// pages are given back unit by unit, but the results take their place.
func (in *inputs) addSizes(file *objfile.File, counts func(*objfile.Section) bool) {
	const limit = 1 << 40 // against sizes that a damaged header claims
	for _, s := range file.Sections {
		if s.InFile() && counts(s) {
			size := int64(min(s.Size, limit))
			in.work += size
			if in.memory += size; s.Compressed() {
				in.memory += size / 2
			}
		}
	}
}
