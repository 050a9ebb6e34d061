package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
)

// measurements returns a directory of the corpus, which fill makes the first time that it is asked for.
func (b *bench) measurements(name string, fill func(dir string) error) (string, error) {
	dir, err := filepath.Abs(filepath.Join(b.corpus, "measurements", name))
	if _, missing := os.Stat(dir); err != nil || missing == nil {
		return dir, err
	}
	unfinished := dir + ".new"
	if err := errors.Join(os.RemoveAll(unfinished), os.MkdirAll(unfinished, 0o777), fill(unfinished)); err != nil {
		return "", err
	}
	return dir, os.Rename(unfinished, dir)
}

func runQuietly(ctx context.Context, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "OMP_NUM_THREADS=2")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%.500s", argv[0], err, out)
	}
	return nil
}

func (b *bench) measured(ctx context.Context, name string, command ...string) (string, error) {
	return b.measurements(name, func(dir string) error {
		return runQuietly(ctx, append([]string{"hpcrun", "-t", "-e", "CPUTIME", "-o", dir}, command...)...)
	})
}

func (b *bench) measuredJVM(ctx context.Context) (string, error) {
	dir := filepath.Join(b.corpus, "profiles")
	return b.measured(ctx, "jvm", filepath.Join(dir, "jre/bin/java"), "-Xcomp", "-XX:+UseG1GC", "-XX:+PreserveFramePointer", "-cp", dir, "Churn")
}

func (b *bench) measuredHeat(ctx context.Context) (string, error) {
	program, err := b.measurements("program", func(dir string) error { return runQuietly(ctx, "cp", "-p", "testdata/heat/heat", dir) })
	if err != nil {
		return "", err
	}
	return b.measured(ctx, "heat", filepath.Join(program, "heat"))
}

// copiesOfHeat has that many profiles, and our structure files, which hpcprof needs.
func (b *bench) copiesOfHeat(ctx context.Context, count int) (string, error) {
	heat, err := b.measuredHeat(ctx)
	if err != nil {
		return "", err
	}
	return b.measurements("heat-"+strconv.Itoa(count), func(dir string) error {
		if err := hpcruntest.Replicate(dir, heat, count, nil); err != nil {
			return err
		}
		return runQuietly(ctx, b.loopscope, "struct", dir)
	})
}

func (b *bench) profCommand(measurements string) []string {
	return []string{b.loopscope, "prof", "-j2", "-o", b.output(), measurements}
}

// profPairs gives the peer a copy of the measurements, since hpcstruct writes into them.
func profPairs(measure func(*bench, context.Context) (string, error)) pairMaker {
	const bothSteps = `mkdir "$1" && cp -r "$0" "$1/m" && hpcstruct -j2 --nocache "$1/m" >&2 && hpcprof -j2 -o "$1/db" "$1/m"`
	return func(ctx context.Context, b *bench) ([]pair, error) {
		dir, err := measure(b, ctx)
		return []pair{{name: filepath.Base(dir), ours: b.profCommand(dir), peer: []string{"sh", "-c", bothSteps, dir, b.output()}}}, err
	}
}

func manyProfilesPairs(ctx context.Context, b *bench) ([]pair, error) {
	dir, err := b.copiesOfHeat(ctx, 10_000)
	return []pair{{name: filepath.Base(dir), ours: b.profCommand(dir), peer: []string{"hpcprof", "-j2", "-o", b.output(), dir}}}, err
}

func moreProfilesPairs(ctx context.Context, b *bench) ([]pair, error) {
	few, err := b.copiesOfHeat(ctx, 10_000)
	if err != nil {
		return nil, err
	}
	many, err := b.copiesOfHeat(ctx, 100_000)
	return []pair{{name: filepath.Base(many), ours: b.profCommand(many), peer: b.profCommand(few)}}, err
}
