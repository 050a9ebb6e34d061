package perf

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/cursor"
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
	size := c.U8()
	c.Skip(3)
	if id := c.Bytes(maxBuildID); ch.misc&miscMmapBuildID != 0 { // otherwise the device and the inode
		ch.buildID = buildID(id, size)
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
	for i := range s.changes {
		switch c := &s.changes[i]; {
		case c.kind == recordFork:
			s.tasks.fork(c)
		case c.kind == recordComm:
			s.tasks.rename(c)
		case c.kind == recordKsymbol:
			s.kernel.addSymbol(c)
		case mode(c.misc&miscMode) == modeKernel:
			s.kernel.addMapping(c, s.buildIDs)
		default:
			s.tasks.current(c.pid).Map(c.time, c.start, c.end, s.userMapping(c))
		}
	}
	s.changes = nil
}
