package perfdata

import (
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/loopscope/loopscope/internal/profile"
)

var order = binary.LittleEndian

// UnwoundFields are those of the samples that a Buffer writes. All other records end with their thread, time, CPU and event.
const UnwoundFields = HasIdentifier | HasIP | HasTID | HasTime | HasCPU | HasPeriod | HasCallchain | HasRaw | HasUserRegs

const attrSize = 128 // of the perf_event_attr that a Buffer writes

// A Buffer collects records in the layout of pipe mode.
type Buffer []byte

// U32 appends numbers of 4 bytes.
func (b *Buffer) U32(values ...uint32) {
	for _, v := range values {
		*b = order.AppendUint32(*b, v)
	}
}

// U64 appends numbers of 8 bytes.
func (b *Buffer) U64(values ...uint64) {
	for _, v := range values {
		*b = order.AppendUint64(*b, v)
	}
}

func paddedSize(s string) int { return len(s)&^7 + 8 }

func (b *Buffer) padded(s string) {
	*b = append(append(*b, s...), make([]byte, paddedSize(s)-len(s))...)
}

// Record appends a record whose body is what fill appends.
func (b *Buffer) Record(kind uint32, misc uint16, fill func()) {
	start := len(*b)
	b.U32(kind, uint32(misc))
	fill()
	order.PutUint16((*b)[start+6:], uint16(len(*b)-start))
}

func (b *Buffer) feature(number uint64, fill func()) {
	b.Record(RecordFeature, 0, func() {
		start := len(*b)
		b.U64(number)
		fill()
		*b = append(*b, make([]byte, (start-len(*b))&7)...)
	})
}

func (b *Buffer) sized(s string) {
	b.U32(uint32(paddedSize(s)))
	b.padded(s)
}

// Text appends a feature that is one string.
func (b *Buffer) Text(feature uint64, value string) { b.feature(feature, func() { b.sized(value) }) }

// Command appends the recorder's command line, or as much of it as a record holds.
func (b *Buffer) Command(words []string) {
	room := 60000
	for i, word := range words {
		if room -= 4 + paddedSize(word); room < 0 {
			words = append(words[:i:i], "...")
			break
		}
	}
	b.feature(FeatureCommand, func() {
		b.U32(uint32(len(words)))
		for _, word := range words {
			b.sized(word)
		}
	})
}

// Clock appends which clock the times are of, and what it read at some date.
func (b *Buffer) Clock(id uint32, date time.Time, now uint64) {
	const version = 1
	b.feature(FeatureClock, func() { b.U32(version, id); b.U64(uint64(date.UnixNano()), now) })
}

// Finished appends the times of the first and the last sample, which only a finished recording has.
func (b *Buffer) Finished(first, last uint64) {
	b.feature(FeatureSampleTime, func() { b.U64(first, last) })
}

// Event describes an event whose times are of a clock. Its ID is its Index plus one.
func (b *Buffer) Event(a *Attr, clock uint32) {
	const updateName = 2
	b.Record(RecordAttr, 0, func() {
		end := len(*b) + attrSize
		b.U32(a.Kind, attrSize)
		b.U64(a.Config, a.Period, a.SampleType, a.ReadFormat, a.Flags, 0, 0, 0, a.BranchType, a.UserRegs)
		b.U32(0, clock)
		*b = append(*b, make([]byte, end-len(*b))...)
		b.U64(uint64(a.Index + 1))
	})
	b.Record(RecordEventUpdate, 0, func() { b.U64(updateName, uint64(a.Index+1)); b.padded(a.Name) })
}

// Stamped appends a record of the kernel's other than a sample.
func (b *Buffer) Stamped(kind uint32, misc uint16, pid, tid int32, time uint64, fill func()) {
	b.Record(kind, misc, func() {
		fill()
		b.U32(uint32(pid), uint32(tid))
		b.U64(time, 0, 1)
	})
}

// Change appends a fork, an exit, a new name or a mapping of code.
func (b *Buffer) Change(c *Change) {
	const readAndExecute, private = 5, 2
	misc := c.Misc &^ MiscMmapBuildID
	if c.BuildID != "" {
		misc |= MiscMmapBuildID
	}
	b.Stamped(c.Kind, misc, c.PID, c.TID, c.Time, func() {
		if c.Kind == RecordFork || c.Kind == RecordExit {
			b.U32(uint32(c.PID), uint32(c.ParentPID), uint32(c.TID), uint32(c.ParentTID))
			b.U64(c.Time)
			return
		}
		b.U32(uint32(c.PID), uint32(c.TID))
		if c.Kind != RecordComm {
			b.U64(c.Start, c.End-c.Start, c.Offset)
		}
		if c.Kind == RecordMmap2 {
			b.identity(c)
			b.U32(readAndExecute, private)
		}
		b.padded(c.Name)
	})
}

func (b *Buffer) identity(c *Change) {
	if c.BuildID == "" {
		b.U64(c.Device, c.Inode, c.Generation)
		return
	}
	id, _ := hex.DecodeString(c.BuildID) // it was encoded from bytes
	var padded [MaxBuildID]byte
	b.U32(uint32(copy(padded[:], id)))
	*b = append(*b, padded[:]...)
}

// Sample appends a sample of an event with UnwoundFields. Its chain is the kernel's part of s.Chain, and then user.
func (b *Buffer) Sample(s *Sample, user []uint64, frames *profile.Registers) {
	b.Record(RecordSample, uint16(s.Mode), func() { b.sampleBody(s, user, frames) })
}

// Uncounted appends a sample that is no part of the profile. It follows the
// fields of a record of a counter's value, so that perf's own tools pass over it.
func (b *Buffer) Uncounted(s *Sample, user []uint64, frames *profile.Registers) {
	b.Stamped(RecordRead, uint16(s.Mode), s.PID, s.TID, s.Time, func() {
		b.U32(uint32(s.PID), uint32(s.TID))
		b.U64(0)
		b.sampleBody(s, user, frames)
	})
}

// Uncounted returns the sample in a record that Buffer.Uncounted wrote.
func (r Record) Uncounted() Record {
	const threadAndValue = 16
	return Record{RecordSample, r.Misc, r.Body[min(threadAndValue, len(r.Body)):]}
}

func (b *Buffer) sampleBody(s *Sample, user []uint64, frames *profile.Registers) {
	b.U64(uint64(s.Attr.Index+1), s.IP)
	b.U32(uint32(s.PID), uint32(s.TID))
	b.U64(s.Time, uint64(uint32(s.CPU)), s.Period, uint64(s.Chain.Len()+len(user)))
	*b = append(*b, s.Chain...)
	b.U64(user...)
	b.U32(0)
	raw := len(*b)
	b.Frames(frames)
	order.PutUint32((*b)[raw-4:], uint32(len(*b)-raw))
	b.U64(s.ABI)
	*b = append(*b, s.Regs...)
}
