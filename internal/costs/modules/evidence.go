package modules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
)

// How far apart a profile and its binary may arrive, and still count as copied together.
const (
	copyGap    = 10 * time.Minute
	restoreGap = 2 * time.Second // at the very path that ran, a rebuild can follow at once
)

var hostname = sync.OnceValue(func() string { name, _ := os.Hostname(); return name })

// A comparison holds a file that is here now against a profile's evidence.
type comparison struct {
	profile.Evidence
	path string
	file filestat.Info
	dir  filestat.Info // the one that the file is in
}

func compare(e profile.Evidence, path string) comparison {
	file, _ := filestat.Of(path) // a missing file has no times
	return comparison{e, path, file, filestat.OfDirectory(filepath.Dir(path))}
}

func (c comparison) ranHere() bool      { return c.Host != "" && c.Host == hostname() }
func (c comparison) ranElsewhere() bool { return c.Host != "" && c.Host != hostname() }

// sameInode does not ask for the same device, since each node numbers a shared file system in its own way.
func (c comparison) sameInode() bool {
	return c.Inode != 0 && c.Inode == c.file.Inode && (c.Generation == c.file.Generation || min(c.Generation, c.file.Generation) == 0)
}

// otherInode is false where the numbers cannot be compared.
func (c comparison) otherInode() bool {
	return c.Inode != 0 && !c.sameInode() && c.Device == c.file.Device && !c.ranElsewhere()
}

// isInstalled reports whether the file belongs to the system. Such files have their
// package's date, and perf's links to them change their inodes.
func (c comparison) isInstalled() bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(c.path, "/usr"), "/"), "/")
	return slices.Contains([]string{"lib", "lib32", "lib64", "libexec", "bin", "sbin"}, top) && c.path[0] == '/'
}

func after(t time.Time, limit int64) bool { return limit != 0 && !t.IsZero() && t.UnixNano() > limit }

// newerThanProfile reports whether the file's date is after the run's. Dates may be
// those of an earlier copy of both, so the time that one copy takes is allowed.
func (c comparison) newerThanProfile() bool {
	if c.Copied != 0 && c.file.KeptItsDate() {
		return after(c.file.Modified.Add(-c.file.CopyTime()), c.Ended)
	}
	return after(c.file.Modified, c.Ended)
}

// copiedWithProfile reports whether the profile is a copy, and the file is one that was made within gap of it.
func (c comparison) copiedWithProfile(gap time.Duration) bool {
	switch {
	case c.Copied == 0, c.sameInode() && c.Generation != 0:
		return false
	case c.ranElsewhere():
		return c.file.Arrived().Sub(time.Unix(0, c.Copied)).Abs() <= gap && (!c.file.KeptItsDate() || !c.newerThanProfile())
	case c.Host == "" && c.Inode != 0 && c.Device == c.file.Device && !c.Dated:
		return false // a list of mappings is written at once, so the original looks like a copy
	}
	// Most linkers take longer than a copy, and writing over a file leaves its birth as it was.
	return c.file.WrittenAtOnce() && (!c.Dated || !c.newerThanProfile()) && c.file.Changed.Sub(time.Unix(0, c.Copied)).Abs() <= gap
}

// movedWithProfile is for a profile with no inodes. It reports whether the file has been
// as it is since before the run, in a directory that may have been renamed since.
func (c comparison) movedWithProfile() bool {
	return c.Inode == 0 && c.Copied == 0 && after(c.dir.Changed, c.Ended) && c.change() == ""
}

// restoredWithProfile is copiedWithProfile for the file at the recorded path. On the
// machine that ran it, that is also where a rebuild goes, and lld writes as fast as cp.
// So there the file must have kept an earlier date, or its directory must be new too.
func (c comparison) restoredWithProfile() bool {
	if !c.ranHere() {
		return c.copiedWithProfile(copyGap)
	}
	return c.copiedWithProfile(restoreGap) && (c.file.KeptItsDate() || c.dir.Born.IsZero() || after(c.dir.Born, c.Mapped))
}

// changeOfCopy is change for a file that the user points to. A copy's times mostly say nothing of its content.
func (c comparison) changeOfCopy(original comparison, sameBuild bool) string {
	switch {
	case !after(c.file.Modified, c.Ended):
		return ""
	case c.Dated && c.Copied == 0 && c.file.KeptItsDate():
		return "has a date after the run"
	case sameBuild && original.change() != "" && after(original.file.Modified, c.Ended) && !c.file.Modified.Before(original.file.Modified):
		return "is a copy of " + original.path + ", which was written after the run"
	}
	return ""
}

// change says what shows that the file at the recorded path is not the one that ran, or returns "".
func (c comparison) change() string {
	settled := max(c.Mapped, c.Copied)
	switch {
	case c.restoredWithProfile():
		return ""
	case after(c.file.Modified, c.Mapped) && (c.Dated || c.ranHere() || after(c.file.Modified, c.Copied)):
		return "was written after the run began"
	case c.otherInode() && (c.Copied == 0 || !c.isInstalled()):
		return "is not the file that was mapped: another has taken its place"
	case c.ranElsewhere() && (c.Copied != 0 || c.isInstalled()):
		return "" // when it came to this machine says nothing of its content
	case after(c.file.Born, settled):
		return "was put there after the run"
	case after(c.file.Changed, settled) && c.file.Links == 1 && !c.isInstalled() && !c.changedWithDirectory():
		return "was moved, written over or given another mode after the run"
	}
	return ""
}

// changedWithDirectory tells the work of chmod -R or chgrp -R, which is how a run is shared.
// A rename would have changed the directory's content, and writing over a file leaves its directory alone.
func (c comparison) changedWithDirectory() bool {
	const recursing = 5 * time.Second
	return c.dir.Changed.After(c.dir.Modified) && c.dir.Modified.Before(c.file.Changed) && c.dir.Changed.Sub(c.file.Changed).Abs() <= recursing
}

// tookOverDuringRun reports whether the file came to the recorded path while the
// program ran. A build ID that was read from there afterwards is then this file's.
func (c comparison) tookOverDuringRun() bool {
	// Mapped is late by the time that perf took to finish, and perf links to the file as it does.
	const finishing, linking = time.Minute, time.Second
	if c.Ended == 0 || c.restoredWithProfile() || after(c.file.Born, c.Ended) {
		return false
	}
	if c.sameInode() {
		return after(c.file.Modified, c.Mapped) && !after(c.file.Modified, c.Ended)
	}
	if !after(c.file.Changed, c.Mapped-int64(finishing)) || after(c.file.Changed, c.Ended+int64(linking)) {
		return false
	}
	// Seen from another node, only the times can tell.
	return c.otherInode() || c.Dated && after(c.file.Changed, c.Mapped) && (after(c.file.Modified, c.Mapped) || c.Inode != 0 && c.ranElsewhere() && c.Copied == 0)
}

// isUntouched reports whether the file is provably the one that was mapped.
func (c comparison) isUntouched() bool {
	return c.sameInode() && c.Mapped != 0 && (c.Generation != 0 && c.file.Generation != 0 || c.Device == c.file.Device && c.ranHere()) && c.change() == ""
}
