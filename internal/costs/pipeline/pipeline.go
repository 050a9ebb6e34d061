// Package pipeline leads from the profiles that a user names to their cost
// tree: it reads and merges them, finds their binaries, attributes the samples
// and compares the result with a base. Every command that reports costs calls it.
package pipeline

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/merge"
)

// A Pipeline holds the options of all its steps. Only Finder must be set.
type Pipeline struct {
	// Finder also gives every step its number of jobs and its --symfs. The
	// caller closes it when it has finished with the results.
	Finder      *modules.Finder
	Read        profile.Options
	Attribution attribute.Options
	Repeats     bool      // each profile is a whole run, and a side is their mean
	Progress    io.Writer // shows bars if it is a terminal
	NoTimes     bool      // leave out the samples' times, which then place no OpenMP worker
	// BaseWindow takes the place of Attribution.Window for the base.
	BaseWindow attribute.Window
}

// Run attributes the profiles, and compares them with those of base if there are any.
func (p Pipeline) Run(ctx context.Context, profiles, base []string) (*attribute.Result, error) {
	p.Attribution.KeepNests = p.Attribution.KeepNests || len(base) > 0
	p.Read.Registers = true
	result, err := p.side(ctx, profiles, nil)
	if err != nil {
		return nil, err
	}
	if len(base) > 0 {
		// The base is another process, and may be another build.
		p.Attribution.Filter.PIDs, p.Attribution.Filter.TIDs, p.Finder.OnlyByBuildID = nil, nil, true
		p.Attribution.Window, p.Attribution.KeepOrigin = p.BaseWindow, false
		baseResult, err := p.side(ctx, base, result.Events)
		if err != nil {
			return nil, err
		}
		p.Attribution.Jobs = p.Finder.Jobs
		if err := result.Compare(ctx, baseResult, p.Attribution); err != nil {
			return nil, err
		}
	}
	result.Warnings = append(result.Warnings, p.Finder.Unused()...)
	return result, nil
}

// WritePart reads one shard's share of the profiles, and writes it into dir for a later Run.
func (p Pipeline) WritePart(ctx context.Context, profiles []string, shard merge.Shard, dir string) error {
	return p.collector().WritePart(ctx, profiles, shard, dir)
}

// Collect is the first half of a run: it reads the profiles and merges them.
func (p Pipeline) Collect(ctx context.Context, profiles []string) (*profile.Profile, error) {
	collector := p.collector()
	collector.Binaries = p.Finder.ReadingAhead()
	all, err := collector.Collect(ctx, profiles)
	if err != nil {
		return nil, err
	}
	return all, checkReaderOptions(all, p.Read)
}

// Attribute is the second half: it builds the cost tree of a merged profile.
func (p Pipeline) Attribute(ctx context.Context, all *profile.Profile) (*attribute.Result, error) {
	o := p.Attribution
	o.Finder, o.Jobs, o.Progress = p.Finder, p.Finder.Jobs, p.Progress
	return attribute.Build(ctx, all, o)
}

// side attributes one run, or takes the mean of its repeats.
func (p Pipeline) side(ctx context.Context, profiles []string, like []attribute.Event) (*attribute.Result, error) {
	if !p.Repeats {
		return p.attribute(ctx, profiles, like)
	}
	runs := make([]*attribute.Result, len(profiles))
	for i, path := range profiles {
		if slices.Contains(profiles[:i], path) {
			return nil, fmt.Errorf("%s is given twice, and is no repeat of itself", path)
		}
		var err error
		if runs[i], err = p.attribute(ctx, []string{path}, like); err != nil {
			return nil, err
		}
		like, p.Attribution.KeepOrigin = runs[0].Events, false
	}
	if err := runs[0].AddRepeats(runs[1:]); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(profiles, ", "), err)
	}
	return runs[0], nil
}

// attribute converts the events that like has too into its units.
func (p Pipeline) attribute(ctx context.Context, profiles []string, like []attribute.Event) (*attribute.Result, error) {
	all, err := p.Collect(ctx, profiles)
	if err != nil {
		return nil, err
	}
	for _, event := range like {
		if i := attribute.FindEvent(all.EventNames(), event.Name); i >= 0 {
			all.ConvertEvent(profile.EventID(i), event.Unit)
		}
	}
	return p.Attribute(ctx, all)
}

func (p Pipeline) collector() merge.Collector {
	o := p.Read
	o.Jobs, o.Symfs, o.BuildIDDir, o.Binaries, o.Progress = p.Finder.Jobs, p.Finder.SymFS, p.Finder.BuildIDDir, p.Finder, p.Progress
	if !p.NoTimes {
		o.Times, o.AllTimes = new(spool.Spool), p.Attribution.KeepOrigin || p.Attribution.Window.IsSet()
	}
	return merge.Collector{Options: o, Strict: p.Finder.Strict, SeveralRuns: o.Verbatim, Near: p.Finder.SearchIn}
}

// checkReaderOptions refuses a flag that the user would take to have had an effect.
func checkReaderOptions(p *profile.Profile, read profile.Options) error {
	switch {
	case p.Format != profile.V8 && (read.State != "" || read.IgnoreUnknown):
		return fmt.Errorf("%s: --state and --ignore-unknown are for V8 tick logs", p.Path)
	case p.Format != profile.Plain && p.Format != profile.Pprof && (read.Binary != "" || read.Maps != ""):
		return fmt.Errorf("%s: --binary and --maps are for lists of addresses; find a binary that moved with --replace-path or --symfs", p.Path)
	}
	return nil
}
