package perf

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// Since Linux 6.19 a sample in the kernel may get the user's part of its chain
// later, once the thread leaves the kernel. By then it may be on another
// processor, whose buffer perf can write out first: either may come first.

// recentChains is how many chains are kept, at least, for samples yet to come.
const recentChains = 1 << 15

type chainKey struct {
	tid    int32
	cookie uint64
}

// A waitingSample has its kernel frames only.
type waitingSample struct {
	profile.RawSample
	image    *image
	time     uint64
	maxStack int
	frames   []profile.FrameID
	costs    []profile.Sample
}

type deferredChains struct {
	waiting       map[chainKey][]waitingSample
	recent, older map[chainKey]perfdata.Words
}

func (s *session) await(sm *perfdata.Sample, in *image, raw *profile.RawSample, cookie uint64) {
	d, key := &s.deferred, chainKey{sm.TID, cookie}
	w := waitingSample{*raw, in, sm.Time, sm.Attr.MaxStack, slices.Clone(s.frames), slices.Clone(s.costs)}
	w.Registers = s.userRegisters(sm).Clone()
	for _, chains := range []map[chainKey]perfdata.Words{d.recent, d.older} {
		if chain, known := chains[key]; known {
			s.complete(w, chain)
			return
		}
	}
	if d.waiting == nil {
		d.waiting = map[chainKey][]waitingSample{}
	}
	d.waiting[key] = append(d.waiting[key], w)
}

func (s *session) takeDeferred(r perfdata.Record) {
	d, c := &s.deferred, r.Fields()
	key := chainKey{s.StampOf(r.Body).TID, c.U64()}
	chain := perfdata.ReadWords(&c, c.U64(), 1)
	for _, w := range d.waiting[key] {
		s.complete(w, chain)
	}
	delete(d.waiting, key)
	if d.recent == nil || len(d.recent) == recentChains {
		d.older, d.recent = d.recent, map[chainKey]perfdata.Words{}
	}
	d.recent[key] = slices.Clone(chain)
}

func (s *session) complete(w waitingSample, chain perfdata.Words) {
	s.frames = append(s.frames[:0], w.frames...)
	whole := chain.Len() > 0
	if whole {
		s.frames = append(s.frames, s.resolve(w.image, w.time, chain.At(0)).frame)
		whole = s.followChain(w.image, w.time, chain.At(0), chain.From(1), s.walker != nil, true)
	}
	if !whole || chain.Len() == w.maxStack {
		s.addStop()
	}
	s.emit(&w.RawSample, w.costs)
}

// flushDeferred charges the samples whose chains never came.
func (s *session) flushDeferred() {
	for _, key := range slices.SortedFunc(maps.Keys(s.deferred.waiting), func(a, b chainKey) int {
		return cmp.Or(cmp.Compare(a.tid, b.tid), cmp.Compare(a.cookie, b.cookie))
	}) {
		for _, w := range s.deferred.waiting[key] {
			s.complete(w, nil)
		}
	}
}
