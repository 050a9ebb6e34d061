package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/costs/gate"
)

// errGateFailed ends a command with exitGate, once all its output is written.
var errGateFailed = errors.New("the gate of --fail-if failed")

// gateFlag is --fail-if.
type gateFlag struct {
	words      []string
	conditions gate.Conditions
	given      bool
}

func (g *gateFlag) register(cmd *cobra.Command, conditions string) {
	cmd.Flags().StringSliceVar(&g.words, "fail-if", nil, "with --base, exit with status 3 on these `CONDITIONS`: "+conditions)
}

func (g *gateFlag) check(cmd *cobra.Command) (err error) {
	if g.given = cmd.Flags().Changed("fail-if"); !g.given {
		return nil
	}
	if !cmd.Flags().Changed("base") {
		return errors.New("--fail-if needs a --base to compare with")
	}
	g.conditions, err = gate.Parse(g.words)
	return err
}

// failGate repeats the faults on stderr, unless they are on stdout as text already: a CI log should show them.
func failGate(cmd *cobra.Command, format, path string, faults []string) error {
	if format != "text" || path != "" && path != output.Stdout {
		sayAll(cmd, faults)
	}
	return errGateFailed
}
