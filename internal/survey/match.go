package survey

import (
	"context"
	"regexp"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/names"
	"github.com/loopscope/loopscope/internal/parallel"
)

// procedures returns those that are asked for. It reads no debug information.
func (s *Survey) procedures(ctx context.Context, b *banal.Binary) ([]banal.Proc, error) {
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
			if proc.IsStub() || !s.matchesProcedure(proc) {
				part[j] = banal.Proc{}
			}
		}
		return nil
	})
	return slices.DeleteFunc(procs, func(p banal.Proc) bool { return p == banal.Proc{} }), err
}

func (o *Options) matchesProcedure(p banal.Proc) bool {
	link := p.LinkName()
	if link == "" {
		return o.matches(p.Name())
	}
	return o.matchesLink(link) || slices.ContainsFunc(p.Aliases(), o.matchesLink)
}

// matchesLink takes an OpenMP region for a part of the procedure that it was written in.
func (o *Options) matchesLink(link string) bool {
	if parent, ok := names.Region(link); ok && o.matchesName(names.RegionName(names.Readable(parent), 0), parent) ||
		ok && o.matchesName(names.Readable(parent), "") {
		return true
	}
	return o.matchesName(names.Readable(link), link)
}

// matchesName tries each form of a name, so that what any output shows can be asked for.
func (o *Options) matchesName(readable, link string) bool {
	return o.matches(readable) || link != "" && link != readable && o.matches(link) || o.matches(names.Short(readable))
}

func (o *Options) matches(name string) bool {
	return slices.ContainsFunc(o.Functions, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}
