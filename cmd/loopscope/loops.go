package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/view/html"
	"github.com/loopscope/loopscope/internal/view/nestview"
)

type loopsCommand struct {
	binaryFlags
	list looplist.Options
	view nestview.Options
	page explorerFlags
	gate gateFlag

	diagnosis diagnosisFlags

	output, format, base                  string
	functions, files, addresses, ownFiles []string
	cfg, diagnose                         bool
}

func newLoopsCommand() *cobra.Command {
	var l loopsCommand
	cmd := &cobra.Command{
		Use:   "loops [flags] BINARY|FILE.hpcstruct",
		Short: "Print loop nests, with vector width, versions and instruction counts",
		Long: `Print each procedure's loops and the inlined calls between them. For x86-64 and
AArch64, each loop also has its vector width and static counts of its
instructions: nothing is run. GPU kernels that the binary carries are included.`,
		Example: `  loopscope loops ./app
  loopscope loops --file solver.f90 --innermost ./app   # which of these were vectorized?
  loopscope loops --func relax --diagnose --cpu zen5 ./app
  loopscope loops --func relax --asm ./app
  loopscope loops ./app --base ./app.old --fail-if devectorized
  loopscope loops --func '^main$' --cfg ./app | dot -Tsvg > main.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return l.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&l.functions, "func", nil, "only procedures whose name matches `REGEX`; repeatable")
	flags.StringArrayVar(&l.files, "file", nil, "only loops whose file, or whose label's, matches `GLOB`; repeatable")
	flags.StringArrayVar(&l.addresses, "addr", nil, "only the loop at the hexadecimal `ADDRESS`, and those inside it; repeatable")
	flags.BoolVar(&l.list.Filter.Innermost, "innermost", false, "only loops with no loop inside")
	flags.IntVar(&l.list.Filter.MinDepth, "min-depth", 0, "only loops at depth `N` or more; an outermost loop has depth 1")
	flags.StringSliceVar(&l.list.Targets, "target", nil, "only the code for `ARCH`: host, or a GPU such as sm_80 or gfx90a; repeatable")
	flags.BoolVar(&l.view.Full, "full", false, "show whole names and paths, and every inlined call")
	flags.BoolVar(&l.view.Explain, "explain", false, "say which evidence placed each loop on its line")
	flags.BoolVar(&l.view.Asm, "asm", false, "list each loop's instructions, with source lines")
	flags.BoolVar(&l.diagnose, "diagnose", false, "say why each loop may be slow, and what to try")
	l.diagnosis.register(cmd, "the one that the code was built for, or a common one")
	flags.BoolVar(&l.cfg, "cfg", false, "write control-flow graphs in DOT, with loops as clusters")
	addChoiceFlag(cmd, &l.format, "format", "the form of the output", "text", "json", "csv", "html")
	flags.StringVar(&l.base, "base", "", "list only the loops that appeared, went or changed since an earlier `BINARY`")
	l.gate.register(cmd, "devectorized")
	l.page.register(cmd)
	addOutputFlag(cmd, &l.output, "stdout")
	addOwnCodeFlag(cmd, &l.ownFiles)
	l.add(cmd)
	l.addNoDemangle(cmd)
	return cmd
}

func (l *loopsCommand) run(cmd *cobra.Command, path string) (err error) {
	if err := errors.Join(l.parseFilters(), l.chooseView(cmd), l.checkDiagnosis(), l.checkBase(cmd), l.page.check(l.format)); err != nil {
		return usageError{err}
	}
	l.list.Binary, l.list.Verbose = l.banalOptions(cmd), l.verbose > 0
	if !l.writesToTerminal(cmd) { // there the results show the progress, and a bar would tear them
		l.list.Progress = cmd.ErrOrStderr()
	}
	input, err := looplist.Open(path, l.list)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, input.Close()) }()
	if l.base != "" {
		return l.compare(cmd, input)
	}
	if input.IsStructureFile() && (l.view.Asm || l.cfg || l.view.Explain || l.diagnose) {
		return fmt.Errorf("%s: a structure file has no code; --asm, --cfg, --explain and --diagnose need the binary", path)
	}
	if l.showsDiagnoses() {
		if l.view.Diagnoser, err = l.diagnosis.diagnoser(); err != nil {
			return err
		}
	}
	return output.Write(cmd.Context(), l.output, cmd.OutOrStdout(), func(w io.Writer) error {
		outcome, err := l.write(cmd, w, path, input)
		sayAll(cmd, outcome.Notes)
		return err
	})
}

func (l *loopsCommand) write(cmd *cobra.Command, w io.Writer, path string, input *looplist.Input) (*looplist.Outcome, error) {
	if l.format == "html" {
		o := l.page.options(cmd, input.Binary, l.view.Diagnoser)
		o.DiagnoseAll = l.diagnose || l.diagnosis.cpu != "" || len(l.diagnosis.remarks) > 0
		return html.WriteLoops(cmd.Context(), w, filepath.Base(path), input, o)
	}
	return nestview.Write(cmd.Context(), w, input, l.view)
}

func (l *loopsCommand) writesToTerminal(cmd *cobra.Command) bool {
	return (l.output == "" || l.output == output.Stdout) && progress.IsTerminal(cmd.OutOrStdout())
}

func (l *loopsCommand) parseFilters() (err error) {
	if l.list.Functions, err = looplist.NewPatterns(l.functions); err != nil {
		return fmt.Errorf("--func: %w", err)
	}
	for _, word := range l.addresses {
		addr, ok := text.ParseHex(word)
		if !ok {
			return fmt.Errorf("--addr: %q is not a hexadecimal address", word)
		}
		l.list.Filter.Addresses = append(l.list.Filter.Addresses, addr)
	}
	if l.list.Filter.MinDepth < 0 {
		return errors.New("--min-depth: give a depth of 1 or more")
	}
	if l.list.Filter.Files, err = nest.NewGlobs(l.files); err != nil {
		return fmt.Errorf("--file: %w", err)
	}
	l.list.Own, err = nest.NewOwn(l.ownFiles)
	return err
}

func (l *loopsCommand) chooseView(cmd *cobra.Command) error {
	l.view.Format, l.view.NoDemangle = nestview.Format(l.format), l.options.NoDemangle
	l.view.Sources = l.page.finder(l.options.ReplacePaths)
	switch {
	case l.cfg && cmd.Flags().Changed("format"):
		return errors.New("--cfg writes DOT, so it takes no --format")
	case l.cfg:
		l.view.Format, l.list.Loopless = nestview.DOT, true
	case l.view.Asm && l.view.Format == nestview.CSV:
		return errors.New("CSV has a row for each loop and no listings; use --asm with text or JSON")
	case (l.view.Asm || l.view.Explain) && l.format == "html":
		return errors.New("the HTML page takes no --asm or --explain; --source puts listings in it")
	}
	return nil
}

func (l *loopsCommand) showsDiagnoses() bool {
	return l.base == "" && (l.diagnose || l.format == "json" || l.format == "html")
}

func (l *loopsCommand) checkDiagnosis() error {
	switch {
	case l.diagnose && (l.cfg || l.format == "csv" || l.base != ""):
		return errors.New("--diagnose is for the text, JSON or HTML of one build")
	case !l.showsDiagnoses() && (l.diagnosis.cpu != "" || len(l.diagnosis.remarks) > 0):
		return errors.New("--cpu and --remarks need --diagnose")
	}
	return l.diagnosis.check()
}
