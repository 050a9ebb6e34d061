package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/symbolize"
	"github.com/loopscope/loopscope/internal/view/addressview"
)

type symbolizeCommand struct {
	finderFlags
	view                    addressview.Writer
	maps, prepared, prepare string
	pid                     int
	modules                 []string
	arch, output            string
	typeinfo                bool
}

func newSymbolizeCommand() *cobra.Command {
	var s symbolizeCommand
	cmd := &cobra.Command{
		Use:   "symbolize [flags] [ADDRESS...]",
		Short: "Name a process's run-time addresses: module, procedure, inlined calls and loops",
		Long: `Name a process's run-time addresses: module, procedure, inlined calls and loops.

Addresses are hexadecimal. With none given, each line of standard input is one.
One of --pid, --maps, --module and --prepared says where the modules were.`,
		Example: `  loopscope symbolize --pid 4242 0x55d0c0de1400
  loopscope symbolize --maps saved.maps --symbols libfoo.so=libfoo.nm < addresses.txt
  loopscope symbolize --pid 4242 --prepare saved    # then, anywhere:
  loopscope symbolize --prepared saved --typeinfo 0x55d0c0de3d30`,
		RunE: s.run,
	}
	s.add(cmd)
	flags := cmd.Flags()
	flags.IntVar(&s.pid, "pid", 0, "take the mappings of the running process `N`")
	flags.StringVar(&s.maps, "maps", "", "take the mappings from `FILE`, a copy of /proc/PID/maps")
	flags.StringArrayVar(&s.modules, "module", nil, "say where a module was loaded, as `PATH@START-END`; repeatable")
	flags.StringVar(&s.prepared, "prepared", "", "take mappings and files from `DIR`, made by --prepare or Chromium's find_runtime_symbols")
	flags.Var((*dirValue)(&s.prepare), "prepare", "save the mappings, binaries and debug files in `DIR`, for use on another machine")
	flags.BoolVar(&s.typeinfo, "typeinfo", false, "name the C++ types whose typeinfo is at the addresses")
	addShortFlag(cmd, &s.view.Short)
	addArchFlag(cmd, &s.arch)
	addOutputFlag(cmd, &s.output, "stdout")
	addChoiceFlag(cmd, &s.view.Format, "format", "output format", addressview.Formats()...)
	return cmd
}

func (s *symbolizeCommand) run(cmd *cobra.Command, args []string) (err error) {
	process := &symbolize.Process{Finder: s.finder(cmd), Slice: s.arch}
	defer func() { err = errors.Join(err, process.Finder.Close()) }()
	if err := s.load(cmd, process); err != nil {
		return err
	}
	if s.prepare != "" {
		err = process.Prepare(cmd.Context(), s.prepare)
	}
	if err == nil && (s.prepare == "" || len(args) > 0) {
		err = s.answer(cmd, process, args)
	}
	if err == nil {
		sayAll(cmd, process.Notes())
	}
	return err
}

func (s *symbolizeCommand) load(cmd *cobra.Command, process *symbolize.Process) (err error) {
	given := cmd.Flags().Changed
	if err := process.Finder.CheckInputs(); err != nil {
		return err
	}
	switch {
	case given("pid") && given("maps"), given("prepared") && (given("pid") || given("maps")):
		return usageError{errors.New("give only one of --pid, --maps and --prepared")}
	case given("pid"):
		err = process.ReadLive(s.pid)
	case given("maps"):
		err = process.ReadMaps(s.maps)
	case given("prepared"):
		err = process.ReadPrepared(s.prepared)
	case len(s.modules) == 0:
		return usageError{errors.New("say where the modules were, with --pid, --maps, --module or --prepared")}
	}
	if err != nil {
		return err
	}
	for _, spec := range s.modules {
		if err := process.AddModule(spec); err != nil {
			return usageError{err}
		}
	}
	for _, name := range process.UnusedListings() {
		say(cmd.ErrOrStderr(), fmt.Sprintf("--symbols %s: no such module is mapped", name))
	}
	return nil
}

func (s *symbolizeCommand) answer(cmd *cobra.Command, process *symbolize.Process, args []string) error {
	ctx, resolve := cmd.Context(), process.Code
	if s.typeinfo {
		resolve = process.Types
	}
	answerAll := func(w io.Writer) error {
		return symbolize.NewInput(ctx, args, input.Stdin()).Each(func(lines []string) error {
			answers, err := resolve(ctx, lines)
			if err != nil {
				return err
			}
			return s.view.Write(w, answers)
		})
	}
	if output.IsStdout(s.output) {
		return answerAll(cmd.OutOrStdout()) // unbuffered, for a program that waits on each answer
	}
	return output.Write(ctx, s.output, nil, answerAll)
}
