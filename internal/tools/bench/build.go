package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// baselineCommit is release 0.1.0.
const baselineCommit = "c006029"

// build compiles a command of this checkout, and returns its path.
func (b *bench) build(ctx context.Context, pkg string) (string, error) {
	path := filepath.Join(b.scratch, filepath.Base(pkg))
	return path, compile(ctx, ".", pkg, path)
}

// needBaseline builds b.baseline, unless it was given or has been built.
func (b *bench) needBaseline(ctx context.Context) error {
	if b.baseline != "" {
		return nil
	}
	source, path := filepath.Join(b.scratch, baselineCommit), filepath.Join(b.scratch, "baseline")
	if err := runTool(ctx, ".", "git", "clone", "--quiet", "--no-checkout", ".", source); err != nil {
		return err
	}
	if err := runTool(ctx, source, "git", "checkout", "--quiet", baselineCommit); err != nil {
		return err
	}
	if err := compile(ctx, source, "./cmd/loopscope", path); err != nil {
		return err
	}
	b.baseline = path
	return nil
}

// compile builds as a release does, whatever GOFLAGS says.
func compile(ctx context.Context, dir, pkg, path string) error {
	return runTool(ctx, dir, "go", "build", "-pgo=auto", "-o", path, pkg)
}

func runTool(ctx context.Context, dir string, argv ...string) error {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%q (run from the repository's root): %w\n%s", argv, err, out)
	}
	return nil
}
