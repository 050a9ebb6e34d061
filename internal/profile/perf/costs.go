package perf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// addEvents lists, for each attr, the events that its samples count for. A processor with several
// kinds of core has an attr for each kind. Their sum comes first, since it is what was asked for.
func (s *session) addEvents() {
	s.events = make([][]profile.EventID, len(s.Attrs))
	kinds := map[string]int{}
	for _, a := range s.Attrs {
		kinds[nameOnAllCores(a.Name)]++
	}
	for i, a := range s.Attrs {
		if name := nameOnAllCores(a.Name); name != "" && kinds[name] > 1 {
			s.events[i] = append(s.events[i], s.b.Event(profile.Event{Name: name, Unit: a.Unit(), Counted: true}))
		}
	}
	for i, a := range s.Attrs {
		if a.IsDummy() {
			s.events[i] = nil
			continue
		}
		s.events[i] = append(s.events[i], s.b.DistinctEvent(profile.Event{Name: a.Name, Unit: a.Unit(), Counted: true}))
		if a.Period == 0 && !a.Has(perfdata.HasPeriod|perfdata.HasRead) && !a.IsOffCPU() {
			s.b.Warn("%s was recorded at a frequency with --no-period, so its values count samples and not events", a.Name)
		}
	}
}

// nameOnAllCores turns cpu_core/cycles/P into cycles:P. It gives "" for an event that is not of one kind of core.
func nameOnAllCores(name string) string {
	parts := strings.Split(name, "/")
	if len(parts) != 3 || !slices.ContainsFunc([]string{"cpu_", "armv", "apple_"}, func(p string) bool { return strings.HasPrefix(name, p) }) {
		return ""
	}
	return strings.TrimSuffix(parts[1]+":"+parts[2], ":")
}

// weigh lists a sample's costs. The events of a group each get what they counted since the last sample.
func (s *session) weigh(sm *perfdata.Sample) {
	s.costs = s.costs[:0]
	add := func(a *perfdata.Attr, value uint64) {
		for _, event := range s.events[a.Index] {
			s.costs = append(s.costs, profile.Sample{Event: event, Count: 1, Value: float64(value)})
		}
	}
	if len(sm.Counters) == 0 {
		add(sm.Attr, sm.Period)
	}
	for i, c := range sm.Counters {
		before, known := s.counters.before(sm, c)
		switch a := s.ByID[c.ID]; {
		case a == nil:
		case !known && s.startsLate(sm):
			if i == 0 { // the others' shares of their counts are unknown
				add(a, sm.Period)
			}
		case c.Value > before:
			add(a, c.Value-before)
		}
	}
}

// startsLate reports whether the counts in a group's first sample include those of samples that are not in the file.
func (s *session) startsLate(sm *perfdata.Sample) bool {
	return (sm.Attr.Flags&perfdata.FlagBackward != 0 || s.HasOption("--switch-output")) && sm.Counters[0].Value/2 > sm.Period
}

// A counterKey tells counters apart. One that is inherited counts for each thread by itself.
type counterKey struct {
	id  uint64
	tid int32
}

func keyOf(sm *perfdata.Sample, c perfdata.Counter) counterKey {
	if sm.Attr.Flags&perfdata.FlagInherit != 0 {
		return counterKey{c.ID, sm.TID}
	}
	return counterKey{id: c.ID}
}

// counters gives what each counter of a group had at the sample before.
type counters struct {
	last map[counterKey]uint64
	// With --overwrite the newest sample comes first, so the first pass lists them all. A ring buffer bounds them.
	backward map[counterKey][]reading
}

// A reading is a counter's value when its group's leader had another.
type reading struct{ leader, value uint64 }

func byLeader(a, b reading) int { return cmp.Compare(a.leader, b.leader) }

func (cs *counters) noteBackward(sm *perfdata.Sample) {
	for _, c := range sm.Counters {
		cs.backward[keyOf(sm, c)] = append(cs.backward[keyOf(sm, c)], reading{sm.Counters[0].Value, c.Value})
	}
}

func (cs *counters) sortBackward() {
	for _, readings := range cs.backward {
		slices.SortFunc(readings, byLeader)
	}
}

func (cs *counters) before(sm *perfdata.Sample, c perfdata.Counter) (value uint64, known bool) {
	key := keyOf(sm, c)
	if readings := cs.backward[key]; readings != nil {
		if i, _ := slices.BinarySearchFunc(readings, reading{leader: sm.Counters[0].Value}, byLeader); i > 0 {
			return readings[i-1].value, true
		}
		return 0, false
	}
	value, known = cs.last[key]
	if cs.last[key] = c.Value; value > c.Value { // a new thread has an old one's number
		value = 0
	}
	return value, known
}
