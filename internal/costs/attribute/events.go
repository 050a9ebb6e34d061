package attribute

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// EventNames lists the names of a run's events.
func (run *Run) EventNames() []string {
	names := make([]string, len(run.Events))
	for i := range run.Events {
		names[i] = run.Events[i].Name
	}
	return names
}

// FindEvent returns the index of the event that a user means, or -1. Letter
// case, a unit and modifiers may be left out if only one event fits then:
// "cputime" is "CPUTIME (sec)", and "cycles" is "cycles:u" or "cpu/cycles/".
func FindEvent(names []string, name string) int {
	name = strings.TrimSpace(name)
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	for _, fits := range []func(string) bool{
		func(full string) bool { return strings.EqualFold(full, name) },
		func(full string) bool { return strings.EqualFold(stem(full), name) },
	} {
		if i := slices.IndexFunc(names, fits); i >= 0 && !slices.ContainsFunc(names[i+1:], fits) {
			return i
		}
	}
	return -1
}

func stem(name string) string {
	if parts := strings.Split(name, "/"); len(parts) == 3 {
		if strings.Contains(parts[1], "=") {
			return parts[0]
		}
		return parts[1]
	}
	if end := strings.IndexAny(name, ": "); end > 0 {
		return name[:end]
	}
	return name
}

// splitEvents cuts lists at their commas, but not a raw event's own name.
func splitEvents(names, lists []string) (wanted []string) {
	for _, list := range lists {
		if FindEvent(names, list) >= 0 {
			wanted = append(wanted, list)
		} else {
			wanted = append(wanted, strings.Split(list, ",")...)
		}
	}
	return wanted
}

// chooseEvents returns the events that the user named, or else those that have
// a cost. A formula that is named brings its operands along.
func chooseEvents(p *profile.Profile, formulas []Formula, wanted []string) (chosen []profile.EventID, shown []Formula, err error) {
	names := p.EventNames()
	for _, f := range formulas {
		names = append(names, f.Name)
	}
	choose := func(id int) {
		if !slices.Contains(chosen, profile.EventID(id)) {
			chosen = append(chosen, profile.EventID(id))
		}
	}
	for _, name := range splitEvents(names, wanted) {
		switch id := FindEvent(names, name); {
		case id < 0:
			return nil, nil, fmt.Errorf("%s has no one event %q; its events are %s", p.Path, name, strings.Join(names, ", "))
		case id < len(p.Events):
			choose(id)
		default:
			formula := formulas[id-len(p.Events)]
			shown = append(shown, formula)
			for _, operand := range formula.Operands() {
				choose(slices.Index(names, operand))
			}
		}
	}
	if len(chosen) > 0 {
		return chosen, shown, nil
	}
	costly := make([]bool, len(p.Events))
	for _, s := range p.Samples {
		costly[s.Event] = !p.Events[s.Event].Internal
	}
	costly[0] = costly[0] || !slices.Contains(costly, true)
	for id, has := range costly {
		if has {
			choose(id)
		}
	}
	return chosen, shown, nil
}
