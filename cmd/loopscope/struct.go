package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/hpctoolkit/structs"
)

type structCommand struct {
	binaryFlags
	directoryFlags
	output, measurements string
	gpuCFG               string
	pretty, time, force  bool
}

func newStructCommand() *cobra.Command {
	var s structCommand
	cmd := &cobra.Command{
		Use:   "struct [flags] BINARY | MEASUREMENTS",
		Short: "Write structure files for HPCToolkit, in place of hpcstruct",
		Long: `Write the structure file of one CPU or GPU binary, or fill the structs directory of
an HPCToolkit measurement directory. Started as hpcstruct, loopscope is this command.

hpcstruct's options for its cache and its internals are accepted and do nothing:
` + ignoredOptions,
		Example: `  loopscope struct ./app                  # writes app.hpcstruct
  loopscope struct --pretty-print -o - ./app | less
  loopscope struct hpctoolkit-app-measurements`,
		Version: version.String(),
		Args: func(cmd *cobra.Command, args []string) error {
			return cobra.ExactArgs(1)(cmd, s.takeLevels(cmd, args))
		},
		RunE: func(cmd *cobra.Command, args []string) error { return s.run(cmd, s.takeLevels(cmd, args)[0]) },
	}
	s.binaryFlags.add(cmd)
	s.addNoDemangle(cmd)
	s.directoryFlags.add(cmd)
	addIgnoredFlags(cmd)
	addOutputFlag(cmd, &s.output, "BINARY.hpcstruct in the current directory")
	addChoiceFlag(cmd, &s.gpuCFG, "gpucfg", "find loops and calls in GPU code", "yes", "no")
	flags := cmd.Flags()
	flags.VarP((*dirValue)(&s.measurements), "meas_dir", "M", "BINARY is relative to the measurement directory `DIR`, and keeps that name")
	flags.BoolVar(&s.force, "force", false, "in a measurement directory, replace or clean structure files that would be kept")
	flags.BoolVar(&s.pretty, "pretty-print", false, "indent the XML")
	flags.BoolVar(&s.time, "time", false, "report time and memory by phase")
	flags.BoolP("version", "V", false, "print the version")
	cmd.SetVersionTemplate("loopscope version {{.Version}}\n")
	return cmd
}

func (s *structCommand) run(cmd *cobra.Command, path string) error {
	if err := checkCacheFlags(cmd); err != nil {
		return err
	}
	o := structs.Options{
		Binary: s.banalOptions(cmd), Pretty: s.pretty, Force: s.force,
		Progress: cmd.ErrOrStderr(),
		Say:      func(message string) { say(cmd.ErrOrStderr(), message) },
	}
	if s.time {
		o.Phase = newPhaseClock(cmd.ErrOrStderr()).end
	}
	o.Binary.NoGPUCFG = s.gpuCFG == "no"
	one := structs.Single{Binary: path, Dir: s.measurements, Output: s.output, Stdout: cmd.OutOrStdout()}
	if info, err := os.Stat(one.Path()); err == nil && info.IsDir() {
		return s.runOnDirectory(cmd, one.Path(), o)
	} else if err == nil && (s.clean || s.list) {
		return usageError{fmt.Errorf("%s: --clean and --show-files take a measurement directory", path)}
	}
	return s.writeOne(cmd, one, o)
}

func (s *structCommand) writeOne(cmd *cobra.Command, one structs.Single, o structs.Options) error {
	if one.Output == "" {
		one.Output = filepath.Base(one.Binary) + hpcrun.StructureExt
	}
	if err := checkOutput(cmd, one.Output, []string{one.Path()}); err != nil {
		return err
	}
	outcome, err := one.Write(cmd.Context(), o)
	s.sayNotesOf(cmd, outcome)
	return err
}

func (s *structCommand) sayNotesOf(cmd *cobra.Command, outcome structs.Outcome) {
	if s.verbose > 0 {
		for _, damage := range outcome.Damage {
			say(cmd.ErrOrStderr(), damage.Error())
		}
	}
	sayAll(cmd, outcome.Notes)
}
