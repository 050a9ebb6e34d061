package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// A recorder is the words that go before an application's, and the file that they make, if any.
type recorder struct {
	name string
	argv []string
	file string
}

func (b *bench) recorders() []recorder {
	dir, data := filepath.Join(b.scratch, "run"), filepath.Join(b.scratch, "perf.data")
	ours := func(name string, flags ...string) recorder {
		return recorder{name, slices.Concat([]string{b.loopscope, "record", "-o", dir}, flags), filepath.Join(dir, "perf.data.0")}
	}
	perf := func(name string, flags ...string) recorder {
		return recorder{name, slices.Concat([]string{"perf", "record", "-q", "-e", "cpu-clock", "-F", "1000", "-o", data}, flags), data}
	}
	return []recorder{
		{name: "none"},
		ours("record -q", "-q"),
		ours("record, with its summary"),
		ours("record -q -F 1000", "-q", "-F", "1000"),
		perf("perf record -F 1000 --call-graph dwarf", "--call-graph", "dwarf"),
		perf("perf record -F 1000, with no stacks"),
		ours("record -q --engine ptrace", "-q", "--engine", "ptrace"),
	}
}

// recordOverheads prints a table of its own, since it compares more than a pair. It runs each
// program in the corpus's applications/, which are the user's to supply: they take no arguments.
func recordOverheads(ctx context.Context, b *bench) ([]pair, error) {
	applications, _ := filepath.Glob(filepath.Join(b.corpus, "applications", "*")) // the pattern is valid
	fmt.Print("### What recording costs\n\n| Application | Recorder | CPU | More CPU | More wall | Recording |\n| --- | --- | --- | --- | --- | --- |\n")
	defer fmt.Println()
	for _, application := range applications {
		name, recorders := filepath.Base(application), b.recorders()
		if match, _ := filepath.Match(b.only, name); b.only != "" && !match {
			continue
		}
		runs, sizes := make([][]sample, len(recorders)), make([]int64, len(recorders))
		for range b.runs {
			for i, r := range recorders {
				s, err := b.measure(ctx, append(r.argv, application), "")
				if err != nil {
					return nil, err
				}
				if info, err := os.Stat(r.file); err == nil {
					sizes[i] = info.Size()
				}
				runs[i] = append(runs[i], s)
				_, _ = os.Remove(r.file), os.RemoveAll(filepath.Join(b.scratch, "run")) // the next run fails if these did
			}
		}
		bare := median(runs[0])
		for i, r := range recorders {
			s := median(runs[i])
			fmt.Printf("| %s | %s | %.2f s | %.1f%% | %.1f%% | %d kB |\n", name, r.name, s.cpu.Seconds(),
				100*(s.cpu.Seconds()/bare.cpu.Seconds()-1), 100*(s.wall.Seconds()/bare.wall.Seconds()-1), sizes[i]/1000)
		}
	}
	return nil, nil
}
