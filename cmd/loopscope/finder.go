package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loopscope/loopscope/internal/costs/modules"
)

// finderFlags are the flags of the commands that go from a running program's modules to their files.
type finderFlags struct {
	binaryFlags
	listings listingsValue
}

func (f *finderFlags) add(cmd *cobra.Command) {
	f.binaryFlags.add(cmd)
	f.addNoDemangle(cmd)
	f.listings = listingsValue{}
	cmd.Flags().Var(f.listings, "symbols", "take a module's symbols from nm, readelf or a map, as `MODULE=LISTING`; repeatable")
}

// finder returns a Finder that the caller must close.
func (f *finderFlags) finder(cmd *cobra.Command) *modules.Finder {
	return &modules.Finder{Options: f.banalOptions(cmd), BuildIDDir: modules.DefaultBuildIDDir(), Listings: modules.Listings(f.listings)}
}

type listingsValue map[string][]string

func (l listingsValue) Type() string   { return "string" }
func (l listingsValue) String() string { return "" }

func (l listingsValue) Set(text string) error {
	module, listing, _ := strings.Cut(text, "=")
	if module == "" || listing == "" {
		return errors.New("write it as MODULE=LISTING")
	}
	l[module] = append(l[module], listing)
	return nil
}
