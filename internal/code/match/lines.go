package match

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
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
func mapFiles(now, base map[string]sourceFile, nowText, baseText map[string]Source) map[string]*lineMap {
	mapped := map[string]*lineMap{}
	for from, to := range pairFiles(now, base) {
		mapped[from] = newLineMap(to, mapLines(now[to], base[from], nowText[to], baseText[from]))
	}
	return mapped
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

const (
	hasCode   = 0.25 // the likeness of any two lines with code
	maxShifts = 96   // tried for one file: those with the most evidence
	maxPairs  = 16   // a feature that more pairs of lines share proposes no shift
)

// An aligner has, for each feature, the lines of each side that have it.
type aligner struct {
	now, base sourceFile
	having    map[feature][2][]int32
	*evidence
}

func newAligner(now, base sourceFile) *aligner {
	a := &aligner{now: now, base: base, having: map[feature][2][]int32{}}
	for side, file := range []sourceFile{now, base} {
		for line, features := range file {
			for _, f := range features {
				both := a.having[f]
				both[side] = append(both[side], line)
				a.having[f] = both
			}
		}
	}
	return a
}

// align gives each line of the base the shift that makes the lines most alike, less
// a cost for each edit that it takes. Unlike a diff, it follows lines that changed places.
func (a *aligner) align(by *evidence) []movedLine {
	a.evidence = by
	lines, shifts := slices.Sorted(maps.Keys(a.base)), a.likelyShifts()
	scores := slices.Repeat([]float64{-a.editCost}, len(shifts)) // of the best path that ends in each shift
	scores[0] = 0
	from := make([]uint8, len(lines)*len(shifts)) // the shift of the line before, on that path
	for i, line := range lines {
		best := slices.Index(scores, slices.Max(scores))
		edited := scores[best] - a.editCost
		for s, shift := range shifts {
			if from[i*len(shifts)+s] = uint8(s); edited > scores[s] {
				from[i*len(shifts)+s], scores[s] = uint8(best), edited
			}
			scores[s] += a.likeness(line, shift)
		}
	}
	moved, s := make([]movedLine, len(lines)), slices.Index(scores, slices.Max(scores))
	for i, line := range slices.Backward(lines) {
		moved[i], s = movedLine{line: line, shift: shifts[s]}, int(from[i*len(shifts)+s])
	}
	a.markDeleted(moved)
	return moved
}

// codeConfirms reports whether one compiler made both files alike: most lines have exactly
// their old instructions, and so have most of those that moved, which alone could be chance.
func (a *aligner) codeConfirms(lines []movedLine) bool {
	var all, moved int // those that have, less those that have not
	isCode := func(f feature) bool { return f.kind == hasOperations }
	for _, l := range lines {
		features, vote := a.base[l.line], -1
		if l.deleted || !slices.ContainsFunc(features, isCode) {
			continue
		}
		if slices.ContainsFunc(features, func(f feature) bool { return isCode(f) && slices.Contains(a.now[l.line+l.shift], f) }) {
			vote = 1
		}
		if all += vote; l.shift != 0 {
			moved += vote
		}
	}
	return all > 0 && moved > 0
}

// farMoreAlike reports whether lines are far more alike after their moves than before.
func (a *aligner) farMoreAlike(lines []movedLine) bool {
	var before, after float64
	for _, l := range lines {
		if l.shift != 0 {
			before, after = before+a.likeness(l.line, 0), after+a.likeness(l.line, l.shift)
		}
	}
	return after > 3*before
}

// likelyShifts starts with 0.
func (a *aligner) likelyShifts() []int32 {
	votes := map[int32]int{}
	for f, both := range a.having {
		if pairs := len(both[0]) * len(both[1]); pairs <= maxPairs && f.kind != liesIn && a.weights[f.kind] > 0 {
			for _, to := range both[0] {
				for _, from := range both[1] {
					votes[to-from] += int(maxPairs*a.weights[f.kind]) / pairs
				}
			}
		}
	}
	delete(votes, 0)
	shifts := slices.SortedFunc(maps.Keys(votes), func(x, y int32) int { return cmp.Or(votes[y]-votes[x], cmp.Compare(x, y)) })
	return append([]int32{0}, shifts[:min(len(shifts), maxShifts)]...)
}

func (a *aligner) likeness(line, shift int32) (sum float64) {
	others := a.now[line+shift]
	if others == nil {
		return 0
	}
	for _, f := range a.base[line] {
		if _, shared := slices.BinarySearchFunc(others, f, byHash); !shared {
			continue
		}
		if both := a.having[f]; f.kind == liesIn || f.kind == startsLoop {
			sum += a.weights[f.kind]
		} else {
			sum += a.weights[f.kind] / math.Sqrt(float64(max(len(both[0]), len(both[1]))))
		}
	}
	return sum + hasCode
}

// markDeleted settles which of several lines that land on one is still there: the one most like it.
func (a *aligner) markDeleted(lines []movedLine) {
	winners, namesAgree := map[int32]*movedLine{}, false
	for f := range a.having {
		namesAgree = namesAgree || f.kind == liesIn && a.inBoth(f)
	}
	for i := range lines {
		l := &lines[i]
		if l.deleted = namesAgree && a.isReplaced(l.line, l.shift); l.deleted {
			continue
		}
		rival := winners[l.line+l.shift]
		if l.deleted = rival != nil && a.likeness(l.line, l.shift) <= a.likeness(rival.line, rival.shift); l.deleted {
			continue
		}
		if winners[l.line+l.shift] = l; rival != nil {
			rival.deleted = true
		}
	}
}

func (a *aligner) inBoth(f feature) bool { return len(a.having[f][0]) > 0 && len(a.having[f][1]) > 0 }

// isReplaced reports whether a line of a function that went lands on one of a function that came.
// If only the name changed, the line has its text or its code still.
func (a *aligner) isReplaced(line, shift int32) bool {
	base, now := a.base[line], a.now[line+shift]
	stays := func(f feature) bool { return (f.kind == liesIn || f.kind == declares) && a.inBoth(f) }
	keeps := func(f feature) bool {
		return (f.kind == hasText || f.kind == hasOperations || f.kind == hasColumns) && slices.Contains(now, f)
	}
	return now != nil && !slices.ContainsFunc(base, stays) && !slices.ContainsFunc(now, stays) && !slices.ContainsFunc(base, keeps)
}
