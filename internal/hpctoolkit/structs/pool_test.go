package structs

import (
	"runtime"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestThePoolKeepsItsLimits(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		size := demand{rapid.IntRange(1, 6).Draw(t, "threads"), rapid.Int64Range(1, 100).Draw(t, "memory")}
		demands := rapid.SliceOf(rapid.Custom(func(t *rapid.T) demand {
			return demand{rapid.IntRange(1, size.threads).Draw(t, "threads"), rapid.Int64Range(1, 150).Draw(t, "memory")}
		})).Draw(t, "demands")
		var (
			mu            sync.Mutex
			used          demand
			running, done int
			exceeded      bool
		)
		change := func(d demand, sign int) {
			mu.Lock()
			defer mu.Unlock()
			used = demand{used.threads + sign*d.threads, used.memory + int64(sign)*d.memory}
			running, done = running+sign, done+max(0, -sign)
			exceeded = exceeded || used.threads > size.threads || used.memory > size.memory && running > 1
		}
		err := runPool(t.Context(), size, demands, func(i int) {
			change(demands[i], 1)
			runtime.Gosched()
			change(demands[i], -1)
		})
		if err != nil || exceeded || done != len(demands) {
			t.Fatalf("%d done, limits exceeded: %t, %v", done, exceeded, err)
		}
	})
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]Bytes{
		"512M": 512 << 20, "8g": 8 << 30, "1.5GB": 3 << 29, "2 GiB": 2 << 30, "64k": 64 << 10, "100B": 100, "1T": 1 << 40,
		"": 0, "8": 0, "0G": 0, "-1G": 0, "G": 0, "8X": 0, "8GG": 0, "8BB": 0, "8I": 0, "NaNG": 0, "1e30G": 0,
	} {
		var got Bytes
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d, %v; want %d", text, got, err, want)
		}
	}
}
