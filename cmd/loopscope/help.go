package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A flagGroup is a heading of --help, and the flags under it in every command that has them.
type flagGroup struct{ heading, names string }

// flagGroups follow the common flags, which are those that no group names.
var flagGroups = []flagGroup{
	{"Shaping the view", "sort threshold full own-code ratio intervals explain asm cfg aliases short no-demangle pretty-print"},
	{"Diagnosis and source", "remarks source source-dir"},
	{"Comparing", "base base-time repeats fail-if"},
	{"Choosing samples", "tid rank comm only-exe"},
	{"Choosing modules", "exclude include gpu gpucfg show-files show-libs meas_dir"},
	{"Finding binaries and debug files", "replace-path replace-prefix symfs debug-dir debuginfod symbols structure ignore-structs buildid-dir"},
	{"For one kind of profile", "input kallsyms vmlinux binary state separate-ic ignore-unknown"},
	{"Running", "jobs memory shard strict verbose dry-run version help"},
}

// ownGroups has the flags whose name means something else in another command, by command and name.
var ownGroups = map[string]string{
	"report cpu": "Diagnosis and source", "loops cpu": "Diagnosis and source", "struct cpu": "Choosing modules", "struct time": "Running",
	"report time": "Choosing samples", "report pid": "Choosing samples", "report module": "Choosing samples",
	"report maps": "For one kind of profile", "prof maps": "For one kind of profile",
	"prof source-dir": "Finding binaries and debug files", "addr2line pretty-print": commonFlags,
}

const commonFlags = "Common flags"

// helpWidth is the column at which a flag's text wraps.
const helpWidth = 110

// printUsage is cobra's usage of a command that has none below it, with the flags grouped by purpose.
func printUsage(cmd *cobra.Command) error {
	sets := map[string]*pflag.FlagSet{}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		heading := headingOf(cmd.Name(), flag.Name)
		if sets[heading] == nil {
			sets[heading] = &pflag.FlagSet{SortFlags: false}
		}
		sets[heading].AddFlag(flag)
	})
	usage := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	for _, group := range append([]flagGroup{{heading: commonFlags}}, flagGroups...) {
		if set := sets[group.heading]; set != nil && set.HasAvailableFlags() {
			usage += "\n" + group.heading + ":\n" + set.FlagUsagesWrapped(helpWidth)
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), usage)
	return err
}

func headingOf(command, flag string) string {
	if heading, ok := ownGroups[command+" "+flag]; ok {
		return heading
	}
	for _, group := range flagGroups {
		if slices.Contains(strings.Fields(group.names), flag) {
			return group.heading
		}
	}
	return commonFlags
}
