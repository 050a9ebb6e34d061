package attribute

import (
	"context"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/match"
)

// addUnsampled describes the procedures that the base has samples in and that r's build has too, but
// which r's samples missed. Otherwise their loops would seem to be gone from the build.
func (g *grafter) addUnsampled(ctx context.Context, o *Options) error {
	r, sampled, inlined := g.r, map[frameName]bool{}, map[string]bool{}
	for _, s := range r.Scopes {
		if s.Kind == KindProcedure {
			sampled[frameName{module: s.Module, name: s.link}] = true
		} else if s.Kind == KindInline && g.rebuilt[s.Module] {
			inlined[match.Function(s.Name)] = true // those copies are the ones to compare with
		}
	}
	wanted := make([]map[string]bool, len(r.Modules))
	for _, s := range g.other.Scopes {
		if s.Nest != nil && g.rebuilt[s.Module] && !sampled[frameName{module: s.Module, name: s.link}] && !inlined[s.Name] {
			if wanted[s.Module] == nil {
				wanted[s.Module] = map[string]bool{}
			}
			wanted[s.Module][s.link] = true
		}
	}
	for id, names := range wanted {
		binary := r.Modules[id].Binary
		if binary == nil || names == nil {
			continue
		}
		plan := binary.Plan(slices.DeleteFunc(binary.Procs(), func(p banal.Proc) bool { return !names[p.LinkName()] }))
		for batch := range plan.Len() {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := plan.BatchAnalyses(batch, func(a banal.Analysis) error {
				d, err := describe(a, nil, o)
				if err == nil {
					d.scopes[procedureScope].Module = ModuleID(id)
					r.addScope(d.scopes[procedureScope])
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
