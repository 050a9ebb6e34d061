package placement

// A Rule is one kind of evidence for a loop's place.
type Rule uint8

// The rules. Those before Directive vote; the others come from the second look.
const (
	NoLines Rule = iota
	FirstStatement
	KeywordColumn
	StepBack
	Condition
	FirstLine
	ClosingTest
	TopTest
	BottomTest
	ExitTest
	InlinedTest
	BackJump
	Guard
	ArrayStatement
	NestedLoop
	InsideBody

	Directive
	Preheader
	Twin
	Remainder
	Indentation
	AboveBody
	SameStatement
	numRules
)

// A vote's weight says how seldom its evidence points to a line that is not the loop statement.
var rules = [numRules]struct {
	name    string
	weight  int32
	meaning string
}{
	NoLines:        {"no-lines", 0, "neither the loop nor the code around it has a source line"},
	FirstStatement: {"first-statement", 60, "of the statements that gcc marks as beginning in the loop, this comes first in the source"},
	KeywordColumn:  {"keyword-column", 60, "a branch of the loop stands here, to the left of all its other code, as a loop's keyword does"},
	StepBack:       {"step-back", 40, "execution steps backwards within this line, as from a loop's increment to its condition"},
	Condition:      {"condition", 5, "gcc marks a statement exactly where a test that leaves the loop stands, as it does for a loop's condition"},
	FirstLine:      {"first-line", 35, "of the lines with code in the loop, this comes first in the source"},
	ClosingTest:    {"closing-test", 20, "the test that decides between another iteration and leaving is on this line"},
	TopTest:        {"top-test", 10, "the loop begins with a test on this line that can leave it"},
	BottomTest:     {"bottom-test", 30, "the closing test is on the loop's last line, as in do-while"},
	ExitTest:       {"exit-test", 20, "a test on this line can leave the loop"},
	InlinedTest:    {"inlined-test", 12, "a call on this line was inlined, and holds a test that can leave the loop"},
	BackJump:       {"back-jump", 20, "the jump back to the loop's start is on this line"},
	Guard:          {"guard", 10, "the branch that leads into the loop is on this line, which also has code in the loop"},
	ArrayStatement: {"array-statement", 28, "an inner loop has no other line, so both run over dimensions of a Fortran array statement"},
	NestedLoop:     {"nested-loop", -45, "an inner loop stands on this line too, and no other line has better evidence"},
	InsideBody:     {"inside-body", -10, "code of the loop lies both above and below this line"},
	Directive:      {"directive", 0, "OpenMP generated the loop's control; this is the directive or loop statement just above its body"},
	Preheader:      {"preheader", 0, "the loop's control has no line, as after vectorization; the test or jump that leads into it is on this line"},
	Twin:           {"twin", 0, "the loop's control has no line; another version of it, with the same body, stands on this line"},
	Remainder:      {"remainder", 0, "the loop's control has no line; the counter of the iterations that it leaves over is on this line"},
	Indentation:    {"indentation", 0, "the loop's control has no line; this is the nearest statement before the loop that stands left of its body"},
	AboveBody:      {"above-body", 0, "the loop statement left no trace in the binary; this line, just above the body, is an estimate"},
	SameStatement:  {"same-statement", 0, "the compiler made this loop and the one around it from one statement"},
}

// String returns the rule's name.
func (r Rule) String() string { return rules[r].name }

// Meaning says in a sentence what the rule of that name stands for, or returns "".
func Meaning(name string) string {
	for _, rule := range rules {
		if rule.name == name {
			return rule.meaning
		}
	}
	return ""
}

type ruleSet uint32

func (s ruleSet) has(rule Rule) bool { return s&(1<<rule) != 0 }

func (s ruleSet) weight() (sum int32) {
	for rule := range Directive {
		if s.has(rule) {
			sum += rules[rule].weight
		}
	}
	return sum
}

// strongest returns the member that speaks most for a line, if any does.
func (s ruleSet) strongest() (best Rule, ok bool) {
	for rule := range Directive {
		if s.has(rule) && rules[rule].weight > rules[best].weight {
			best = rule
		}
	}
	return best, best != NoLines
}
