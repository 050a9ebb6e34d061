package structxml

import (
	"slices"
	"testing"

	"github.com/loopscope/loopscope/inline"
)

// Whatever comes before a range, the scan must not miss it: its procedure would be skipped.
func FuzzScanRanges(f *testing.F) {
	f.Add([]byte(`<P n="operator[][0" v="{`), uint64(0), uint64(1))
	f.Add([]byte(`[0x1-`), uint64(0xffffffff81000000), uint64(0xffffffff81000010))
	f.Fuzz(func(t *testing.T, before []byte, start, end uint64) {
		markup := appendRange(slices.Clone(before), start, end)
		if got := scanRanges(nil, markup); !slices.Contains(got, inline.Range{Start: start, End: end}) {
			t.Fatalf("%q gave %x", markup, got)
		}
	})
}
