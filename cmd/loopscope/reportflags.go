package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/profile/merge"
	"github.com/loopscope/loopscope/internal/view/report"
)

// Default thresholds, in percent. Lists, and what programs read, are whole, but
// for the callers of the bottom-up view: all of them can be a thousand times the profile.
const (
	textThreshold      = 0.5
	diagnosisThreshold = 1
	callerThreshold    = 0.01
)

type reportCommand struct {
	finderFlags
	readerFlags
	page        explorerFlags
	diagnosis   diagnosisFlags
	gate        gateFlag
	repeats     bool
	attribution attribute.Options
	view        report.Options
	shard       merge.Shard
	baseWindow  attribute.Window

	inputs, base             []string
	keys, ratios, ownCode    []string
	viewName, format, output string
	threshold, shardSpec     string
}

func (r *reportCommand) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	addChoiceFlag(cmd, &r.viewName, "view", "what to show", string(report.Summary), string(report.Loops),
		string(report.TopDown), string(report.BottomUp), string(report.Flat), string(report.Source), string(report.Diagnosis), string(report.Imbalance), string(report.Timeline))
	flags.IntVar(&r.view.Intervals, "intervals", 0, "cut the timeline into at most `N` intervals (default: 100, if the samples fill them)")
	flags.StringSliceVarP(&r.keys, "sort", "s", nil, "show the flat view, summed by `KEYS` among "+table.KeyNames+" (default comm,pid,dso)")
	addChoiceFlag(cmd, &r.format, "format", "how to write it", "text", "json", "csv", "folded", "pprof", "html")
	addOutputFlag(cmd, &r.output, "stdout")
	flags.StringVar(&r.threshold, "threshold", "", "leave out rows below `PERCENT` (default: 0.5 in the text of the summary, trees and source; 1 in the diagnosis; else 0)")
	flags.BoolVar(&r.view.Full, "full", false, "show whole names and paths, and every inlined call within libraries")
	addOwnCodeFlag(cmd, &r.ownCode)
	flags.Lookup("own-code").Usage = "your own source files, as a `GLOB`; a library's inlined code is then charged to your line; repeatable"
	flags.StringArrayVarP(&r.attribution.Events, "event", "e", nil, "show these `EVENTS`, and sort by the first (default: all)")
	flags.StringArrayVar(&r.ratios, "ratio", nil, "add a column for one event over another, as `A/B`; repeatable")
	flags.StringArrayVar(&r.base, "base", nil, "compare with an earlier `PROFILE`; repeat it for each rank")
	flags.BoolVar(&r.repeats, "repeats", false, "each PROFILE and each --base is a whole run, not a rank: give their mean, and judge changes by their spread")
	r.gate.register(cmd, "slower=PERCENT, devectorized")
	r.diagnosis.register(cmd, "the profile's")
	r.page.register(cmd)
	r.addFilterFlags(flags)
	flags.StringArrayVarP(&r.inputs, "input", "i", nil, "a `PROFILE`, as for perf report")
	r.addReaderFlags(flags)
	flags.StringVar(&r.shardSpec, "shard", "", "read share `I/N` of the profiles (I from 0), or the launcher's for auto, into the directory of -o")
	r.add(cmd)
}

func (r *reportCommand) addFilterFlags(flags *pflag.FlagSet) {
	filter := &r.attribution.Filter
	flags.Var(&r.attribution.Window, "time", "keep the samples from FROM to TO seconds after the start of the run; either may be left out")
	flags.Var(&r.baseWindow, "base-time", "keep these seconds of the base (default: those of --time)")
	flags.Var(&filter.PIDs, "pid", "keep these processes, as in 4711,4720-4727")
	flags.Var(&filter.TIDs, "tid", "keep these threads")
	flags.Var(&filter.Ranks, "rank", "keep these ranks")
	flags.StringSliceVar(&filter.Comms, "comm", nil, "keep the commands with these `NAMES` or patterns")
	flags.StringSliceVar(&filter.Modules, "module", nil, "keep the samples taken in the modules with these `NAMES`, paths or patterns")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		aliases := map[string]string{"dso": "module", "dsos": "module", "comms": "comm", "thread": "tid"} // as perf has them
		if alias, ok := aliases[name]; ok {
			name = alias
		}
		return pflag.NormalizedName(name)
	})
}

// checkFlags turns the flags into options, and refuses those that contradict each other.
func (r *reportCommand) checkFlags(cmd *cobra.Command) (err error) {
	if err := r.checkReaderFlags(); err != nil {
		return err
	}
	if cmd.Flags().Changed("shard") {
		return r.checkShardFlags(cmd.Flags())
	}
	o := &r.attribution
	o.ChargeOwn, o.NoDemangle, o.KeepNests = len(r.ownCode) > 0, r.options.NoDemangle, r.page.source
	if o.Own, err = nest.NewOwn(r.ownCode); err != nil {
		return err
	}
	if (r.format == "pprof" || r.format == "html") && (r.output == "" || r.output == output.Stdout) && progress.IsTerminal(cmd.OutOrStdout()) {
		return fmt.Errorf("--format %s is not for a terminal: name a file with -o", r.format)
	}
	err = errors.Join(r.gate.check(cmd), r.checkRepeats(cmd.Flags()), r.page.check(r.format), r.diagnosis.check(), r.checkView(cmd.Flags()), r.checkThreshold(), r.checkTime(cmd.Flags()))
	if r.format == "text" && r.view.View == report.Summary && len(r.base) == 0 && !cmd.Flags().Changed("repeats") && !cmd.Flags().Changed("fail-if") {
		o.LeastShown = r.view.Threshold
	}
	return err
}

func (r *reportCommand) checkView(flags *pflag.FlagSet) (err error) {
	r.view.View, r.view.AllEvents = report.View(r.viewName), len(r.attribution.Events) > 0
	r.view.Sources = r.page.finder(r.options.ReplacePaths)
	r.attribution.Sources = r.view.Sources
	r.view.Fold = r.format == "text" && !r.view.Full
	if flags.Changed("sort") && !flags.Changed("view") {
		r.view.View = report.Flat
	}
	hasViews := r.format == "text" || r.format == "json" || r.format == "csv"
	switch {
	case flags.Changed("sort") && r.view.View != report.Flat:
		return fmt.Errorf("--sort is for the flat view, not for %s", r.view.View)
	case !hasViews && (r.view.View != report.Summary && r.view.View != report.TopDown || r.threshold != ""):
		return fmt.Errorf("--format %s holds whole stacks, so --view, --sort and --threshold do not apply", r.format)
	case r.view.View == report.Diagnosis && r.format == "csv":
		return errors.New("the diagnosis view is text or JSON")
	case len(r.diagnosis.remarks) > 0 && r.format != "json" && r.format != "html" && r.view.View != report.Diagnosis:
		return errors.New("--remarks shows in --view diagnosis, and with --format json or html")
	case len(r.keys) > 0:
		r.view.Keys, err = table.ParseKeys(r.keys)
	case len(r.base) > 0: // no process is in both runs
		r.view.Keys = []table.Key{table.Comm, table.DSO}
	default:
		r.view.Keys = []table.Key{table.Comm, table.PID, table.DSO}
	}
	return err
}

func (r *reportCommand) checkTime(flags *pflag.FlagSet) error {
	const maxIntervals = 100_000
	isTimeline := r.view.View == report.Timeline
	r.attribution.KeepOrigin, r.attribution.Timeline = isTimeline || r.format == "html", isTimeline
	switch {
	case flags.Changed("base-time") && len(r.base) == 0:
		return errors.New("--base-time needs --base")
	case flags.Changed("intervals") && !isTimeline:
		return errors.New("--intervals is for --view timeline")
	case flags.Changed("intervals") && (r.view.Intervals < 1 || r.view.Intervals > maxIntervals):
		return fmt.Errorf("--intervals %d: give a number from 1 to %d", r.view.Intervals, maxIntervals)
	case isTimeline && (len(r.base) > 0 || r.threshold != ""):
		return errors.New("the timeline shows one whole run, so --base and --threshold do not apply")
	case !flags.Changed("base-time"):
		r.baseWindow = r.attribution.Window
	}
	return nil
}

func (r *reportCommand) checkThreshold() (err error) {
	if r.threshold == "" {
		r.view.CallerThreshold = callerThreshold
		if r.view.View == report.Diagnosis {
			r.view.Threshold = diagnosisThreshold
		} else if r.format == "text" && r.view.View != report.Flat && r.view.View != report.Loops {
			r.view.Threshold = textThreshold
		}
		return nil
	}
	r.view.Threshold, err = strconv.ParseFloat(strings.TrimSuffix(r.threshold, "%"), 64)
	if inRange := 0 <= r.view.Threshold && r.view.Threshold <= 100; err != nil || !inRange {
		return fmt.Errorf("--threshold %s: give a percentage from 0 to 100", r.threshold)
	}
	return nil
}

func (r *reportCommand) checkShardFlags(flags *pflag.FlagSet) (err error) {
	if r.output == "" || r.output == output.Stdout {
		return errors.New("--shard writes a part: name a directory for it with -o")
	}
	for _, name := range strings.Fields("view sort format threshold full own-code event ratio base repeats fail-if time base-time intervals pid tid rank comm module structure symbols no-demangle source source-dir cpu remarks") {
		if flags.Changed(name) {
			return fmt.Errorf("--%s does nothing in a shard: give it when you report the parts", name)
		}
	}
	r.shard, err = merge.ParseShard(r.shardSpec, os.Getenv)
	return err
}

func (r *reportCommand) checkRepeats(flags *pflag.FlagSet) error {
	if r.repeats && (flags.Changed("pid") || flags.Changed("tid") || r.viewName == string(report.Timeline)) {
		return errors.New("--pid, --tid and the timeline are of one run, so they take no --repeats")
	}
	return nil
}
