package profile

import (
	"io"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// Binaries finds the binary that a module was, and refuses another build.
// It is called concurrently, and it owns the files.
type Binaries interface {
	Object(Module) (*objfile.File, error)
	// ListingsFor returns the files that the user gave for a module's symbols.
	ListingsFor(Module) []string
}

// Options are what readers need beside the file. Each reads its own and ignores the rest.
type Options struct {
	Jobs     int
	Binaries Binaries  // without it no stack dump is unwound
	Progress io.Writer // shows a bar if it is a terminal

	Stages    []Stage // see each sample before it is summed
	Registers bool    // samples carry them, and some are kept in Profile.Snapshots
	// Times, if set, takes the samples' times; see Profile.Traces. Unless AllTimes is set, they
	// serve only to place OpenMP's workers, and a reader may leave out those of a run without threads.
	Times    *spool.Spool
	AllTimes bool

	Verbatim bool     // hpcrun: fill Profile.Verbatim
	NoTraces bool     // hpcrun: leave its trace files unread
	Programs []string // hpcrun: if there are any, read only the profiles of executables with these base names

	Written filestat.Info // of the profile's own file, for a reader that is given only its content

	Kallsyms   string // perf: the recorded kernel's symbol list
	Vmlinux    string // perf: the recorded kernel's image
	BuildIDDir string // perf: its build-ID cache, which holds symbol lists of kernels too
	Symfs      string // perf: a root under which perf-PID.map is tried first

	Binary string // plain: the binary that the link-time addresses are of
	Maps   string // plain: a copy of /proc/PID/maps, for run-time addresses

	State         string // V8: keep the ticks of this state only
	FoldIC        bool   // V8: charge inline caches to their callers, where by default they are frames
	IgnoreUnknown bool   // V8: drop ticks in unknown code
}
