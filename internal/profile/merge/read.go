package merge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/hpcrun"
	"github.com/loopscope/loopscope/internal/profile/load"
)

// A Collector reads profiles, directories of them, or parts.
type Collector struct {
	profile.Options
	Strict bool // a profile that is read with a warning is an error
	// SeveralRuns allows measurement directories that share ranks, as hpcprof does.
	SeveralRuns bool
	// Near, if set, is told the directories that the profiles are in, before any
	// is read, or were in when their parts were made. Binaries may lie beside them.
	Near func(dirs ...string)
	// Merged, if set, is told where each input went, in their order and one at a time.
	// A consumer knows its input as the Profile of its Builder. Parts pass through no stage.
	Merged func(input *profile.Profile, ids IDs)
}

func (c Collector) tellNear(dirs []string) {
	if c.Near != nil {
		c.Near(dirs...)
	}
}

// directories returns those of a shard's profiles, as absolute paths.
func directories(inputs []recording, shard Shard) []string {
	var dirs []string
	first, end := shard.share(len(inputs))
	for _, in := range inputs[first:end] {
		dirs = append(dirs, filepath.Dir(in.path))
	}
	dirs = slices.Compact(dirs)
	for i, dir := range dirs {
		if absolute, err := filepath.Abs(dir); err == nil {
			dirs[i] = absolute
		}
	}
	return dirs
}

// Collect merges all that the arguments name. A profile that has no ranks of
// its own gets one from its name, or from its position among several. Each warning of the
// result names its file, and equal samples need not be summed.
func (c Collector) Collect(ctx context.Context, args []string) (*profile.Profile, error) {
	l, err := c.list(args)
	if err != nil {
		return nil, err
	}
	var all *profile.Profile
	if len(l.parts) > 0 {
		all, err = c.joinParts(ctx, l.parts)
	} else {
		all, err = c.readShare(ctx, l.profiles, Shard{0, 1})
	}
	if err == nil && len(c.Programs) > 0 && (all.Verbatim == nil || len(all.Verbatim.Threads) == 0) {
		return nil, fmt.Errorf("%s: no profile of hpcrun there is of %s", args[0], strings.Join(c.Programs, " or "))
	}
	if err == nil && len(all.Events) == 0 {
		return nil, errors.New(strings.Join(append(all.Warnings, args[0]+": there is no measurement to report"), "\n"))
	}
	if err == nil {
		err = c.refuseDamage(all)
	}
	return all, err
}

func (c Collector) refuseDamage(p *profile.Profile) error {
	if !c.Strict || len(p.Warnings) == 0 {
		return nil
	}
	return errors.New(strings.Join(p.Warnings, "\n") + "\nthe profile is damaged or incomplete, and --strict is set")
}

// A batch is what one call of a reader takes: a profile, or some files of a measurement directory.
type batch struct {
	recording
	measured []string
}

func batches(inputs []recording, shard Shard) []batch {
	var list []batch
	first, end := shard.share(len(inputs))
	for _, in := range inputs[first:end] {
		switch last := len(list) - 1; {
		case in.dir == "":
			list = append(list, batch{recording: in})
		case last >= 0 && list[last].path == in.dir:
			list[last].measured = append(list[last].measured, in.path)
		default:
			list = append(list, batch{recording{path: in.dir, rank: profile.Unknown}, []string{in.path}})
		}
	}
	return list
}

func (c Collector) readShare(ctx context.Context, inputs []recording, shard Shard) (*profile.Profile, error) {
	c.tellNear(directories(inputs, Shard{0, 1})) // stacks depend on the binaries, so each shard looks where all do
	list := batches(inputs, shard)
	if len(list) == 1 {
		p, err := list[0].read(ctx, load.New(c.Options), c.Options)
		if err == nil && c.Merged != nil {
			c.Merged(p, sameIDs(p))
		}
		return p, err
	}
	bar := progress.New(c.Progress, "reading profiles", int64(len(list)))
	defer bar.Close()
	o := c.Options
	o.Progress, o.Jobs = nil, max(1, parallel.Workers(c.Jobs, maxShards)/max(1, len(list)))
	m, loader := newMerger(), load.New(o)
	err := parallel.Ordered(ctx, c.Jobs, len(list),
		func(_, i int) (*profile.Profile, error) { return list[i].read(ctx, loader, o) },
		func(_ int, p *profile.Profile) error {
			ids, err := m.add(p)
			if err == nil && c.Merged != nil {
				c.Merged(p, ids)
			}
			bar.Add(1)
			return err
		})
	return m.Profile(), err
}

func (b batch) read(ctx context.Context, loader *load.Loader, o profile.Options) (p *profile.Profile, err error) {
	switch {
	case b.measured != nil:
		p, err = hpcrun.ReadFiles(ctx, b.path, b.measured, o)
	case len(b.slices) > 1:
		p, err = loader.ReadSlices(ctx, b.path, b.slices)
	default:
		p, err = loader.Read(ctx, b.path)
	}
	if err != nil {
		return nil, err
	}
	for i, warning := range p.Warnings {
		if !strings.Contains(warning, b.path) {
			p.Warnings[i] = b.path + ": " + warning
		}
	}
	for i := range p.Contexts {
		if p.Contexts[i].Rank == profile.Unknown {
			p.Contexts[i].Rank = b.rank
		}
	}
	return p, nil
}
