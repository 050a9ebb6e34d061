package debuginfo

import (
	"slices"
	"testing"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// askOfVariables puts every question about variables, types and source files to a file, and counts the objects that it finds.
func askOfVariables(file *objfile.File) (objects int) {
	info, err := Open(file, Config{Code: file, Finder: new(objfile.Finder), Strings: new(inline.Strings), Jobs: 1})
	if err != nil {
		return 0
	}
	info.SourceFiles([]string{"main.cpp", "grid.h"})
	for id := range UnitID(info.NumUnits()) {
		var unit Unit
		if info.Load(id, &unit) != nil {
			continue
		}
		_, _ = unit.Variables() // damage may be reported
		for extent := range unit.Extents() {
			for _, r := range extent {
				pc := r.Start + r.Len()/2
				for _, scope := range unit.FunctionAt(pc).Locals().ScopesAt(pc) {
					scope.DeclaredOn(1)
					for _, object := range scope.Objects(pc) {
						object.Type.PointerAt(object.Type.Size() / 2)
						objects++
					}
				}
			}
		}
	}
	return objects
}

// FuzzVariables changes one section at a time, under no guard.
func FuzzVariables(f *testing.F) {
	seed, err := objfile.Open(testenv.Fixture("program", "gcc"))
	if err != nil {
		f.Fatal(err)
	}
	var sections []debugSection
	for i, name := range []string{"info", "abbrev", "loclists", "rnglists", "line", "str", "line_str"} {
		data, _ := seed.DebugSection(name).Data()
		sections = append(sections, debugSection{name: ".debug_" + name, data: data})
		f.Add(uint8(i), data)
	}
	if askOfVariables(inMemory(sections...)) == 0 {
		f.Fatal("the seed has no variable that leads to memory")
	}
	f.Fuzz(func(_ *testing.T, which uint8, data []byte) {
		changed := slices.Clone(sections)
		changed[int(which)%len(changed)].data = data
		askOfVariables(inMemory(changed...))
	})
}
