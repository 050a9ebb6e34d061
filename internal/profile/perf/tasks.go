package perf

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

type image = addrspace.Image[mapping]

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
	addrspace.Processes[mapping]
	names  map[int32]addrspace.Timeline[name] // by thread
	latest map[int32]*running                 // by thread: as at its last sample
	empty  image                              // of a process that is unknown
}

func newTasks() tasks {
	return tasks{names: map[int32]addrspace.Timeline[name]{}, latest: map[int32]*running{}}
}

func (t *tasks) setName(c *replayed, comm string) {
	line := t.names[c.TID]
	line.Set(c.Time, name{c.PID, comm})
	t.names[c.TID] = line
}

func (t *tasks) fork(c *replayed) {
	parent, _ := t.names[c.ParentTID].Last()
	t.setName(c, parent.comm)
	if c.StartsProcess() {
		t.Fork(c.Time, c.PID, c.ParentPID)
	}
}

func (t *tasks) rename(c *replayed) {
	t.setName(c, c.Name)
	if c.IsExec() {
		t.Exec(c.Time, c.PID)
	}
}

// running returns the thread of a sample as it was at the time.
func (s *session) running(pid, tid int32, time uint64) *running {
	r := s.tasks.latest[tid]
	if r != nil && r.pid == pid && r.span.Holds(time) {
		return r
	}
	name, named, _ := s.tasks.names[tid].At(time)
	image, mapped := s.tasks.At(pid, time)
	r = &running{span: named.Within(mapped), pid: pid, context: s.context(pid, tid, name.comm), image: cmp.Or(image, &s.tasks.empty)}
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
