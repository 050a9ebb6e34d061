package attribute

import "github.com/loopscope/loopscope/internal/profile"

// A forkMatcher takes ticks in order of time, and hands them on in that order with
// each worker's stack under its fork. It chooses between the forking thread's
// last sample in the same region and its next, so it holds ticks back until that comes.
type forkMatcher struct {
	*workerStacks
	samples []profile.Sample
	emit    func(profile.Tick, profile.NodeID)

	held      []heldTick
	released  int // the number of held[0], counting from the first tick
	threads   []threadTimes
	histories map[processKey[job]]*forkHistory
}

// maxHeld bounds memory. A tick that has waited for so many others does without the next sample.
const maxHeld = 1 << 16

type threadTimes struct{ latest, before profile.Time }

// A forkSample is a sample of a forking thread. Its call is zero outside all regions.
type forkSample struct {
	time   profile.Time
	thread profile.ContextID
	call   runtimeCall
	valid  bool
}

type forkHistory struct {
	last    forkSample
	waiting []int // the numbers of the held ticks that want the next
}

type heldTick struct {
	profile.Tick
	stack profile.NodeID // Root until it is placed
	// Of a tick that is not placed yet.
	history  *forkHistory
	last     forkSample
	lastOver bool         // the forking thread has been seen elsewhere since last
	gap      profile.Time // since the worker's sample before
}

func newForkMatcher(w *workerStacks, samples []profile.Sample, emit func(profile.Tick, profile.NodeID)) *forkMatcher {
	return &forkMatcher{workerStacks: w, samples: samples, emit: emit,
		threads: make([]threadTimes, len(w.processOf)), histories: map[processKey[job]]*forkHistory{}}
}

// history returns that of a job. The zero job has all that the forking threads do, by which waits are placed.
func (m *forkMatcher) history(s profile.Sample, j job) *forkHistory {
	key := processKey[job]{m.processOf[s.Context], j}
	h := m.histories[key]
	if h == nil {
		h = new(forkHistory)
		m.histories[key] = h
	}
	return h
}

func (m *forkMatcher) add(tick profile.Tick) {
	s := m.samples[tick.Sample]
	if times := &m.threads[s.Context]; tick.Time > times.latest {
		times.before, times.latest = times.latest, tick.Time
	}
	held := heldTick{Tick: tick, stack: s.Node}
	if m.isWorker(s) {
		held = m.holdWorker(tick, s)
	}
	if m.forks[s.Context] || m.of(s.Node).fork.entry != profile.Root {
		m.observe(tick.Time, s, held.stack)
	}
	if len(m.held) == 0 && held.stack != profile.Root {
		m.emit(tick, held.stack)
		m.released++
		return
	}
	m.held = append(m.held, held)
	m.release(maxHeld)
}

// holdWorker places a worker's tick if the next sample can make no difference.
func (m *forkMatcher) holdWorker(tick profile.Tick, s profile.Sample) heldTick {
	shape, j := m.of(s.Node), job{}
	if shape.pool.body != profile.Root {
		if j = m.jobOf(s.Node); shape.isTask() || len(m.sitesOf(m.processOf[s.Context], j)) == 1 {
			return heldTick{Tick: tick, stack: m.placeUntimed(s)}
		}
	}
	h := m.history(s, j)
	held := heldTick{Tick: tick, history: h, last: h.last, gap: tick.Time - m.threads[s.Context].before,
		lastOver: m.threads[h.last.thread].latest > h.last.time}
	if shape.fork.entry != profile.Root && h.last.valid { // the workers of its own region need its path now
		m.place(&held, h.last)
	} else {
		h.waiting = append(h.waiting, m.released+len(m.held))
	}
	return held
}

// observe notes the regions that a thread has forked, by its stack once that is placed.
func (m *forkMatcher) observe(at profile.Time, s profile.Sample, stack profile.NodeID) {
	seen := forkSample{time: at, thread: s.Context, valid: true}
	for call := m.of(stack).fork; call.entry != profile.Root; call = m.outerFork(call) {
		if m.isWorker(s) && m.outerFork(call).entry == profile.Root {
			return // that is the region which it was placed in
		}
		seen.call = call
		for _, j := range m.jobsAt(call) {
			m.note(m.history(s, j), seen)
		}
	}
	if m.forks[s.Context] {
		m.note(m.history(s, job{}), seen)
	}
}

func (m *forkMatcher) note(h *forkHistory, next forkSample) {
	for _, number := range h.waiting {
		held := &m.held[number-m.released]
		if m.prefersNext(held, next) {
			m.place(held, next)
		} else {
			m.place(held, held.last)
		}
	}
	h.last, h.waiting = next, h.waiting[:0]
}

func (m *forkMatcher) prefersNext(held *heldTick, next forkSample) bool {
	since, until := held.Time-held.last.time, next.time-held.Time
	nextNotBegun := m.threads[next.thread].before > held.Time
	switch {
	case !held.last.valid:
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
	s := m.samples[held.Sample]
	switch {
	case under.call.entry == profile.Root:
		held.stack = m.placeUntimed(s)
	case m.of(s.Node).pool.body == profile.Root:
		held.stack = m.waitingIn(under.call, s.Node)
	default:
		held.stack = m.inRegion(m.site(under.call), s.Node)
	}
}

// release hands on the oldest ticks as far as they are placed, and until at most limit are left.
func (m *forkMatcher) release(limit int) {
	for len(m.held) > 0 && (m.held[0].stack != profile.Root || len(m.held) > limit) {
		held := &m.held[0]
		if held.stack == profile.Root {
			m.place(held, held.last)
			held.history.waiting = held.history.waiting[1:]
		}
		m.emit(held.Tick, held.stack)
		m.held, m.released = m.held[1:], m.released+1
	}
}

// flush ends a rank.
func (m *forkMatcher) flush() {
	m.release(0)
	clear(m.histories)
}
