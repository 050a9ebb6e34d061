package looplist

import (
	"context"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
)

// procedures returns those that are asked for, and those whose names only analysis can tell.
func (s *Input) procedures(ctx context.Context, b *banal.Binary) ([]banal.Proc, error) {
	var procs []banal.Proc
	for _, addr := range s.Filter.Addresses {
		if proc, ok := b.ProcAt(addr); ok {
			procs = append(procs, proc)
		}
	}
	if len(s.Filter.Addresses) == 0 {
		procs = b.Procs()
	}
	if len(s.Functions) == 0 {
		return procs, nil
	}
	const chunk = 512
	err := parallel.For(ctx, s.Binary.Jobs, (len(procs)+chunk-1)/chunk, func(i int) error {
		part := procs[i*chunk : min(len(procs), (i+1)*chunk)]
		for j, proc := range part {
			if proc.IsStub() || !proc.NameIsProvisional() && !s.Functions.matchProcedure(proc) {
				part[j] = banal.Proc{}
			}
		}
		return nil
	})
	return slices.DeleteFunc(procs, func(p banal.Proc) bool { return p == banal.Proc{} }), err
}

// confirms reports whether one of those procedures, now analysed, is asked for.
func (o *Options) confirms(b *banal.Binary, p *inline.Proc) bool {
	if len(o.Functions) == 0 || o.Functions.match(p.Name, p.LinkName) {
		return true
	}
	proc, ok := b.ProcAt(p.Entry)
	return ok && o.Functions.matchProcedure(proc)
}

func (ps Patterns) matchProcedure(p banal.Proc) bool {
	link := p.LinkName()
	if link == "" {
		return ps.match(p.Name(), "")
	}
	return ps.matchLink(link) || slices.ContainsFunc(p.Aliases(), ps.matchLink)
}
