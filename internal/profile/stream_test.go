package profile_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestConsumersGetSamplesInOrderOfTime(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var seen []profile.RawSample
		b := profile.NewStream("", profile.Perf, profile.Options{Stages: []profile.Stage{profiletest.Tap(&seen)}})
		delays := rapid.SliceOfN(rapid.Int64Range(0, 2000), 1, 9).Draw(t, "delays")
		b.SetClock(profile.Clock{Start: 1}, profile.Time(slices.Max(delays)))
		const count = 5000
		for i := range count {
			b.Emit(&profile.RawSample{Sample: profile.Sample{Count: 1}, Time: profile.Time(int64(3000+i) - delays[i%len(delays)])})
		}
		if len(seen) == 0 {
			t.Error("all samples were held until the end")
		}
		p, err := b.Finish()
		if summed, _ := p.Total(0); err != nil || summed != count || len(seen) != count {
			t.Errorf("%d samples were summed and %d seen: %v", summed, len(seen), err)
		}
		if !slices.IsSortedFunc(seen, func(a, b profile.RawSample) int { return int(a.Time - b.Time) }) {
			t.Error("out of order")
		}
	})
}

func TestTracePointsAreSeenButNotSummed(t *testing.T) {
	var seen []profile.RawSample
	b := profile.NewStream("", profile.HPCRun, profile.Options{Stages: []profile.Stage{profiletest.Tap(&seen)}})
	b.Emit(&profile.RawSample{Sample: profile.Sample{Event: profile.NoEvent}, Time: 7})
	if p, _ := b.Finish(); len(seen) != 1 || len(p.Samples) != 0 || b.Clock().End != 7 {
		t.Errorf("seen %v, summed %v", seen, p.Samples)
	}
}

func TestLoadingStackSlots(t *testing.T) {
	r := profile.Registers{Slots: [2]profile.Memory{{}, {Start: 16, Bytes: []byte("\x01\x02\x03\x04\x05\x06\x07\x08\xf4\xf4\xf4\xff\xf4\xf4\xf4\xff")}}}
	for _, c := range []struct {
		addr uint64
		size int
		want uint64 // 0 for unknown
	}{{16, 8, 0x0807060504030201}, {20, 4, 0x08070605}, {17, 1, 2}, {20, 8, 0}, {24, 4, 0}, {8, 8, 0}, {32, 1, 0}} {
		if got, known := r.Load(c.addr, c.size); known != (c.want != 0) || known && got != c.want {
			t.Errorf("%+v: %#x, %v", c, got, known)
		}
	}
}
