package remarks

import (
	"path"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// About returns the remarks on a source loop, of which loop is any version.
// It fails if one of them comes from the record of an earlier build. A nil Set has none.
func (s *Set) About(loop *nest.Loop) ([]Remark, error) {
	if s == nil {
		return nil, nil
	}
	m := newMatcher(s, loop)
	found := m.decisionsAt(loop.Position, false)
	lines := m.ownLines()
	// gcc names an OpenMP loop, and some others, by a statement of the body.
	if loop.Innermost && !slices.ContainsFunc(found, func(d *decision) bool { return d.ofVectorizer }) {
		for _, at := range lines {
			if !slices.ContainsFunc(loop.Nest.Loops, func(l *nest.Loop) bool { return l.Position == at }) {
				found = append(found, m.decisionsAt(at, false)...)
			}
		}
	}
	for _, at := range lines {
		found = append(found, m.decisionsAt(at, true)...)
	}
	var remarks []Remark
	for _, d := range found {
		if err := s.checkAge(d.record, m.binary(), loop.Position.File); err != nil {
			return nil, err
		}
	}
	found = slices.DeleteFunc(found, func(d *decision) bool { return !m.agreesWithCode(d) })
	for _, d := range found {
		for _, remark := range d.remarks {
			if m.isCertain(remark, d, found) && !slices.Contains(remarks, remark) {
				remarks = append(remarks, remark)
			}
		}
	}
	return remarks, nil
}

type matcher struct {
	set      *Set
	loop     *nest.Loop
	versions []*nest.Loop      // under every version of the loops around it
	sites    []inline.Position // of its inlined calls, outermost first
	copies   int               // the source loops of the procedure that stand on its line
}

func newMatcher(s *Set, loop *nest.Loop) *matcher {
	m, proc, numbers := &matcher{set: s, loop: loop}, loop.Nest.Proc, map[string]bool{}
	for _, call := range proc.Tree.InlinePath(loop.Node) {
		m.sites = append(m.sites, proc.Position(call.File, call.Line))
	}
	for _, l := range loop.Nest.Loops {
		if l.Number == loop.Number {
			m.versions = append(m.versions, l)
		}
		if l.Position == loop.Position {
			numbers[l.Number] = true
		}
	}
	m.copies = len(numbers)
	return m
}

func (m *matcher) binary() string {
	if m.loop.Nest.Binary == nil {
		return ""
	}
	return m.loop.Nest.Binary.Path()
}

// ownLines returns the lines of the loop's statements and inlined calls, without those of inner loops.
func (m *matcher) ownLines() []inline.Position {
	n := m.loop.Nest
	var lines []inline.Position
	for _, version := range m.versions {
		lines = append(lines, n.Lines(version.Node)...)
	}
	slices.SortFunc(lines, func(a, b inline.Position) int { return int(a.Line - b.Line) })
	return slices.DeleteFunc(slices.Compact(lines), func(at inline.Position) bool {
		return slices.ContainsFunc(n.Loops, func(l *nest.Loop) bool {
			return l.Parent != nil && l.Parent.Number == m.loop.Number && slices.Contains(n.Lines(l.Node), at)
		})
	})
}

func (m *matcher) decisionsAt(at inline.Position, ofStatement bool) (found []*decision) {
	proc := m.loop.Nest.Proc
	for _, d := range m.set.byLine[inline.Position{File: path.Base(at.File), Line: at.Line}] {
		if d.ofStatement == ofStatement && samePosition(d.at, at) && (d.function == "" || sameProcedure(d.function, proc.LinkName)) &&
			(!d.hasSites || slices.EqualFunc(d.sites, m.sites, samePosition)) {
			found = append(found, d)
		}
	}
	return found
}

// samePosition compares a position as the compiler was given it, perhaps relative, with a whole one.
func samePosition(given, whole inline.Position) bool {
	file := path.Clean(given.File)
	for strings.HasPrefix(file, "../") {
		file = file[len("../"):]
	}
	return given.Line == whole.Line && (file == whole.File || strings.HasSuffix(whole.File, "/"+strings.TrimPrefix(file, "/")))
}

// sameProcedure allows for the suffix that link-time optimization gives a local function.
func sameProcedure(recorded, link string) bool {
	rest, ok := strings.CutPrefix(link, strings.TrimPrefix(recorded, "*"))
	return ok && (rest == "" || strings.HasPrefix(rest, ".lto_priv") || strings.HasPrefix(rest, ".llvm."))
}

// agreesWithCode rules out the vectorizer's decision on another copy of the loop.
func (m *matcher) agreesWithCode(d *decision) bool {
	if !d.ofVectorizer || m.isOnlyCopy(d) || m.loop.Facts == nil {
		return true
	}
	hasVectors := slices.ContainsFunc(m.versions, func(l *nest.Loop) bool { return l.Facts != nil && l.Facts.Vector.Set != isa.Scalar })
	return hasVectors == (d.remarks[0].Kind == Optimized)
}

func (m *matcher) isOnlyCopy(d *decision) bool {
	return d.hasSites || d.function != "" && m.copies == 1
}

// isCertain reports whether a remark holds whichever of the decisions that are left is this copy's.
func (m *matcher) isCertain(remark Remark, of *decision, found []*decision) bool {
	if m.isOnlyCopy(of) {
		return true
	}
	saying := 0
	for _, d := range found {
		if slices.Contains(d.remarks, remark) {
			saying++
		} else if remark.Kind == Missed && of.ofVectorizer && d.ofVectorizer {
			return false
		}
	}
	if of.ofVectorizer {
		return m.loop.Facts != nil
	}
	return saying >= m.copies && (of.function != "" || len(m.sites) == 0)
}
