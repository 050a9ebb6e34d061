package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/view/symbolview"
)

type symbolsCommand struct {
	binaryFlags
	view                 symbolview.Options
	output, format, arch string
}

func newSymbolsCommand() *cobra.Command {
	var s symbolsCommand
	cmd := &cobra.Command{
		Use:   "symbols [flags] FILE...",
		Short: "List procedures with their address ranges, from a binary or a listing",
		Long: `List procedures with their address ranges.

FILE is a binary (ELF, Mach-O or PE) or a listing: the output of nm or readelf -eW,
kallsyms, a perf map or an MSVC map. Several listings of one module are combined,
and - is standard input.`,
		Example: `  loopscope symbols --short ./app
  loopscope symbols app.nm app.readelf --format csv
  loopscope symbols --arch arm64 --format dart -o app.symbols ./app`,
		Args: cobra.MinimumNArgs(1),
		RunE: s.run,
	}
	s.add(cmd)
	s.addNoDemangle(cmd)
	addOutputFlag(cmd, &s.output, "stdout")
	addChoiceFlag(cmd, &s.format, "format", "output format", "text", "json", "csv", "dart")
	addShortFlag(cmd, &s.view.Short)
	cmd.Flags().BoolVar(&s.view.Aliases, "aliases", false, "list the other names at each address too")
	addArchFlag(cmd, &s.arch)
	return cmd
}

func addShortFlag(cmd *cobra.Command, short *bool) {
	cmd.Flags().BoolVar(short, "short", false, "leave arguments, template arguments and return types out of names")
}

func addArchFlag(cmd *cobra.Command, arch *string) {
	cmd.Flags().StringVar(arch, "arch", "", "read the `SLICE` of a fat Mach-O file: an architecture such as arm64, or a UUID")
}

func (s *symbolsCommand) run(cmd *cobra.Command, paths []string) error {
	// A pipe can be read only once, and /proc/kallsyms claims to be empty.
	if info, err := os.Stat(paths[0]); err == nil && info.Mode().IsRegular() && info.Size() > 0 && len(paths) == 1 {
		if err := s.listELF(cmd, paths[0]); !errors.Is(err, objfile.ErrNotELF) {
			return err
		}
	}
	listing, err := symtab.OpenListingSlice(s.arch, paths...)
	if err != nil {
		return err
	}
	return s.write(cmd, symbolview.FromListing(listing))
}

func (s *symbolsCommand) listELF(cmd *cobra.Command, path string) error {
	binary, err := banal.Open(path, s.banalOptions(cmd))
	if err != nil {
		return err
	}
	err = binary.VisitSymbols(func(table *symtab.Table) error {
		return s.write(cmd, symbolview.Source{Path: path, BuildID: binary.BuildID(), Table: table, Sized: true})
	})
	if len(binary.Damage()) > 0 { // that there are no lines is no news here
		s.sayNotes(cmd, binary)
	}
	return errors.Join(err, binary.Close())
}

func (s *symbolsCommand) write(cmd *cobra.Command, source symbolview.Source) error {
	if len(source.Table.Spans()) == 0 {
		return fmt.Errorf("%s: no symbols of code: it may be stripped", source.Path)
	}
	s.view.NoDemangle = s.options.NoDemangle
	write := map[string]func(io.Writer, symbolview.Source, symbolview.Options) error{
		"text": symbolview.Text, "json": symbolview.JSON, "csv": symbolview.CSV, "dart": symbolview.Dart,
	}[s.format]
	return output.Write(cmd.Context(), s.output, cmd.OutOrStdout(), func(w io.Writer) error { return write(w, source, s.view) })
}
