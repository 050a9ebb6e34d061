package html

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/source"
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
	all := s.namedFiles(c)
	records, err := s.records(all)
	if err != nil {
		return nil, err
	}
	for _, named := range all {
		found := finder.Read(records[named.path])
		file := sourceFile{Path: shown(named.path), Problem: string(found.Status), Parts: excerpt(found.Lines, named.bodies, closer)}
		pastEnd := func(lines []int32) bool { return int(slices.Max(lines)) > len(found.Lines) }
		if found.Status == source.Current && slices.ContainsFunc(named.bodies, pastEnd) {
			file.Parts, file.Problem = nil, "is shorter than the debug info says"
		}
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
	return files, nil
}

// noteSources says how much source a page gives away, and sums up each kind of problem in a line.
func noteSources(files []sourceFile, note func(string)) {
	held, problems := 0, source.Problems{}
	for _, file := range files {
		if file.Parts != nil {
			held++
		}
		if file.Problem != "" {
			problems.Add(file.Path, file.Problem)
		}
	}
	for _, line := range problems.Lines() {
		note(line)
	}
	note("the page holds source text from " + text.Count(held, "file") + ", which it lists")
}

// records asks each binary once about all its files.
func (s *subject) records(files []*namedFile) (map[string]source.Record, error) {
	paths, byPath := make([][]string, len(s.r.Modules)), map[string]source.Record{}
	for _, file := range files {
		paths[file.module] = append(paths[file.module], file.path)
	}
	for id, module := range s.r.Modules {
		if len(paths[id]) == 0 {
			continue
		}
		records, err := source.Records(module.Binary, module.Kind, module.Evidence, paths[id])
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			byPath[record.Path] = record
		}
	}
	return byPath, nil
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
func excerpt(file []string, bodies [][]int32, closer *regexp.Regexp) []sourcePart {
	taken := make([]bool, len(file)+1) // by line number
	for _, lines := range bodies {
		slices.Sort(lines)
		lines = slices.Compact(lines)
		for i, line := range lines {
			last := line
			if i+1 < len(lines) && lines[i+1]-line <= maxGap+1 && int(lines[i+1]) <= len(file) {
				last = lines[i+1] - 1
			}
			for n := int(line); n <= len(file) && (n <= int(last) || closer.MatchString(file[n-1])); n++ {
				taken[n] = true
			}
		}
	}
	var parts []sourcePart
	for n := 1; n <= len(file); n++ {
		blankBetween := taken[n-1] && n < len(file) && taken[n+1] && strings.TrimSpace(file[n-1]) == ""
		if taken[n] = taken[n] || blankBetween; !taken[n] {
			continue
		}
		if !taken[n-1] {
			parts = append(parts, sourcePart{First: int32(n)})
		}
		part := &parts[len(parts)-1]
		part.Lines = append(part.Lines, cut(file[n-1], maxLineLength))
	}
	return parts
}
