package profile_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/profile"
)

func replayed(t *testing.T, p *profile.Profile) (ticks []profile.Tick) {
	if err := profile.NewReplay(p).Run(func(tick profile.Tick) { ticks = append(ticks, tick) }, func() {}); err != nil {
		t.Fatal(err)
	}
	return ticks
}

func TestReplayGivesEveryTickInOrderOfTime(t *testing.T) {
	const start = 1000
	random := rand.New(rand.NewPCG(1, 2))
	b := profile.NewStream("", profile.Perf, profile.Options{Times: new(spool.Spool)})
	b.SetClock(profile.Clock{Start: start}, 0)
	var want []profile.Tick
	for i, late := range random.Perm(5000) {
		thread := min(int32(i), random.Int32N(3), int32(len(b.Profile().Contexts)))
		raw := profile.RawSample{Time: profile.Time(start + late), Sample: profile.Sample{Context: b.Context(profile.Context{TID: thread}),
			Count: random.Int64N(2), Value: float64(random.IntN(3)) / 3}}
		b.Emit(&raw)
		want = append(want, profile.Tick{Time: profile.Time(late), Sample: thread, Count: raw.Count, Value: raw.Value})
	}
	slices.SortFunc(want, func(a, b profile.Tick) int { return cmp.Compare(a.Time, b.Time) })
	if p, _ := b.Finish(); !slices.Equal(replayed(t, p), want) {
		t.Error("the ticks differ")
	}
}

func TestRanksAreOnOneClockWhereTheRecordingsAllow(t *testing.T) {
	boot := time.Unix(1e9, 0)
	for _, c := range []struct {
		first, second profile.Clock
		want          [2]profile.Time
		oneClock      bool
	}{
		{profile.Clock{Host: "a"}, profile.Clock{Host: "a"}, [2]profile.Time{0, 400}, true},
		{profile.Clock{Host: "a"}, profile.Clock{Host: "b"}, [2]profile.Time{0, 0}, false},
		{profile.Clock{}, profile.Clock{}, [2]profile.Time{0, 0}, false},
		{profile.Clock{Host: "a", Epoch: boot.Add(450)}, profile.Clock{Host: "b", Epoch: boot}, [2]profile.Time{50, 0}, true},
		{profile.Clock{Host: "a", Epoch: boot}, profile.Clock{Host: "b"}, [2]profile.Time{0, 0}, false},
	} {
		b := profile.NewStream("", profile.Perf, profile.Options{Times: new(spool.Spool)})
		c.first.Start, c.second.Start = 100, 500
		for rank, clock := range []profile.Clock{c.first, c.second} {
			b.SetClock(clock, 0)
			b.Emit(&profile.RawSample{Time: clock.Start, Sample: profile.Sample{Context: b.Context(profile.Context{Rank: int32(rank)})}})
			b.EndTrace()
		}
		ticks, oneClock := replayed(t, b.Profile()), profile.NewReplay(b.Profile()).OneClock
		if got := [2]profile.Time{ticks[0].Time, ticks[1].Time}; got != c.want || oneClock != c.oneClock {
			t.Errorf("%+v start at %v, on one clock: %v", c, got, oneClock)
		}
	}
}

func FuzzDecodeBlock(f *testing.F) {
	f.Add([]byte{2, 3, 2, 0x3f, 4, 2})
	f.Fuzz(func(t *testing.T, data []byte) {
		ticks, _ := profile.DecodeBlock(nil, data)
		if 2*len(ticks) > len(data) || slices.ContainsFunc(ticks, func(tick profile.Tick) bool { return tick.Sample < 0 }) {
			t.Errorf("%x gives %v", data, ticks)
		}
	})
}
