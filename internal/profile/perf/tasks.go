package perf

import (
	"maps"
	"slices"
	"strconv"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// An image is the address space of a process from a fork or an exec until the next exec.
type image struct {
	*addrspace.History[mapping]
	before *image // what the exec replaced
	salt   uint64 // spreads the addresses of different images over the cache
}

// A name is what a thread is called for some time.
type name struct {
	pid  int32
	comm string
}

// A running is a thread during a time in which neither its name nor its image changed.
type running struct {
	span    addrspace.Span
	pid     int32
	context profile.ContextID
	image   *image
}

// tasks are the threads and processes over time. Numbers may be used again.
type tasks struct {
	names  map[int32]addrspace.Timeline[name]   // by thread
	images map[int32]addrspace.Timeline[*image] // by process
	latest map[int32]*running                   // by thread: as at its last sample
	empty  *image                               // of a process that is unknown
	count  uint64
}

func newTasks() tasks {
	return tasks{
		names: map[int32]addrspace.Timeline[name]{}, images: map[int32]addrspace.Timeline[*image]{}, latest: map[int32]*running{},
		empty: &image{History: &addrspace.History[mapping]{}},
	}
}

func set[T any](lines map[int32]addrspace.Timeline[T], id int32, time uint64, value T) {
	line := lines[id]
	line.Set(time, value)
	lines[id] = line
}

func (t *tasks) newImage(pid int32, time uint64, history *addrspace.History[mapping]) *image {
	t.count++
	i := &image{History: history, salt: t.count << 32}
	set(t.images, pid, time, i)
	return i
}

// current returns the image that a process has at this point of the replay.
func (t *tasks) current(pid int32) *image {
	if i, known := t.images[pid].Last(); known {
		return i
	}
	return t.newImage(pid, 0, &addrspace.History[mapping]{})
}

func (t *tasks) fork(c *change) {
	parent, _ := t.names[c.parentTID].Last()
	set(t.names, c.tid, c.time, name{c.pid, parent.comm})
	if c.pid == c.tid && c.pid != c.parentPID && c.misc&miscForkExisted == 0 {
		t.newImage(c.pid, c.time, t.current(c.parentPID).Fork())
	}
}

func (t *tasks) rename(c *change) {
	set(t.names, c.tid, c.time, name{c.pid, c.name})
	if c.misc&miscCommExec != 0 {
		before := t.current(c.pid)
		t.newImage(c.pid, c.time, &addrspace.History[mapping]{}).before = before
	}
}

// running returns the thread of a sample as it was at the time.
func (s *session) running(pid, tid int32, time uint64) *running {
	r := s.tasks.latest[tid]
	if r != nil && r.pid == pid && r.span.Holds(time) {
		return r
	}
	name, named, _ := s.tasks.names[tid].At(time)
	image, mapped, known := s.tasks.images[pid].At(time)
	if !known {
		image = s.tasks.empty
	}
	r = &running{
		span: addrspace.Span{From: max(named.From, mapped.From), Until: min(named.Until, mapped.Until)},
		pid:  pid, context: s.context(pid, tid, name.comm), image: image,
	}
	s.tasks.latest[tid] = r
	return r
}

func (s *session) context(pid, tid int32, comm string) profile.ContextID {
	switch {
	case comm != "":
	case tid == 0:
		comm = "swapper"
	default:
		comm = ":" + strconv.Itoa(int(tid))
	}
	return s.b.Context(profile.Context{Comm: comm, PID: pid, TID: tid, Rank: profile.Unknown})
}

// addIdleThreads lists the threads without a sample of the processes that have some.
func (s *session) addIdleThreads() {
	sampled := map[int32]bool{}
	for _, r := range s.tasks.latest {
		sampled[r.pid] = true
	}
	for _, tid := range slices.Sorted(maps.Keys(s.tasks.names)) {
		if name, _ := s.tasks.names[tid].Last(); s.tasks.latest[tid] == nil && sampled[name.pid] {
			s.context(name.pid, tid, name.comm)
		}
	}
}
