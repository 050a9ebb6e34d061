package profile

import (
	"cmp"
	"container/heap"
	"slices"
)

// A Replay goes through a profile's ticks, with times that count from the start of the run.
type Replay struct {
	// Length is the time of the last tick.
	Length Time
	// OneClock is false if the recordings do not show which rank started when.
	// Then each host starts at 0, or each input if it names no host.
	OneClock bool

	ranks [][]queuedBlock // each in order of time
}

type queuedBlock struct {
	Block
	zero        Time // the start of the run, on the block's clock
	firstSample int32
}

func (b queuedBlock) start() Time { return b.Earliest - b.zero }

// NewReplay puts a profile's traces on one clock, as far as they allow. It returns nil if there are none.
func NewReplay(p *Profile) *Replay {
	if len(p.Traces) == 0 {
		return nil
	}
	r := new(Replay)
	var zeros []Time
	zeros, r.OneClock = startsOfRun(p.Traces)
	byRank := map[int32]int{}
	for i, trace := range p.Traces {
		rank := p.Contexts[trace.Context].Rank
		if _, known := byRank[rank]; !known {
			byRank[rank], r.ranks = len(r.ranks), append(r.ranks, nil)
		}
		for _, block := range trace.Blocks {
			r.ranks[byRank[rank]] = append(r.ranks[byRank[rank]], queuedBlock{block, zeros[i], trace.FirstSample})
		}
		r.Length = max(r.Length, trace.Clock.End-zeros[i])
	}
	for _, blocks := range r.ranks {
		slices.SortStableFunc(blocks, func(a, b queuedBlock) int { return cmp.Compare(a.start(), b.start()) })
	}
	return r
}

// startsOfRun returns the start of the run on each trace's clock. Traces share a
// clock if they are of one host, or if all of them know the date.
func startsOfRun(traces []Trace) (zeros []Time, oneClock bool) {
	type clockKey struct {
		host  string
		trace int
	}
	dated := !slices.ContainsFunc(traces, func(t Trace) bool { return t.Clock.Epoch.IsZero() })
	keys, epochs, starts := make([]clockKey, len(traces)), make([]Time, len(traces)), map[clockKey]Time{}
	for i, trace := range traces {
		switch {
		case dated:
			epochs[i] = Time(trace.Clock.Epoch.UnixNano())
		case trace.Clock.Host != "":
			keys[i].host = trace.Clock.Host
		default:
			keys[i].trace = i
		}
		if start, known := starts[keys[i]]; !known || epochs[i]+trace.Clock.Start < start {
			starts[keys[i]] = epochs[i] + trace.Clock.Start
		}
	}
	for i := range traces {
		zeros = append(zeros, starts[keys[i]]-epochs[i])
	}
	return zeros, len(starts) == 1
}

// Run visits the ticks of one rank after another, each in order of time, and calls endRank after each.
func (r *Replay) Run(visit func(Tick), endRank func()) error {
	var m blockMerger
	for _, blocks := range r.ranks {
		for len(blocks) > 0 || len(m.open) > 0 {
			if len(blocks) > 0 && (len(m.open) == 0 || blocks[0].start() <= m.open[0].next().Time) {
				if err := m.add(blocks[0]); err != nil {
					return err
				}
				blocks = blocks[1:]
			} else {
				visit(m.take())
			}
		}
		endRank()
	}
	return nil
}

// A blockMerger holds the blocks that overlap in time, and yields their earliest tick.
type blockMerger struct {
	open   openBlocks
	spare  [][]Tick
	buffer []byte
}

func (m *blockMerger) add(block queuedBlock) (err error) {
	var ticks []Tick
	if last := len(m.spare) - 1; last >= 0 {
		ticks, m.spare = m.spare[last][:0], m.spare[:last]
	}
	if m.buffer, err = block.Data.Read(m.buffer); err != nil {
		return err
	}
	if ticks, err = DecodeBlock(ticks, m.buffer); err != nil || len(ticks) == 0 {
		return err
	}
	for i := range ticks {
		ticks[i].Time, ticks[i].Sample = max(0, ticks[i].Time-block.zero), ticks[i].Sample+block.firstSample
	}
	slices.SortFunc(ticks, compareTicks)
	heap.Push(&m.open, &openBlock{ticks: ticks})
	return nil
}

func (m *blockMerger) take() Tick {
	first := m.open[0]
	tick := *first.next()
	if first.taken++; first.taken < len(first.ticks) {
		heap.Fix(&m.open, 0)
	} else {
		m.spare = append(m.spare, first.ticks)
		heap.Pop(&m.open)
	}
	return tick
}

func compareTicks(a, b Tick) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Compare(a.Sample, b.Sample)
}

type openBlock struct {
	ticks []Tick
	taken int
}

func (b *openBlock) next() *Tick { return &b.ticks[b.taken] }

// openBlocks is a heap, by each block's next tick.
type openBlocks []*openBlock

func (h openBlocks) Len() int           { return len(h) }
func (h openBlocks) Less(i, j int) bool { return compareTicks(*h[i].next(), *h[j].next()) < 0 }
func (h openBlocks) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *openBlocks) Push(x any)        { *h = append(*h, x.(*openBlock)) }

func (h *openBlocks) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
