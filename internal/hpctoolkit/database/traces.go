package database

import (
	"cmp"
	"context"
	"math"
	"os"
)

const traceSize = 24

// writeTraces gives every thread a trace, as hpcviewer expects, even if it is empty.
func (db *Database) writeTraces(ctx context.Context, dir *os.Root, threads ThreadReader) error {
	if !db.HasTraces {
		return nil
	}
	first := headerSize(1) + 32
	traces := section{headerSize(1), first + traceSize*uint64(len(db.Threads))}
	out, err := createStream(dir, TraceFile, traces.end)
	if err != nil {
		return err
	}
	defer out.file.Close() //nolint:errcheck // finish reports its errors
	var table, line record
	earliest, latest := int64(math.MaxInt64), int64(0)
	for thread := range db.Threads {
		points, err := threads.Trace(thread)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		line = line[:0]
		for i, p := range points {
			if i == 0 || p.Context != Global || points[i-1].Context != Global {
				line = line.u64(uint64(p.Time)).u32(uint32(p.Context))
			}
			earliest, latest = min(earliest, p.Time), max(latest, p.Time)
		}
		table = table.u64(uint64(1 + thread)).u64(out.offset).u64(out.offset + line.end())
		out.put(line)
		out.align(8)
	}
	tables := header("trce", traces).u64(first).u32(uint32(len(db.Threads))).u8(traceSize).pad(8).u64(uint64(min(earliest, latest))).u64(uint64(latest))
	return out.finish(append(tables, table...), "trace.db")
}
