package record

import (
	"fmt"
	"strings"
	"testing"
)

// The numbers are those of linux/perf_event.h.
func TestParseEvents(t *testing.T) {
	for spelled, want := range map[string]string{
		"cpu-clock":                 "cpu-clock 1 0x0",
		" CPU-Cycles:U,cycles:u":    "cycles:u 0 0x0",
		"faults:k,branch-misses:uk": "page-faults:k 1 0x2 branch-misses 0 0x5",
		"llc-store-misses":          "LLC-store-misses 3 0x10102",
		"r01c7":                     "r01c7 4 0x1c7",
		"":                          "no event",
		"dummy":                     "no event",
		"cycles:pp":                 "only :u, :k or :uk",
	} {
		events, err := ParseEvents(strings.Split(spelled, ","))
		var got []string
		for _, e := range events {
			got = append(got, fmt.Sprintf("%s %d %#x", e, e.kind, e.config))
		}
		if err == nil && strings.Join(got, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want %q", spelled, got, err, want)
		}
	}
}
