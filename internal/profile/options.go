package profile

import "io"

// Options are what readers need beside the file. Each reads its own and ignores the rest.
type Options struct {
	Jobs     int
	Progress io.Writer // shows a bar if it is a terminal

	Kallsyms string // perf: the recorded kernel's symbol list
	Vmlinux  string // perf: the recorded kernel's image
	Symfs    string // perf: a root under which perf-PID.map is tried first

	Binary string // plain: the binary that the link-time addresses are of
	Maps   string // plain: a copy of /proc/PID/maps, for run-time addresses

	State         string // V8: keep the ticks of this state only
	SeparateIC    bool   // V8: inline caches are frames of their own
	IgnoreUnknown bool   // V8: drop ticks in unknown code
}
