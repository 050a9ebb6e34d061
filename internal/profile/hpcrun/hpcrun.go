// Package hpcrun reads HPCToolkit's measurements into the profile model.
//
// Each file is one context, so ranks and threads stay apart. Modules and
// metrics of different files are matched by name. The result depends on the
// files and their order, never on the number of jobs.
package hpcrun

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// Is reports whether a file that starts with head is an .hpcrun profile.
func Is(head []byte) bool { return hpcrun.IsProfile(head) }

// Files returns the profiles of a measurement directory in a fixed order, or the one that path is.
func Files(path string) ([]string, error) {
	if Directory(path) != path {
		return []string{path}, nil
	}
	return hpcrun.Profiles(path)
}

// Directory returns the measurement directory that path is, or lies in.
func Directory(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path
	}
	return filepath.Dir(path)
}

// Read reads a measurement directory or a single profile. A profile that
// cannot be read is left out with a warning, unless none can be.
func Read(ctx context.Context, path string, o profile.Options) (*profile.Profile, error) {
	files, err := Files(path)
	if err != nil {
		return nil, err
	}
	p, skipped, err := read(ctx, path, files, o)
	if err != nil {
		return nil, err
	}
	if skipped.Count == len(files) {
		return nil, skipped.Err()
	}
	if len(p.Events) == 0 && len(o.Programs) == 0 {
		return nil, fmt.Errorf("%s: the run measured no metric", path)
	}
	return p, nil
}

// ReadFiles reads a share of Files(path). The share may be empty or
// unreadable, and the result then has no events.
func ReadFiles(ctx context.Context, path string, files []string, o profile.Options) (*profile.Profile, error) {
	p, _, err := read(ctx, path, files, o)
	return p, err
}

func read(ctx context.Context, path string, files []string, o profile.Options) (*profile.Profile, *hpcrun.Skipped, error) {
	type outcome struct {
		file  *hpcrun.Profile
		trace traceSummary
		whole wholeTrace
		err   error
	}
	bar := progress.New(o.Progress, "reading profiles", int64(len(files)))
	defer bar.Close()
	merged, skipped := newMerger(path, o), new(hpcrun.Skipped)
	traced := o.Times != nil && !o.NoTraces && (o.AllTimes || slices.ContainsFunc(files, hpcrun.MayBeOtherThread)) &&
		(len(files) == 1 || hpcrun.HasTraces(Directory(path))) // files that are named one by one must not each list the directory
	if o.Verbatim {
		merged.builder.Profile().Verbatim = &profile.Verbatim{Spool: new(spool.Spool)}
	}
	readers := make([]hpcrun.Reader, parallel.Workers(o.Jobs, len(files)))
	err := parallel.Ordered(ctx, o.Jobs, len(files),
		func(worker, i int) (outcome, error) {
			file, err := readers[worker].Read(files[i])
			got := outcome{file: file, err: err}
			switch {
			case err != nil:
			case len(o.Programs) > 0 && !slices.Contains(o.Programs, filepath.Base(file.Text(hpcrun.ProgramPath))):
				got.file = nil
			case traced && o.Verbatim:
				got.whole = readWholeTrace(files[i])
			case traced:
				got.trace = summarizeTrace(files[i])
			}
			return got, nil
		},
		func(i int, got outcome) error {
			bar.Add(1)
			if got.err != nil {
				skipped.Add(got.err)
			} else if got.file == nil {
				return nil
			} else if merged.process = merged.processes.Of(files[i]); o.Verbatim {
				merged.addVerbatim(got.file, got.whole)
			} else {
				merged.add(got.file, got.trace)
			}
			return nil
		})
	for _, warning := range slices.Concat(skipped.Warnings(), merged.traceFaults.Warnings()) {
		merged.builder.Warn("%s", warning)
	}
	if err != nil {
		return nil, nil, err
	}
	p, err := merged.builder.Finish()
	return p, skipped, err
}
