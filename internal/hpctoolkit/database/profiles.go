package database

import (
	"context"
	"os"
	"slices"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
)

// The sizes of profile.db's records.
const (
	profileSize      = 48
	profileValueSize = 10
	profileIndexSize = 12
)

// A block is the values of one profile, by context and then by value ID.
type block struct {
	values, index record
	last          ContextID
}

func (b *block) add(c ContextID, id uint16, value float64) {
	if len(b.index) == 0 || c != b.last {
		b.index, b.last = b.index.u32(uint32(c)).u64(b.values.end()/profileValueSize), c
	}
	b.values = b.values.u16(id).f64(value)
}

// writeTo appends the block's header to a table.
func (b *block) writeTo(out *stream, table record) record {
	table = table.u64(b.values.end() / profileValueSize).u64(out.offset)
	out.put(b.values)
	out.align(4)
	table = table.u64(b.index.end() / profileIndexSize).u64(out.offset)
	out.put(b.index)
	return table
}

// A threadValues is what a worker makes of one thread.
type threadValues struct {
	rows []row
	block
}

type threadWorker struct {
	ThreadReader
	*propagator
}

func (w *threadWorker) fill(t *threadValues, thread int) error {
	costs, err := w.Costs(thread)
	if err == nil {
		t.rows, err = w.propagate(t.rows, costs)
	}
	t.block = block{values: slices.Grow(t.values[:0], 2*profileValueSize*len(t.rows)), index: slices.Grow(t.index[:0], profileIndexSize*len(t.rows))}
	for i := range t.rows {
		c := &w.cells[t.rows[i].cell]
		for s, value := range t.rows[i].values {
			if value != 0 {
				t.add(c.context, valueID(w.idsPerMetric, c.metric, 0, scope(s)), value)
			}
		}
	}
	return err
}

// writeCosts writes profile.db thread by thread, and then cct.db.
func (db *Database) writeCosts(ctx context.Context, dir *os.Root, newReader func() ThreadReader, o Options) error {
	firstProfile := headerSize(2) + 16
	profiles := section{headerSize(2), firstProfile + profileSize*uint64(1+len(db.Threads))}
	identities, identityAt := db.identities(profiles.end)
	out, err := createStream(dir, ProfileFile, profiles.end+identities.end())
	if err != nil {
		return err
	}
	defer out.file.Close() //nolint:errcheck // finish reports its errors
	g := newGrid(db)
	totals, byContext := newTotals(g), newTransposer(g, dir, o.Buffer)
	defer byContext.close()
	bar := progress.New(o.Progress, "writing the database", int64(len(db.Threads)))
	defer bar.Close()

	var free parallel.FreeList[threadValues]
	threadTable := make(record, 0, profileSize*len(db.Threads))
	workers := make([]threadWorker, parallel.Workers(o.Jobs, len(db.Threads)))
	err = parallel.Ordered(ctx, o.Jobs, len(db.Threads),
		func(worker, thread int) (*threadValues, error) {
			if workers[worker].propagator == nil {
				workers[worker] = threadWorker{newReader(), g.newPropagator()}
			}
			t := free.Get()
			return t, workers[worker].fill(t, thread)
		},
		func(thread int, t *threadValues) error {
			defer free.Put(t)
			bar.Add(1)
			threadTable = t.writeTo(out, threadTable).u64(identityAt[thread]).u64(0)
			totals.add(t.rows)
			return byContext.add(uint32(1+thread), t.rows)
		})
	if err != nil {
		return err
	}
	return parallel.Do(o.Jobs, func() error { return byContext.write(ctx) }, func() error {
		const isSummary = 1
		tables := header("prof", profiles, section{profiles.end, profiles.end + identities.end()}).
			u64(firstProfile).u32(uint32(1 + len(db.Threads))).u8(profileSize).pad(8)
		tables = totals.block().writeTo(out, tables).u64(0).u64(isSummary)
		return out.finish(append(append(tables, threadTable...), identities...), "_prof.db")
	})
}

// identities returns the section of the threads' identifiers, and where each thread's lie.
func (db *Database) identities(start uint64) (r record, at []uint64) {
	for _, ids := range db.Threads {
		at, r = append(at, start+r.end()), r.u16(uint16(len(ids))).pad(8)
		for _, id := range ids {
			r = r.u8(id.Kind).u8(0).u16(uint16(bit(id.IsPhysical))).u32(id.Logical).u64(id.Physical)
		}
	}
	return r, at
}
