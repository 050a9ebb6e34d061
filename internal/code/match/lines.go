package match

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/parallel"
)

// A lineMap says where the lines of one of the base's files went.
type lineMap struct {
	path   string      // in the new build
	lines  []movedLine // those with code, in order
	landed []movedLine // those that are kept, in the order of their new lines
}

type movedLine struct {
	line, shift int32
	deleted     bool
}

// lineOf moves a line without code as the one before it.
func (m *lineMap) lineOf(line int32) (now int32, kept bool) {
	i, found := slices.BinarySearchFunc(m.lines, line, func(l movedLine, line int32) int { return cmp.Compare(l.line, line) })
	switch {
	case found:
		return line + m.lines[i].shift, !m.lines[i].deleted
	case i == 0 || line == 0:
		return line, true
	}
	return line + m.lines[i-1].shift, true
}

func newLineMap(path string, lines []movedLine) *lineMap {
	landed := slices.DeleteFunc(slices.Clone(lines), func(l movedLine) bool { return l.deleted })
	slices.SortFunc(landed, func(a, b movedLine) int { return cmp.Compare(a.line+a.shift, b.line+b.shift) })
	return &lineMap{path, lines, landed}
}

// inserted reports whether a new line lies in a gap that grew, or outside the lines of the base.
func (m *lineMap) inserted(line int32) bool {
	i, found := slices.BinarySearchFunc(m.landed, line, func(l movedLine, line int32) int { return cmp.Compare(l.line+l.shift, line) })
	return len(m.landed) > 0 && !found && (i == 0 || i == len(m.landed) || m.landed[i-1].shift != m.landed[i].shift)
}

// mapFiles aligns each of the base's files that the new build has too.
func mapFiles(ctx context.Context, jobs int, now, base map[string]sourceFile, nowText, baseText map[string]Source) (map[string]*lineMap, error) {
	pairs, mapped := pairFiles(now, base), map[string]*lineMap{}
	paths := slices.Sorted(maps.Keys(pairs))
	return mapped, parallel.Ordered(ctx, jobs, len(paths),
		func(_, i int) (*lineMap, error) {
			from, to := paths[i], pairs[paths[i]]
			return newLineMap(to, mapLines(now[to], base[from], nowText[to], baseText[from])), nil
		},
		func(i int, lines *lineMap) error {
			mapped[paths[i]] = lines
			return nil
		})
}

// mapLines goes by the best evidence that there is.
func mapLines(now, base sourceFile, nowText, baseText Source) []movedLine {
	hasTexts := nowText.Lines != nil && baseText.Lines != nil
	if hasTexts && nowText.Path != baseText.Path {
		if slices.Equal(nowText.Lines, baseText.Lines) {
			return nil
		}
		now.addText(nowText.Lines)
		base.addText(baseText.Lines)
		return newAligner(now, base).align(byText)
	}
	if maps.EqualFunc(now, base, slices.Equal) { // as most files are
		return nil
	}
	// Equal code can prove an edit even if the file seems untouched, as it does beside a binary that was copied later.
	a := newAligner(now, base)
	if moved := a.align(bySameCompiler); a.codeConfirms(moved) && (!hasTexts || a.farMoreAlike(moved)) {
		return moved
	} else if hasTexts {
		return nil
	}
	return a.align(byAnyCompiler)
}

// An evidence says how much it counts that two lines share a feature that no other has.
type evidence struct {
	weights  [featureKinds]float64
	editCost float64 // of a change of shift between neighbouring lines
}

var (
	byText         = &evidence{[featureKinds]float64{hasText: 8, declares: 6, liesIn: 0.5}, 2.5}
	bySameCompiler = &evidence{[...]float64{declares: 6, liesIn: 0.5, calls: 2, startsLoop: 1, hasOperation: 1, hasOperations: 4, hasColumns: 4}, 2.5}
	// Between compilers, equal instructions are chance, and would swap blocks of source that are nearly alike.
	byAnyCompiler = &evidence{[featureKinds]float64{declares: 8, liesIn: 0.5, calls: 2, startsLoop: 1, hasOperation: 0.5}, 5}
)

func (f sourceFile) addText(lines []string) {
	for line, features := range f {
		if int(line) <= len(lines) {
			f[line] = distinct(append(features, feature{hashOf(strings.Join(strings.Fields(lines[line-1]), "")), hasText}))
		}
	}
}

// pairFiles gives files of the base their new paths: by as short an ending of
// the path as is one file's on each side, or else by a function that only they declare.
func pairFiles(now, base map[string]sourceFile) map[string]string {
	pairs, taken := map[string]string{}, map[string]bool{}
	pairBy := func(keys func(path string, f sourceFile) []uint64) {
		owners := map[uint64][2][]string{}
		for side, files := range []map[string]sourceFile{now, base} {
			for path, f := range files {
				if side == 0 && taken[path] || side == 1 && pairs[path] != "" {
					continue
				}
				for _, key := range keys(path, f) {
					both := owners[key]
					if !slices.Contains(both[side], path) {
						both[side] = append(both[side], path)
					}
					owners[key] = both
				}
			}
		}
		for _, key := range slices.Sorted(maps.Keys(owners)) {
			if both := owners[key]; len(both[0]) == 1 && len(both[1]) == 1 && !taken[both[0][0]] && pairs[both[1][0]] == "" {
				pairs[both[1][0]], taken[both[0][0]] = both[0][0], true
			}
		}
	}
	for _, elements := range []int{math.MaxInt, 4, 3, 2, 1} {
		pairBy(func(path string, _ sourceFile) []uint64 {
			parts := strings.Split(path, "/")
			return []uint64{hashOf(strings.Join(parts[max(0, len(parts)-elements):], "/"))}
		})
	}
	pairBy(func(_ string, f sourceFile) (declared []uint64) {
		for _, features := range f {
			for _, feature := range features {
				if feature.kind == declares {
					declared = append(declared, feature.hash)
				}
			}
		}
		return declared
	})
	return pairs
}
