package placement

import (
	"cmp"
	"slices"
)

// A ballot collects the rules' votes on one loop.
type ballot struct {
	votes []candidate
}

// A candidate is a line with the rules that speak of it. A rule counts once, however often it applies.
type candidate struct {
	pathLine
	rules ruleSet
	score int32
}

func (b *ballot) reset() { b.votes = b.votes[:0] }

func (b *ballot) add(at pathLine, rule Rule) {
	if n := len(b.votes); n > 0 && b.votes[n-1].pathLine == at {
		b.votes[n-1].rules |= 1 << rule
	} else if at.line > 0 {
		b.votes = append(b.votes, candidate{pathLine: at, rules: 1 << rule})
	}
}

// merge leaves one candidate for each line: the deepest frame's first, each frame's from the top.
func (b *ballot) merge() {
	slices.SortStableFunc(b.votes, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.level, x.level), cmp.Compare(x.line, y.line))
	})
	votes := b.votes
	b.votes = votes[:0]
	for _, vote := range votes {
		if n := len(b.votes); n > 0 && b.votes[n-1].pathLine == vote.pathLine {
			b.votes[n-1].rules |= vote.rules
		} else {
			b.votes = append(b.votes, vote)
		}
	}
}

// count returns the best candidate, and the rule that set it apart from the next best.
func (b *ballot) count(levels []level) (winner candidate, decisive Rule, ok bool) {
	b.merge()
	var second candidate
	hasCondition := b.first(Condition) != noLine
	for i := range b.votes {
		c := &b.votes[i]
		level := &levels[c.level]
		if level.passing || c.rules&^supporting == 0 {
			continue
		}
		if c.rules.has(ClosingTest) {
			c.rules &^= 1 << BackJump // it is the same evidence
		}
		if hasCondition && c.rules == 1<<FirstStatement && c.line == level.first {
			c.rules = 1 << FirstLine // with code but no test it is a plain statement, copied into the loop
		}
		if level.surrounds(c.pathLine) {
			c.rules |= 1 << InsideBody
		}
		c.score = c.rules.weight() - level.penalty
		switch {
		case winner.rules == 0 || c.score > winner.score:
			winner, second = *c, winner
		case second.rules == 0 || c.score > second.score:
			second = *c
		}
	}
	if decisive, ok = (winner.rules &^ second.rules).strongest(); !ok {
		decisive, ok = winner.rules.strongest()
	}
	return winner, decisive, ok
}

// tests are the rules that tie a line to leaving the loop.
const tests ruleSet = 1<<ExitTest | 1<<InlinedTest

// alternativeTo serves a winner that has no test, and so may be an outer loop's
// line whose code or markers moved inwards, as with unroll-and-jam. It returns
// the first line below that steps back, or else the best with a test.
func (b *ballot) alternativeTo(winner candidate) (best candidate, rule Rule, ok bool) {
	if winner.rules&tests != 0 {
		return best, rule, false
	}
	for _, c := range b.votes {
		switch {
		case c.level != winner.level || c.line <= winner.line || c.rules.has(NestedLoop):
		case c.rules.has(StepBack):
			return c, StepBack, true
		case c.rules.has(ClosingTest) && (!ok || c.score > best.score):
			best, ok = c, true
		}
	}
	return best, ClosingTest, ok
}

// supporting are the rules that only add to other evidence.
const supporting ruleSet = 1<<Guard | 1<<ArrayStatement | 1<<NestedLoop

// first returns the lowest line for which a rule has voted, or noLine.
func (b *ballot) first(rule Rule) int32 {
	line := int32(noLine)
	for _, c := range b.votes {
		if c.rules.has(rule) {
			line = min(line, c.line)
		}
	}
	return line
}
