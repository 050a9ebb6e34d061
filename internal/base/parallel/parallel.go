// Package parallel spreads numbered pieces of work over a few goroutines.
//
// Pieces start in order of their number. The error returned is that of the
// lowest piece that failed, so it does not depend on the number of jobs.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// maxDefaultJobs keeps a run polite on a shared login node.
const maxDefaultJobs = 16

// DefaultJobs is the number of CPUs that the process may use, up to 16.
func DefaultJobs() int { return min(runtime.GOMAXPROCS(0), maxDefaultJobs) }

// Workers returns how many goroutines n pieces get. Jobs below 1 means DefaultJobs.
func Workers(jobs, n int) int {
	if jobs < 1 {
		jobs = DefaultJobs()
	}
	return max(1, min(jobs, n))
}

// For calls work for every i below n, and stops at the first error.
func For(ctx context.Context, jobs, n int, work func(i int) error) error {
	return ForWorker(ctx, jobs, n, func(_, i int) error { return work(i) })
}

// ForWorker is For with the calling goroutine's number, below Workers(jobs, n),
// by which each can keep its scratch space.
func ForWorker(ctx context.Context, jobs, n int, work func(worker, i int) error) error {
	var (
		next   atomic.Int64
		failed firstError
		group  sync.WaitGroup
	)
	run := func(worker int) {
		for !failed.happened.Load() {
			i := int(next.Add(1)) - 1
			if i >= n {
				return
			}
			err := context.Cause(ctx)
			if err == nil {
				err = work(worker, i)
			}
			if err != nil {
				failed.record(i, err)
			}
		}
	}
	for worker := 1; worker < Workers(jobs, n); worker++ {
		group.Go(func() { run(worker) })
	}
	run(0)
	group.Wait()
	return failed.err
}

// Do runs the tasks on up to jobs goroutines.
func Do(jobs int, tasks ...func() error) error {
	return For(context.Background(), jobs, len(tasks), func(i int) error { return tasks[i]() })
}

type firstError struct {
	happened atomic.Bool
	mu       sync.Mutex
	piece    int
	err      error
}

func (f *firstError) record(piece int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || piece < f.piece {
		f.piece, f.err = piece, err
	}
	f.happened.Store(true)
}
