//go:build manpages

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/internal/base/version"
)

// releaseCommands are those that only a release needs. The build tag keeps its libraries out of the product.
func releaseCommands() []*cobra.Command { return []*cobra.Command{newManPagesCommand()} }

func newManPagesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "manpages DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			root.DisableAutoGenTag = true
			for _, command := range root.Commands() {
				command.Flags().VisitAll(showPlaceholder)
			}
			return doc.GenManTree(root, &doc.GenManHeader{Source: "loopscope " + version.String(), Manual: "loopscope"}, args[0])
		},
	}
}

// showPlaceholder makes a man page read --sort=KEYS, where it would give the empty default.
func showPlaceholder(flag *pflag.Flag) {
	if placeholder, usage := pflag.UnquoteUsage(flag); placeholder != "" {
		flag.DefValue, flag.Usage = placeholder, usage
	}
}
