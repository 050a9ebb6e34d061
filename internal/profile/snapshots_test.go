package profile_test

import (
	"testing"

	"github.com/loopscope/loopscope/internal/profile"
)

func TestSnapshotsAreBoundedAndSpreadOverTheRun(t *testing.T) {
	const samples, period = 200_000, 1_000_003
	b := profile.NewStream("", profile.Perf, profile.Options{Registers: true})
	clock, faults := b.Event(profile.Event{Name: "cpu-clock", Unit: profile.Nanoseconds}), b.Event(profile.Event{Name: "page-faults"})
	registers := &profile.Registers{Slots: [2]profile.Memory{{Bytes: make([]byte, 1024)}}}
	for i := range profile.Time(samples) {
		b.Emit(&profile.RawSample{Sample: profile.Sample{Event: clock, Value: period}, Time: 1 + i*period, Registers: registers})
		b.Emit(&profile.RawSample{Sample: profile.Sample{Event: faults}, Time: 2 + i*period, Registers: registers})
	}
	p, _ := b.Finish()
	list, late := p.Snapshots.List, 0
	for i, s := range list {
		if s.Time > samples/2*period {
			late++
		}
		if follows := i > 0 && s.Time-list[i-1].Time == period; s.Follows != follows || s.CPUTime != period {
			t.Fatalf("snapshot %d: %+v", i, s)
		}
	}
	if len(list) < 2000 || len(list) > 10_000 || late < len(list)/3 || late > len(list)*2/3 {
		t.Errorf("%d snapshots, %d of them in the second half", len(list), late)
	}
}
