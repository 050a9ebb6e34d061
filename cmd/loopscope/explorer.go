package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/view/html"
)

// explorerFlags are the flags of the commands that have --format html.
type explorerFlags struct {
	source bool
	dirs   []string
}

func (e *explorerFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&e.source, "source", false, "with --format html, put source text and instructions into the page")
	e.addSourceDirFlag(cmd)
}

func (e *explorerFlags) addSourceDirFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&e.dirs, "source-dir", nil, "look for source files that have moved in `DIR`; repeatable")
}

func (e *explorerFlags) check(format string) error {
	if e.source && format != "html" {
		return errors.New("--source is for --format html")
	}
	for _, dir := range e.dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("--source-dir: %q is not a directory", dir)
		}
	}
	return nil
}

func (e *explorerFlags) finder(replacements []banal.Replacement) source.Finder {
	return source.Finder{Dirs: e.dirs, Replace: func(path string) string { return banal.ReplacePath(replacements, path) }}
}

func (e *explorerFlags) options(cmd *cobra.Command, o banal.Options, d *findings.Diagnoser) html.Options {
	return html.Options{Diagnoser: d, Source: e.source, Finder: e.finder(o.ReplacePaths),
		Note: func(note string) { say(cmd.ErrOrStderr(), note) }}
}

func (e *explorerFlags) writeReport(cmd *cobra.Command, w io.Writer, r *attribute.Result, o banal.Options, d *findings.Diagnoser) error {
	return html.WriteReport(cmd.Context(), w, r, e.options(cmd, o, d))
}
