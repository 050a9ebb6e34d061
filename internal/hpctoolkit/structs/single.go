package structs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Single is one binary, named by the user and not by a load map.
type Single struct {
	Binary string
	Dir    string // a measurement directory that Binary is relative to, or ""
	Output string // a path, or "-" for Stdout
	Stdout io.Writer
}

// Path returns where the binary is.
func (s Single) Path() string {
	if s.Dir == "" {
		return s.Binary
	}
	return hpcrun.Locate(s.Dir, s.Binary)
}

// Write writes the binary's structure file. Inside a measurement directory's
// structs it keeps a better file as Fill does, and returns that as an error.
func (s Single) Write(ctx context.Context, o Options) (Outcome, error) {
	t := &task{Outcome: Outcome{Module: s.Binary}, identity: profile.Module{Path: s.Path(), File: s.Path()}, output: s.Output, stdout: s.Stdout}
	if s.Dir == "" {
		t.Module = objfile.RealPath(s.Binary)
	}
	var bar *progress.Bar
	t.onStart = func(size int64) func(int64) {
		bar = progress.New(o.Progress, filepath.Base(s.Binary), size)
		return bar.Add
	}
	guarded := isInStructs(s.Output)
	if info, err := os.Stat(s.Output); guarded && err == nil && info.Mode().IsRegular() {
		t.old = []*existing{readExisting(s.Output)}
	}
	if !guarded || t.prepare(o) {
		t.analyse(ctx, o)
		bar.Close()
		o.endPhase("analyse and write")
	}
	if t.Status > Current {
		return t.Outcome, errors.New(t.Detail)
	}
	return t.Outcome, nil
}

func isInStructs(file string) bool {
	dir := objfile.RealPath(filepath.Dir(file))
	if file == "-" || filepath.Base(dir) != hpcrun.StructsDir {
		return false
	}
	_, err := hpcrun.Profiles(filepath.Dir(dir))
	return err == nil
}
