package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/objfile"
	"github.com/loopscope/loopscope/internal/output"
	"github.com/loopscope/loopscope/internal/progress"
	"github.com/loopscope/loopscope/internal/version"
	"github.com/loopscope/loopscope/structxml"
)

func init() { register(newStructCommand) }

type structCommand struct {
	binaryFlags
	output       string
	pretty, time bool
}

func newStructCommand() *cobra.Command {
	var s structCommand
	cmd := &cobra.Command{
		Use:   "struct [flags] BINARY",
		Short: "Write a binary's structure file for HPCToolkit",
		Example: `  loopscope struct ./app                  # writes app.hpcstruct
  loopscope struct --pretty-print -o - ./app | less`,
		Version: version.String(),
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return s.writeOne(cmd, args[0]) },
	}
	s.add(cmd)
	addOutputFlag(cmd, &s.output, "BINARY.hpcstruct in the current directory")
	cmd.Flags().BoolVar(&s.pretty, "pretty-print", false, "indent the XML")
	cmd.Flags().BoolVar(&s.time, "time", false, "report time and memory by phase")
	cmd.Flags().BoolP("version", "V", false, "print the version")
	return cmd
}

func (s *structCommand) writeOne(cmd *cobra.Command, path string) (err error) {
	if s.output == "" {
		s.output = filepath.Base(path) + ".hpcstruct"
	}
	if err := refuseToOverwrite(path, s.output); err != nil {
		return err
	}
	clock := newPhaseClock(cmd.ErrOrStderr(), s.time)
	binary, err := banal.Open(path, s.banalOptions(cmd))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binary.Close()) }()
	plan := binary.Plan(binary.Procs())
	if plan.Len() == 0 {
		return fmt.Errorf("%s: it holds no code", path)
	}
	clock.end("open and index")
	bar := progress.New(cmd.ErrOrStderr(), filepath.Base(path), plan.Size())
	plan.OnProgress = bar.Add
	module := structxml.Module{Path: objfile.RealPath(path), Library: binary.IsSharedLibrary(), BuildID: binary.BuildID(), Version: version.String()}
	err = output.Write(cmd.Context(), s.output, cmd.OutOrStdout(), func(w io.Writer) error {
		return structxml.Write(cmd.Context(), w, module, plan, structxml.Options{Jobs: s.options.Jobs, Pretty: s.pretty})
	})
	if bar.Close(); err != nil {
		return err
	}
	clock.end("analyse and write")
	s.sayNotes(cmd, binary)
	return nil
}

// refuseToOverwrite guards an input against a slip in -o.
func refuseToOverwrite(input, output string) error {
	in, inErr := os.Stat(input)
	out, outErr := os.Stat(output)
	if inErr == nil && outErr == nil && os.SameFile(in, out) {
		return fmt.Errorf("%s: the output would replace the input", output)
	}
	return nil
}
