package source

import (
	"maps"
	"slices"

	"github.com/loopscope/loopscope/internal/base/text"
)

// Problems lists files by what is wrong with them, in words that complete "the file …".
type Problems map[string][]string

// Add notes a file's problem.
func (p Problems) Add(path, problem string) { p[problem] = append(p[problem], path) }

// Lines sums up each kind of problem in a line.
func (p Problems) Lines() (lines []string) {
	for _, problem := range slices.Sorted(maps.Keys(p)) {
		paths := p[problem]
		line := paths[0] + " " + problem
		if len(paths) > 1 {
			line += ", like " + text.Count(len(paths)-1, "other file")
		}
		if problem == string(Missing) {
			line += "; --source-dir and --replace-path find moved files"
		}
		lines = append(lines, line)
	}
	return lines
}
