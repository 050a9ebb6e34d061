package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/view/nestview"
)

func (l *loopsCommand) checkBase(cmd *cobra.Command) error {
	if err := l.gate.check(cmd); err != nil || !cmd.Flags().Changed("base") {
		return err
	}
	for _, name := range []string{"addr", "asm", "cfg", "explain"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for one build, so it takes no --base", name)
		}
	}
	switch {
	case l.base == "":
		return errors.New("--base needs the earlier binary")
	case l.format != "text" && l.format != "json":
		return errors.New("--base writes text or JSON")
	case l.gate.conditions.Slower != nil:
		return errors.New("--fail-if slower needs profiles: use it with report")
	}
	return nil
}

// compare lists the loops that differ from those of --base.
func (l *loopsCommand) compare(cmd *cobra.Command, now *looplist.Input) (err error) {
	base, err := looplist.Open(l.base, l.list)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, base.Close()) }()
	diff, err := nestview.Compare(cmd.Context(), now, base, l.view.Sources)
	if sayAll(cmd, diff.Notes); err != nil {
		return err
	}
	if diff.Gate = l.gate.given; diff.Gate && diff.Unjudged != nil && len(diff.Faults()) == 0 {
		return fmt.Errorf("--fail-if devectorized cannot judge: %w", diff.Unjudged)
	}
	err = output.Write(cmd.Context(), l.output, cmd.OutOrStdout(), func(w io.Writer) error { return nestview.WriteDiff(w, diff, l.view) })
	if err != nil || len(diff.Faults()) == 0 {
		return err
	}
	return failGate(cmd, l.format, l.output, diff.FaultLines())
}
