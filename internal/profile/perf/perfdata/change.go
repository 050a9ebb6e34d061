package perfdata

import "github.com/loopscope/loopscope/internal/base/cursor"

// A Change is a record about tasks or mappings.
type Change struct {
	Kind       uint32
	Misc       uint16
	Time       uint64
	PID, TID   int32
	ParentPID  int32
	ParentTID  int32
	Start, End uint64
	Offset     uint64
	Name       string // of the task, the mapped file or the kernel symbol
	BuildID    string
	Device     uint64 // these three only without a build ID
	Inode      uint64
	Generation uint64 // of the inode's number; 0 if unknown
}

// ParseChange reads all but the time, which is in the record's stamp.
func ParseChange(r Record) (Change, bool) {
	c := r.Fields()
	ch := Change{Kind: r.Kind, Misc: r.Misc}
	switch r.Kind {
	case RecordFork, RecordExit:
		ch.PID, ch.ParentPID, ch.TID, ch.ParentTID = int32(c.U32()), int32(c.U32()), int32(c.U32()), int32(c.U32())
		return ch, c.Err() == nil
	case RecordComm:
		ch.PID, ch.TID = int32(c.U32()), int32(c.U32())
	case RecordKsymbol:
		const unregister = 1
		ch.Start = c.U64()
		ch.End = ch.Start + uint64(c.U32())
		if _, flags := c.U16(), c.U16(); flags&unregister != 0 {
			ch.End = ch.Start
		}
	default:
		ch.parseMapping(&c)
	}
	ch.Name = restAsString(&c)
	return ch, c.Err() == nil
}

func (ch *Change) parseMapping(c *cursor.Cursor) {
	ch.PID, ch.TID, ch.Start = int32(c.U32()), int32(c.U32()), c.U64()
	ch.End = ch.Start + min(c.U64(), ^ch.Start)
	ch.Offset = c.U64()
	if ch.Kind != RecordMmap2 {
		return
	}
	if ch.Misc&MiscMmapBuildID == 0 {
		ch.Device, ch.Inode, ch.Generation = c.U64(), c.U64(), c.U64()
	} else {
		size := uint8(c.U32())
		ch.BuildID = buildID(c.Bytes(MaxBuildID), size)
	}
	c.Skip(8) // protection and flags
}

// StartsProcess reports whether the change is a fork that made an address space.
func (ch *Change) StartsProcess() bool {
	return ch.Kind == RecordFork && ch.PID == ch.TID && ch.PID != ch.ParentPID && ch.Misc&MiscForkExisted == 0
}

// IsExec reports whether the change gave a process a new program.
func (ch *Change) IsExec() bool { return ch.Kind == RecordComm && ch.Misc&MiscCommExec != 0 }
