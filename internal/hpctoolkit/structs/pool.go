package structs

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
)

// workPerThread is the bytes of code and debug information that are worth one more thread.
const workPerThread = 4 << 20

// A demand is what one analysis takes of the pool.
type demand struct {
	threads int
	memory  int64
}

// runPool starts each piece, in order, once its demand fits. One that wants
// more memory than there is runs alone.
func runPool(ctx context.Context, size demand, demands []demand, run func(i int)) error {
	threads, memory := semaphore.NewWeighted(int64(size.threads)), semaphore.NewWeighted(size.memory)
	var running sync.WaitGroup
	for i, d := range demands {
		d = demand{min(d.threads, size.threads), min(d.memory, size.memory)}
		if memory.Acquire(ctx, d.memory) != nil || threads.Acquire(ctx, int64(d.threads)) != nil {
			break
		}
		running.Go(func() {
			defer memory.Release(d.memory)
			defer threads.Release(int64(d.threads))
			run(i)
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

// runTasks starts the large modules first, so that the small ones fill the end of the run.
func runTasks(ctx context.Context, tasks []*task, o Options) error {
	pending, err := prepareTasks(ctx, tasks, o)
	if err != nil {
		return err
	}
	slices.SortStableFunc(pending, func(a, b *task) int { return cmp.Compare(b.inputs.work, a.inputs.work) })
	size, total := demand{parallel.Workers(o.Binary.Jobs, 1<<20), o.Memory}, int64(0)
	demands := make([]demand, len(pending))
	for i, t := range pending {
		demands[i] = demand{int(min(1+t.inputs.work/workPerThread, int64(size.threads))), t.inputs.memory}
		total += t.inputs.work
	}
	bar := progress.New(o.Progress, "analysing", total)
	defer bar.Close()
	o.Phase, o.Binary.Trace = nil, oneAtATime(o.Binary.Trace)
	return runPool(ctx, size, demands, func(i int) {
		t, own := pending[i], o
		var shown atomic.Int64
		t.onStart = func(code int64) func(int64) {
			return func(done int64) {
				share := int64(float64(done) / float64(code) * float64(t.inputs.work))
				shown.Add(share)
				bar.Add(share)
			}
		}
		own.Binary.Jobs = demands[i].threads
		t.analyse(ctx, own)
		bar.Add(t.inputs.work - shown.Load())
	})
}

// prepareTasks returns those that need an analysis.
func prepareTasks(ctx context.Context, tasks []*task, o Options) ([]*task, error) {
	pending := make([]*task, len(tasks))
	err := parallel.For(ctx, o.Binary.Jobs, len(tasks), func(i int) error {
		if tasks[i].prepare(o) {
			pending[i] = tasks[i]
		}
		return nil
	})
	return slices.DeleteFunc(pending, func(t *task) bool { return t == nil }), err
}

func oneAtATime(trace func(string)) func(string) {
	if trace == nil {
		return nil
	}
	var mu sync.Mutex
	return func(message string) {
		mu.Lock()
		defer mu.Unlock()
		trace(message)
	}
}
