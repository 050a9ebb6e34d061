package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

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

// stallingContext ends when it is first asked, but lets the other workers run on before it says so.
type stallingContext struct {
	context.Context
	asked atomic.Int64
}

func (c *stallingContext) Err() error {
	if c.asked.Add(1) > 1 {
		return nil
	}
	time.Sleep(20 * time.Millisecond)
	return context.Canceled
}

func TestOrderedEndsWhenAWorkerIsFarAheadOfACancelledPiece(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails on a deadlock
		err := parallel.Ordered(&stallingContext{Context: context.Background()}, 2, 1000,
			func(_, i int) (int, error) { return i, nil }, func(int, int) error { return nil })
		if !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
}
