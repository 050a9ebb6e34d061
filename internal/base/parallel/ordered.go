package parallel

import (
	"context"
	"sync"
)

// resultsPerWorker bounds how far workers run ahead of a slow piece, and so the memory held.
const resultsPerWorker = 8

// Ordered calls produce for every i below n in parallel, and consume with each
// result in order of i, one call at a time. Worker is as in ForWorker.
func Ordered[T any](ctx context.Context, jobs, n int, produce func(worker, i int) (T, error), consume func(i int, result T) error) error {
	q := queue[T]{slots: make([]slot[T], resultsPerWorker*Workers(jobs, n)), consume: consume}
	q.room.L = &q.mu
	// Cancellation is a piece's result like any other error. A piece that was
	// skipped instead would never leave the ring, and those behind it would wait for ever.
	return ForWorker(context.WithoutCancel(ctx), jobs, n, func(worker, i int) error {
		if !q.awaitRoom(i) {
			return nil
		}
		var result T
		err := context.Cause(ctx)
		if err == nil {
			result, err = produce(worker, i)
		}
		return q.deliver(i, slot[T]{result: result, err: err, ready: true})
	})
}

type slot[T any] struct {
	result T
	err    error
	ready  bool
}

// A queue has no goroutine of its own: the worker that completes the head
// consumes it, while the result is still in that core's cache.
type queue[T any] struct {
	mu        sync.Mutex
	room      sync.Cond
	slots     []slot[T] // a ring, by piece number
	head      int       // the next piece to consume
	consuming bool
	failed    bool
	consume   func(i int, result T) error
}

func (q *queue[T]) awaitRoom(i int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i >= q.head+len(q.slots) && !q.failed {
		q.room.Wait()
	}
	return !q.failed
}

func (q *queue[T]) deliver(i int, done slot[T]) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.slots[i%len(q.slots)] = done
	for !q.consuming && !q.failed && q.slots[q.head%len(q.slots)].ready {
		piece := q.head
		head := q.slots[piece%len(q.slots)]
		q.slots[piece%len(q.slots)] = slot[T]{}
		if head.err == nil {
			q.consuming = true
			q.mu.Unlock()
			head.err = q.consume(piece, head.result)
			q.mu.Lock()
			q.consuming = false
		}
		q.head++
		q.failed = head.err != nil
		q.room.Broadcast()
		if q.failed {
			return head.err
		}
	}
	return nil
}
