package structs

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/costs/modules"
)

// inputs is what a binary's headers tell of an analysis before it starts.
type inputs struct {
	buildID string
	recipe  modules.Recipe
	work    int64 // bytes of code and debug information to go through
	memory  int64 // an estimate of the peak, in bytes
}

// baseMemory is what the analysis of the smallest binary takes.
const baseMemory = 16 << 20

func inspect(file *objfile.File, o Options) (in inputs, err error) {
	err = modules.Inspect(file, o.Binary, func(recipe modules.Recipe, debug *objfile.File) {
		recipe.Options = modules.OptionsDigest(o.Binary, o.Pretty, file.IsGPU())
		in = inputs{buildID: file.BuildID, recipe: recipe, memory: baseMemory}
		in.addSizes(file, (*objfile.Section).IsCode)
		in.addSizes(debug, isRead)
	})
	if err != nil {
		return in, fmt.Errorf("%s: %w", file.Path, err)
	}
	return in, nil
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
