package match

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// OneToOne reports whether the group is one loop of each build.
func (g *Group) OneToOne() bool { return len(g.Now) == 1 && len(g.Base) == 1 }

// A fate is what became of a loop that has no counterpart of its own.
type fate uint8

const (
	kept     fate = iota // or it came or went with its source
	unrolled             // into straight-line code
	replaced             // by memset or the like
	vanished             // in one of those two ways
	nesting              // the other build has it, without the loop around it
	parted               // the other build has it as part of another loop
	copied               // it is one more copy of its function's loop
)

// wordings complete "loop at FILE:LINE", for a loop of the new build and of the base.
var wordings = [...][2]string{
	unrolled: {"was unrolled", "is now unrolled"},
	replaced: {"was a library call", "is now a library call"},
	vanished: {"was unrolled or a library call", "is now unrolled or a library call"},
	nesting:  {"now has a loop around it", "no longer has a loop around it"},
	parted:   {"is now split off", "is now fused in"},
}

var plural = strings.NewReplacer("was ", "were ", "is ", "are ", "has a loop around it", "have loops around them", "a library call", "library calls")

// Note says what became of those of some loops that one build has and the other
// has not, though it has their source. Positions are those of the new source.
func (m *Match) Note(loops []*Loop) string {
	var phrases []string
	positions := map[string][]inline.Position{}
	for _, loop := range loops {
		phrase, f := "", m.fateOf(loop)
		switch g := loop.Group; {
		case f == kept:
			continue
		case f == copied:
			phrase = fmt.Sprintf("in %s, was in %d", text.Count(len(outermost(g.Now)), "place"), len(outermost(g.Base)))
		case f == parted && m.sharesPlace(loop):
			phrase, f = fmt.Sprintf("now %s, was %d", text.Count(len(outermost(g.Now)), "loop"), len(outermost(g.Base))), copied
		case loop.inBase:
			phrase = wordings[f][1]
		default:
			phrase = wordings[f][0]
		}
		if !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
		if f != copied && !slices.Contains(positions[phrase], m.Where(loop)) {
			positions[phrase] = append(positions[phrase], m.Where(loop))
		}
	}
	for i, phrase := range phrases {
		if at := positions[phrase]; len(at) == 1 {
			phrases[i] = "loop at " + listPositions(at) + " " + phrase
		} else if len(at) > 1 {
			phrases[i] = "loops at " + listPositions(at) + " " + plural.Replace(phrase)
		}
	}
	return strings.Join(phrases, "; ")
}

// sharesPlace reports whether the other build has a loop of the group at a loop's position, which then cannot name it.
func (m *Match) sharesPlace(loop *Loop) bool {
	return slices.ContainsFunc(slices.Concat(loop.Group.Now, loop.Group.Base), func(l *Loop) bool {
		return l.inBase != loop.inBase && m.Where(l) == m.Where(loop)
	})
}

// listPositions names each file once.
func listPositions(positions []inline.Position) string {
	slices.SortFunc(positions, func(a, b inline.Position) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	words := make([]string, len(positions))
	for i, at := range positions {
		if words[i] = nest.Where(at, false); i > 0 && at.File == positions[i-1].File {
			words[i] = strconv.Itoa(int(at.Line))
		}
	}
	return strings.Join(words, ", ")
}

func (m *Match) fateOf(loop *Loop) fate {
	g := loop.Group
	same, others := g.Now, g.Base
	if loop.inBase {
		same, others = others, same
	}
	inGroup := loop.Around != nil && loop.Around.Group == g
	switch {
	case g.Outside && loop.OnlyMoves():
		return vanished
	case g.Outside:
		return unrolled
	case len(same) <= len(others) || len(others) == 0:
		return kept
	case !loop.Innermost && !inGroup:
		return kept // what differs is for the loops inside to tell
	case inGroup && m.nearer(loop, others) < 0:
		return nesting
	case inGroup && m.nearer(loop, others) > 0:
		if loop.OnlyMoves() && slices.ContainsFunc(others, (*Loop).callsMemoryRoutine) {
			return replaced
		}
		return unrolled
	case inGroup || loop.partner != nil:
		return kept
	case !slices.ContainsFunc(same, func(l *Loop) bool {
		return l != loop && l.Nest == loop.Nest && l.Nest.Frame(l.Node) == loop.Nest.Frame(loop.Node)
	}):
		return copied
	case loop.Facts != nil && loop.Facts.KindOfWork() == facts.KindOfWork{} && loop.Facts.Loads == loop.Facts.StackLoads:
		return kept // it only counts: the version of an outer loop for when the inner one has no iterations
	case slices.ContainsFunc(same, func(l *Loop) bool { return l != loop && l.Nest == loop.Nest && loop.repeats(l) }):
		return kept // a version of that one, which debug info puts on another line
	}
	return parted
}

// repeats reports whether another loop has code of every line of a loop's body, or if that has none, of its own line.
func (l *Loop) repeats(other *Loop) bool {
	lines, others := l.Nest.Lines(l.Node), other.Nest.Lines(other.Node)
	body := slices.DeleteFunc(slices.Clone(lines), func(at inline.Position) bool { return at.File == l.Position.File && at.Line <= l.Position.Line })
	if len(body) == 0 {
		body = lines
	}
	return l.Position != other.Position && !slices.ContainsFunc(body, func(at inline.Position) bool { return !slices.Contains(others, at) })
}

// nearer compares how far an inner loop and the one around it stand from the other build's loops.
func (m *Match) nearer(inner *Loop, others []*Loop) int {
	distance := func(loop *Loop) int32 {
		least, at := int32(math.MaxInt32), m.Where(loop)
		for _, other := range others {
			if to := m.Where(other); to.File == at.File {
				least = min(least, max(to.Line-at.Line, at.Line-to.Line))
			}
		}
		return least
	}
	return cmp.Compare(distance(inner), distance(inner.Around))
}

func outermost(loops []*Loop) []*Loop {
	return slices.DeleteFunc(slices.Clone(loops), func(l *Loop) bool { return l.Around != nil && l.Around.Group == l.Group })
}

// Where gives a loop's position in the new source, or the base's if it was deleted.
func (m *Match) Where(loop *Loop) inline.Position {
	if now, isKept := m.Position(loop.Position); loop.inBase && isKept {
		return now
	}
	return loop.Position
}

// OnlyMoves reports whether a loop fills or copies memory, so that a compiler may call memset or memcpy instead.
func (l *Loop) OnlyMoves() bool {
	return l.Innermost && !slices.ContainsFunc(l.Copies, func(c *nest.Loop) bool {
		f := c.Facts
		return f == nil || f.Stores == 0 || f.ScalarFP+f.PackedFP+f.PackedOther+len(f.Calls) > 0
	})
}

func (l *Loop) callsMemoryRoutine() bool {
	return slices.ContainsFunc(l.Copies, func(c *nest.Loop) bool {
		return c.Facts != nil && slices.ContainsFunc(c.Facts.Calls, func(call facts.Call) bool { return IsMemoryRoutine(call.Name) })
	})
}

// IsMemoryRoutine tells the functions that compilers call in place of loops, under the names of their variants.
func IsMemoryRoutine(name string) bool {
	name = strings.TrimPrefix(strings.TrimLeft(name, "_"), "intel_fast_")
	return strings.HasPrefix(name, "memset") || strings.HasPrefix(name, "memcpy") || strings.HasPrefix(name, "memmove")
}
