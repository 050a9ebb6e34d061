package record

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/profile/perf"
)

const (
	// DefaultDir is the first default directory. Later ones end in -2, -3 and so on.
	DefaultDir = "loopscope-run"
	filePrefix = "perf.data."
	// jobFile tells a rank whether the recordings that it finds are of its own job.
	jobFile = ".job"
)

var errTaken = errors.New("it holds a recording already: name another directory, or replace it with --force")

// Latest returns the default directory that was recorded in last, and that of rank 0's file, or "".
func Latest() (dir string, file fs.FileInfo) {
	paths, _ := filepath.Glob(filepath.Join(DefaultDir+"*", filePrefix+"0")) // the pattern is valid
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && (file == nil || info.ModTime().After(file.ModTime())) {
			dir, file = filepath.Dir(path), info
		}
	}
	return dir, file
}

// createFile makes a rank's file in dir, or else in the first default directory that no other run has.
func createFile(dir string, rank Rank, force bool) (*os.File, error) {
	if dir != "" || force {
		if dir == "" {
			dir = DefaultDir
		}
		file, err := createIn(dir, rank, force)
		if err != nil {
			return nil, fileerr.Named(dir, err)
		}
		return file, nil
	}
	for n := 1; ; n++ {
		if dir = DefaultDir; n > 1 {
			dir += "-" + strconv.Itoa(n)
		}
		if file, err := createIn(dir, rank, false); err == nil {
			return file, nil
		} else if !errors.Is(err, errTaken) {
			return nil, fileerr.Named(dir, err)
		}
	}
}

func createIn(dir string, rank Rank, force bool) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o777); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	path := filepath.Join(dir, filePrefix+strconv.Itoa(rank.Index))
	if err := claim(dir, rank, force); err != nil {
		return nil, err
	}
	if force {
		_ = os.Remove(path) // if that fails, so does the next step
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, errTaken
	}
	return file, err
}

// claim makes sure that a directory has no recordings but those of the rank's job. Ranks do so
// side by side, and each writes the job's name before its own file.
func claim(dir string, rank Rank, force bool) error {
	marker := filepath.Join(dir, jobFile)
	isOurs := func() bool {
		job, _ := os.ReadFile(marker)
		return !rank.Alone() && string(job) == rank.job
	}
	clears := force && rank.Index == 0
	if isOurs() && !clears { // thousands of ranks must not each list the directory
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		_ = os.Chmod(dir, 0o700) // it may be another user's; the files are private anyway
	}
	if !force && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return rankOf(e) >= 0 }) && !isOurs() {
		return errTaken
	}
	if clears {
		if err := removeOldRun(dir, entries, rank); err != nil {
			return err
		}
	}
	if rank.Alone() {
		_ = os.Remove(marker) // there is seldom one
		return nil
	}
	return output.Write(context.Background(), marker, nil, func(w io.Writer) error {
		_, err := io.WriteString(w, rank.job)
		return err
	})
}

// rankOf returns the rank whose recording a file is, or -1.
func rankOf(entry fs.DirEntry) int {
	number, prefixed := strings.CutPrefix(entry.Name(), filePrefix)
	if rank, err := strconv.Atoi(number); prefixed && err == nil {
		return rank
	}
	return -1
}

// removeOldRun removes what no rank of the new run will replace. Other ranks may be keeping binaries already.
func removeOldRun(dir string, entries []fs.DirEntry, rank Rank) (err error) {
	count := rank.count
	if rank.Alone() {
		count, err = 1, os.RemoveAll(filepath.Join(dir, perf.KeptFolder))
	}
	for _, entry := range entries {
		if count == 0 && rankOf(entry) >= 0 {
			return fmt.Errorf("the launcher does not say how many ranks there are, so --force cannot tell old ones: remove %s", dir)
		} else if rankOf(entry) >= count {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
