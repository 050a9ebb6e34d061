package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/profile/hpcrun"
	"github.com/loopscope/loopscope/internal/profile/merge"
)

// hpcprofOptions are its long options, which it lets users shorten.
const hpcprofOptions = `dry-run dwarf-max-size force foreign format help ignore-structs metric-db name no-source
no-thread-local no-traces only-exe quiet replace-prefix title valgrind-unclean verbose version`

type profCommand struct {
	finderFlags
	readerFlags
	sources    explorerFlags
	statistics statisticsValue
	shard      merge.Shard
	writesPart bool // the shard's numbers were given, and it waits for no other

	output, forcedOutput, title, shardSpec string
	force, noTraces, noSource, quiet       bool
	dryRun, ignoreStructs, foreign         bool
}

func (p *profCommand) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags, p.statistics.Sum, cmd.Version = false, true, version.String()
	allowAbbreviations(flags, hpcprofOptions)
	flags.VarP((*dirValue)(&p.output), "output", "o", "write the database into `DIR` (default: hpctoolkit-NAME-database, or PROFILE-database)")
	flags.BoolVar(&p.force, "force", false, "replace an earlier database there, in place of taking another name")
	flags.VarP((*dirValue)(&p.forcedOutput), "force-output", "O", "the same as --force -o `DIR`")
	flags.StringVarP(&p.title, "title", "n", "", "call the database `NAME` (default: the program's name)")
	flags.VarP(&p.statistics, "statistics", "M", "summarize the threads by `STATS` among sum, normal, extrema, stats (all) and none")
	flags.StringArrayVar(&p.read.Programs, "only-exe", nil, "take only hpcrun's profiles of the executable with this base `NAME`; repeatable")
	flags.BoolVar(&p.noTraces, "no-traces", false, "write no trace.db")
	flags.BoolVar(&p.noSource, "no-source", false, "copy no source files")
	p.sources.addSourceDirFlag(cmd)
	flags.VarP((*prefixesValue)(&p.options.ReplacePaths), "replace-prefix", "R", "find binaries and sources that have moved, as `OLD=NEW`; repeatable")
	flags.BoolVar(&p.ignoreStructs, "ignore-structs", false, "read no structure files from the measurement directory")
	flags.StringVar(&p.shardSpec, "shard", "", "with auto, share the work among the launcher's tasks; with `I/N`, write that share as a part into the directory of -o")
	flags.BoolVarP(&p.dryRun, "dry-run", "Q", false, "do all the work, and keep no database")
	flags.BoolVarP(&p.quiet, "quiet", "q", false, "print nothing but errors")
	p.addReaderFlags(flags)
	p.add(cmd)
	flags.BoolP("version", "V", false, "print the version")
	flags.Lookup("jobs").Value = zeroForDefault{flags.Lookup("jobs").Value}

	flags.StringVar(&p.title, "name", "", "")
	flags.BoolVar(&p.foreign, "foreign", false, "")
	flags.VarP(&choiceValue{new(string), []string{"metadb"}}, "format", "f", "")
	flags.Var(&choiceValue{new(string), []string{"yes", "no"}}, "metric-db", "")
	flags.String("dwarf-max-size", "", "")
	flags.Bool("no-thread-local", false, "")
	flags.Bool("valgrind-unclean", false, "")
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Hidden || flag.Usage == "" || flag.Name == "no-demangle" || flag.Name == "replace-path"
	})
}

func (p *profCommand) checkFlags(cmd *cobra.Command, args []string) error {
	p.output, p.force = cmp.Or(p.forcedOutput, p.output), p.force || p.forcedOutput != ""
	for i, program := range p.read.Programs {
		p.read.Programs[i] = filepath.Base(program)
	}
	switch {
	case len(args) == 0:
		return errors.New("name a measurement directory or a profile")
	case p.output == output.Stdout:
		return errors.New("a database is a directory, and cannot go to stdout")
	case p.foreign: // this machine's files are not those of the run
		p.options.SymFS, p.noSource = hpcrun.Directory(args[0]), true
	}
	if p.quiet {
		p.verbose = 0
	}
	return errors.Join(p.checkReaderFlags(), p.sources.check(""), p.checkShard(cmd.Flags()))
}

func (p *profCommand) checkShard(flags *pflag.FlagSet) (err error) {
	if !flags.Changed("shard") {
		if filepath.Base(os.Args[0]) != "hpcprof-mpi" {
			return nil
		}
		if p.shard, err = merge.ParseShard("auto", launchedEnv); errors.Is(err, merge.ErrNoLauncher) {
			return nil
		}
		return err
	}
	if p.writesPart = !strings.EqualFold(p.shardSpec, "auto"); p.writesPart && p.output == "" {
		return errors.New("--shard I/N writes a part: name a directory for it with -o")
	}
	for _, name := range strings.Fields("title name statistics no-source source-dir structure symbols ignore-structs") {
		if p.writesPart && flags.Changed(name) {
			return fmt.Errorf("--%s does nothing in a shard: give it when you join the parts", name)
		}
	}
	p.shard, err = merge.ParseShard(p.shardSpec, launchedEnv)
	return err
}

// launchedEnv hides the size of a Slurm job from its batch script, which is one task alone.
func launchedEnv(name string) string {
	if name == "SLURM_NTASKS" && os.Getenv("SLURM_JOB_ID") != "" && os.Getenv("SLURM_STEP_ID") == "" {
		return ""
	}
	return os.Getenv(name)
}

// zeroForDefault takes 0 to leave a value as it is, as hpcprof's -j does.
type zeroForDefault struct{ pflag.Value }

func (z zeroForDefault) Set(text string) error {
	if text == "0" {
		return nil
	}
	return z.Value.Set(text)
}

// A statisticsValue is hpcprof's -M. Each word adds to the sum, until "none" takes all away.
type statisticsValue struct{ database.Statistics }

func (s *statisticsValue) Type() string   { return "string" }
func (s *statisticsValue) String() string { return "sum" }

func (s *statisticsValue) Set(list string) error {
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		switch strings.TrimSpace(word) {
		case "none":
			s.Statistics = database.Statistics{}
		case "sum":
			s.Sum = true
		case "normal":
			s.Normal = true
		case "extrema":
			s.Extrema = true
		case "stats":
			s.Statistics = database.Statistics{Sum: true, Normal: true, Extrema: true}
		default:
			return errors.New("choose among sum, normal, extrema, stats and none")
		}
	}
	return nil
}

// A prefixesValue is hpcprof's -R, in which a backslash escapes = and itself.
type prefixesValue []banal.Replacement

func (p *prefixesValue) Type() string   { return "string" }
func (p *prefixesValue) String() string { return "" }

func (p *prefixesValue) Set(text string) error {
	const escapedEquals = "\x00" // which no argument can hold
	old, replacement, _ := strings.Cut(strings.NewReplacer(`\\`, `\`, `\=`, escapedEquals).Replace(text), "=")
	if old == "" || replacement == "" {
		return errors.New("write it as OLD=NEW")
	}
	replacement, err := filepath.Abs(strings.ReplaceAll(replacement, escapedEquals, "="))
	*p = append(*p, banal.Replacement{Old: strings.ReplaceAll(old, escapedEquals, "="), New: replacement})
	return err
}
