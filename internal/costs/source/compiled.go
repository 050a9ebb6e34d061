package source

import (
	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/profile"
)

// Compiled adds to text the files of some nests' loops that are known to be the ones that their binary was built from.
func (f Finder) Compiled(text map[string]match.Source, binary *banal.Binary, nests []*nest.Nest) error {
	var paths []string
	seen := map[string]bool{"": true}
	for _, n := range nests {
		for _, loop := range n.Loops {
			if path := loop.Position.File; !seen[path] && loop.Label == nil {
				seen[path], paths = true, append(paths, path)
			}
		}
	}
	if binary == nil || len(paths) == 0 {
		return nil
	}
	records, err := Records(binary, profile.Native, profile.Evidence{}, paths)
	for _, record := range records {
		if file := f.Read(record); file.Status == Current {
			text[record.Path] = match.Source{Path: file.Path, Lines: file.Lines}
		}
	}
	return err
}
