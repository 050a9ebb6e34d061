package source

import (
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
)

// Records returns what a binary, and the profile's module if there is one, say of
// some source files, in the order of their paths. The binary may be nil.
// It reads every unit's file table, so ask for all paths at once.
func Records(binary *banal.Binary, kind profile.ModuleKind, run profile.Evidence, paths []string) ([]Record, error) {
	var described map[string]banal.SourceFile
	var common Record
	if kind == profile.Generated {
		common.Languages = JavaScript
	}
	if binary != nil {
		var err error
		if described, err = binary.SourceFiles(paths); err != nil {
			return nil, err
		}
		if file, found := filestat.Of(binary.Path()); found { // an image in memory has no date
			common.Built, common.BuiltIsCopy = file.WrittenBy(), file.WrittenAtOnce() && !file.KeptItsDate() || file.Born.IsZero()
		}
	}
	// A binary that is newer than its run is a copy, and the run is the better bound.
	if ended := time.Unix(0, run.Ended); run.Ended != 0 && (common.Built.IsZero() || run.Dated && run.Copied == 0 && ended.Before(common.Built)) {
		common.Built, common.BuiltIsCopy, common.BuiltIsRun = ended, !run.Dated, true
	}
	records := make([]Record, len(paths))
	for i, path := range paths {
		records[i] = common
		records[i].Path, records[i].MD5, records[i].Starts = path, described[path].MD5, described[path].Starts
		for _, code := range described[path].Languages {
			records[i].Languages |= languageOf(code)
		}
	}
	return records, nil
}

// languageOf takes a DW_AT_language code.
func languageOf(code uint16) Language {
	switch code {
	case 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x3e, // C
		0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a, // C++
		0x10, 0x11, 0x12, 0x15, 0x30, 0x39: // Objective-C and C++, UPC, OpenCL, HIP, SYCL
		return C
	case 0x07, 0x08, 0x0e, 0x22, 0x23, 0x2d, 0x3f:
		return Fortran
	case 0x16:
		return Go
	case 0x1c:
		return Rust
	}
	// An assembler's unit has the lines of whatever was compiled to its input.
	return compiled
}
