package html

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/attribute"
	"github.com/loopscope/loopscope/internal/source"
)

const (
	// maxGap is how many lines without code may lie between two of one function, and be shown with them.
	maxGap = 30
	// maxLineLength cuts the lines of generated and minified files.
	maxLineLength = 1000
	// closingLine matches a line that only ends a block.
	closingLine = `^\s*(\}[\s;)}]*|(?i:end)\s*(?i:do|if|function|subroutine|program)\b[\s\w]*)$`
)

// A namedFile is what a page's scopes say of one file.
type namedFile struct {
	path   string
	module attribute.ModuleID
	weight float64
	bodies [][]int32
}

// sources reads the covered parts of files, the costliest first, until there are budget bytes.
func (s *subject) sources(c *coverage, finder source.Finder, budget int) ([]sourceFile, error) {
	closer := regexp.MustCompile(closingLine)
	files := []sourceFile{}
	for _, named := range s.namedFiles(c) {
		found := finder.Read(s.sourceRecord(named.module, named.path))
		file := sourceFile{Path: shown(named.path), Problem: string(found.Status), Parts: excerpt(found.Lines, named.bodies, closer)}
		encoded, err := json.Marshal(file)
		if err != nil {
			return nil, err
		}
		if len(encoded) > budget {
			file.Parts, file.Problem = nil, "was left out to keep the page small"
		} else {
			budget -= len(encoded)
		}
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b sourceFile) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

func (s *subject) namedFiles(c *coverage) []*namedFile {
	byPath := map[string]*namedFile{}
	for key, lines := range c.bodies {
		module := s.r.Scopes[key.function].Module
		file := byPath[key.file]
		if file == nil {
			file = &namedFile{path: key.file, module: module}
			byPath[key.file] = file
		}
		file.module = min(file.module, module)
		file.weight = max(file.weight, s.scopeWeights[key.function])
		file.bodies = append(file.bodies, lines)
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b *namedFile) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), strings.Compare(a.path, b.path))
	})
}

// excerpt takes each body's lines, the short gaps between them, and the lines after them that only close blocks.
func excerpt(text []string, bodies [][]int32, closer *regexp.Regexp) []sourcePart {
	taken := make([]bool, len(text)+1) // by line number
	for _, lines := range bodies {
		slices.Sort(lines)
		lines = slices.Compact(lines)
		for i, line := range lines {
			last := line
			if i+1 < len(lines) && lines[i+1]-line <= maxGap+1 && int(lines[i+1]) <= len(text) {
				last = lines[i+1] - 1
			}
			for n := int(line); n <= len(text) && (n <= int(last) || closer.MatchString(text[n-1])); n++ {
				taken[n] = true
			}
		}
	}
	var parts []sourcePart
	for n := 1; n <= len(text); n++ {
		blankBetween := taken[n-1] && n < len(text) && taken[n+1] && strings.TrimSpace(text[n-1]) == ""
		if taken[n] = taken[n] || blankBetween; !taken[n] {
			continue
		}
		if !taken[n-1] {
			parts = append(parts, sourcePart{First: int32(n)})
		}
		part := &parts[len(parts)-1]
		part.Lines = append(part.Lines, cut(text[n-1], maxLineLength))
	}
	return parts
}
