package modules

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
)

// How far apart a profile and its binary may arrive, and still count as copied together.
const (
	copyGapHere      = 2 * time.Second // on the machine that ran it, a rebuild can follow at once
	copyGapElsewhere = 10 * time.Minute
)

var hostname = sync.OnceValue(func() string { name, _ := os.Hostname(); return name })

// A comparison holds a file that is here now against a profile's evidence.
type comparison struct {
	profile.Evidence
	path string
	file filestat.Info
}

func compare(e profile.Evidence, path string) comparison {
	file, _ := filestat.Of(path) // it has just been opened
	return comparison{e, path, file}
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

// copiedWithProfile reports whether the profile is a copy, and the file is one that was made at about that time.
func (c comparison) copiedWithProfile() bool {
	gap := copyGapElsewhere
	switch {
	case c.Copied == 0, c.sameInode() && c.Generation != 0:
		return false
	case c.ranElsewhere():
		return c.file.Arrived().Sub(time.Unix(0, c.Copied)).Abs() <= gap && !(c.file.KeptItsDate() && after(c.file.Modified, c.Ended))
	case c.Host == "" && c.Inode != 0 && c.Device == c.file.Device && !c.Dated:
		return false // a list of mappings is written at once, so the original looks like a copy
	case c.ranHere():
		gap = copyGapHere
	}
	// A linker takes longer than a copy, and writing over a file leaves its birth as it was.
	return c.file.WrittenAtOnce() && !(c.Dated && after(c.file.Modified, c.Ended)) && c.file.Changed.Sub(time.Unix(0, c.Copied)).Abs() <= gap
}

// change says what shows that the file at the recorded path is not the one that ran, or returns "".
func (c comparison) change() string {
	settled := max(c.Mapped, c.Copied)
	switch {
	case c.copiedWithProfile():
		return ""
	case after(c.file.Modified, c.Mapped) && (c.Dated || c.ranHere() || after(c.file.Modified, c.Copied)):
		return "was written after the run began"
	case c.otherInode() && (c.Copied == 0 || !c.isInstalled()):
		return "is not the file that was mapped: another has taken its place"
	case c.ranElsewhere() && (c.Copied != 0 || c.isInstalled()):
		return "" // when it came to this machine says nothing of its content
	case after(c.file.Born, settled):
		return "was put there after the run"
	case after(c.file.Changed, settled) && c.file.Links == 1 && !c.isInstalled():
		return "was moved or written over after the run"
	}
	return ""
}

// tookOverDuringRun reports whether the file came to the recorded path while the
// program ran. A build ID that was read from there afterwards is then this file's.
func (c comparison) tookOverDuringRun() bool {
	// Mapped is late by the time that perf took to finish, and perf links to the file as it does.
	const finishing, linking = time.Minute, time.Second
	if c.Ended == 0 || c.copiedWithProfile() || after(c.file.Born, c.Ended) {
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
