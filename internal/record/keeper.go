//go:build linux && (amd64 || arm64)

package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/profile/perf"
)

// A keeper copies the files that a recording needs into its directory, beside the sampling.
type keeper struct {
	recording  string
	say        func(string)
	copying    sync.WaitGroup
	oneAtATime sync.Mutex
	perfMaps   map[int32]bool
}

func newKeeper(recording string, say func(string)) *keeper {
	return &keeper{recording: recording, say: say, perfMaps: map[int32]bool{}}
}

// mayChange reports whether a file is the user's or the site's, and not the distribution's.
func mayChange(path string) bool {
	under := func(dir string) bool { return strings.HasPrefix(path, dir+"/") }
	return under("/usr/local") || under("/usr/src") || !slices.ContainsFunc([]string{"/usr", "/lib", "/lib64", "/bin", "/sbin"}, under)
}

// keep copies a binary with its debug files, unless another rank does.
func (k *keeper) keep(f *mappedFile) {
	if !mayChange(f.identity.Name) {
		return
	}
	k.copying.Go(func() {
		k.oneAtATime.Lock()
		defer k.oneAtATime.Unlock()
		guarded(k.say, func() {
			if err := k.copyBinary(f); err != nil && !errors.Is(err, fs.ErrExist) {
				k.say(fmt.Sprintf("cannot keep a copy of %s, so do not rebuild it before you report: %v", f.identity.Name, fileerr.Plain(err)))
			}
		})
	})
}

func (k *keeper) copyBinary(f *mappedFile) error {
	to := perf.KeptBinary(k.recording, &f.identity)
	if f.file == nil {
		return place(to, bytes.NewReader(f.object.Bytes()), nil)
	}
	if err := place(to, f.file, func() error {
		now, err := f.file.Stat()
		if err == nil && !now.ModTime().Equal(f.opened.ModTime()) {
			return objfile.ErrChanged
		}
		return err
	}); err != nil {
		return err
	}
	_ = os.Chtimes(to, time.Time{}, f.opened.ModTime()) // the date of the build, which sources and remarks are held against; the copy serves without it
	finder := new(objfile.Finder)
	defer func() { _ = finder.Close() }()
	for name, path := range debugFiles(finder, f.object) {
		if err := copyFile(filepath.Join(filepath.Dir(to), name), path); err != nil {
			return err
		}
	}
	return nil
}

// debugFiles returns the paths of the files that hold a binary's debug information,
// by the names under which they are found beside it.
func debugFiles(finder *objfile.Finder, binary *objfile.File) map[string]string {
	debug := binary
	if !binary.HasDWARF() {
		debug = cmp.Or(finder.DebugFile(binary), binary)
	}
	finder.Supplementary(debug)
	if debuginfo.HasSkeletons(debug) {
		// Damage is for the report to tell.
		info, _ := debuginfo.Open(debug, debuginfo.Config{Code: binary, Finder: finder, Strings: new(inline.Strings), Jobs: 1})
		info.MissingSplitUnits()
	}
	paths := map[string]string{}
	for _, file := range finder.Opened() {
		name := filepath.Base(file.Path)
		if filepath.Ext(name) == ".dwo" { // several may have one base name, and any tail of its path is tried
			if name, _ = filepath.Rel(filepath.Dir(binary.Path), file.Path); !filepath.IsLocal(name) {
				name = filepath.Join("/", file.Path)
			}
		}
		if mayChange(file.Path) {
			paths[name] = file.Path
		}
	}
	return paths
}

func copyFile(to, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return place(to, file, nil)
}

// place writes a file whole or not at all, if check agrees at the end. It gives fs.ErrExist if another rank does.
func place(path string, content io.Reader, check func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial, err := claimCopy(path)
	if err != nil {
		return err
	}
	if _, err = io.Copy(partial, content); err == nil && check != nil {
		err = check()
	}
	if err = errors.Join(err, partial.Close()); err != nil {
		_ = os.Remove(partial.Name())
		return err
	}
	return os.Rename(partial.Name(), path)
}

// claimCopy creates a file's temporary name, which only one rank can. The others wait while
// that file grows. One that does not was left by a job that was killed, and the next name is tried.
func claimCopy(path string) (*os.File, error) {
	const patience = 2 * time.Second
	attempt, size, pause := 1, int64(-1), time.Millisecond
	for {
		if _, err := os.Stat(path); err == nil {
			return nil, fs.ErrExist
		}
		name := fmt.Sprintf("%s.partial-%d", path, attempt)
		partial, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return partial, err
		}
		switch info, err := os.Lstat(name); {
		case err != nil: // it has just been finished
		case info.Size() == size && pause == patience:
			attempt, size, pause = attempt+1, -1, time.Millisecond
		default:
			size, pause = info.Size(), min(4*pause, patience)
			time.Sleep(pause)
		}
	}
}

// notePerfMap marks a process whose generated code was sampled. Its list of names grows until it ends.
func (k *keeper) notePerfMap(pid int32) { k.perfMaps[pid] = true }

func (k *keeper) finish() {
	k.copying.Wait()
	for pid := range k.perfMaps {
		path := perf.PerfMapPath(pid)
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		to := perf.KeptPerfMap(k.recording, path)
		_ = os.Remove(to) // that of a run that was replaced
		if err := copyFile(to, path); err != nil {
			k.say(fmt.Sprintf("cannot keep a copy of %s: %v", path, fileerr.Plain(err)))
		}
	}
}
