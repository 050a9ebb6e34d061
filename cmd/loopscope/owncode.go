package main

import "github.com/spf13/cobra"

// addOwnCodeFlag adds the flag whose patterns nest.NewOwn takes.
func addOwnCodeFlag(cmd *cobra.Command, globs *[]string) {
	cmd.Flags().StringArrayVar(globs, "own-code", nil,
		"your own source files, as a `GLOB`; repeatable (default: those outside system and package prefixes)")
}
