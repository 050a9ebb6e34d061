package profile

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestBuilderKeepsEachStackOnce(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		b := NewBuilder("", Plain)
		small := rapid.Int32Range(0, 2)
		want := map[string]int64{}
		for range rapid.IntRange(0, 60).Draw(t, "samples") {
			var frames []FrameID
			offsets := rapid.SliceOfN(small, 1, 3).Draw(t, "stack")
			for _, offset := range offsets {
				frames = append(frames, b.AtOffset(0, Offset(offset)))
			}
			s := Sample{Context: ContextID(small.Draw(t, "context")), Event: EventID(small.Draw(t, "event")), Node: b.Stack(frames), Count: 1}
			b.Add(s)
			want[fmt.Sprint(s.Context, s.Event, offsets)]++
		}
		got := map[string]int64{}
		for _, s := range b.Profile().Samples {
			var offsets []Offset
			for _, f := range b.Profile().Stack(s.Node) {
				offsets = append(offsets, f.Offset)
			}
			got[fmt.Sprint(s.Context, s.Event, offsets)] = s.Count
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEventsOfOneNameStayApart(t *testing.T) {
	b := NewBuilder("", Perf)
	b.DistinctEvent(Event{Name: "cycles"})
	if id := b.DistinctEvent(Event{Name: "cycles"}); id != 1 || b.Profile().Events[id].Name != "cycles#2" {
		t.Errorf("events %+v", b.Profile().Events)
	}
}
