package perf

import (
	"cmp"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
	"slices"
)

// A replayed is a change with what only the whole recording shows of it.
type replayed struct {
	perfdata.Change
	position   uint64
	superseded bool // another file took this one's path during the recording
}

// replay applies the changes in the order in which they happened. Each processor has its own buffer, so that is not the file's.
func (s *session) replay() {
	if !s.timed {
		for i := range s.changes {
			s.changes[i].Time = s.changes[i].position
		}
	}
	if s.unordered {
		s.rounds.moveForksUp(s.changes)
	}
	slices.SortFunc(s.changes, func(a, b replayed) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.position, b.position))
	})
	markSuperseded(s.changes)
	for i := range s.changes {
		switch c := &s.changes[i]; {
		case c.Kind == perfdata.RecordFork:
			s.tasks.fork(c)
		case c.Kind == perfdata.RecordComm:
			s.tasks.rename(c)
		case c.Kind == perfdata.RecordKsymbol:
			s.kernel.addSymbol(c)
		case perfdata.Mode(c.Misc&perfdata.MiscMode) == perfdata.ModeKernel:
			s.kernel.addMapping(c, s.BuildIDs[c.Name])
		default:
			s.tasks.Latest(c.PID).Map(c.Time, c.Start, c.End, s.userMapping(c))
		}
	}
	s.changes = nil
}

// markSuperseded finds the mappings of files that were rebuilt while perf ran.
// It reads build IDs when it ends, so they are those of each path's last file.
func markSuperseded(changes []replayed) {
	type location struct {
		path   string
		device uint64
	}
	last := map[location]*replayed{}
	for i := range slices.Backward(changes) {
		c := &changes[i]
		if c.Inode == 0 {
			continue
		}
		if final := last[location{c.Name, c.Device}]; final == nil {
			last[location{c.Name, c.Device}] = c
		} else {
			c.superseded = c.Inode != final.Inode || c.Generation != final.Generation && min(c.Generation, final.Generation) != 0
		}
	}
}
