package main

import (
	"errors"
	"runtime/debug"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/symbolize"
	"github.com/loopscope/loopscope/internal/symbolize/addr2line"
)

type addr2lineCommand struct {
	binaryFlags
	gnu      addr2line.Options
	exe      string
	demangle string
}

func newAddr2lineCommand() *cobra.Command {
	var a addr2lineCommand
	cmd := &cobra.Command{
		Use:   "addr2line [flags] [ADDRESS...]",
		Short: "Turn addresses into files and lines, as GNU addr2line does",
		Long: `Turn addresses into files and lines, with the options and output of GNU addr2line.

An address is hexadecimal, or SYMBOL+OFFSET. With none given, each line of standard
input is one. A link named addr2line runs this command, so perf and pprof can use it.
@FILE stands for the options and addresses in FILE.`,
		Example: `  loopscope addr2line -e ./app -fipC 0x1400
  loopscope addr2line -e ./app -afiC --loops < addresses.txt
  ln -s "$(command -v loopscope)" ~/bin/addr2line    # perf report --inline uses it`,
		Version: version.String(),
		RunE:    a.run,
	}
	flags := cmd.Flags()
	allowAbbreviations(flags, "addresses basenames demangle exe functions help inlines pretty-print section target version")
	flags.StringVarP(&a.exe, "exe", "e", "a.out", "read the binary `FILE`")
	flags.BoolVarP(&a.gnu.Addresses, "addresses", "a", false, "show each address before its answer")
	flags.BoolVarP(&a.gnu.Functions, "functions", "f", false, "show function names")
	flags.BoolVarP(&a.gnu.Inlines, "inlines", "i", false, "show the callers of inlined functions")
	flags.BoolVarP(&a.gnu.Basenames, "basenames", "s", false, "leave directories out of file names")
	flags.BoolVarP(&a.gnu.Pretty, "pretty-print", "p", false, "give each frame one line")
	flags.StringVarP(&a.gnu.Section, "section", "j", "", "take addresses as offsets into section `NAME`")
	flags.StringVarP(&a.demangle, "demangle", "C", "", "demangle function names; any `STYLE` but none means auto")
	flags.Lookup("demangle").NoOptDefVal = "auto"
	flags.BoolVar(&a.gnu.Loops, "loops", false, "add the enclosing loops as frames")
	flags.BoolVar(&a.gnu.JSON, "json", false, "write all that is known, as a line of JSON for each address")
	flags.StringP("target", "b", "", "ignored: the format is read from the file")
	flags.BoolP("recurse-limit", "R", false, "ignored: demangling is always bounded")
	flags.BoolP("no-recurse-limit", "r", false, "ignored")
	flags.BoolP("version", "v", false, "print the version")
	addSynonyms(flags)
	a.add(cmd)
	return cmd
}

// addSynonyms adds the spellings that GNU takes and its help leaves out.
func addSynonyms(flags *pflag.FlagSet) {
	flags.BoolP("help", "h", false, "help for addr2line")
	for _, s := range [...]struct{ name, letter, of string }{
		{"capital-h", "H", "help"}, {"capital-v", "V", "version"},
		{"recursion-limit", "", "recurse-limit"}, {"no-recursion-limit", "", "no-recurse-limit"},
	} {
		flag := flags.VarPF(flags.Lookup(s.of).Value, s.name, s.letter, "")
		flag.Hidden, flag.NoOptDefVal = true, "true"
	}
}

func (a *addr2lineCommand) run(cmd *cobra.Command, args []string) (err error) {
	ctx := cmd.Context()
	input := symbolize.NewInput(ctx, args, cmd.InOrStdin())
	options := a.banalOptions(cmd)
	options.RawPaths = !a.gnu.Loops && !a.gnu.JSON // placing loops takes one name for each file
	// Opening is most of the time that one address takes, and most of what it allocates stays live.
	collecting := debug.SetGCPercent(-1)
	binary, err := banal.Open(a.exe, options)
	debug.SetGCPercent(collecting)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, binary.Close()) }()
	a.gnu.Demangle, a.gnu.Jobs = a.demangle != "" && a.demangle != "none", a.options.Jobs
	session, err := addr2line.New(binary, a.gnu)
	if err != nil {
		return err
	}
	err = input.Each(func(lines []string) error { return session.Answer(ctx, cmd.OutOrStdout(), lines) })
	if err == nil {
		a.sayNotes(cmd, binary)
	}
	return err
}
