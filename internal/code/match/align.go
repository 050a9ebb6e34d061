package match

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	hasCode   = 0.25 // the likeness of any two lines with code
	maxShifts = 96   // tried for one file: those with the most evidence
	maxPairs  = 16   // a feature that more pairs of lines share proposes no shift
)

// An aligner has, for each feature, the lines of each side that have it.
type aligner struct {
	now, base sourceFile
	having    map[feature][2][]int32
	claims    map[int32]claim // by the new line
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
	const rounds = 4
	a.evidence, a.claims = by, map[int32]claim{}
	lines, shifts := slices.Sorted(maps.Keys(a.base)), a.likelyShifts()
	moved := a.bestPath(lines, shifts)
	for round := 1; round < rounds && a.settleCollisions(moved); round++ {
		moved = a.bestPath(lines, shifts)
	}
	a.markDeleted(moved)
	return moved
}

// A claim gives a new line to one of the base's lines that landed on it.
type claim struct {
	line     int32
	likeness float64
}

// settleCollisions reports whether several lines land on one that nobody had claimed. It goes to the one that strays least from
// the lines before it. So a recompiled block is not taken for its twin, as an x sweep for the y sweep, whose code it once shared.
func (a *aligner) settleCollisions(lines []movedLine) (found bool) {
	arrivals, least := map[int32]int{}, map[int32]int32{}
	for _, l := range lines {
		arrivals[l.line+l.shift]++
	}
	usual := int32(0)
	for _, l := range lines {
		to, stray := l.line+l.shift, max(l.shift-usual, usual-l.shift)
		_, isClaimed := a.claims[to]
		rival, isContested := least[to]
		if arrivals[to] == 1 && a.now[to] != nil {
			usual = l.shift
		} else if arrivals[to] > 1 && (!isClaimed || isContested && stray < rival) {
			a.claims[to], least[to], found = claim{l.line, a.resemblance(l.line, to)}, stray, true
		}
	}
	return found
}

func (a *aligner) bestPath(lines, shifts []int32) []movedLine {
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

// likeness is 0 for a new line that another has claimed, unless this one resembles it far more.
func (a *aligner) likeness(line, shift int32) float64 {
	const farMore = 2
	sum := a.resemblance(line, line+shift)
	if sum == 0 {
		return 0
	}
	if c, isClaimed := a.claims[line+shift]; isClaimed && c.line != line && sum < farMore*c.likeness {
		return 0
	}
	return sum
}

func (a *aligner) resemblance(line, newLine int32) (sum float64) {
	others := a.now[newLine]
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
