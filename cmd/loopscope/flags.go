package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
)

// binaryFlags are the flags of every command that opens binaries.
type binaryFlags struct {
	options banal.Options
	verbose int
}

func (f *binaryFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.options.Jobs = parallel.DefaultJobs()
	// addr2line's -j is GNU's --section.
	flags.VarP((*jobsValue)(&f.options.Jobs), "jobs", freeShorthand(flags, "j"), "use `N` threads (default: the CPUs we may use, up to 16)")
	flags.Lookup("jobs").DefValue = "0" // keeps this machine's count out of the help
	flags.StringArrayVar(&f.options.DebugDirs, "debug-dir", nil, "look for debug files in `DIR` before /usr/lib/debug; repeatable")
	flags.Var((*dirValue)(&f.options.SymFS), "symfs", "find binaries and debug files under `DIR`, a copy of another machine's files")
	flags.BoolVar(&f.options.Debuginfod, "debuginfod", false, "fetch missing debug files from the servers in DEBUGINFOD_URLS")
	flags.VarP((*replacementsValue)(&f.options.ReplacePaths), "replace-path", freeShorthand(flags, "R"), "rewrite the start of paths, as `OLD=NEW`; repeatable")
	flags.BoolVar(&f.options.Strict, "strict", false, "fail on any damaged or incomplete input, in place of a warning")
	flags.VarPF((*levelValue)(&f.verbose), "verbose", freeShorthand(flags, "v"), "list the debug files tried and all damage found").NoOptDefVal = "true"
}

func freeShorthand(flags *pflag.FlagSet, letter string) string {
	if flags.ShorthandLookup(letter) != nil {
		return ""
	}
	return letter
}

func (f *binaryFlags) addNoDemangle(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.NoDemangle, "no-demangle", false, "show link names")
}

// banalOptions returns the options for opening a binary, with -v going to the command's stderr.
func (f *binaryFlags) banalOptions(cmd *cobra.Command) banal.Options {
	options := f.options
	if f.verbose > 0 {
		options.Trace = func(message string) { say(cmd.ErrOrStderr(), message) }
	}
	return options
}

// sayNotes tells what a binary's results lack. Call it after the analysis.
func (f *binaryFlags) sayNotes(cmd *cobra.Command, binary *banal.Binary) {
	if f.verbose > 0 {
		for _, damage := range binary.Damage() {
			say(cmd.ErrOrStderr(), damage.Error())
		}
	}
	sayAll(cmd, binary.Notes())
}

func addOutputFlag(cmd *cobra.Command, path *string, otherwise string) {
	cmd.Flags().StringVarP(path, "output", "o", "", "write to `FILE`, or to stdout for - (default: "+otherwise+")")
}

// addChoiceFlag adds a flag that takes one of the choices, the first by default.
func addChoiceFlag(cmd *cobra.Command, value *string, name, usage string, choices ...string) {
	*value = choices[0]
	cmd.Flags().Var(&choiceValue{value, choices}, name, usage+": "+strings.Join(choices, ", "))
	// It fails only for a flag that is missing or has a completion already.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

type choiceValue struct {
	value   *string
	choices []string
}

func (c *choiceValue) Type() string   { return "NAME" }
func (c *choiceValue) String() string { return *c.value }

func (c *choiceValue) Set(text string) error {
	if *c.value = strings.ToLower(text); !slices.Contains(c.choices, *c.value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.choices, ", "))
	}
	return nil
}

type jobsValue int

func (j *jobsValue) Type() string   { return "int" }
func (j *jobsValue) String() string { return strconv.Itoa(int(*j)) }

func (j *jobsValue) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("give a number of threads, 1 or more")
	}
	*j = jobsValue(n)
	return nil
}

// A levelValue is a switch that also takes a number, as hpcstruct's -v does.
type levelValue int

func (l *levelValue) Type() string     { return "bool" }
func (l *levelValue) String() string   { return strconv.FormatBool(*l > 0) }
func (l *levelValue) IsBoolFlag() bool { return true }

func (l *levelValue) Set(text string) error {
	level, err := strconv.Atoi(strings.NewReplacer("true", "1", "false", "0").Replace(text))
	if *l = levelValue(level); err != nil {
		return errors.New("give a number")
	}
	return nil
}

// A dirValue refuses "", which is what an unset variable in a script gives.
type dirValue string

func (d *dirValue) Type() string   { return "string" }
func (d *dirValue) String() string { return string(*d) }

func (d *dirValue) Set(text string) error {
	if *d = dirValue(text); text == "" {
		return errors.New("the directory's name is empty")
	}
	return nil
}

type replacementsValue []banal.Replacement

func (r *replacementsValue) Type() string   { return "string" }
func (r *replacementsValue) String() string { return "" }

func (r *replacementsValue) Set(text string) error {
	old, replacement, ok := strings.Cut(text, "=")
	if !ok || old == "" {
		return errors.New("write it as OLD=NEW")
	}
	*r = append(*r, banal.Replacement{Old: old, New: replacement})
	return nil
}

// addOwnCodeFlag adds the flag whose patterns nest.NewOwn takes.
func addOwnCodeFlag(cmd *cobra.Command, globs *[]string) {
	cmd.Flags().StringArrayVar(globs, "own-code", nil,
		"your own source files, as a `GLOB`; repeatable (default: those outside system and package prefixes)")
}
