package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/costs/pipeline"
	"github.com/loopscope/loopscope/internal/hpctoolkit/prof"
)

func newProfCommand() *cobra.Command {
	var p profCommand
	cmd := &cobra.Command{
		Use:   "prof [flags] PROFILE...",
		Short: "Write HPCToolkit's database of any profile, for hpcviewer and Hatchet",
		Long: `Write HPCToolkit's database of any profile, for hpcviewer and Hatchet.

A PROFILE is an HPCToolkit measurement directory, which needs no structure files,
or anything else that report reads.

Started as hpcprof, loopscope runs this command. As hpcprof-mpi it adds --shard auto
under a launcher. These options of theirs are accepted and do nothing:
--no-thread-local, --metric-db, --dwarf-max-size, -f and --format.`,
		Example: `  loopscope prof hpctoolkit-app-measurements   # writes hpctoolkit-app-database
  loopscope prof -o app-database perf.data
  srun loopscope prof --shard auto hpctoolkit-app-measurements`,
		RunE: p.run,
	}
	p.addFlags(cmd)
	return cmd
}

func (p *profCommand) run(cmd *cobra.Command, args []string) (err error) {
	if err := p.checkFlags(cmd, args); err != nil {
		return usageError{err}
	}
	for _, arg := range args {
		if prof.IsDatabase(arg) {
			return fmt.Errorf("%s is a database already: open it with hpcviewer", arg)
		}
	}
	delayFirstCollection()
	finder := p.finder(cmd)
	defer func() { err = errors.Join(err, finder.Close()) }()
	finder.BuildIDDir, finder.Structures, finder.IgnoreStructs = p.read.BuildIDDir, p.structures, p.ignoreStructs
	if err := finder.CheckInputs(); err != nil {
		return err
	}
	maker, path := p.maker(cmd, finder), cmp.Or(p.output, prof.DefaultName(args))
	if p.dryRun {
		scratch, err := os.MkdirTemp("", "loopscope-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch) //nolint:errcheck // it is temporary
		return maker.Write(cmd.Context(), args, prof.Destination{Path: scratch})
	}
	var to prof.Destination
	choose := func() (_ prof.Destination, err error) {
		to, err = prof.Choose(path, p.force)
		return to, err
	}
	switch {
	case p.writesPart:
		return maker.WritePart(cmd.Context(), args, p.shard, p.output)
	case p.shard.Count > 1:
		if err = maker.WriteTogether(cmd.Context(), args, p.shard, path, choose); err != nil && cmd.Context().Err() != nil {
			maker.Say(fmt.Sprintf("rank %d was stopped before the database was complete", p.shard.Index))
		}
	default:
		if _, err = choose(); err == nil {
			err = maker.Write(cmd.Context(), args, to)
		}
	}
	switch {
	case err != nil || to.Path == "":
	case to.Path != filepath.Clean(path):
		maker.Say(fmt.Sprintf("%s exists, so the database is %s; --force replaces an earlier one", path, to.Path))
	case p.output == "":
		maker.Say("wrote " + to.Path)
	}
	return err
}

func (p *profCommand) maker(cmd *cobra.Command, finder *modules.Finder) *prof.Maker {
	maker := &prof.Maker{
		Steps: pipeline.Pipeline{Finder: finder, Read: p.read, Attribution: attribute.Options{Verbose: p.verbose > 0}},
		Title: p.title, Statistics: p.statistics.Statistics, NoTraces: p.noTraces, Say: func(string) {},
	}
	if !p.quiet {
		maker.Say = func(message string) { say(cmd.ErrOrStderr(), message) }
	}
	if !p.quiet && p.shard.Index == 0 {
		maker.Steps.Progress = cmd.ErrOrStderr()
	}
	if !p.noSource {
		sources := p.sources.finder(p.options.ReplacePaths)
		maker.Sources = &sources
	}
	return maker
}
