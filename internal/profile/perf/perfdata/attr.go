package perfdata

import (
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/loopscope/loopscope/internal/profile"
)

// The fields that a sample may have, as bits of Attr.SampleType.
const (
	HasIP         = 1 << 0
	HasTID        = 1 << 1
	HasTime       = 1 << 2
	HasAddr       = 1 << 3
	HasRead       = 1 << 4
	HasCallchain  = 1 << 5
	HasID         = 1 << 6
	HasCPU        = 1 << 7
	HasPeriod     = 1 << 8
	HasStreamID   = 1 << 9
	HasRaw        = 1 << 10
	HasBranches   = 1 << 11
	HasUserRegs   = 1 << 12
	HasUserStack  = 1 << 13
	HasIdentifier = 1 << 16
)

// Bits of Attr.ReadFormat, Attr.Flags and Attr.BranchType.
const (
	ReadTimeEnabled = 1 << 0
	ReadTimeRunning = 1 << 1
	ReadID          = 1 << 2
	ReadGroup       = 1 << 3
	ReadLost        = 1 << 4

	FlagInherit       = 1 << 1
	FlagFrequency     = 1 << 10
	FlagSampleIDAll   = 1 << 18
	FlagNoKernelChain = 1 << 21
	FlagNoUserChain   = 1 << 22
	FlagBackward      = 1 << 27 // the ring buffer is overwritten, and read from its newest record

	BranchCallStack = 1 << 11
	BranchHWIndex   = 1 << 17
	BranchCounters  = 1 << 19
)

// Kinds of event, and the software events that need care.
const (
	TypeHardware   = 0
	TypeSoftware   = 1
	TypeTracepoint = 2
	TypeCache      = 3
	TypeRaw        = 4

	SoftwareCPUClock  = 0
	SoftwareTaskClock = 1
	SoftwareDummy     = 9
)

// DefaultMaxStack is the kernel's limit on a call chain unless the event has its own.
// A longer chain shows that the machine's limit was raised, and is taken to be whole.
const DefaultMaxStack = 127

// An Attr describes one event and the layout of its records.
type Attr struct {
	Name       string
	Kind       uint32
	Config     uint64
	Period     uint64 // 0 if it varies
	SampleType uint64
	ReadFormat uint64
	Flags      uint64
	BranchType uint64
	UserRegs   uint64 // which registers a sample has, by perf's numbers
	MaxStack   int
	IDs        int // how many processors or threads it was opened for
	Index      int // in the recording's list
}

// parseAttr reads a perf_event_attr of any age: fields that it lacks are zero.
func parseAttr(data []byte) *Attr {
	c := Fields(data)
	a := &Attr{Kind: c.U32()}
	c.Skip(4)
	a.Config, a.Period, a.SampleType, a.ReadFormat, a.Flags = c.U64(), c.U64(), c.U64(), c.U64(), c.U64()
	c.Skip(24)
	a.BranchType, a.UserRegs = c.U64(), c.U64()
	c.Skip(20)
	if a.MaxStack = int(c.U16()); a.MaxStack == 0 {
		a.MaxStack = DefaultMaxStack
	}
	if frequency := a.Period; a.Flags&FlagFrequency != 0 {
		if a.Period = 0; a.IsClock() && frequency > 0 {
			a.Period = uint64(time.Second) / frequency // as the kernel does
		}
	}
	a.Name = a.genericName()
	return a
}

// Has reports whether samples have any of some fields.
func (a *Attr) Has(field uint64) bool { return a.SampleType&field != 0 }

// count returns how many of some one-word fields are present.
func (a *Attr) count(fields uint64) int { return bits.OnesCount64(a.SampleType & fields) }

// Stamped reports whether samples and all other records carry a time.
func (a *Attr) Stamped() bool { return a.Has(HasTime) && a.Flags&FlagSampleIDAll != 0 }

// IsDummy reports whether the event is there only to bring mappings and task names.
func (a *Attr) IsDummy() bool { return a.Kind == TypeSoftware && a.Config == SoftwareDummy }

// IsClock reports whether the event counts CPU time.
func (a *Attr) IsClock() bool {
	return a.Kind == TypeSoftware && (a.Config == SoftwareCPUClock || a.Config == SoftwareTaskClock)
}

// IsOffCPU reports whether the event is that of perf record --off-cpu.
func (a *Attr) IsOffCPU() bool { return a.Kind == TypeSoftware && a.Name == "offcpu-time" }

// IsUnwound reports whether the user's part of a chain was not made by the kernel, but by unwinding while recording.
func (a *Attr) IsUnwound() bool {
	return a.Flags&FlagNoUserChain != 0 && a.Has(HasCallchain) && !a.Has(HasUserStack)
}

// Unit returns what the event's periods measure.
func (a *Attr) Unit() profile.Unit {
	if a.IsClock() || a.IsOffCPU() {
		return profile.Nanoseconds
	}
	return profile.Count
}

// HardwareNames lists perf's names for the events of TypeHardware, by their Config.
func HardwareNames() []string {
	return []string{"cycles", "instructions", "cache-references", "cache-misses", "branches",
		"branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"}
}

// SoftwareNames is HardwareNames for TypeSoftware.
func SoftwareNames() []string {
	return []string{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
		"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"}
}

// genericName serves a file that has lost the names in its header.
func (a *Attr) genericName() string {
	var names []string
	switch a.Kind {
	case TypeHardware:
		names = HardwareNames()
	case TypeSoftware:
		names = SoftwareNames()
	case TypeTracepoint:
		return fmt.Sprintf("tracepoint %d", a.Config)
	}
	if a.Config < uint64(len(names)) {
		return names[a.Config]
	}
	return fmt.Sprintf("type %d config %#x", a.Kind, a.Config)
}

// SampleAttr returns the event of a sample, or nil. All events of a file keep their ID in one place.
func (r *Recording) SampleAttr(body Words) *Attr {
	if len(r.Attrs) == 0 {
		return nil
	}
	first, index := r.Attrs[0], 0
	if len(r.Attrs) == 1 || !first.Has(HasID|HasIdentifier) {
		return first
	}
	if !first.Has(HasIdentifier) {
		index = first.count(HasIP | HasTID | HasTime | HasAddr)
	}
	return r.attrAt(body, index)
}

func (r *Recording) attrAt(body Words, index int) *Attr {
	if index < 0 || index >= body.Len() {
		return nil
	}
	if id := body.At(index); id != 0 {
		return r.ByID[id]
	}
	return r.Attrs[0] // perf made the record up
}

// SampleTime returns a sample's time, or 0, without parsing the rest.
func (r *Recording) SampleTime(body Words) uint64 {
	if a := r.SampleAttr(body); a != nil && a.Has(HasTime) {
		if index := a.count(HasIdentifier | HasIP | HasTID); index < body.Len() {
			return realTime(body.At(index))
		}
	}
	return 0
}

// realTime gives 0 for the times that perf makes up, to put the sums of --off-cpu last.
func realTime(time uint64) uint64 {
	if time > math.MaxInt64 {
		return 0
	}
	return time
}

// A Stamp is the trailer of a record other than a sample.
type Stamp struct {
	TID  int32
	Time uint64
}

// StampOf reads the trailer of a record.
func (r *Recording) StampOf(body Words) (s Stamp) {
	if len(r.Attrs) == 0 || r.Attrs[0].Flags&FlagSampleIDAll == 0 {
		return s
	}
	a, last := r.Attrs[0], body.Len()-1
	switch {
	case len(r.Attrs) == 1:
	case a.Has(HasIdentifier):
		a = r.attrAt(body, last)
	case a.Has(HasID):
		a = r.attrAt(body, last-a.count(HasStreamID|HasCPU))
	}
	if a == nil {
		return s
	}
	index := body.Len() - a.count(HasTID|HasTime|HasID|HasStreamID|HasCPU|HasIdentifier)
	if index < 0 {
		return s
	}
	if a.Has(HasTID) {
		s.TID = int32(body.At(index) >> 32)
		index++
	}
	if a.Has(HasTime) {
		s.Time = body.At(index)
	}
	return s
}
