// Package prof makes HPCToolkit's database of a profile, as hpcprof does.
//
// The contexts are those of the cost tree, built with the scopes of structure
// files. HPCToolkit's own measurements keep their threads, metrics and stacks as
// hpcrun wrote them. Any other profile is as report shows it.
package prof

import (
	"cmp"
	"context"
	"os"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/pipeline"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Maker makes databases. Of Steps, the options of attribution are its own to set.
type Maker struct {
	Steps      pipeline.Pipeline
	Title      string // the program's name, if empty
	Statistics database.Statistics
	NoTraces   bool
	Sources    *source.Finder // nil if none are copied
	Say        func(message string)
}

// steps returns the pipeline as a database needs it.
func (m *Maker) steps() pipeline.Pipeline {
	steps := m.Steps
	steps.Finder.KeepGPUStructs = true
	steps.Read.Verbatim, steps.Read.NoTraces = true, m.NoTraces
	own, _ := nest.NewOwn(nil) // only a pattern can be wrong
	steps.Attribution = attribute.Options{Own: own, MachineScopes: true, KeepOrigin: true, OnlyMeasured: true, Verbose: steps.Attribution.Verbose}
	return steps
}

// Write makes the database of some profiles, or of the parts that shards wrote.
func (m *Maker) Write(ctx context.Context, profiles []string, to Destination) error {
	return output.WriteDir(ctx, to.Path, output.DirOptions{Overwrite: to.replaces}, func(dir *os.Root) error {
		steps := m.steps()
		all, err := steps.Collect(ctx, profiles)
		if err != nil {
			return err
		}
		steps.Attribution.KeepWorkerStacks = all.Verbatim != nil
		result, err := steps.Attribute(ctx, all)
		if err != nil {
			return err
		}
		for _, warning := range append(result.Warnings, steps.Finder.Unused()...) {
			m.Say(warning)
		}
		return to.named(m.fill(ctx, dir, all, result))
	})
}

func (m *Maker) fill(ctx context.Context, dir *os.Root, all *profile.Profile, r *attribute.Result) (err error) {
	t := newTree(r)
	db := &t.Database
	db.Statistics, db.Description = m.Statistics, "Written by loopscope."
	var newReader func() database.ThreadReader
	if all.Verbatim != nil {
		db.Title = cmp.Or(m.Title, all.Command, r.Run.Title)
		newReader = t.addMeasured(m.Say)
	} else {
		db.Title = cmp.Or(m.Title, r.Run.Title)
		if newReader, err = t.addSampled(all, !m.NoTraces); err != nil {
			return err
		}
	}
	jobs := m.Steps.Finder.Jobs
	if m.Sources != nil {
		if err := t.copySources(ctx, dir, *m.Sources, jobs, m.Say); err != nil {
			return err
		}
	}
	return db.Write(ctx, dir, newReader, database.Options{Jobs: jobs, Progress: m.Steps.Progress})
}
