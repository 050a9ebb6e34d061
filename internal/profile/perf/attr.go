package perf

import (
	"fmt"
	"math/bits"

	"github.com/loopscope/loopscope/internal/profile"
)

// The fields that a sample may have, as bits of attr.sampleType.
const (
	hasIP         = 1 << 0
	hasTID        = 1 << 1
	hasTime       = 1 << 2
	hasAddr       = 1 << 3
	hasRead       = 1 << 4
	hasCallchain  = 1 << 5
	hasID         = 1 << 6
	hasCPU        = 1 << 7
	hasPeriod     = 1 << 8
	hasStreamID   = 1 << 9
	hasRaw        = 1 << 10
	hasBranches   = 1 << 11
	hasUserRegs   = 1 << 12
	hasUserStack  = 1 << 13
	hasIdentifier = 1 << 16
)

// Bits of attr.readFormat, attr.flags and attr.branchType.
const (
	readTimeEnabled = 1 << 0
	readTimeRunning = 1 << 1
	readID          = 1 << 2
	readGroup       = 1 << 3
	readLost        = 1 << 4

	flagInherit     = 1 << 1
	flagFrequency   = 1 << 10
	flagSampleIDAll = 1 << 18

	branchCallStack = 1 << 11
	branchHWIndex   = 1 << 17
	branchCounters  = 1 << 19
)

// Kinds of event, and the software events that need care.
const (
	typeHardware   = 0
	typeSoftware   = 1
	typeTracepoint = 2

	softwareCPUClock  = 0
	softwareTaskClock = 1
	softwareDummy     = 9
)

// defaultMaxStack is the kernel's limit on a call chain unless the event has its own.
// A longer chain shows that the machine's limit was raised, and is taken to be whole.
const defaultMaxStack = 127

// An attr describes one event and the layout of its records.
type attr struct {
	name       string
	kind       uint32
	config     uint64
	period     uint64
	sampleType uint64
	readFormat uint64
	flags      uint64
	branchType uint64
	userRegs   uint64 // which registers a sample has, by perf's numbers
	maxStack   int
	event      profile.EventID
}

// parseAttr reads a perf_event_attr of any age: fields that it lacks are zero.
func parseAttr(data []byte) *attr {
	c := fields(data)
	a := &attr{kind: c.U32()}
	c.Skip(4)
	a.config, a.period, a.sampleType, a.readFormat, a.flags = c.U64(), c.U64(), c.U64(), c.U64(), c.U64()
	c.Skip(24)
	a.branchType, a.userRegs = c.U64(), c.U64()
	c.Skip(20)
	if a.maxStack = int(c.U16()); a.maxStack == 0 {
		a.maxStack = defaultMaxStack
	}
	if a.flags&flagFrequency != 0 {
		a.period = 1 // the field held the frequency
	}
	a.name = a.genericName()
	return a
}

func (a *attr) has(field uint64) bool { return a.sampleType&field != 0 }

// count returns how many of some one-word fields are present.
func (a *attr) count(fields uint64) int { return bits.OnesCount64(a.sampleType & fields) }

// stamped reports whether samples and all other records carry a time.
func (a *attr) stamped() bool { return a.has(hasTime) && a.flags&flagSampleIDAll != 0 }

// isDummy reports whether the event is there only to bring mappings and task names.
func (a *attr) isDummy() bool { return a.kind == typeSoftware && a.config == softwareDummy }

func (a *attr) unit() profile.Unit {
	if a.kind == typeSoftware && (a.config == softwareCPUClock || a.config == softwareTaskClock) {
		return profile.Nanoseconds
	}
	return profile.Count
}

// genericName serves a file that has lost the names in its header.
func (a *attr) genericName() string {
	var names []string
	switch a.kind {
	case typeHardware:
		names = []string{"cycles", "instructions", "cache-references", "cache-misses", "branches",
			"branch-misses", "bus-cycles", "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"}
	case typeSoftware:
		names = []string{"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
			"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"}
	case typeTracepoint:
		return fmt.Sprintf("tracepoint %d", a.config)
	}
	if a.config < uint64(len(names)) {
		return names[a.config]
	}
	return fmt.Sprintf("type %d config %#x", a.kind, a.config)
}

// sampleAttr returns the event of a sample, or nil. All events of a file keep their ID in one place.
func (r *recording) sampleAttr(body words) *attr {
	if len(r.attrs) == 0 {
		return nil
	}
	first, place := r.attrs[0], 0
	if len(r.attrs) == 1 || !first.has(hasID|hasIdentifier) {
		return first
	}
	if !first.has(hasIdentifier) {
		place = first.count(hasIP | hasTID | hasTime | hasAddr)
	}
	return r.attrAt(body, place)
}

func (r *recording) attrAt(body words, place int) *attr {
	if place < 0 || place >= body.len() {
		return nil
	}
	if id := body.at(place); id != 0 {
		return r.byID[id]
	}
	return r.attrs[0] // perf made the record up
}

// sampleTime returns a sample's time, or 0, without parsing the rest.
func (r *recording) sampleTime(body words) uint64 {
	if a := r.sampleAttr(body); a != nil && a.has(hasTime) {
		if place := a.count(hasIdentifier | hasIP | hasTID); place < body.len() {
			return body.at(place)
		}
	}
	return 0
}

// A stamp is the trailer of a record other than a sample.
type stamp struct {
	tid  int32
	time uint64
}

func (r *recording) stampOf(body words) (s stamp) {
	if len(r.attrs) == 0 || r.attrs[0].flags&flagSampleIDAll == 0 {
		return s
	}
	a, last := r.attrs[0], body.len()-1
	switch {
	case len(r.attrs) == 1:
	case a.has(hasIdentifier):
		a = r.attrAt(body, last)
	case a.has(hasID):
		a = r.attrAt(body, last-a.count(hasStreamID|hasCPU))
	}
	if a == nil {
		return s
	}
	place := body.len() - a.count(hasTID|hasTime|hasID|hasStreamID|hasCPU|hasIdentifier)
	if place < 0 {
		return s
	}
	if a.has(hasTID) {
		s.tid = int32(body.at(place) >> 32)
		place++
	}
	if a.has(hasTime) {
		s.time = body.at(place)
	}
	return s
}
