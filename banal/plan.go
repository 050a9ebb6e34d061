package banal

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
)

// batchBytes is the code after which a unit's procedures go on in another
// batch, so that a binary of one huge unit is shared out too.
const batchBytes = 16 << 10

// releaseBytes is the code after which its pages are given back. A procedure is seldom read again.
const releaseBytes = 2 << 20

// A Plan analyses many procedures. They are cut into batches that share a
// compilation unit; a unit is read once, and dropped after its last batch.
// The batches and their order depend on the procedures alone.
type Plan struct {
	// OnProgress, if set before the first batch, is given the bytes of code
	// that each batch has finished. It is called concurrently.
	OnProgress func(bytes int64)

	binary    *Binary
	batches   []batch
	size      int64
	free      parallel.FreeList[debuginfo.Unit]
	remaining atomic.Int64
	done      atomic.Int64 // bytes of code
}

type batch struct {
	procs []Proc
	size  int64
	unit  *plannedUnit
}

type plannedUnit struct {
	id               debuginfo.UnitID
	next             *plannedUnit
	started, loading atomic.Bool

	mu      sync.Mutex
	loaded  *debuginfo.Unit
	err     error
	waiting int // batches that have not started
	running int
}

// Plan prepares the analysis of procs, which are of this binary. Each is analysed once.
func (b *Binary) Plan(procs []Proc) *Plan {
	plan := &Plan{binary: b}
	procs = b.inUnitOrder(procs)
	for len(procs) > 0 {
		unit := &plannedUnit{id: procs[0].record().unit}
		if last := len(plan.batches) - 1; last >= 0 {
			plan.batches[last].unit.next = unit
		}
		for len(procs) > 0 && procs[0].record().unit == unit.id {
			count, size := 0, int64(0)
			for ; count < len(procs) && size < batchBytes && procs[count].record().unit == unit.id; count++ {
				size += int64(procs[count].Size())
			}
			plan.batches = append(plan.batches, batch{procs[:count], size, unit})
			procs = procs[count:]
			plan.size += size
			unit.waiting++
		}
	}
	plan.remaining.Store(int64(len(plan.batches)))
	return plan
}

// inUnitOrder sorts by unit, then by entry, with code that has no unit first.
func (b *Binary) inUnitOrder(procs []Proc) []Proc {
	chosen := make([]bool, len(b.index.procs))
	starts := make([]int, b.dwarf.NumUnits()+2)
	for _, p := range procs {
		if !chosen[p.id] {
			chosen[p.id] = true
			starts[p.record().unit+2]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	sorted := make([]Proc, starts[len(starts)-1])
	for id := range chosen {
		if chosen[id] {
			next := &starts[b.index.procs[id].unit+1]
			sorted[*next] = Proc{b, procID(id)}
			*next++
		}
	}
	return sorted
}

// Len returns the number of batches.
func (p *Plan) Len() int { return len(p.batches) }

// Size returns the bytes of code in all batches.
func (p *Plan) Size() int64 { return p.size }

// Procs returns the procedures of batch i, in the order in which Batch visits them.
func (p *Plan) Procs(i int) []Proc { return slices.Clip(p.batches[i].procs) }

// Batch analyses batch i and calls visit with each result, which is valid
// only during the call: Clone what you keep. Batches may run concurrently, and
// hold the least memory when they start in order.
func (p *Plan) Batch(i int, visit func(*inline.Proc) error) error {
	return p.runBatch(i, withLoops, func(a *analyzer) error { return visit(&a.result) })
}

// Run analyses all batches on up to jobs goroutines; below 1 means the CPUs we
// may use, up to 16. Visit is called concurrently, and is otherwise as for Batch.
func (p *Plan) Run(ctx context.Context, jobs int, visit func(*inline.Proc) error) error {
	return parallel.For(ctx, jobs, p.Len(), func(i int) error { return p.Batch(i, visit) })
}

// AnalyzeAll runs a Plan of every procedure.
func (b *Binary) AnalyzeAll(ctx context.Context, jobs int, visit func(*inline.Proc) error) error {
	return b.Plan(b.Procs()).Run(ctx, jobs, visit)
}

func (p *Plan) runBatch(i int, depth depth, visit func(*analyzer) error) error {
	b, batch := p.binary, p.batches[i]
	unit, err := p.acquire(batch.unit)
	defer p.release(batch.unit)
	if err != nil {
		return b.wrap(err)
	}
	a := b.analyzers.Get()
	defer b.analyzers.Put(a)
	for _, proc := range batch.procs {
		if err := a.analyze(proc, unit, depth); err != nil {
			return b.wrap(err)
		}
		if err := visit(a); err != nil {
			return err
		}
	}
	if done := p.done.Add(batch.size); done/releaseBytes != (done-batch.size)/releaseBytes {
		b.file.ReleaseCode()
	}
	if p.OnProgress != nil {
		p.OnProgress(batch.size)
	}
	if p.remaining.Add(-1) > 0 {
		return nil
	}
	return cmp.Or(b.file.CheckUnchanged(), b.finder.CheckUnchanged())
}

func (p *Plan) acquire(u *plannedUnit) (*debuginfo.Unit, error) {
	if u.loading.Load() {
		p.loadAhead(u)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.waiting--
	u.running++
	p.load(u)
	return u.loaded, u.err
}

// loadAhead has a worker load a later unit, where it would else wait for another to load u.
func (p *Plan) loadAhead(u *plannedUnit) {
	for u = u.next; u != nil; u = u.next {
		if !u.started.Swap(true) {
			u.mu.Lock()
			defer u.mu.Unlock()
			if u.waiting > 0 {
				p.load(u)
			}
			return
		}
	}
}

// load is called with u locked.
func (p *Plan) load(u *plannedUnit) {
	if u.loaded == nil {
		u.started.Store(true)
		u.loading.Store(true)
		u.loaded = p.free.Get()
		u.err = p.binary.loadUnit(u.id, u.loaded)
		u.loading.Store(false)
	}
}

func (p *Plan) release(u *plannedUnit) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.running--; u.running == 0 && u.waiting <= 0 {
		u.loaded.Clear()
		p.free.Put(u.loaded)
		u.loaded = nil
	}
}
