package profile

import (
	"time"

	"github.com/loopscope/loopscope/internal/base/filestat"
)

// Evidence is what a profile tells of a module's file, to decide whether a file
// found later is that one. Times are nanoseconds since 1970. What is unknown is zero.
type Evidence struct {
	// LateID says that the build ID was read from the path when the run ended, and so may be a successor's.
	LateID bool

	Host                      string // the name of the machine that ran it
	Device, Inode, Generation uint64

	Mapped int64 // the file was mapped no later than this
	Ended  int64 // the profile was finished no later than this
	// Copied is when the profile came here, if it is a copy. Its binaries may have come with it.
	Copied int64
	// Dated says that the profile's file has the date of the run, and not that of a copy.
	Dated bool
}

// EvidenceOf returns what the times of a profile's own file tell. The original
// took at least the time that it ran to write; give 0 if that is unknown.
func EvidenceOf(file filestat.Info, ran time.Duration) Evidence {
	if file.Modified.IsZero() {
		return Evidence{}
	}
	e := Evidence{Ended: file.WrittenBy().UnixNano(), Dated: true}
	e.Mapped = e.Ended
	if ran > 0 {
		file.Size = 0 // the length of the run says more than a guess at the speed of a copy
	}
	switch {
	case file.KeptItsDate():
		e.Copied = file.Arrived().UnixNano()
	case file.WrittenAtOnce(), !file.Born.IsZero() && file.Modified.Sub(file.Born) < ran*9/10:
		e.Copied, e.Dated = e.Ended, false
	}
	return e
}

// EvidenceAt is EvidenceOf for the profile at path.
func EvidenceAt(path string) Evidence {
	file, _ := filestat.Of(path)
	return EvidenceOf(file, 0)
}

// Precedes reports whether e is of an earlier mapping, whose evidence then speaks for both.
func (e Evidence) Precedes(other Evidence) bool {
	return e.Mapped != 0 && (other.Mapped == 0 || e.Mapped < other.Mapped)
}

// Of returns the evidence of a list of mappings, completed for one file in it.
func (e Evidence) Of(device, inode uint64) Evidence {
	e.Device, e.Inode = device, inode
	return e
}
