package profile

import (
	"math/bits"
	"slices"
	"strings"
)

// A Snapshot is a sample with its registers.
type Snapshot struct {
	Context ContextID
	Node    NodeID
	Time    Time // from the start of its input
	CPUTime Time // that the sample stands for, or 0 if it does not say
	// Follows says that the thread took no sample between its snapshot before and this one.
	Follows   bool
	Registers *Registers

	rank uint8 // of its run; every second run has at least 1, every fourth at least 2
}

// Snapshots are an even choice from the samples that have registers, in runs of a
// thread's consecutive ones. They take bounded memory, and are never written anywhere.
type Snapshots struct {
	List []Snapshot // each thread's in order of time

	least uint8 // the rank that a run needs to be kept
	bytes int
}

const (
	snapshotRun   = 64
	snapshotBytes = 12 << 20
)

// grow accounts for snapshots that were appended, and drops half the runs if there are too many.
func (s *Snapshots) grow(bytes int) {
	for s.bytes += bytes; s.bytes > snapshotBytes; {
		s.thin(s.least + 1)
	}
}

func (s *Snapshots) thin(least uint8) {
	if least <= s.least {
		return
	}
	s.least, s.bytes = least, 0
	dropped := map[ContextID]bool{}
	for i := range s.List {
		snapshot := &s.List[i]
		snapshot.Follows = snapshot.Follows && !dropped[snapshot.Context]
		dropped[snapshot.Context] = snapshot.rank < least
	}
	s.List = slices.DeleteFunc(s.List, func(snapshot Snapshot) bool { return snapshot.rank < least })
	for _, snapshot := range s.List {
		s.bytes += snapshot.Registers.size()
	}
}

// Merge adds another profile's snapshots, given what its contexts and nodes became.
func (s *Snapshots) Merge(other Snapshots, contexts []ContextID, nodes []NodeID) {
	s.thin(other.least)
	other.thin(s.least)
	for _, snapshot := range other.List {
		snapshot.Context, snapshot.Node = contexts[snapshot.Context], nodes[snapshot.Node]
		s.List = append(s.List, snapshot)
	}
	s.grow(other.bytes)
}

func (r *Registers) size() (bytes int) {
	const fixed = 400
	for ; r != nil; r = r.Caller {
		bytes += fixed + len(r.Slots[0].Bytes) + len(r.Slots[1].Bytes)
	}
	return bytes
}

// A runState is where one thread stands in its current run.
type runState struct {
	taken  int    // 0 if the next snapshot starts a run
	number uint32 // counts the thread's runs
	rank   uint8
	last   Time
}

// snapshot keeps a sample's registers if its run is among those chosen.
func (b *Builder) snapshot(raw *RawSample) {
	if raw.Registers == nil && b.runs == nil || raw.Time == NoTime || !b.ticksEvenly(raw.Event) {
		return
	}
	if b.runs == nil {
		b.runs = map[ContextID]runState{}
	}
	run, kept := b.runs[raw.Context], &b.profile.Snapshots
	if run.last == raw.Time { // it came before, for another event
		return
	}
	if run.taken %= snapshotRun; raw.Registers == nil {
		b.runs[raw.Context] = runState{}
		return
	}
	before := run
	if run.last == NoTime {
		const spread = 0x9e3779b97f4a7c15 // a multiplicative hash, so that threads and ranks are thinned in turn
		run.number = uint32(uint64(raw.Time) * spread >> 32)
	}
	if run.taken == 0 {
		run.number++
		run.rank = uint8(bits.TrailingZeros32(run.number))
	}
	b.runs[raw.Context] = runState{run.taken + 1, run.number, run.rank, raw.Time}
	if run.rank >= kept.least {
		snapshot := Snapshot{Context: raw.Context, Node: raw.Node, Time: raw.Time - b.clock.Start,
			Follows: before.last != NoTime && before.rank >= kept.least, Registers: raw.Registers.Clone(), rank: run.rank}
		if raw.Event != NoEvent && b.profile.Events[raw.Event].Unit == Nanoseconds {
			snapshot.CPUTime = Time(raw.Value)
		}
		kept.List = append(kept.List, snapshot)
		kept.grow(snapshot.Registers.size())
	}
}

// ticksEvenly reports whether an event's samples are spread evenly over a thread's time on a CPU.
func (b *Builder) ticksEvenly(e EventID) bool {
	if e == NoEvent {
		return true
	}
	name := b.profile.Events[e].Name
	return strings.Contains(name, "clock") || strings.Contains(name, "cycles") && !strings.Contains(name, "stall")
}
