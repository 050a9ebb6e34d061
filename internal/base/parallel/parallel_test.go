package parallel_test

import (
	"fmt"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestOrderedConsumesInOrderUpToTheFirstFailure(t *testing.T) {
	ctx := t.Context()
	testenv.Check(t, func(t *rapid.T) {
		jobs, n, failing := rapid.IntRange(1, 9).Draw(t, "jobs"), rapid.IntRange(0, 300).Draw(t, "n"), rapid.IntRange(0, 400).Draw(t, "failing")
		consumed := 0
		err := parallel.Ordered(ctx, jobs, n, func(worker, i int) (int, error) {
			for range i * 7 % 5 {
				runtime.Gosched()
			}
			if i >= failing || worker >= jobs {
				return 0, fmt.Errorf("%d", i)
			}
			return i * i, nil
		}, func(i, square int) error {
			if i != consumed || square != i*i {
				return fmt.Errorf("got piece %d, want %d", i, consumed)
			}
			consumed++
			return nil
		})
		if consumed != min(n, failing) || (err != nil) != (failing < n) || err != nil && err.Error() != fmt.Sprint(failing) {
			t.Fatalf("consumed %d, then %v", consumed, err)
		}
	})
}

func TestForReturnsTheLowestFailure(t *testing.T) {
	for range 200 {
		err := parallel.For(t.Context(), 8, 100, func(i int) error {
			if runtime.Gosched(); i >= 40 {
				return fmt.Errorf("%d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "40" {
			t.Fatalf("got %v", err)
		}
	}
}
