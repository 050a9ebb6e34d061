package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/v8"
)

// readerFlags are the flags of the commands that read profiles.
type readerFlags struct {
	read       profile.Options
	structures []string
	separateIC bool
}

func (r *readerFlags) addReaderFlags(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&r.structures, "structure", "S", nil, "take a module's structure from an .hpcstruct `FILE`; repeatable")
	flags.StringVar(&r.read.BuildIDDir, "buildid-dir", "", "perf's build-ID cache is `DIR` (default: ~/.debug)")
	flags.StringVar(&r.read.Kallsyms, "kallsyms", "", "perf: the recorded kernel's symbols are in `FILE`")
	flags.StringVar(&r.read.Vmlinux, "vmlinux", "", "perf: the recorded kernel's image is `FILE`")
	flags.StringVar(&r.read.Binary, "binary", "", "list of addresses: they are link-time ones of `FILE`")
	flags.StringVar(&r.read.Maps, "maps", "", "list of addresses: they are run-time ones, and `FILE` is a copy of /proc/PID/maps")
	flags.StringVar(&r.read.State, "state", "", "V8: keep the ticks of one `STATE`: js, gc, compiler, other, external and so on")
	flags.BoolVar(&r.separateIC, "separate-ic", true, "V8: list inline caches apart; with =false they are charged to their callers")
	flags.BoolVar(&r.read.IgnoreUnknown, "ignore-unknown", false, "V8: drop the ticks in unknown code")
}

func (r *readerFlags) checkReaderFlags() error {
	r.read.FoldIC, r.read.State = !r.separateIC, strings.ToLower(r.read.State)
	if r.read.State != "" && !slices.Contains(v8.States(), r.read.State) {
		return fmt.Errorf("--state %s: choose one of %s", r.read.State, strings.Join(v8.States(), ", "))
	}
	if r.read.BuildIDDir == "" {
		r.read.BuildIDDir = modules.DefaultBuildIDDir()
	}
	return nil
}
