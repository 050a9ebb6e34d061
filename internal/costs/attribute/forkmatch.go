package attribute

import "github.com/loopscope/loopscope/internal/profile"

// A forkMatcher takes ticks in order of time, and hands them on in that order with
// each worker's stack under its fork. It chooses between the forking thread's
// last sample in the same job and its next, so it holds ticks back until that comes.
type forkMatcher struct {
	*workerStacks
	samples []profile.Sample
	emit    func(profile.Tick, profile.NodeID)

	plans     []*tickPlan // by sample, once it has had a tick
	threads   []threadTimes
	histories map[processKey[job]]*forkHistory

	// held is a ring. Ticks are numbered as they enter it, and it has those from oldest up to next.
	held         []heldTick
	oldest, next int
}

// maxHeld bounds memory. A tick that has waited for so many others does without the next sample.
const maxHeld = 1 << 15

type threadTimes struct{ latest, before profile.Time }

// A forkSample is a sample of a forking thread. Its call is zero outside all regions.
type forkSample struct {
	time   profile.Time
	thread profile.ContextID
	call   runtimeCall
	valid  bool
}

// A forkHistory follows the forking threads' samples in one job of one process.
// That of the zero job has all their samples, and places the workers' waits.
type forkHistory struct {
	last    forkSample
	waiting []int // the numbers of the held ticks that want the next
}

// A tickPlan is what to do with each tick of one sample, worked out once.
type tickPlan struct {
	history *forkHistory // places the tick; nil if time makes no difference
	nested  bool         // it is a worker's, and forks a region of its own
	// stack is where it was last placed, which was under the fork in under. notes go with that stack.
	stack profile.NodeID
	under runtimeCall
	notes []forkNote
}

// A forkNote is a history that a forking thread's tick belongs to.
type forkNote struct {
	history *forkHistory
	call    runtimeCall
}

type heldTick struct {
	profile.Tick
	stack profile.NodeID // Root until it is placed
	// Of a tick that is not placed yet.
	lastOver bool         // the forking thread has been seen elsewhere since its history's last sample
	gap      profile.Time // since the worker's sample before
}

func newForkMatcher(w *workerStacks, samples []profile.Sample, emit func(profile.Tick, profile.NodeID)) *forkMatcher {
	return &forkMatcher{workerStacks: w, samples: samples, emit: emit, plans: make([]*tickPlan, len(samples)),
		threads: make([]threadTimes, len(w.processOf)), histories: map[processKey[job]]*forkHistory{}, held: make([]heldTick, maxHeld)}
}

func (m *forkMatcher) history(s profile.Sample, j job) *forkHistory {
	key := processKey[job]{m.processOf[s.Context], j}
	if m.histories[key] == nil {
		m.histories[key] = new(forkHistory)
	}
	return m.histories[key]
}

func (m *forkMatcher) newPlan(s profile.Sample) *tickPlan {
	plan, shape := &tickPlan{stack: s.Node}, m.of(s.Node)
	if m.isWorker(s) {
		plan.stack, plan.nested = profile.Root, shape.fork.entry != profile.Root
		switch {
		case shape.pool.body == profile.Root:
			plan.history = m.history(s, job{})
		case shape.isTask() || len(m.sitesOf(m.processOf[s.Context], m.jobOf(s.Node))) == 1:
			plan.stack = m.placeUntimed(s)
		default:
			plan.history = m.history(s, m.jobOf(s.Node))
		}
	}
	plan.notes = m.notesOf(s, plan.stack)
	return plan
}

// notesOf lists the jobs that a thread has forked, by its stack once that is placed.
func (m *forkMatcher) notesOf(s profile.Sample, stack profile.NodeID) (notes []forkNote) {
	var outermost runtimeCall
	for call := m.of(stack).fork; call.entry != profile.Root; call = m.outerFork(call) {
		if m.isWorker(s) && m.outerFork(call).entry == profile.Root {
			break // that is the region which it was placed in
		}
		for _, j := range m.jobsAt(call) {
			notes = append(notes, forkNote{m.history(s, j), call})
		}
		outermost = call
	}
	if m.forks[s.Context] && !m.isWorker(s) {
		notes = append(notes, forkNote{m.history(s, job{}), outermost})
	}
	return notes
}

func (m *forkMatcher) add(tick profile.Tick) {
	m.release(maxHeld - 1)
	thread := m.samples[tick.Sample].Context
	if m.plans[tick.Sample] == nil {
		m.plans[tick.Sample] = m.newPlan(m.samples[tick.Sample])
	}
	plan, times := m.plans[tick.Sample], &m.threads[thread]
	if tick.Time > times.latest {
		times.before, times.latest = times.latest, tick.Time
	}
	held := &m.held[m.next%maxHeld]
	*held = heldTick{Tick: tick}
	switch h := plan.history; {
	case h == nil:
		held.stack = plan.stack
	case plan.nested && h.last.valid: // the workers of its own region need its path now
		m.place(held, h.last)
	default:
		held.gap, held.lastOver = tick.Time-times.before, m.threads[h.last.thread].latest > h.last.time
		h.waiting = append(h.waiting, m.next)
	}
	if m.next++; held.stack != profile.Root {
		for _, note := range plan.notes {
			m.note(note.history, forkSample{tick.Time, thread, note.call, true})
		}
	}
}

func (m *forkMatcher) note(h *forkHistory, next forkSample) {
	for _, number := range h.waiting {
		if held := &m.held[number%maxHeld]; m.prefersNext(held, h.last, next) {
			m.place(held, next)
		} else {
			m.place(held, h.last)
		}
	}
	h.last, h.waiting = next, h.waiting[:0]
}

func (m *forkMatcher) prefersNext(held *heldTick, last, next forkSample) bool {
	since, until := held.Time-last.time, next.time-held.Time
	nextNotBegun := m.threads[next.thread].before > held.Time
	switch {
	case !last.valid:
		return true
	case held.lastOver != nextNotBegun:
		return held.lastOver
	case held.lastOver:
		return until < since
	}
	// A thread that has done its share may sleep unsampled, but it is sampled soon after it forks.
	return until < since && until <= held.gap/2
}

func (m *forkMatcher) place(held *heldTick, under forkSample) {
	s, plan := m.samples[held.Sample], m.plans[held.Sample]
	if plan.stack == profile.Root || plan.under != under.call {
		switch plan.under = under.call; {
		case under.call.entry == profile.Root:
			plan.stack = m.placeUntimed(s)
		case m.of(s.Node).pool.body == profile.Root:
			plan.stack = m.waitingIn(under.call, s.Node)
		default:
			plan.stack = m.inRegion(m.site(under.call), s.Node)
		}
		if plan.nested {
			plan.notes = m.notesOf(s, plan.stack)
		}
	}
	held.stack = plan.stack
}

// release hands on the oldest ticks as far as they are placed, and until at most limit are left.
func (m *forkMatcher) release(limit int) {
	for ; m.oldest < m.next; m.oldest++ {
		held := &m.held[m.oldest%maxHeld]
		if held.stack == profile.Root {
			if m.next-m.oldest <= limit {
				return
			}
			h := m.plans[held.Sample].history
			m.place(held, h.last)
			h.waiting = h.waiting[1:]
		}
		m.emit(held.Tick, held.stack)
	}
}

// flush ends a rank.
func (m *forkMatcher) flush() {
	m.release(0)
	clear(m.histories)
}
