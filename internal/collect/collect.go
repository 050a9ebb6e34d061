package collect

import (
	"context"
	"errors"
	"io"

	"github.com/loopscope/loopscope/internal/parallel"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/progress"
)

// A Collector reads profiles, directories of them, or parts.
type Collector struct {
	// Read reads one profile. Alone says that no other is being read, so it may
	// use all jobs and show its own progress. It is called concurrently.
	Read     func(ctx context.Context, path string, alone bool) (*profile.Profile, error)
	Jobs     int
	Progress io.Writer
}

// Collect merges all that the arguments name. With several profiles, one that
// has no ranks of its own is the rank of its position. Each warning of the
// result names its file, and equal samples need not be summed.
func (c Collector) Collect(ctx context.Context, args []string) (*profile.Profile, error) {
	l, err := list(args)
	if err != nil {
		return nil, err
	}
	var all *profile.Profile
	if len(l.parts) > 0 {
		all, err = c.joinParts(ctx, l.parts)
	} else {
		all, err = c.readShare(ctx, l.profiles, Shard{0, 1})
	}
	if err == nil && all.Format == "" {
		return nil, errors.New("no profile could be read: " + all.Warnings[0])
	}
	return all, err
}

func (c Collector) readShare(ctx context.Context, inputs []input, shard Shard) (*profile.Profile, error) {
	first, end := shard.share(len(inputs))
	if len(inputs) == 1 && end > first {
		return c.readOne(ctx, inputs[0], true)
	}
	bar := progress.New(c.Progress, "reading profiles", int64(end-first))
	defer bar.Close()
	m := newMerger()
	err := parallel.Ordered(ctx, c.Jobs, end-first,
		func(_, i int) (*profile.Profile, error) { return c.readOne(ctx, inputs[first+i], end-first == 1) },
		func(i int, p *profile.Profile) error {
			m.add(p, int32(first+i))
			bar.Add(1)
			return nil
		})
	return m.Profile(), err
}

func (c Collector) readOne(ctx context.Context, in input, alone bool) (*profile.Profile, error) {
	p, err := c.Read(ctx, in.path, alone)
	if err != nil && in.optional && ctx.Err() == nil {
		return &profile.Profile{Warnings: []string{err.Error() + "; its costs are left out"}}, nil
	}
	if err != nil {
		return nil, err
	}
	for i, warning := range p.Warnings {
		p.Warnings[i] = in.path + ": " + warning
	}
	return p, nil
}
