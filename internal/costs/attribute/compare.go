package attribute

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/profile"
)

// Compare makes base the Base of r, and leaves both runs with the events that
// they share. Both must have been built with the options o, KeepNests among them, and base is used up.
func (r *Result) Compare(ctx context.Context, base *Result, o Options) error {
	if err := r.shareEvents(base); err != nil {
		return err
	}
	g, moduleOf := r.newGrafter(base)
	if err := g.addUnsampled(ctx, &o); err != nil {
		return err
	}
	now, err := r.rebuiltCode(g.rebuilt, indices[ModuleID](len(r.Modules)), o.Sources)
	if err != nil {
		return err
	}
	old, err := base.rebuiltCode(g.rebuilt, moduleOf, o.Sources)
	if err != nil {
		return err
	}
	if g.match, err = match.Builds(ctx, o.Jobs, now, old); err != nil {
		return err
	}
	r.rebuilt = g.otherBuild(moduleOf) != nil
	baseOwn := base.Own(&base.Events[0])
	g.asBase = true
	g.graft()
	r.Base = &base.Run
	for e := range base.Events {
		base.Events[e].Code = nil // its addresses are another build's
	}
	newRegrouper(g).describe(baseOwn)
	for _, warning := range base.Warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, "base: "+warning)
		}
	}
	return nil
}

// newGrafter matches the modules of two runs, and gives the other's scopes r's modules.
func (r *Result) newGrafter(other *Result) (g *grafter, moduleOf []ModuleID) {
	count := len(r.Modules)
	moduleOf = r.adoptModules(other)
	g = &grafter{r: r, other: other, rebuilt: slices.Repeat([]bool{true}, len(r.Modules))}
	for id, to := range moduleOf {
		// A module that has no samples in a run is not opened, and has no scopes there.
		x, y := r.Modules[to].Binary, other.Modules[id].Binary
		if id == 0 || int(to) < count && x != nil && y != nil && isOneBuild(x, y) {
			g.rebuilt[to] = false
		}
	}
	for id := range other.Scopes {
		other.Scopes[id].Module = moduleOf[other.Scopes[id].Module]
	}
	return g, moduleOf
}

// otherBuild returns a module that both runs have samples in, in different builds, or nil.
func (g *grafter) otherBuild(moduleOf []ModuleID) *Module {
	for id, module := range g.other.Modules {
		if to := moduleOf[id]; g.rebuilt[to] && module.Binary != nil && g.r.Modules[to].Binary != nil && g.r.Modules[to].Binary != module.Binary {
			return &g.other.Modules[id]
		}
	}
	return nil
}

// isOneBuild compares the bytes of binaries that have no build ID, since each recording keeps its own copy.
func isOneBuild(x, y *banal.Binary) bool {
	if x.BuildID() != "" || y.BuildID() != "" || x.Path() == y.Path() {
		return x.BuildID() == y.BuildID()
	}
	a, errA := os.ReadFile(x.Path())
	b, errB := os.ReadFile(y.Path())
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

// rebuiltCode returns the procedures of the modules that differ between the runs, with their source where it is at hand.
func (r *Result) rebuiltCode(rebuilt []bool, moduleOf []ModuleID, sources source.Finder) (match.Build, error) {
	build, nests := match.Build{Text: map[string]match.Source{}}, make([][]*nest.Nest, len(rebuilt))
	for _, scope := range r.Scopes {
		if scope.Nest != nil && rebuilt[scope.Module] {
			build.Nests, nests[scope.Module] = append(build.Nests, scope.Nest), append(nests[scope.Module], scope.Nest)
		}
	}
	for id, module := range r.Modules {
		if err := sources.Compiled(build.Text, module.Binary, nests[moduleOf[id]]); err != nil {
			return build, err
		}
	}
	return build, nil
}

func (r *Result) shareEvents(base *Result) error {
	var events, baseEvents []Event
	names := base.EventNames()
	for _, e := range r.Events {
		i := FindEvent(names, e.Name)
		if i < 0 || base.Events[i].Unit != e.Unit {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the base has no %s, so that event is left out", e.Name))
			continue
		}
		events, baseEvents = append(events, e), append(baseEvents, base.Events[i])
		names[i] = ""
	}
	if len(events) == 0 {
		return fmt.Errorf("the base measured %s, which cannot be compared with %s",
			strings.Join(base.EventNames(), ", "), strings.Join(r.EventNames(), ", "))
	}
	r.Events, base.Events = events, baseEvents
	return nil
}

// pair matches what is still unmatched by each key in turn, where just one
// item on either side has that key. It leaves 0 in matched for the rest of old.
func pair[ID ~int32, K comparable](now, old []ID, matched []ID, keys ...func(id ID, isOld bool) (K, bool)) {
	const several = -1
	taken := map[ID]bool{}
	for _, key := range keys {
		sides := map[K][2]ID{}
		note := func(id ID, side int) {
			if k, ok := key(id, side == 1); ok {
				both := sides[k]
				if both[side] != 0 {
					id = several
				}
				both[side] = id
				sides[k] = both
			}
		}
		for _, id := range now {
			if !taken[id] {
				note(id, 0)
			}
		}
		for _, id := range old {
			if matched[id] == 0 {
				note(id, 1)
			}
		}
		for _, both := range sides {
			if both[0] > 0 && both[1] > 0 {
				matched[both[1]], taken[both[0]] = both[0], true
			}
		}
	}
}

// adoptModules gives each of the base's modules its ID in r.
func (r *Result) adoptModules(base *Result) []ModuleID {
	by := func(key func(*Result, *Module) string) func(ModuleID, bool) (string, bool) {
		return func(id ModuleID, isOld bool) (string, bool) {
			side := r
			if isOld {
				side = base
			}
			k := key(side, &side.Modules[id])
			return k, k != ""
		}
	}
	matched := make([]ModuleID, len(base.Modules))
	pair(indices[ModuleID](len(r.Modules))[1:], indices[ModuleID](len(matched))[1:], matched,
		by(func(_ *Result, m *Module) string { return m.Path }),
		by(func(_ *Result, m *Module) string { return m.Name }),
		by(func(_ *Result, m *Module) string { return libraryStem(m.Name) }),
		by(func(_ *Result, m *Module) string { // perf-PID.map
			if m.Kind == profile.Generated {
				return path.Ext(m.Name)
			}
			return ""
		}),
		by(func(side *Result, m *Module) string { // the program, under whatever name
			if side.IsProgram(m) {
				return "program"
			}
			return ""
		}))
	for id := 1; id < len(matched); id++ {
		if matched[id] == NoModule {
			matched[id] = ModuleID(len(r.Modules))
			r.Modules = append(r.Modules, base.Modules[id])
		}
	}
	return matched
}

// IsProgram reports whether a module is the executable that the run is named for.
func (run *Run) IsProgram(m *Module) bool { return run.isNamedFor(m.Name) }

func (run *Run) isNamedFor(file string) bool {
	const commLength = 15 // the kernel cuts names there
	return file == run.Title || len(run.Title) == commLength && strings.HasPrefix(file, run.Title)
}

// IsRerun reports whether the base ran the same binaries, with the same arguments as far as those are known.
func (r *Result) IsRerun() bool { return !r.rebuilt && slices.Equal(r.arguments(), r.Base.arguments()) }

func (run *Run) arguments() []string {
	words := strings.Fields(run.Command)
	if i := slices.IndexFunc(words, func(word string) bool { return run.isNamedFor(path.Base(word)) }); i >= 0 {
		return words[i+1:]
	}
	return nil
}
