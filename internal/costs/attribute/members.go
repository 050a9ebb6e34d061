package attribute

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// NoMember stands in Members.Of for a helper thread.
const NoMember = -1

// Members are what balance is measured over: ranks, or the threads that take part in the work.
type Members struct {
	Kind  string   // "rank" or "thread"
	Names []string // such as "rank 3"
	Of    []int32  // by ThreadID: an index into Names, or NoMember
}

func (run *Run) ranked() bool {
	return len(run.Threads) > 0 && run.Threads[0].Rank != run.Threads[len(run.Threads)-1].Rank
}

// Members returns the run's ranks if it has several, or else its threads.
func (run *Run) Members() Members {
	if !run.ranked() {
		return run.ThreadMembers()
	}
	m := Members{Kind: "rank", Of: make([]int32, len(run.Threads))}
	for i, t := range run.Threads {
		if i == 0 || t.Rank != run.Threads[i-1].Rank {
			m.Names = append(m.Names, "rank "+strconv.Itoa(t.Rank))
		}
		m.Of[i] = int32(len(m.Names) - 1)
	}
	return m
}

// ThreadMembers returns the threads that take part, of all ranks.
func (run *Run) ThreadMembers() Members {
	m := Members{Kind: "thread", Of: slices.Repeat([]int32{NoMember}, len(run.Threads))}
	for i, t := range run.Threads {
		if t.Helper {
			continue
		}
		if i == 0 || !sameThread(t, run.Threads[i-1]) {
			name := "thread"
			if t.TID != profile.Unknown {
				name += " " + strconv.Itoa(t.TID)
			}
			if run.ranked() {
				name = "rank " + strconv.Itoa(t.Rank) + " " + name
			}
			m.Names = append(m.Names, name)
		}
		m.Of[i] = int32(len(m.Names) - 1)
	}
	return m
}

// Helpers counts the threads that take no part.
func (run *Run) Helpers() (count int) {
	for i, t := range run.Threads {
		if t.Helper && (i == 0 || !sameThread(t, run.Threads[i-1])) {
			count++
		}
	}
	return count
}

// Hybrid reports whether there are several ranks, and several threads take part in one of them.
func (run *Run) Hybrid() bool {
	return run.ranked() && len(run.ThreadMembers().Names) > len(run.Members().Names)
}

func sameThread(a, b Thread) bool { return a.Rank == b.Rank && a.PID == b.PID && a.TID == b.TID }

// A thread is a helper if it does less than smallWork of what its rank's busiest thread does, as a
// start-up and rare wake-ups are. Many short-lived workers are told by doing more than allSmallWork together.
const (
	smallWork    = 0.01
	allSmallWork = 0.05
)

// markHelpers finds the threads that take no part in the work. A thread of an
// OpenMP or TBB pool takes part even if all that it did was wait for some.
func (r *Result) markHelpers() {
	threads := r.ThreadMembers()
	takesPart, rankOf := make([]bool, len(threads.Names)), make([]int, len(threads.Names))
	leads := make([]bool, len(r.Threads))
	for i, t := range r.Threads {
		rankOf[threads.Of[i]] = t.Rank
		leads[i] = i == 0 || t.Rank != r.Threads[i-1].Rank || t.PID != r.Threads[i-1].PID || t.TID == t.PID
	}
	runtimes, asleep, parallel := r.Runtimes(), r.Asleep(), r.InThreadPool()
	ranksAtWork := map[int]bool{}
	for _, event := range r.Events {
		work, busiest := make([]float64, len(takesPart)), map[int]float64{}
		for _, c := range event.Costs {
			thread := threads.Of[c.Thread]
			takesPart[thread] = takesPart[thread] || parallel[c.Node]
			// A process that waits in MPI takes part; MPI's own progress threads do not.
			if runtimes[c.Node] == "" && !asleep[c.Node] || runtimes[c.Node] == MPI && leads[c.Thread] {
				work[thread] += max(c.Value, -c.Value)
			}
		}
		for thread, amount := range work {
			busiest[rankOf[thread]] = max(busiest[rankOf[thread]], amount)
		}
		small := map[int]float64{}
		for thread, amount := range work {
			if amount < smallWork*busiest[rankOf[thread]] {
				small[rankOf[thread]] += amount
			}
		}
		for thread, amount := range work {
			if rank := rankOf[thread]; amount > 0 && (amount >= smallWork*busiest[rank] || small[rank] > allSmallWork*busiest[rank]) {
				takesPart[thread], ranksAtWork[rank] = true, true
			}
		}
	}
	for i := range r.Threads {
		r.Threads[i].Helper = !takesPart[threads.Of[i]] && ranksAtWork[r.Threads[i].Rank]
	}
}

// InThreadPool returns, by NodeID, whether OpenMP or TBB is on a node's stack.
func (r *Result) InThreadPool() []bool {
	in := make([]bool, len(r.Nodes))
	for n := 1; n < len(in); n++ {
		scope := &r.Scopes[r.Nodes[n].Scope]
		in[n] = in[r.Nodes[n].Parent] || scope.Runtime == OpenMP || scope.Runtime == TBB ||
			scope.Kind == KindProcedure && strings.Contains(scope.Name, "[OpenMP region")
	}
	return in
}

// blockingCalls start the names of the C library's procedures in which a thread sleeps.
var blockingCalls = []string{"pause", "sleep", "usleep", "nanosleep", "clock_nanosleep", "poll", "ppoll", "select", "pselect",
	"epoll_", "sigwait", "sigtimedwait", "sigsuspend", "futex", "pthread_cond_wait", "pthread_cond_timedwait",
	"pthread_cond_clockwait", "pthread_join", "pthread_clockjoin", "pthread_barrier_wait", "sem_wait", "sem_timedwait",
	"new_sem_wait", "accept", "wait4", "waitpid", "waitid"}

// Asleep returns, by NodeID, whether a node's own cost was taken in a blocking call, as elapsed time can be.
func (r *Result) Asleep() []bool {
	blocks := make([]bool, len(r.Scopes))
	for id := range r.Scopes {
		if scope := &r.Scopes[id]; scope.Kind == KindProcedure && r.Modules[scope.Module].IsSystem() && r.Modules[scope.Module].Kind != profile.Kernel {
			name := scope.Name
			for _, prefix := range []string{"GI_", "libc_", ""} {
				name = strings.TrimPrefix(strings.TrimLeft(name, "_"), prefix)
			}
			blocks[id] = hasPrefix(name, blockingCalls)
		}
	}
	asleep := make([]bool, len(r.Nodes))
	for n := 1; n < len(asleep); n++ {
		node := r.Nodes[n]
		asleep[n] = blocks[node.Scope] || asleep[node.Parent] && r.Modules[r.Scopes[node.Scope].Module].IsSystem()
	}
	return asleep
}
