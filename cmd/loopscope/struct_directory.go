package main

import (
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/hpctoolkit/structs"
)

// directoryFlags are the flags of struct that concern a measurement directory.
type directoryFlags struct {
	cpu, gpu         string
	exclude, include patternsValue
	memory           structs.Bytes
	list, clean      bool
}

func (f *directoryFlags) add(cmd *cobra.Command) {
	addChoiceFlag(cmd, &f.cpu, "cpu", "analyse a directory's CPU binaries", "yes", "no")
	addChoiceFlag(cmd, &f.gpu, "gpu", "analyse a directory's GPU binaries", "yes", "no")
	flags := cmd.Flags()
	flags.VarP(&f.exclude, "exclude", "x", "leave out the modules whose path matches `REGEX`; repeatable")
	flags.VarP(&f.include, "include", "i", "analyse the modules that match `REGEX` even if -x matches; repeatable")
	flags.Var(&f.memory, "memory", "analyse modules side by side only within `SIZE`, such as 8G (default: 3/4 of the cgroup's limit)")
	flags.BoolVar(&f.list, "show-files", false, "list a directory's modules, and write nothing")
	flags.BoolVar(&f.list, "show-libs", false, "the same as --show-files")
	flags.BoolVar(&f.clean, "clean", false, "remove from a directory what loopscope or hpcstruct made")
}

type patternsValue []*regexp.Regexp

func (p *patternsValue) Type() string   { return "string" }
func (p *patternsValue) String() string { return "" }

func (p *patternsValue) Set(text string) error {
	pattern, err := regexp.Compile(text)
	*p = append(*p, pattern)
	return err
}

func (s *structCommand) runOnDirectory(cmd *cobra.Command, dir string, o structs.Options) error {
	o.SkipCPU, o.SkipGPU, o.Exclude, o.Include = s.cpu == "no", s.gpu == "no", s.exclude, s.include
	switch {
	case s.output != "":
		return usageError{fmt.Errorf("%s is a directory, and -o is for one binary", dir)}
	case s.clean && (s.list || o.SkipCPU || o.SkipGPU || len(o.Exclude)+len(o.Include) > 0):
		return usageError{errors.New("--clean cleans the whole directory, so it takes no option that chooses or lists modules")}
	case s.clean:
		return cleanDirectory(cmd, dir, o)
	case len(o.Include) > 0 && len(o.Exclude) == 0:
		say(cmd.ErrOrStderr(), "-i only takes back what -x leaves out: add -x . to choose those modules alone")
	}
	if s.list {
		return listModules(cmd, dir, o)
	}
	if o.Memory = s.memory.OrDefault(); o.Memory > 0 {
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), max(o.Memory, leastHeapLimit)))
	}
	result, err := structs.Fill(cmd.Context(), dir, o)
	if err != nil {
		return err
	}
	sayAll(cmd, result.Warnings)
	s.sayOutcomes(cmd, result.Outcomes)
	say(cmd.ErrOrStderr(), dir+": "+result.Summary())
	return result.Err(s.options.Strict)
}

// leastHeapLimit keeps a small --memory from making the collector run without pause.
const leastHeapLimit = 1 << 30

// sayOutcomes gives one line to all the system libraries that have no debug info.
func (s *structCommand) sayOutcomes(cmd *cobra.Command, outcomes []structs.Outcome) {
	var bare []string
	for _, outcome := range outcomes {
		switch {
		case outcome.Detail != "":
			say(cmd.ErrOrStderr(), outcome.Detail)
		case s.verbose > 0 && outcome.Status == structs.Current:
			say(cmd.ErrOrStderr(), outcome.File+" is up to date")
		case s.verbose > 0:
			say(cmd.ErrOrStderr(), "wrote "+outcome.File)
		case outcome.NoLines && len(outcome.Notes) == 1:
			bare = append(bare, path.Base(outcome.Module))
			continue
		}
		s.sayNotesOf(cmd, outcome)
	}
	if len(bare) > 0 {
		say(cmd.ErrOrStderr(), "no debug info, so no lines or inlined calls, for "+strings.Join(bare, ", ")+" (-v says more)")
	}
}

func listModules(cmd *cobra.Command, dir string, o structs.Options) error {
	names, warnings, err := structs.Modules(cmd.Context(), dir, o)
	if err != nil {
		return err
	}
	sayAll(cmd, warnings)
	return output.Write(cmd.Context(), output.Stdout, cmd.OutOrStdout(), func(w io.Writer) error {
		for _, name := range names {
			if _, err := fmt.Fprintln(w, text.Printable(name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func cleanDirectory(cmd *cobra.Command, dir string, o structs.Options) error {
	removed, left, err := structs.Clean(cmd.Context(), dir, o)
	for _, file := range left {
		say(cmd.ErrOrStderr(), "left "+file.Path+": "+file.Reason)
	}
	if err == nil {
		say(cmd.ErrOrStderr(), dir+": removed "+text.Count(removed, "file"))
	}
	return err
}
