// Command bench runs loopscope and its peers side by side, and prints wall time and peak memory as ratios.
//
//	go run ./internal/tools/bench -corpus DIR [SUITE...]
//
// The two sides run in turn, so that a noisy machine slows both, and each figure is a median.
// internal/tools/check/corpus makes DIR. The output is Markdown.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"
)

// A bench holds the settings of one invocation.
type bench struct {
	corpus    string
	loopscope string // the binary under test
	baseline  string // a build of baselineCommit
	hpcstruct string // the real one, or ""
	scratch   string
	runs      int
	limit     time.Duration // a peer is stopped after this, and its time is then a lower bound
	only      string
}

func main() {
	var b bench
	flag.StringVar(&b.corpus, "corpus", os.Getenv("LOOPSCOPE_CORPUS"), "the `folder` that internal/tools/check/corpus filled (default $LOOPSCOPE_CORPUS)")
	flag.StringVar(&b.loopscope, "loopscope", "", "the `binary` to measure (default: build this checkout)")
	flag.StringVar(&b.baseline, "baseline", "", "a `binary` of loopscope 0.1.0 (default: build it from this repository's history)")
	flag.StringVar(&b.hpcstruct, "hpcstruct", "", "HPCToolkit's hpcstruct, for the suite that needs this `program`")
	flag.IntVar(&b.runs, "runs", 5, "timed runs of each side, after one that warms the page cache")
	flag.DurationVar(&b.limit, "limit", 100*time.Second, "stop a peer after this long")
	flag.StringVar(&b.only, "only", "", "run only the rows whose name matches this `glob`")
	flag.Usage = usage
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: go run ./internal/tools/bench -corpus DIR [SUITE...]\n\nSuites (default: all):\n")
	for _, s := range suites() {
		fmt.Fprintf(os.Stderr, "  %-17s %s\n", s.name, s.title)
	}
	fmt.Fprintf(os.Stderr, "  %-17s every suite that has a target\n", allTargets)
	fmt.Fprint(os.Stderr, "\nOptions:\n")
	flag.PrintDefaults()
}

func (b *bench) run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if b.corpus == "" || b.runs < 1 {
		return errors.New("give -corpus DIR, a folder filled by internal/tools/check/corpus, and at least one run")
	}
	if b.scratch, err = os.MkdirTemp("", "loopscope-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.loopscope == "" {
		if b.loopscope, err = b.build(ctx, "./cmd/loopscope"); err != nil {
			return err
		}
	}
	var failures []error
	var outcomes []outcome
	for _, s := range chosen {
		means, err := b.runSuite(ctx, s)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			means = ratios{}
		}
		if s.target != (target{}) {
			outcomes = append(outcomes, outcome{s, means})
		}
	}
	printTargets(os.Stdout, outcomes)
	return errors.Join(failures...)
}

// allTargets stands for the suites that have a target.
const allTargets = "targets"

func choose(names []string) ([]suite, error) {
	all := suites()
	if len(names) == 0 {
		return all, nil
	}
	var chosen []suite
	for _, name := range names {
		if name == allTargets {
			chosen = append(chosen, slices.DeleteFunc(suites(), func(s suite) bool { return s.target == target{} })...)
			continue
		}
		i := slices.IndexFunc(all, func(s suite) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no suite is called %q; -help lists them", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// runSuite prints a suite's table, and returns its geometric means.
func (b *bench) runSuite(ctx context.Context, s suite) (ratios, error) {
	pairs, err := s.pairs(ctx, b)
	if err != nil || len(pairs) == 0 {
		return ratios{}, err
	}
	t := newTable(os.Stdout, s.title)
	defer t.finish()
	for _, p := range pairs {
		if match, _ := filepath.Match(b.only, p.name); b.only != "" && !match {
			continue
		}
		ours, peer, err := b.compare(ctx, p)
		if err != nil {
			return ratios{}, err
		}
		t.add(p.name, ours, peer)
	}
	return t.means(), nil
}
