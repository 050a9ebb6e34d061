package stacks

import (
	"io"
	"math"
	"slices"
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

// Pprof writes all events, summed over threads, and needs no binary to be read.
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
	p.addSamples(&r.Run, 1, nil)
	if r.Base != nil {
		p.addSamples(r.Base, -1, map[string][]string{"pprof::base": {"true"}})
	}
	return p.out.Write(w)
}

// counts reports whether an event's sample counts say more than its values.
func counts(e *attribute.Event) bool { return e.Sampled && e.Total.Value != float64(e.Total.Samples) }

func (p *pprofWriter) addSamples(run *attribute.Run, sign int64, labels map[string][]string) {
	own := make([][]attribute.Amount, len(run.Events))
	for e := range run.Events {
		own[e] = p.r.Own(&run.Events[e])
	}
	var values []int64
	for n := range p.r.Nodes {
		values = values[:0]
		for e := range p.r.Events {
			event, amount := &p.r.Events[e], own[e][n]
			if counts(event) {
				values = append(values, sign*amount.Samples)
			}
			if event.Unit == profile.Seconds {
				amount.Value *= 1e9
			}
			values = append(values, sign*int64(math.Round(amount.Value)))
		}
		if slices.ContainsFunc(values, func(v int64) bool { return v != 0 }) {
			p.out.Sample = append(p.out.Sample, &pprof.Sample{Location: p.stack(attribute.NodeID(n)), Value: slices.Clone(values), Label: labels})
		}
	}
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
