package attribute

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/profile"
)

// A Window is the times from From up to To, counted from the start of the run.
// It is a flag's value, and its zero value is the whole run.
type Window struct {
	From, To time.Duration
	HasEnd   bool
	given    bool
}

// IsSet reports whether the user gave a window.
func (w Window) IsSet() bool { return w.given || w.From > 0 || w.HasEnd }

func (w Window) has(t time.Duration) bool { return w.From <= t && (!w.HasEnd || t < w.To) }

// Set reads FROM,TO in seconds. Either may be left out.
func (w *Window) Set(text string) (err error) {
	from, to, found := strings.Cut(text, ",")
	if !found {
		return errors.New(`write it as FROM,TO in seconds, with the comma: "2.5,10", "2.5," or ",10"`)
	}
	*w = Window{HasEnd: strings.TrimSpace(to) != "", given: true}
	if w.From, err = parseSeconds(from); err != nil {
		return err
	}
	if w.To, err = parseSeconds(to); err == nil && w.HasEnd && w.To <= w.From {
		return fmt.Errorf("%s is not after %s", Seconds(w.To), Seconds(w.From))
	}
	return err
}

func parseSeconds(text string) (time.Duration, error) {
	const longest = 1e9 // some 30 years, which a Duration holds
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	seconds, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.ToLower(text), "s")), 64)
	if inRange := 0 <= seconds && seconds <= longest; err != nil || !inRange {
		return 0, fmt.Errorf("%q is no number of seconds from the start of the run", text)
	}
	return time.Duration(math.Round(seconds * 1e9)), nil
}

// Seconds writes a time as --time takes it.
func Seconds(t time.Duration) string { return strconv.FormatFloat(float64(t)/1e9, 'f', -1, 64) }

func (w *Window) String() string {
	switch {
	case w.HasEnd:
		return Seconds(w.From) + "," + Seconds(w.To)
	case w.IsSet():
		return Seconds(w.From) + ","
	}
	return ""
}

// Type names the value in a command's help.
func (*Window) Type() string { return "FROM,TO" }

// Times says which part of a run its costs are of.
type Times struct {
	From, To time.Duration // all samples lie from From up to To
	Length   time.Duration // of the whole run
	// OneClock is false if the recordings do not show which rank started when, so that each host starts at 0.
	OneClock bool
	// ByProcedure says that a time is known for a procedure in its context, but not for the loops within it.
	ByProcedure bool
}

// Windowed reports whether some of the run is left out.
func (t *Times) Windowed() bool { return t != nil && (t.From > 0 || t.To < t.Length) }

// A Tick is what one thread spent in one node at one time.
type Tick struct {
	Time   time.Duration
	Thread ThreadID
	Node   NodeID
	Event  int
	Amount
}

// Ticks replays the samples that have a time and pass the filters: rank by rank, each in
// order of time. It needs Options.KeepOrigin, and no other call of it may run meanwhile.
func (r *Result) Ticks(visit func(Tick)) error {
	o := r.Origin
	if r.Times == nil {
		return nil
	}
	return o.replay(func(at time.Duration, s profile.Sample) {
		visit(Tick{at, o.Threads[s.Context], o.Nodes[s.Node], int(o.Events[s.Event]), amountOf(s)})
	})
}

// A retimer replays a profile's ticks, with each worker's stack under its caller.
type retimer struct {
	samples []profile.Sample // as they were read
	replay  *profile.Replay  // nil if there are no times
	workers *workerStacks    // nil if there are none
}

// run gives each tick as a sample of its own, with the index of the sum that it is part of.
func (t retimer) run(visit func(at time.Duration, sum int32, s profile.Sample)) error {
	emit := func(tick profile.Tick, stack profile.NodeID) {
		s := t.samples[tick.Sample]
		s.Node, s.Count, s.Value = stack, tick.Count, tick.Value
		visit(time.Duration(tick.Time), tick.Sample, s)
	}
	switch {
	case t.replay == nil:
		return nil
	case t.workers == nil:
		return t.replay.Run(func(tick profile.Tick) { emit(tick, t.samples[tick.Sample].Node) }, func() {})
	}
	m := newForkMatcher(t.workers, t.samples, emit)
	return t.replay.Run(m.add, m.flush)
}

// startTimes fills the run's Times, and refuses a window that the profile cannot give.
func (b *builder) startTimes() error {
	b.retimer = retimer{samples: b.p.Samples, replay: profile.NewReplay(b.p)}
	w, replay := b.o.Window, b.retimer.replay
	switch {
	case replay != nil:
	case w.IsSet():
		return b.noTimesError("a window of time")
	case b.o.Timeline:
		return b.noTimesError("a timeline")
	default:
		return nil
	}
	length := time.Duration(replay.Length) + 1
	b.r.Times = &Times{From: w.From, To: length, Length: length, OneClock: replay.OneClock, ByProcedure: b.p.Format == profile.HPCRun}
	if w.HasEnd {
		b.r.Times.To = min(w.To, length)
	}
	if w.From >= length {
		return fmt.Errorf("%s: the time %s is past the last sample, at %.3f s", b.p.Path, Seconds(w.From), length.Seconds())
	}
	if (b.r.Times.Windowed() || b.o.Timeline) && !replay.OneClock {
		warning := b.p.Path + ": the ranks share no clock, so each one's time counts from its own start"
		if b.p.Format == profile.Perf {
			warning = b.p.Path + ": the hosts share no clock, so time counts from the first start on each; perf record -k monotonic gives them one"
		}
		b.r.Warnings = append(b.r.Warnings, warning)
	}
	if b.r.Times.Windowed() && b.r.Times.ByProcedure && !b.o.Timeline {
		b.r.Warnings = append(b.r.Warnings, b.p.Path+": HPCToolkit's traces name procedures and not instructions, "+
			"so a procedure's cost in the window is divided among its loops and lines as it is over the whole run")
	}
	return nil
}

func (b *builder) noTimesError(what string) error {
	advice := ""
	switch b.p.Format {
	case profile.HPCRun:
		advice = "; hpcrun -t writes them, for CPUTIME, REALTIME and cycles"
	case profile.Perf:
		advice = "; perf record -T writes them"
	}
	return fmt.Errorf("%s: %s needs the times of the samples, and the profile has none%s", b.p.Path, what, advice)
}

// retime sums the samples again, with workers under their callers and within the window.
func (b *builder) retime() error {
	t, window := b.retimer, b.o.Window
	sums := sampleSums{list: make([]profile.Sample, 0, len(t.samples)), first: make([]int32, len(t.samples)), others: map[[2]int32]int32{}}
	timed := make([]bool, len(t.samples))
	outside := make([]Amount, len(b.r.Events))
	err := t.run(func(at time.Duration, sum int32, s profile.Sample) {
		if timed[sum] = true; window.has(at) {
			sums.add(sum, s)
		} else if e := b.eventOf[s.Event]; e >= 0 {
			outside[e].Add(amountOf(s))
		}
	})
	if err != nil {
		return err
	}
	untimed := make([]Amount, len(b.r.Events))
	for i, s := range t.samples {
		switch e := b.eventOf[s.Event]; {
		case timed[i] || e < 0:
		case b.r.Times.Windowed():
			untimed[e].Add(amountOf(s))
		default:
			if t.workers != nil {
				s.Node = t.workers.placeUntimed(s)
			}
			sums.add(int32(i), s)
		}
	}
	if b.p.Samples, b.p.Traces = sums.list, nil; !b.o.KeepOrigin {
		b.retimer = retimer{} // nothing will be replayed
	}
	if b.r.Times.Windowed() && !slices.ContainsFunc(sums.list, func(s profile.Sample) bool { return b.eventOf[s.Event] >= 0 && b.passes(s) }) {
		return fmt.Errorf("%s: no sample with a time lies in the window %s; the run took %.3f s", b.p.Path, window.String(), b.r.Times.Length.Seconds())
	}
	if err := b.sumSamples(); err != nil {
		return err
	}
	for e := range b.r.Events {
		event := &b.r.Events[e]
		event.Filtered.Add(outside[e])
		event.Filtered.Add(untimed[e])
		if share := 100 * untimed[e].Value / (event.Total.Value + event.Filtered.Value); share >= 0.05 {
			b.r.Warnings = append(b.r.Warnings, fmt.Sprintf("%s: %.1f%% of %s has no time, and is in no window", b.p.Path, share, event.Name))
		}
	}
	return nil
}

// replayCounted replays the ticks that are in the result.
func (b *builder) replayCounted(visit func(time.Duration, profile.Sample)) error {
	return b.retimer.run(func(at time.Duration, _ int32, s profile.Sample) {
		if b.o.Window.has(at) && b.eventOf[s.Event] >= 0 && b.passes(s) {
			visit(at, s)
		}
	})
}

// sampleSums sums the parts of samples by the stacks that they were moved to. Most have only one.
type sampleSums struct {
	list   []profile.Sample
	first  []int32            // by the sample as it was read: an index into list, plus one
	others map[[2]int32]int32 // likewise, by that sample and a stack
}

func (sums *sampleSums) add(from int32, s profile.Sample) {
	i, key := sums.first[from], [2]int32{from, int32(s.Node)}
	if i != 0 && sums.list[i-1].Node != s.Node {
		i = sums.others[key]
	}
	if i != 0 {
		sums.list[i-1].Count += s.Count
		sums.list[i-1].Value += s.Value
		return
	}
	if sums.list = append(sums.list, s); sums.first[from] == 0 {
		sums.first[from] = int32(len(sums.list))
	} else {
		sums.others[key] = int32(len(sums.list))
	}
}
