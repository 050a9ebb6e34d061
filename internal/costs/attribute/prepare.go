package attribute

import (
	"context"
	"errors"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/gpucalls"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
)

// prepare returns the profile with its GPU samples shared among their callers, and
// with sums of any verbatim threads for samples. The one given stays as it is.
func prepare(ctx context.Context, p *profile.Profile, finder *modules.Finder) (*profile.Profile, error) {
	own := *p
	own.Nodes, own.Frames = slices.Clip(p.Nodes), slices.Clip(p.Frames)
	sharer, err := gpucalls.NewSharer(ctx, &own, finder)
	switch {
	case err != nil:
		return nil, err
	case p.Verbatim != nil:
		return &own, sumThreads(ctx, &own, sharer)
	case sharer != nil:
		own.Samples = sharer.Share(slices.Clone(p.Samples))
	}
	return &own, nil
}

// sumThreads gives a profile one context, which has the costs of all its verbatim threads.
// A stack that only a trace names gets a sample of 0, so that it is in the tree. Sharer may be nil.
func sumThreads(ctx context.Context, p *profile.Profile, sharer *gpucalls.Sharer) error {
	verbatim := *p.Verbatim
	verbatim.Threads = slices.Clone(verbatim.Threads)
	p.Verbatim, p.Contexts, p.Samples = &verbatim, []profile.Context{profile.Nobody()}, nil
	sampleOf := make([][]int32, len(p.Events)) // by event and stack: an index into p.Samples, plus one
	add := func(s profile.Sample) {
		if missing := len(p.Nodes) - len(sampleOf[s.Event]); missing > 0 {
			sampleOf[s.Event] = append(sampleOf[s.Event], make([]int32, missing)...)
		}
		if i := &sampleOf[s.Event][s.Node]; *i != 0 {
			p.Samples[*i-1].Value += s.Value
		} else if s.Node != profile.Root {
			p.Samples = append(p.Samples, s)
			*i = int32(len(p.Samples))
		}
	}
	var b profile.ThreadBuffer
	for i := range verbatim.Threads {
		thread := &verbatim.Threads[i]
		if err := errors.Join(context.Cause(ctx), b.LoadCosts(thread), b.LoadTrace(thread)); err != nil {
			return err
		}
		if sharer != nil {
			b.Costs = sharer.Share(b.Costs)
			b.StoreCosts(thread, verbatim.Spool)
		}
		for _, cost := range b.Costs {
			add(cost)
		}
		for _, point := range b.Trace {
			add(profile.Sample{Node: point.Node})
		}
	}
	return nil
}
