package attribute

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Filter keeps the samples that pass all its lists. An empty list passes all.
type Filter struct {
	PIDs, TIDs, Ranks Numbers
	Comms             []string // names or patterns
	Modules           []string // of the sampled instruction: paths, base names or patterns
}

func (f Filter) active() bool {
	return len(f.PIDs)+len(f.TIDs)+len(f.Ranks)+len(f.Comms)+len(f.Modules) > 0
}

func (f Filter) keepsThread(t Thread) bool {
	// A run that says nothing of ranks is one rank.
	return f.PIDs.pass(t.PID) && f.TIDs.pass(t.TID) && f.Ranks.pass(max(0, t.Rank)) && passes(f.Comms, t.Comm)
}

func (f Filter) keepsModule(m *Module) bool {
	return passes(f.Modules, m.Path) || passes(f.Modules, m.Name)
}

func passes(patterns []string, name string) bool {
	return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // what is no pattern may still be a name
		return matches || pattern == name
	})
}

// Numbers is a set such as 0,4-7. It is a flag's value, and each use adds to it.
type Numbers [][2]int

func (n Numbers) pass(number int) bool {
	return len(n) == 0 || slices.ContainsFunc(n, func(r [2]int) bool { return r[0] <= number && number <= r[1] })
}

// Set adds a list.
func (n *Numbers) Set(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		low, high, isRange := strings.Cut(item, "-")
		if !isRange {
			high = low
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(low))
		last, lastErr := strconv.Atoi(strings.TrimSpace(high))
		if firstErr != nil || lastErr != nil || last < first {
			return fmt.Errorf("%q is no number or range, such as 3 or 0-7", item)
		}
		*n = append(*n, [2]int{first, last})
	}
	return nil
}

func (n *Numbers) String() string {
	items := make([]string, len(*n))
	for i, r := range *n {
		items[i] = fmt.Sprintf("%d-%d", r[0], r[1])
	}
	return strings.Join(items, ",")
}

// Type names the value in a command's help.
func (*Numbers) Type() string { return "LIST" }
