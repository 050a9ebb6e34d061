package match

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/nest"
)

// A Status says how a group of loops differs between the builds.
type Status string

// The statuses.
const (
	Appeared Status = "appeared"
	Went     Status = "went"
	Changed  Status = "changed"
)

// A Difference is a group whose code is not the same in both builds.
type Difference struct {
	*Group
	Status Status
	// Main and BaseMain are the most vectorized of each side's versions, or nil if it has none.
	Main, BaseMain *nest.Loop
	Note           string
	// Devectorized says that the base had a vector loop, and the loops that are left are less vectorized.
	Devectorized bool
}

// Differences lists the groups that differ, and counts the others. Only those with a loop that is nest.Chosen count.
func (m *Match) Differences() (differences []Difference, same int) {
	for _, g := range m.Groups {
		all := slices.Concat(g.Now, g.Base)
		if !slices.ContainsFunc(all, func(l *Loop) bool { return l.Choice == nest.Chosen }) {
			continue
		}
		d := Difference{Group: g, Status: Changed, Main: mainVersion(g.Now), BaseMain: mainVersion(g.Base), Note: m.Note(all)}
		switch {
		case d.Main == nil:
			d.Status = Went
		case d.BaseMain == nil:
			d.Status = Appeared
		case g.SameCode():
			same++
			continue
		case d.Main.Facts != nil && d.BaseMain.Facts != nil:
			// An outer loop's packed code is no loss if it goes, but may be an inner loop's if it stays.
			d.Devectorized = slices.ContainsFunc(copiesOf(g.Base), func(l *nest.Loop) bool {
				return l.Innermost && l.Facts != nil && l.Facts.Vector.Degree() > d.Main.Facts.Vector.Degree()
			})
		}
		differences = append(differences, d)
	}
	return differences, same
}

func copiesOf(loops []*Loop) (copies []*nest.Loop) {
	for _, loop := range loops {
		copies = append(copies, loop.Copies...)
	}
	return copies
}

func mainVersion(loops []*Loop) *nest.Loop {
	if len(loops) == 0 {
		return nil
	}
	return slices.MaxFunc(copiesOf(loops), func(a, b *nest.Loop) int {
		if a.Facts == nil || b.Facts == nil {
			return 0
		}
		x, y := a.Facts.Vector, b.Facts.Vector
		return cmp.Or(cmp.Compare(x.Degree(), y.Degree()), cmp.Compare(x.Bits, y.Bits), cmp.Compare(a.Facts.Instructions, b.Facts.Instructions))
	})
}

// SameCode reports whether the group is one loop with the same operations in both builds.
// Their order, registers and padding do not count. Where instructions are not known, only the versions do.
func (g *Group) SameCode() bool {
	return g.OneToOne() && g.Now[0].codeHash() == g.Base[0].codeHash()
}

func (l *Loop) codeHash() uint64 {
	if l.code != 0 {
		return l.code
	}
	for _, version := range l.Copies {
		sum := uint64(1)
		for _, inst := range version.Nest.Listing(version.Ranges) {
			if name := operationOf(inst.Text); name != "" && !strings.HasPrefix(name, "jmp") {
				sum += mix(hashOf(name), hashOf(inst.Callee))
			}
		}
		if f := version.Facts; f != nil {
			sum += hashOf(fmt.Sprint(f.Loads, f.Stores, f.Vector))
		}
		l.code += mix(sum, 1)
	}
	return l.code
}
