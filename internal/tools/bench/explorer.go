package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/tools/testenv/deepnest"
)

// pagePairs write the explorer of deep nests, of a library's loops, and of a profile.
func pagePairs(ctx context.Context, b *bench) ([]pair, error) {
	page := func(name string, args ...string) pair {
		return pair{name: name, ours: append([]string{b.loopscope}, append(args, "--format", "html", "-o", b.output())...)}
	}
	var pairs []pair
	for _, depth := range []int{200, 400} {
		binary := filepath.Join(b.scratch, fmt.Sprint("nest", depth))
		if err := os.WriteFile(binary+".s", deepnest.Assembly(depth), 0o600); err != nil {
			return nil, err
		}
		if out, err := exec.CommandContext(ctx, "gcc", "-g", "-o", binary, binary+".s").CombinedOutput(); err != nil {
			return nil, fmt.Errorf("gcc: %w: %s", err, out)
		}
		pairs = append(pairs, page(fmt.Sprintf("a nest %d deep", depth), "loops", binary))
	}
	return append(pairs,
		page("the loops of librados", "loops", filepath.Join(b.corpus, "real", "librados")),
		page("jvm.data", "report", filepath.Join(b.corpus, "profiles", "jvm.data"))), nil
}
