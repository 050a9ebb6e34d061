package main

import (
	"strings"
	"testing"
	"time"
)

func TestTableGivesRatiosAndTheirGeometricMeans(t *testing.T) {
	var out strings.Builder
	table := newTable(&out, "title")
	ours := sample{wall: time.Second, peakBytes: 10 << 20}
	table.add("a", ours, sample{wall: 2 * time.Second, peakBytes: 10 << 20})
	table.add("b", ours, sample{wall: 8 * time.Second, peakBytes: 40 << 20})
	table.finish()
	for _, want := range []string{"| 2.00 | 1.00 |\n", "| 8.00 | 0.25 |\n", "| geometric mean | | | 4.00 | 0.50 |\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestMedianTakesEachFigureApart(t *testing.T) {
	got := median([]sample{{wall: 9, cpu: 1, peakBytes: 5}, {wall: 1, cpu: 2, peakBytes: 7}, {wall: 3, cpu: 8, peakBytes: 1}})
	if want := (sample{wall: 3, cpu: 2, peakBytes: 5}); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestAFailedRunIsNotAFigure(t *testing.T) {
	b := bench{scratch: t.TempDir(), runs: 1, limit: time.Minute}
	if _, _, err := b.compare(t.Context(), pair{ours: []string{"false"}, peer: []string{"true"}}); err == nil {
		t.Error("a command that failed was timed")
	}
}

func TestATargetHoldsOnlyIfMeasuredAndMetInBothParts(t *testing.T) {
	for means, want := range map[ratios]string{
		{speed: 2, memory: 1}:                    "| 2.00 | 1.00 | yes |",
		{speed: 1.9, memory: 0.5}:                "| no |",
		{speed: 3, memory: 1.1}:                  "| no |",
		{speed: 1.5, memory: 0.5, bounded: true}: "| over 1.50 | under 0.50 | unknown |",
		{}:                                       "| not measured | unknown |",
	} {
		var out strings.Builder
		printTargets(&out, []outcome{{suite{target: target{speed: 2, memory: 1}}, means}})
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
