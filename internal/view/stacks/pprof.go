package stacks

import (
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	pprof "github.com/google/pprof/profile"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
)

// A spot is a frame of a stack, at the line where it calls the next or spends its cost.
type spot struct {
	scope attribute.ScopeID
	at    attribute.Position
}

type function struct{ name, file string }

type pprofWriter struct {
	r         *attribute.Result
	full      bool
	out       pprof.Profile
	mappings  map[attribute.ModuleID]*pprof.Mapping
	functions map[function]*pprof.Function
	locations map[spot]*pprof.Location
}

// Pprof writes all events, with ranks and threads as labels, and needs no binary to be read.
// A base is subtracted as pprof's own -diff_base does it. Full keeps whole names.
func Pprof(w io.Writer, r *attribute.Result, full bool) error {
	p := &pprofWriter{r: r, full: full, mappings: map[attribute.ModuleID]*pprof.Mapping{},
		functions: map[function]*pprof.Function{}, locations: map[spot]*pprof.Location{}}
	for _, e := range r.Events {
		name, unit := strings.ToValidUTF8(e.Name, "?"), e.Unit
		if unit == profile.Seconds {
			unit = profile.Nanoseconds
		}
		if counts(&e) {
			prefix := name + "_"
			if len(r.Events) == 1 {
				prefix = ""
			}
			p.out.SampleType = append(p.out.SampleType, &pprof.ValueType{Type: prefix + "samples", Unit: string(profile.Count)})
		}
		p.out.SampleType = append(p.out.SampleType, &pprof.ValueType{Type: name, Unit: string(unit)})
	}
	p.out.DefaultSampleType = strings.ToValidUTF8(r.Events[0].Name, "?")
	// pprof takes the first mapping for the program.
	if main := slices.IndexFunc(r.Modules, func(m attribute.Module) bool { return r.IsProgram(&m) }); main > 0 {
		p.mapping(attribute.ModuleID(main))
	}
	p.addSamples(&r.Run, false)
	if r.Base != nil {
		p.addSamples(r.Base, true)
	}
	return p.out.Write(w)
}

// counts reports whether an event's sample counts say more than its values.
func counts(e *attribute.Event) bool { return e.Sampled && e.Total.Value != float64(e.Total.Samples) }

// addSamples adds a sample for each node and thread. A base's are negative.
func (p *pprofWriter) addSamples(run *attribute.Run, isBase bool) {
	labels := make([]map[string][]string, len(run.Threads))
	for i, thread := range run.Threads {
		labels[i] = threadLabels(thread, isBase)
	}
	for n := range attribute.NodeID(len(p.r.Nodes)) {
		var stack []*pprof.Location
		values := p.valuesByThread(run, n, isBase)
		for _, thread := range slices.Sorted(maps.Keys(values)) {
			if stack == nil {
				stack = p.stack(n)
			}
			p.out.Sample = append(p.out.Sample, &pprof.Sample{Location: stack, Value: values[thread], Label: labels[thread]})
		}
	}
}

func (p *pprofWriter) valuesByThread(run *attribute.Run, n attribute.NodeID, isBase bool) map[attribute.ThreadID][]int64 {
	values, column, sign := map[attribute.ThreadID][]int64{}, 0, int64(1)
	if isBase {
		sign = -1
	}
	for e := range p.r.Events {
		event := &p.r.Events[e]
		if counts(event) {
			column++
		}
		for _, c := range run.Events[e].Between(n, n+1) {
			if values[c.Thread] == nil {
				values[c.Thread] = make([]int64, len(p.out.SampleType))
			}
			if counts(event) {
				values[c.Thread][column-1] = sign * c.Samples
			}
			if event.Unit == profile.Seconds {
				c.Value *= 1e9
			}
			values[c.Thread][column] = sign * int64(math.Round(c.Value))
		}
		column++
	}
	return values
}

// threadLabels are strings, since the format drops a number that is 0.
func threadLabels(thread attribute.Thread, isBase bool) map[string][]string {
	labels := map[string][]string{}
	for key, number := range map[string]int{"rank": thread.Rank, "pid": thread.PID, "thread": thread.TID} {
		if number != profile.Unknown {
			labels[key] = []string{strconv.Itoa(number)}
		}
	}
	if isBase {
		labels["pprof::base"] = []string{"true"}
	}
	return labels
}

// stack returns a node's frames, innermost first.
func (p *pprofWriter) stack(n attribute.NodeID) []*pprof.Location {
	var stack []*pprof.Location
	var at attribute.Position
	for ; n != attribute.Root; n = p.r.Nodes[n].Parent {
		node := p.r.Nodes[n]
		scope := &p.r.Scopes[node.Scope]
		if scope.Kind != attribute.KindLine {
			stack = append(stack, p.location(spot{node.Scope, at}))
		}
		switch scope.Kind {
		case attribute.KindLine, attribute.KindLoop:
			at = scope.Position
		case attribute.KindInline:
			at = scope.Call
		default:
			at = p.r.Scopes[node.Site].Position
		}
	}
	return stack
}

func (p *pprofWriter) location(s spot) *pprof.Location {
	scope := &p.r.Scopes[s.scope]
	if s.at.File == "" {
		s.at.File = scope.File
	}
	if p.locations[s] == nil {
		line := pprof.Line{Function: p.function(s), Line: int64(s.at.Line)}
		p.locations[s] = &pprof.Location{ID: uint64(len(p.out.Location) + 1), Mapping: p.mapping(scope.Module), Line: []pprof.Line{line}}
		p.out.Location = append(p.out.Location, p.locations[s])
	}
	return p.locations[s]
}

func (p *pprofWriter) function(s spot) *pprof.Function {
	key := function{strings.ToValidUTF8(frameName(p.r, s.scope, p.full), "?"), strings.ToValidUTF8(s.at.File, "?")}
	if p.functions[key] == nil {
		// With no system name, pprof leaves the name alone, brackets and all.
		p.functions[key] = &pprof.Function{ID: uint64(len(p.out.Function) + 1), Name: key.name, Filename: key.file,
			StartLine: int64(p.r.Scopes[s.scope].Line)}
		p.out.Function = append(p.out.Function, p.functions[key])
	}
	return p.functions[key]
}

func (p *pprofWriter) mapping(id attribute.ModuleID) *pprof.Mapping {
	if id != attribute.NoModule && p.mappings[id] == nil {
		module := &p.r.Modules[id]
		p.mappings[id] = &pprof.Mapping{ID: uint64(len(p.out.Mapping) + 1), File: strings.ToValidUTF8(module.Path, "?"), BuildID: module.BuildID,
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}
		p.out.Mapping = append(p.out.Mapping, p.mappings[id])
	}
	return p.mappings[id]
}

// IsMeasuredPprof tells a profiler's pprof file from one that Pprof wrote, which can be made again.
// Ours have no time, no period and no run-time addresses, and name their default event.
func IsMeasuredPprof(r io.Reader) bool {
	p, err := pprof.Parse(r)
	return err == nil && (p.TimeNanos != 0 || p.Period != 0 || p.DefaultSampleType == "" ||
		slices.ContainsFunc(p.Mapping, func(m *pprof.Mapping) bool { return m.Limit != 0 }))
}
