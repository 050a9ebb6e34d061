package main

import (
	"errors"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
)

const ignoredOptions = `-c, --cache, --nocache, -I, --psize, -s, --stack, --jobs-struct, --jobs-parse,
--jobs-symtab, --show-gaps, --debug and --debug-proc.`

// hpcstructOptions are its long options, which it lets users shorten.
const hpcstructOptions = `cache clean cpu debug debug-proc exclude gpu gpucfg help include jobs jobs-parse jobs-struct jobs-symtab
meas_dir nocache output pretty-print psize replace-path show-files show-gaps show-libs stack time verbose version`

// addIgnoredFlags lets the scripts that users wrote for hpcstruct run unchanged.
func addIgnoredFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	allowAbbreviations(flags, hpcstructOptions)
	add := func(name, letter, implied string) {
		flags.StringP(name, letter, "", "")
		flags.Lookup(name).Hidden, flags.Lookup(name).NoOptDefVal = true, implied
	}
	add("cache", "c", "")
	add("source-dir", "I", "")
	add("stack", "s", "")
	for _, name := range []string{"psize", "jobs-struct", "jobs-parse", "jobs-symtab", "debug-proc"} {
		add(name, "", "")
	}
	for _, name := range []string{"nocache", "show-gaps", "debug"} {
		add(name, "", "1")
	}
	for level := range 10 { // "-v2" reads as "-v -2"
		add("level-"+strconv.Itoa(level), strconv.Itoa(level), "1")
	}
}

func checkCacheFlags(cmd *cobra.Command) error {
	if cmd.Flags().Changed("cache") && cmd.Flags().Changed("nocache") {
		return usageError{errors.New("--cache and --nocache contradict each other")}
	}
	return nil
}

// takeLevels drops the numbers that follow -v and --debug. Their value is
// optional, so it arrives among the arguments.
func (s *structCommand) takeLevels(cmd *cobra.Command, args []string) []string {
	isNumber := func(arg string) bool {
		_, err := strconv.Atoi(arg)
		return err == nil
	}
	for _, flag := range []string{"verbose", "debug"} {
		if i := slices.IndexFunc(args, isNumber); i >= 0 && len(args) > 1 && cmd.Flags().Changed(flag) {
			if flag == "verbose" {
				s.verbose, _ = strconv.Atoi(args[i])
			}
			args = slices.Delete(slices.Clone(args), i, i+1)
		}
	}
	return args
}
