package perf

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A change is a record about tasks or mappings.
type change struct {
	kind           uint32
	misc           uint16
	time, position uint64
	pid, tid       int32
	parentPID      int32
	parentTID      int32
	start, end     uint64
	offset         uint64
	name           string // of the task, the mapped file or the kernel symbol
	buildID        string
	device         uint64 // these three only without a build ID
	inode          uint64
	generation     uint64 // of the inode's number; 0 if unknown
	superseded     bool   // another file took this one's path during the recording
}

func parseChange(r record) (change, bool) {
	c := r.fields()
	ch := change{kind: r.kind, misc: r.misc}
	switch r.kind {
	case recordFork:
		ch.pid, ch.parentPID, ch.tid, ch.parentTID = int32(c.U32()), int32(c.U32()), int32(c.U32()), int32(c.U32())
		return ch, c.Err() == nil
	case recordComm:
		ch.pid, ch.tid = int32(c.U32()), int32(c.U32())
	case recordKsymbol:
		const unregister = 1
		ch.start = c.U64()
		ch.end = ch.start + uint64(c.U32())
		if _, flags := c.U16(), c.U16(); flags&unregister != 0 {
			ch.end = ch.start
		}
	default:
		ch.parseMapping(&c)
	}
	ch.name = restAsString(&c)
	return ch, c.Err() == nil
}

func (ch *change) parseMapping(c *cursor.Cursor) {
	ch.pid, ch.tid, ch.start = int32(c.U32()), int32(c.U32()), c.U64()
	ch.end = ch.start + min(c.U64(), ^ch.start)
	ch.offset = c.U64()
	if ch.kind != recordMmap2 {
		return
	}
	if ch.misc&miscMmapBuildID == 0 {
		ch.device, ch.inode, ch.generation = c.U64(), c.U64(), c.U64()
	} else {
		size := uint8(c.U32())
		ch.buildID = buildID(c.Bytes(maxBuildID), size)
	}
	c.Skip(8) // protection and flags
}

// replay applies the changes in the order in which they happened. Each processor has its own buffer, so that is not the file's.
func (s *session) replay() {
	if !s.timed {
		for i := range s.changes {
			s.changes[i].time = s.changes[i].position
		}
	}
	slices.SortFunc(s.changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.position, b.position))
	})
	markSuperseded(s.changes)
	for i := range s.changes {
		switch c := &s.changes[i]; {
		case c.kind == recordFork:
			s.tasks.fork(c)
		case c.kind == recordComm:
			s.tasks.rename(c)
		case c.kind == recordKsymbol:
			s.kernel.addSymbol(c)
		case mode(c.misc&miscMode) == modeKernel:
			s.kernel.addMapping(c, s.buildIDs[c.name])
		default:
			s.tasks.current(c.pid).Map(c.time, c.start, c.end, s.userMapping(c))
		}
	}
	s.changes = nil
}

// markSuperseded finds the mappings of files that were rebuilt while perf ran.
// It reads build IDs when it ends, so they are those of each path's last file.
func markSuperseded(changes []change) {
	type location struct {
		path   string
		device uint64
	}
	last := map[location]*change{}
	for i := range slices.Backward(changes) {
		c := &changes[i]
		if c.inode == 0 {
			continue
		}
		if final := last[location{c.name, c.device}]; final == nil {
			last[location{c.name, c.device}] = c
		} else {
			c.superseded = c.inode != final.inode || c.generation != final.generation && min(c.generation, final.generation) != 0
		}
	}
}
