package main

import (
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/gate"
	"github.com/loopscope/loopscope/internal/costs/pipeline"
	"github.com/loopscope/loopscope/internal/view/report"
	"github.com/loopscope/loopscope/internal/view/stacks"
)

func newReportCommand() *cobra.Command {
	var r reportCommand
	cmd := &cobra.Command{
		Use:   "report [flags] [PROFILE...]",
		Short: "Say which loops, inlined calls and lines a profile's costs lie in",
		Long: `Say which loops, inlined calls and lines a profile's costs lie in.

A PROFILE is a directory of loopscope record, a perf recording, an HPCToolkit measurement
directory or .hpcrun file, a pprof profile, a V8 tick log, a list of addresses,
or the parts that --shard wrote. Several perf recordings are the ranks of one run.
The default is the newest of ./loopscope-run* and ./perf.data.`,
		Example: `  loopscope record -q ./app && loopscope report
  loopscope report --view diagnosis
  loopscope report --view top-down hpctoolkit-app-measurements
  loopscope report --sort dso,symbol --format csv -o costs.csv
  loopscope report --view timeline && loopscope report --time 2.5,10
  loopscope report --base before.data after.data
  loopscope report new.data --base old.data --fail-if slower=10,devectorized
  loopscope report --format html -o app.html
  srun loopscope report --shard auto -o parts MEASUREMENTS && loopscope report parts`,
		RunE: r.run,
	}
	r.addFlags(cmd)
	return cmd
}

func (r *reportCommand) run(cmd *cobra.Command, args []string) (err error) {
	if args = slices.Concat(r.inputs, args); len(args) == 0 {
		path, err := defaultProfile(cmd)
		if err != nil {
			return err
		}
		args = []string{path}
	}
	if err := r.checkFlags(cmd); err != nil {
		return usageError{err}
	}
	finder := r.finder(cmd)
	defer func() { err = errors.Join(err, finder.Close()) }()
	finder.BuildIDDir, finder.Structures = r.read.BuildIDDir, r.structures
	if err := finder.CheckInputs(); err != nil {
		return err
	}
	r.attribution.Verbose = r.verbose > 0
	steps := pipeline.Pipeline{Finder: finder, Read: r.read, Attribution: r.attribution, Repeats: r.repeats, BaseWindow: r.baseWindow, Progress: cmd.ErrOrStderr()}
	if cmd.Flags().Changed("shard") {
		return steps.WritePart(cmd.Context(), args, r.shard, r.output)
	}
	diagnoser, err := r.diagnosis.diagnoser()
	if err != nil {
		return err
	}
	result, err := steps.Run(cmd.Context(), args, r.base)
	if err != nil {
		return err
	}
	if r.view.Ratios, err = report.ParseRatios(result, r.ratios); err != nil {
		return err
	}
	sayAll(cmd, result.Warnings)
	diagnoser.NoNames = r.format == "text" && r.view.View == report.Summary
	r.view.Diagnose = func(loops []attribute.ScopeID) error {
		if diagnoser.Processor == nil {
			diagnoser.Processor = processor.Identify(result.Processor.ID)
		}
		return result.Diagnose(cmd.Context(), finder.Jobs, diagnoser, loops)
	}
	if r.gate.given {
		if r.view.Gate, err = gate.Check(result, r.gate.conditions); err != nil {
			return err
		}
	}
	if err := r.write(cmd, result, diagnoser); err != nil || r.view.Gate == nil || len(r.view.Gate.Faults) == 0 {
		return err
	}
	return failGate(cmd, r.format, r.output, report.GateLines(result, r.view.Gate)[1:])
}

func (r *reportCommand) write(cmd *cobra.Command, result *attribute.Result, diagnoser *findings.Diagnoser) error {
	return output.Write(cmd.Context(), r.output, cmd.OutOrStdout(), func(w io.Writer) error {
		switch r.format {
		case "json":
			return report.JSON(w, result, r.view)
		case "csv":
			return report.CSV(w, result, r.view)
		case "folded":
			return stacks.Folded(w, result, r.view.Full)
		case "html":
			if err := r.view.Diagnose(result.CostlyLoops()); err != nil {
				return err
			}
			return r.page.writeReport(cmd, w, result, r.options, diagnoser)
		case "pprof":
			return stacks.Pprof(w, result, r.view.Full)
		}
		return report.Text(w, result, r.view)
	})
}
