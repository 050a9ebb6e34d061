package record

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// An Event is one thing to sample.
type Event struct {
	name         string
	kind         uint32
	config       uint64
	user, kernel bool
	// plain says that no modes were spelled out. The kernel is then sampled if that is allowed, and as
	// one frame: its symbols are slow to list, and are gone when the recording is read on another machine.
	plain bool
}

// CPUTime is the event that is sampled by default.
const CPUTime = "cpu-clock"

// ParseEvents reads perf's names, each with an optional :u, :k or :uk.
func ParseEvents(names []string) (events []Event, err error) {
	for _, spelled := range names {
		name, modes, _ := strings.Cut(strings.ToLower(strings.TrimSpace(spelled)), ":")
		e, known := eventNamed(name)
		if !known {
			return nil, fmt.Errorf("no event %q: want one of %s, a cache event such as L1-dcache-load-misses, or a raw one such as r01c7",
				spelled, strings.Join(slices.Concat(perfdata.SoftwareNames()[:perfdata.SoftwareDummy], perfdata.HardwareNames()), ", "))
		}
		if strings.Trim(modes, "uk") != "" {
			return nil, fmt.Errorf("event %q: only :u, :k or :uk may follow its name", spelled)
		}
		e.user, e.kernel, e.plain = modes != "k", modes != "u", modes == ""
		if !slices.ContainsFunc(events, func(other Event) bool { return other.String() == e.String() }) {
			events = append(events, e)
		}
	}
	return events, nil
}

// String names the event as perf does.
func (e Event) String() string {
	switch {
	case !e.kernel:
		return e.name + ":u"
	case !e.user:
		return e.name + ":k"
	}
	return e.name
}

// onlyInKernel reports whether an event never happens in a program's own code.
func (e Event) onlyInKernel() bool { return e.name == "context-switches" || e.name == "cpu-migrations" }

func (e Event) isClock() bool { return (&perfdata.Attr{Kind: e.kind, Config: e.config}).IsClock() }

func eventNamed(name string) (Event, bool) {
	aliases := map[string]string{
		"cpu-cycles": "cycles", "branch-instructions": "branches", "idle-cycles-frontend": "stalled-cycles-frontend",
		"idle-cycles-backend": "stalled-cycles-backend", "faults": "page-faults", "cs": "context-switches", "migrations": "cpu-migrations",
	}
	if aliases[name] != "" {
		name = aliases[name]
	}
	if i := slices.Index(perfdata.HardwareNames(), name); i >= 0 {
		return Event{name: name, kind: perfdata.TypeHardware, config: uint64(i)}, true
	}
	if i := slices.Index(perfdata.SoftwareNames(), name); i >= 0 && i != perfdata.SoftwareDummy {
		return Event{name: name, kind: perfdata.TypeSoftware, config: uint64(i)}, true
	}
	if config, err := strconv.ParseUint(strings.TrimPrefix(name, "r"), 16, 64); err == nil && name[0] == 'r' {
		return Event{name: name, kind: perfdata.TypeRaw, config: config}, true
	}
	for cache, level := range []string{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"} {
		for operation, results := range [][]string{{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}} {
			for result, ending := range results {
				if full := level + "-" + ending; strings.EqualFold(full, name) {
					return Event{name: full, kind: perfdata.TypeCache, config: uint64(cache | operation<<8 | result<<16)}, true
				}
			}
		}
	}
	return Event{}, false
}
